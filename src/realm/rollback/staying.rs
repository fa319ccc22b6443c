//! Which of a request's declarations may stay in a kept realm, since each later request would make the same.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::hiding::{Declared, Hiding};
use super::loaders::Loaders;
use super::raw::classes::Place;
use super::raw::symbols::{self, Declaration, Mark};
use crate::engine::callable::Callable;
use crate::engine::{Php, data, fiber, value};

/// What the library has said of a boot.
pub struct Rules {
    /// The files that the boot has run, and the front controller includes. For each, the code that runs in its place.
    pub seams: FxHashMap<Vec<u8>, Vec<u8>>,
    /// Gets a file that is being included, or an empty text for `class_alias()`, and whether a class is being autoloaded.
    /// Gives null unless every request would get the same there, and else whether the boot's autoloaders are why.
    pub origin: Callable,
    pub loaders: Loaders,
    /// A float that each request defines anew.
    pub constant: Vec<u8>,
}

/// Why a file or an alias is the same for every request.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The boot's autoloaders choose it, so it is hidden from a request until that asks for it.
    Autoloaded,
    /// The framework has generated it, or includes it by its path. It stays in sight.
    Generated,
}

#[derive(Clone, Copy)]
pub enum Alias {
    /// It is hidden and put back with its class.
    Attached,
    Pinned,
}

/// The trusted things that the running request has declared.
#[derive(Default)]
pub struct Trusted {
    /// Those that only declare.
    pub files: FxHashMap<Vec<u8>, Origin>,
    /// Those of them that have not ended.
    pub running: Vec<Vec<u8>>,
    /// The functions and classes that the top levels of those have declared.
    names: FxHashSet<Vec<u8>>,
    /// In the order in which they were made.
    pub aliases: Vec<Alias>,
}

pub struct Staying {
    pub rules: Rules,
    pub hiding: Hiding,
    mark: Cell<Mark>,
    count_included: Cell<usize>,
    /// The files whose declarations stay in sight.
    pub pinned_files: RefCell<FxHashSet<Vec<u8>>>,
    pub trusted: RefCell<Trusted>,
    /// The keys of the classes that are compiled and not declared. A declaration changes the key, and adds no entry.
    undeclared: RefCell<Vec<Vec<u8>>>,
    /// The seams that this request has passed.
    pub passed: RefCell<Vec<Vec<u8>>>,
    pub has_defined: Cell<bool>,
    /// From before the last file was compiled.
    pub before_file: Cell<Mark>,
    pub doubt: RefCell<Option<String>>,
}

pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

impl Staying {
    pub fn new(php: &mut Php, rules: Rules) -> Self {
        for seam in rules.seams.keys() {
            symbols::forget_included(php, seam);
        }
        let staying = Self {
            rules,
            hiding: Hiding::default(),
            mark: Cell::new(Mark::now(php)),
            count_included: Cell::new(symbols::count_included(php)),
            pinned_files: RefCell::default(),
            trusted: RefCell::default(),
            undeclared: RefCell::default(),
            passed: RefCell::default(),
            has_defined: Cell::new(false),
            before_file: Cell::new(Mark::now(php)),
            doubt: RefCell::new(None),
        };
        let mut declared = Declared::default();
        for declaration in Mark::START.since(php) {
            if let Declaration::Unnamed { key, place, .. } = declaration {
                staying.add_unnamed(key, place, &mut declared);
            }
        }
        staying.hiding.add(php, declared);
        staying
    }

    fn add_unnamed(&self, key: &[u8], place: Place, declared: &mut Declared) {
        if key.starts_with(b"\0") {
            self.undeclared.borrow_mut().push(key.to_vec());
        } else {
            declared.pinned.push(place);
        }
    }

    /// None unless it is trusted.
    pub fn origin(&self, php: &mut Php, file: &[u8]) -> Option<Origin> {
        let mut arguments = [data::string(php, [file]), value::boolean(fiber::in_autoload())];
        let answer = fiber::without_switches(php, |php| self.rules.origin.give(php, &mut arguments)).ok()?;
        answer.bool().map(|is_autoloaded| if is_autoloaded { Origin::Autoloaded } else { Origin::Generated })
    }

