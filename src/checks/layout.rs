//! The layout of src/: which way imports point, that no folder holds a cycle, and where `unsafe` and statics may be.
//!
//! It reads `use` lines, and paths that start with `crate`, `super` or a module of the file's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A folder may import those on its own line and below.
const LAYERS: &[&[&str]] = &[
    &["", "checks"],
    &["pool", "traces"],
    &["sapi"],
    &["realm"],
    &["opcache"],
    &["child"],
    &["isolate"],
    &["coroutine"],
    &["hooks"],
    &["hooks/guard"],
    &["hooks/libc"],
    &["hooks/raw"],
    &["poller"],
    &["preempt"],
    &["server"],
    &["stacks"],
    &["core"],
    &["runtime"],
    &["engine"],
    &["http"],
    &["reactor"],
    &["sys"],
];
/// And a feature's own `raw.rs`, or its folder `raw/`.
const MAY_BE_UNSAFE: [&str; 2] = ["sys", "engine"];

/// Such as `hooks/guard/claims`. A `mod.rs` has the name of its folder, and lib.rs the empty one.
type Module = String;

struct Tree {
    /// Without comments.
    sources: BTreeMap<Module, String>,
}

struct Import {
    path: Vec<String>,
    is_public: bool,
}

fn join(parent: &str, name: &str) -> Module {
    if parent.is_empty() { name.into() } else { format!("{parent}/{name}") }
}

fn parent_of(module: &str) -> &str {
    module.rsplit_once('/').map_or("", |parts| parts.0)
}

fn is_within(module: &str, folder: &str) -> bool {
    module == folder || module.starts_with(&format!("{folder}/"))
}

fn layer_of(module: &str) -> Option<usize> {
    let listed = LAYERS.iter().position(|folders| folders.contains(&module));
    listed.or_else(|| layer_of(Some(parent_of(module)).filter(|parent| !parent.is_empty())?))
}

/// Words, `::` and single marks.
fn tokens(source: &str) -> Vec<&str> {
    let is_word = |mark: char| mark.is_alphanumeric() || mark == '_';
    let (mut rest, mut all) = (source.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|mark| !is_word(mark)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(if rest.starts_with("::") { 2 } else { word.max(first.len_utf8()) });
        all.push(token);
        rest = after.trim_start();
    }
    all
}

/// Takes `a::{b, c::d}` from the front of `rest`, and gives `a::b` and `a::c::d`.
fn take_paths(rest: &mut &[&str], mut prefix: Vec<String>) -> Vec<Vec<String>> {
    loop {
        match *rest {
            ["{", after @ ..] => {
                let mut paths = Vec::new();
                *rest = after;
                while !matches!(rest, [] | ["}", ..]) {
                    paths.extend(take_paths(rest, prefix.clone()));
                    *rest = rest.strip_prefix(&[","]).unwrap_or(rest);
                }
                rest.split_off_first();
                return paths;
            }
            [name, "::", after @ ..] => {
                prefix.push(name.to_string());
                *rest = after;
            }
            _ => {
                prefix.extend(rest.split_off_first().map(|name| name.to_string()));
                if rest.first() == Some(&"as") {
                    *rest = &rest[2..];
                }
                return vec![prefix];
            }
        }
    }
}

