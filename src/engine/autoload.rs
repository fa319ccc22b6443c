//! Puts the extension's loaders around SPL's list of autoloaders. The last to be put there is asked first.

use std::cell::{Cell, RefCell};
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_autoload, zend_class_entry, zend_string};

use super::copies::Text;
use super::object::Class;
use super::php::{Global, Php};
use super::raw::{bytes, globals};

type Native = unsafe extern "C" fn(*mut zend_string, *mut zend_string) -> *mut zend_class_entry;
pub type Loader = fn(&mut Php, &Lookup) -> Option<Class>;

static LOADERS: Global<RefCell<Vec<Loader>>> = Global::new(RefCell::new(Vec::new()));
static SPL: Global<Cell<Option<Native>>> = Global::new(Cell::new(None));

/// The engine's question for a class that it does not have.
pub struct Lookup {
    name: *mut zend_string,
    lowercase: *mut zend_string,
    /// How many loaders have yet to be asked.
    remaining: usize,
}

impl Lookup {
    /// As it was asked for.
    pub fn name(&self) -> Text {
        // SAFETY: the engine holds the string for as long as the lookup lasts.
        unsafe { Text::share(self.name) }
    }

    pub fn lowercase(&self) -> &[u8] {
        // SAFETY: as above.
        unsafe { bytes(self.lowercase) }
    }

    /// The class, if it is declared by now.
    pub fn declared(&self) -> Option<Class> {
        NonNull::new(class(self.lowercase())).map(Class)
    }

    /// Asks the remaining loaders, and last SPL.
    pub fn proceed(&self, php: &mut Php) -> Option<Class> {
        let Some(remaining) = self.remaining.checked_sub(1) else {
            // SAFETY: called as the engine would have called it.
            return NonNull::new(unsafe { SPL.get(php)?(self.name, self.lowercase) }).map(Class);
        };
        let loader = LOADERS.borrow(php)[remaining];
        loader(php, &Self { remaining, ..*self })
    }
}

/// Call it as the module starts, which finds SPL's hook again if it is not the first start of the process.
pub(super) fn reset(php: &Php) {
    LOADERS.take(php);
}

/// Call it after the modules have started, while no PHP code is running.
pub fn wrap(php: &Php, loader: Loader) {
    unsafe extern "C" fn load(name: *mut zend_string, lowercase: *mut zend_string) -> *mut zend_class_entry {
        // SAFETY: the engine calls this on its thread, where it may run PHP code.
        let php = &mut unsafe { Php::assume() };
        let remaining = LOADERS.borrow(php).len();
        Lookup { name, lowercase, remaining }.proceed(php).map_or(null_mut(), Class::as_ptr)
    }
    if LOADERS.borrow(php).is_empty() {
        // SAFETY: written on PHP's thread, and `load` calls the function that it replaces.
        SPL.set(php, unsafe { (&raw mut zend_autoload).replace(Some(load)) });
    }
    LOADERS.borrow_mut(php).push(loader);
}

pub fn class(lowercase: &[u8]) -> *mut zend_class_entry {
    // SAFETY: the table holds pointers to classes, and the key outlives the call.
    unsafe {
        let found = ffi::zend_hash_str_find((*globals()).class_table, lowercase.as_ptr().cast(), lowercase.len());
        found.as_ref().map_or(null_mut(), |class| class.value.ptr.cast())
    }
}

pub fn is_declared(name: &[u8]) -> bool {
    !class(&name.to_ascii_lowercase()).is_null()
}