    /// For the end of a trusted file. What one of its functions declares later is that request's own.
    pub fn accept(&self, php: &Php, ended: &[u8]) {
        let mut trusted = self.trusted.borrow_mut();
        trusted.running.retain(|file| file != ended);
        for declaration in self.mark.get().since(php) {
            if let Declaration::Class { name, file, .. } | Declaration::Function { name, file } = declaration
                && file == ended
            {
                trusted.names.insert(name.into());
            }
        }
    }

    /// For the end of a request. Gives the files whose code stays from now on, or else what stands in the way.
    pub fn settle(&self, php: &mut Php) -> Result<Vec<Vec<u8>>, String> {
        self.rules.loaders.settle(php)?;
        self.doubt.take().map_or(Ok(()), Err)?;
        self.has_defined.set(false);
        self.passed.take();
        if let Some(key) = self.undeclared.borrow().iter().find(|key| !symbols::has_class_key(php, key)) {
            return Err(format!("a request declares a class inside a function: {}", text(&key[1..])));
        }
        let (trusted, mut added) = (self.trusted.take(), Vec::new());
        let mut declared = self.sort(php, &trusted, &mut added)?;
        symbols::forget_included_after(php, self.count_included.get());
        self.pin_files(php, &trusted, &mut declared);
        self.hiding.add(php, declared);
        self.count_included.set(symbols::count_included(php));
        added.extend(trusted.files.into_keys());
        Ok(added)
    }

    /// Adds the files of anonymous classes to `added`. The error names a declaration that cannot stay.
    fn sort(&self, php: &Php, trusted: &Trusted, added: &mut Vec<Vec<u8>>) -> Result<Declared, String> {
        let (mut declared, mut aliases) = (Declared::default(), trusted.aliases.iter());
        let is_new = |name: &[u8]| self.hiding.named(&name.to_ascii_lowercase()).is_none();
        for declaration in self.mark.replace(Mark::now(php)).since(php) {
            match declaration {
                Declaration::Unnamed { key, file, place } => {
                    self.add_unnamed(key, place, &mut declared);
                    added.push(file.to_vec());
                }
                Declaration::Class { name, place, .. } if trusted.names.contains(name) && is_new(name) => {
                    declared.classes.push(place);
                }
                Declaration::Function { name, file } if trusted.names.contains(name) => {
                    self.pinned_files.borrow_mut().insert(file.into());
                }
                Declaration::Alias { name, place } => match aliases.next().filter(|_| is_new(name)) {
                    Some(Alias::Attached) => declared.aliases.push(place),
                    Some(Alias::Pinned) => declared.pinned.push(place),
                    None => return Err(format!("a request defines {}", text(name))),
                },
                Declaration::Constant { name, .. } if name == self.rules.constant => {}
                // The session module writes to it in place, and leaves it empty when the id came in a cookie.
                Declaration::Constant { name: b"SID", value } if value.text().as_deref() == Some(b"") => {}
                Declaration::Class { name, file, .. } | Declaration::Function { name, file } => {
                    return Err(format!("a request declares {}, in {}", text(name), text(file)));
                }
                Declaration::Constant { name, .. } => return Err(format!("a request defines {}", text(name))),
            }
        }
        Ok(declared)
    }

    /// Only a file that an autoloader has included, and that declares one class, can be hidden and put back as a whole.
    fn pin_files(&self, php: &Php, trusted: &Trusted, declared: &mut Declared) {
        let file_of = |place: &Place| Some(place.class(php)?.file()?.to_vec());
        let (mut pinned, mut seen) = (self.pinned_files.borrow_mut(), FxHashSet::default());
        for file in declared.classes.iter().filter_map(file_of) {
            if !seen.insert(file.clone()) {
                pinned.insert(file);
            }
        }
        for (file, origin) in &trusted.files {
            if *origin == Origin::Generated {
                pinned.insert(file.clone());
            }
            if pinned.contains(file) {
                symbols::mark_included(php, file);
            }
        }
        let is_pinned = |place: &mut Place| file_of(place).is_some_and(|file| pinned.contains(&file));
        declared.pinned.extend(declared.classes.extract_if(.., is_pinned));
    }
}