impl Tree {
    fn read() -> Self {
        fn visit(folder: &Path, module: &str, files: &mut Vec<(Module, String)>) {
            for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.file_stem().unwrap().to_str().unwrap();
                if path.is_dir() {
                    visit(&path, &join(module, name), files);
                } else if path.extension().is_some_and(|extension| extension == "rs") {
                    let module = if matches!(name, "mod" | "lib") { module.into() } else { join(module, name) };
                    files.push((module, std::fs::read_to_string(&path).unwrap()));
                }
            }
        }
        let mut files = Vec::new();
        visit(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut files);
        Self::new(files.iter().map(|(module, source)| (&**module, &**source)).filter(|file| file.0 != "checks/layout"))
    }

    fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        // A module of tests at the end of a file has a `super` of its own.
        let code = |source: &str| {
            let lines = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default().lines();
            lines
                .map(|line| line.split("// ").next().filter(|code| !code.trim().starts_with('/')).unwrap_or_default())
                .collect::<Vec<_>>()
                .join("\n")
        };
        Self { sources: files.into_iter().map(|(module, source)| (module.into(), code(source))).collect() }
    }

    fn imports(&self, module: &str) -> Vec<Import> {
        let (all, mut imports) = (tokens(&self.sources[module]), Vec::new());
        let mut rest = &all[..];
        while let Some(first) = rest.first() {
            let before = &all[..all.len() - rest.len()];
            let is_local =
                matches!(*first, "crate" | "super" | "self") || self.sources.contains_key(&join(module, first));
            if is_local && rest.get(1) == Some(&"::") && before.last() != Some(&"::") {
                let is_public = matches!(before, [.., "pub" | ")", "use"]);
                imports.extend(take_paths(&mut rest, Vec::new()).into_iter().map(|path| Import { path, is_public }));
            } else {
                rest = &rest[1..];
            }
        }
        imports
    }

    /// The module that declares what `path` names, seen from `from`.
    fn resolve(&self, from: &str, path: &[String]) -> Module {
        let mut module = from.to_string();
        for name in path {
            module = match name.as_str() {
                "crate" => String::new(),
                "super" => parent_of(&module).into(),
                "self" => module,
                _ if self.sources.contains_key(&join(&module, name)) => join(&module, name),
                _ => {
                    let mut exports = self.imports(&module).into_iter().filter(|import| import.is_public);
                    let export = exports.find(|export| export.path.last() == Some(name));
                    return export.map_or(module.clone(), |export| self.resolve(&module, &export.path));
                }
            };
        }
        module
    }

    /// What a folder only exports again does not count.
    fn edges(&self) -> BTreeSet<(Module, Module)> {
        let from = |module: &Module| {
            let used = self.imports(module).into_iter().filter(|import| !import.is_public);
            used.map(|import| (module.clone(), self.resolve(module, &import.path))).collect::<Vec<_>>()
        };
        self.sources.keys().flat_map(from).filter(|(from, to)| from != to).collect()
    }

    fn upward_imports(&self) -> Vec<String> {
        let unlisted = self.sources.keys().filter(|module| layer_of(module).is_none());
        let upward = self.edges().into_iter().filter(|(from, to)| layer_of(to) < layer_of(from));
        let upward = upward.map(|(from, to)| format!("{from} imports {to}"));
        unlisted.map(|module| format!("{module} has no layer")).chain(upward).collect()
    }

    /// The imports that lie on a cycle among the files and folders of one folder.
    fn cycles(&self) -> Vec<String> {
        let within_folder = |(from, to): (Module, Module)| {
            let shared = from.split('/').zip(to.split('/')).take_while(|(left, right)| left == right).count();
            [from, to].map(|module| module.split('/').take(shared + 1).collect::<Vec<_>>().join("/"))
        };
        let edges: BTreeSet<[Module; 2]> = self.edges().into_iter().map(within_folder).collect();
        let leads_back = |[from, to]: &&[Module; 2]| {
            let folder = if from.len() > to.len() { parent_of(from) } else { parent_of(to) };
            let is_inside = |module: &str| module == folder || parent_of(module) == folder;
            let (mut seen, mut next) = (BTreeSet::new(), vec![to]);
            while let Some(module) = next.pop() {
                if seen.insert(module) {
                    next.extend(
                        edges.iter().filter(|edge| edge[0] == *module && is_inside(&edge[1])).map(|edge| &edge[1]),
                    );
                }
            }
            seen.contains(from)
        };
        edges.iter().filter(leads_back).map(|[from, to]| format!("{from} imports {to}")).collect()
    }

    fn safe_sources(&self) -> impl Iterator<Item = (&Module, &String)> {
        let is_raw = |module: &str| module.split('/').any(|name| name == "raw");
        let is_low = |module: &str| MAY_BE_UNSAFE.iter().any(|folder| is_within(module, folder));
        self.sources.iter().filter(move |(module, _)| !is_raw(module) && !is_low(module))
    }

    /// lib.rs exports one symbol, and lifts the compiler's ban for the folders that may be unsafe. A feature lifts it for `raw`.
    fn stray_unsafe(&self) -> Vec<&Module> {
        let is_unsafe = |source: &str| {
            let source = source.replace("#[allow(unsafe_code)]\nmod raw;", "");
            tokens(&source).iter().any(|token| matches!(*token, "unsafe" | "unsafe_code"))
        };
        self.safe_sources()
            .filter(|(module, source)| !module.is_empty() && is_unsafe(source))
            .map(|file| file.0)
            .collect()
    }

    /// State that does not say when it ends. An atomic is for other threads, and lasts as long as the process.
    fn stray_statics(&self) -> Vec<&Module> {
        let has_stray = |source: &str| {
            let lines: Vec<&str> = [""].into_iter().chain(source.lines()).map(str::trim).collect();
            lines.windows(2).any(|pair| {
                let is_static = tokens(pair[1]).windows(2).any(|pair| pair[1] == "static" && pair[0] != "'")
                    || pair[1].starts_with("static ");
                pair[1].contains("thread_local!")
                    || (is_static && !pair[0].starts_with("#[until(") && !pair[1].contains(": Atomic"))
            })
        };
        let is_owner = |module: &str| matches!(module, "runtime/state" | "runtime/lifecycle");
        self.safe_sources()
            .filter(|(module, source)| !is_owner(module) && has_stray(source))
            .map(|file| file.0)
            .collect()
    }
}

