//! The files that requests have included, each compiled once, and whether they have changed since.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ext_php_rs::types::Zval;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::updates;
use crate::request::record::{self, Request};
use crate::request::stopping;
use crate::runtime::state;
use crate::zend::data::string;
use crate::zend::record::View;
use crate::zend::scripts::{self, Compiled, Included, Inclusion, Wanted};
use crate::zend::wrap::{Wrapped, wrap_each};
use crate::zend::{Call, Php, Result, exception, fiber};

/// What the file of a class may call as it is loaded, and lose nothing by being loaded once.
const HARMLESS: &str = "class_alias class_exists interface_exists trait_exists enum_exists function_exists method_exists \
    is_subclass_of define defined dirname extension_loaded version_compare sprintf trigger_error trigger_deprecation \
    script_declares script_remembers script_name exiting checkpoint";

state! {
    /// By the real path.
    #[until(RequestEnd)]
    static FILES: RefCell<FxHashMap<Box<[u8]>, Rc<File>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// None until scripts are served. Then how long a file is taken to be unchanged, if not for ever.
    #[until(RequestEnd)]
    static INTERVAL: Cell<Option<Option<Duration>>> = Cell::new(None);
    #[until(RequestEnd)]
    static EMPTY: Cell<Option<Compiled>> = Cell::new(None);
}

type Version = Option<(u64, u64, i64, i64)>;

pub struct File {
    compiled: Compiled,
    version: Cell<Version>,
    /// What was compiled, for as long as the file is recent. Two writes within a tick of the clock can have one version.
    source: RefCell<Option<Vec<u8>>>,
    /// None if it is to be looked at before its next use.
    checked: Cell<Option<Instant>>,
    /// Whether a function or class is of it, which no later version can replace.
    pub declares: Cell<bool>,
    /// Whether an autoloader has loaded it, for all requests.
    pub is_common: Cell<bool>,
}

fn version_of(path: &[u8]) -> Version {
    let file = std::fs::metadata(OsStr::from_bytes(path)).ok()?;
    Some((file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
}

fn is_recent(version: Version) -> bool {
    version.is_some_and(|(_, _, modified, _)| updates::is_recent(modified))
}

impl File {
    fn has_changed(&self, php: &Php, path: &[u8]) -> bool {
        let is_fresh =
            |checked: Instant| INTERVAL.get(php).flatten().is_none_or(|interval| checked.elapsed() < interval);
        if self.checked.get().is_some_and(is_fresh) {
            return false;
        }
        let version = version_of(path);
        let mut source = self.source.borrow_mut();
        let has_changed = match &*source {
            // The compiler may have read it through a wrapper, and a false alarm would cost the worker.
            Some(_) if self.declares.get() && version == self.version.get() => false,
            Some(source) => !std::fs::read(OsStr::from_bytes(path)).is_ok_and(|content| content == *source),
            None => version != self.version.get(),
        };
        if !has_changed {
            self.version.set(version);
            source.take_if(|_| !is_recent(version));
        }
        self.checked.set((!has_changed && source.is_none()).then(Instant::now));
        has_changed
    }
}

pub fn find(php: &Php, path: &[u8]) -> Option<Rc<File>> {
    FILES.borrow(php).get(path).cloned()
}

pub fn is_in_use(php: &Php) -> bool {
    INTERVAL.get(php).is_some()
}

/// Takes the seconds between two looks at a file. Below 0 is never.
pub fn configure(php: &mut Php, call: Call) -> Result {
    let seconds = call.int(php, 1)?;
    INTERVAL.set(php, Some(u64::try_from(seconds).ok().map(Duration::from_secs)));
    scripts::keep_constants_by_name(php);
    let empty = EMPTY.get(php).or_else(|| Compiled::empty(php));
    EMPTY.set(php, empty);
    Ok(())
}

/// A file that has changed, and that only a new worker can load again.
pub fn find_changed(php: &mut Php, _: Call) -> Result<Zval> {
    let files = FILES.borrow(php);
    let changed = files.iter().find(|(path, file)| file.declares.get() && file.has_changed(php, path));
    Ok(changed.map_or_else(Zval::new, |(path, _)| string(php, [path])))
}

pub fn install(php: &Php) {
    wrap_each(php, &[("opcache_invalidate", invalidate), ("opcache_reset", invalidate)]);
}

fn invalidate(php: &mut Php, wrapped: Wrapped) {
    wrapped.proceed(php);
    match View::argument(wrapped.call, 1).bytes().filter(|_| is_in_use(php)) {
        Some(path) => {
            let real = std::fs::canonicalize(OsStr::from_bytes(path)).unwrap_or_default();
            find(php, real.as_os_str().as_bytes()).inspect(|file| file.checked.set(None));
        }
        None => FILES.borrow(php).values().for_each(|file| file.checked.set(None)),
    }
}

pub fn provide(php: &mut Php, wanted: &Wanted) -> Option<Inclusion> {
    let request = record::current(php).filter(|request| request.script.is_some())?;
    let real = wanted.path(php)?;
    let (path, is_autoloaded) = (real.bytes(), fiber::in_autoload());
    let (known, is_changed) = match find(php, path) {
        Some(file) if !file.has_changed(php, path) => (Some(file), false),
        Some(file) if file.declares.get() => return Some(refuse(php, &request, path)),
        other => (None, other.is_some()),
    };
    if known.is_none() && wanted.is_once && request.script.as_ref()?.borrow().included.has(path) {
        return Some(EMPTY.get(php)?.include(php, true));
    }
    let Some(file) = known.or_else(|| compile(php, &request, wanted, path, is_changed)) else {
        return Some(Inclusion::FAILED);
    };
    Included::add(php, &real);
    let is_first_for_all = is_autoloaded && !file.is_common.replace(true);
    if is_first_for_all && runs_code(php, file.compiled) {
        _ = request.page.call(php, "noteautoloaded", [string(php, [path])]);
    }
    Some(if exception::check().is_ok() { file.compiled.include(php, !is_first_for_all) } else { Inclusion::FAILED })
}

fn compile(php: &mut Php, request: &Request, wanted: &Wanted, path: &[u8], is_changed: bool) -> Option<Rc<File>> {
    let version = version_of(path);
    if is_changed {
        // OPcache tells versions apart by the second only.
        request.page.call(php, "forget", [string(php, [path])]).ok()?;
    }
    updates::before_compile(php);
    let (compiled, declares) = wanted.compile(php)?;
    let source = is_recent(version_of(path)).then(|| wanted.source(php)).flatten();
    let file = Rc::new(File {
        compiled,
        version: Cell::new(version),
        checked: Cell::new(source.is_none().then(Instant::now)),
        source: RefCell::new(source),
        declares: Cell::new(declares),
        is_common: Cell::new(false),
    });
    FILES.borrow_mut(php).insert(path.into(), file.clone());
    Some(file)
}

fn runs_code(php: &Php, compiled: Compiled) -> bool {
    let is_harmless = |name: &[u8]| {
        let last = name.rsplit(|byte| *byte == b'\\').next().unwrap_or_default();
        last.ends_with(b"Exception")
            || HARMLESS.split_whitespace().any(|harmless| last.eq_ignore_ascii_case(harmless.as_bytes()))
    };
    !compiled.calls(php).into_iter().all(is_harmless)
}

/// The functions and classes that this worker has are those of another version.
fn refuse(php: &mut Php, request: &Request, path: &[u8]) -> Inclusion {
    if request.page.call(php, "refuse", [string(php, [path])]).is_ok() {
        request.output.borrow_mut().is_closed = true;
        stopping::exit(php, request);
    }
    Inclusion::FAILED
}
