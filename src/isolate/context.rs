//! The state of one isolate, or of the code outside them all, apart from its statics.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::raw::defaults::{Defaults, Generator};
use super::raw::ini::Changes;
use super::raw::variables::Variables;
use crate::coroutine::Errors;
use crate::engine::Php;
use crate::engine::callable::Callable;
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::runtime::state;
use crate::sys::process;

/// Shared until one side changes it.
pub type Autoloaders = Option<Rc<Vec<Rc<Callable>>>>;

state! {
    /// The autoloaders of the running context. Outside any isolate, a copy of SPL's list.
    #[until(RequestEnd)]
    pub static AUTOLOADERS: RefCell<Autoloaders> = RefCell::new(None);
    /// True if the running context has chosen a seed, and so has a generator of its own.
    #[until(RequestEnd)]
    static HAS_SEED: Cell<bool> = Cell::new(false);
    /// The generator of all other contexts, while it is not in the engine. Copies of one would all draw the same numbers.
    #[until(RequestEnd, Fork)]
    static COMMON_GENERATOR: Cell<Option<Generator>> = Cell::new(None);
    /// What the running context has given to umask(), and what the process had before any did.
    #[until(RequestEnd)]
    pub static UMASK: Cell<(Option<u32>, Option<u32>)> = Cell::new((None, None));
}

/// Not those that limit or instrument the process, `error_reporting`, which is the coroutine's, or those of the
/// session, which cannot change while it is open.
fn is_isolates_own(setting: &[u8]) -> bool {
    const PREFIXES: [&[u8]; 5] = [b"phasync.", b"opcache.jit", b"xdebug.", b"zlib.output_", b"session."];
    !matches!(setting, b"error_reporting" | b"memory_limit" | b"max_execution_time" | b"zend.enable_gc")
        && !PREFIXES.iter().any(|prefix| setting.starts_with(prefix))
}

/// Gives the running context its own generator, just before it chooses a seed.
pub fn take_own_generator(php: &Php) {
    if !HAS_SEED.replace(php, true) {
        COMMON_GENERATOR.set(php, Some(Generator::save(php)));
    }
}

pub struct Context {
    pub shutdown_functions: VecDeque<(Callable, Vec<Value>)>,
    /// The error handlers and `error_reporting` that a run has left, for the next.
    pub errors: Option<Errors>,
    // These are empty or out of date while it runs.
    variables: Variables,
    settings: Changes,
    defaults: Defaults,
    autoloaders: Autoloaders,
    generator: Option<Generator>,
    umask: Option<u32>,
}

impl Context {
    /// Returns a record that stands for what the engine has now.
    pub fn live(php: &Php) -> Self {
        Self::with(Variables::empty(), Changes::default(), Defaults::live(php), None, None)
    }

    fn with(
        variables: Variables,
        settings: Changes,
        defaults: Defaults,
        autoloaders: Autoloaders,
        umask: Option<u32>,
    ) -> Self {
        let shutdown_functions = VecDeque::new();
        Self { shutdown_functions, errors: None, variables, settings, defaults, autoloaders, generator: None, umask }
    }

    /// What an isolate starts from. None unless this one is saved.
    pub fn copy(&self, php: &Php) -> Option<Self> {
        let (variables, defaults) = (self.variables.copy(php), self.defaults.copy(php)?);
        Some(Self::with(variables, self.settings.clone(), defaults, self.autoloaders.clone(), self.umask))
    }

    /// Returns a context with the same settings, and no globals or autoloaders.
    pub fn copy_settings(&self, php: &Php) -> Option<Self> {
        Some(Self::with(Variables::empty(), self.settings.clone(), self.defaults.copy(php)?, None, self.umask))
    }

    /// Returns a context with the same settings and autoloaders, and no globals.
    pub fn copy_without_globals(&self, php: &Php) -> Option<Self> {
        Some(Self { autoloaders: self.autoloaders.clone(), ..self.copy_settings(php)? })
    }

    /// Returns a context with the same settings, and nothing that names a function or a class.
    pub fn copy_for_realm(&self, php: &Php) -> Option<Self> {
        Some(Self::with(Variables::empty(), self.settings.clone(), self.defaults.copy_plain(php)?, None, self.umask))
    }

    /// Call it on a saved context, before the globals of a realm's modules leave the engine or enter it.
    #[inline]
    pub fn withdraw_module_settings(&self, php: &Php) {
        self.settings.withdraw(php);
    }

    /// Takes its globals and autoloaders out of the engine, or gives them back.
    #[inline]
    pub fn exchange_globals(&mut self, php: &Php) {
        self.variables.exchange(php);
        self.autoloaders = AUTOLOADERS.replace(php, self.autoloaders.take());
    }

    /// Takes the rest out of the engine. No PHP code may run until a `load`.
    #[inline]
    pub fn save(&mut self, php: &Php) {
        self.settings.capture(php, is_isolates_own);
        self.defaults.save(php);
        self.umask = UMASK.get(php).0;
        if HAS_SEED.get(php) {
            self.generator = Some(Generator::save(php));
        }
    }

    /// `previous` is the one that was saved last, unless that is this one.
    #[inline]
    pub fn load(&mut self, php: &Php, previous: Option<&Self>) {
        // First, since a setting can reset a default.
        if let Some(previous) = previous {
            self.settings.apply(php, &previous.settings);
        }
        self.defaults.load(php, previous.map(|previous| &previous.defaults));
        let (umask, original) = UMASK.get(php);
        if umask != self.umask {
            if let Some(mask) = self.umask.or(original) {
                process::set_umask(mask);
            }
            UMASK.set(php, (self.umask, original));
        }
        if self.generator.is_some() {
            take_own_generator(php);
            Generator::load(php, self.generator.take());
        } else if HAS_SEED.replace(php, false) {
            Generator::load(php, COMMON_GENERATOR.replace(php, None));
        }
    }

    /// Each reference that a saved one alone has to a PHP value.
    pub fn values(&self) -> impl Iterator<Item = View<'_>> {
        let loaders = self.autoloaders.iter().filter(|all| Rc::strong_count(all) == 1).flat_map(|all| all.iter());
        let loaders = loaders.filter(|loader| Rc::strong_count(loader) == 1).flat_map(|loader| loader.values());
        let shutdown = self.shutdown_functions.iter();
        let shutdown =
            shutdown.flat_map(|(function, arguments)| function.values().chain(arguments.iter().map(Value::view)));
        let handlers = self.errors.iter().filter(|all| Rc::strong_count(all) == 1).flat_map(|all| all.handlers());
        self.variables.values().chain(self.defaults.values()).chain(loaders).chain(shutdown).chain(handlers)
    }
}