#[test]
fn the_source_keeps_to_its_layout() {
    let tree = Tree::read();
    assert!(tree.edges().contains(&("hooks/wait".into(), "hooks/guard/parked".into())));
    assert_eq!(tree.upward_imports(), [""; 0]);
    assert_eq!(tree.cycles(), [""; 0]);
    assert_eq!(tree.stray_unsafe(), [""; 0]);
    assert_eq!(tree.stray_statics(), [""; 0]);
}

#[test]
fn each_kind_of_breach_is_found() {
    let tree = Tree::new([
        ("", "mod core;"),
        ("core", "mod queue;\npub use queue::Queue;\nfn run() { timers::fire(); }\nconst LIMIT: u8 = 1;"),
        ("core/queue", "use crate::{poller::Poller, engine};\n#[until(Fork)]\nstatic A: Cell<u8> = Cell::new(0);"),
        ("core/timers", "use super::{LIMIT, Queue};\npub static B: Mutex<u8> = Mutex::new(0);"),
        ("extra", ""),
        ("http", "fn parse() { unsafe { crate::engine::call() } } // super::core"),
        ("poller", "use crate::core::Queue as Ready;\nstatic C: AtomicU8 = AtomicU8::new(0);"),
        ("poller/raw", "unsafe fn wait() {}"),
        ("reactor", "#[allow(unsafe_code)]\nmod raw;"),
        ("stacks", "#[allow(unsafe_code)]\nmod other;"),
        ("engine", "unsafe fn call() {}"),
    ]);
    assert_eq!(tree.upward_imports(), ["extra has no layer", "core/queue imports poller", "http imports engine"]);
    assert_eq!(
        tree.cycles(),
        ["core imports core/timers", "core imports poller", "core/timers imports core", "poller imports core"]
    );
    assert_eq!(tree.stray_unsafe(), ["http", "stacks"]);
    assert_eq!(tree.stray_statics(), ["core/timers"]);
}
