//! Lets the extension load classes in the place of SPL's list of autoloaders.

use std::cell::Cell;

use ext_php_rs::ffi::{zend_class_entry, zend_string};

use super::php::{Global, Php};
use super::raw::{bytes, globals};
use super::value::Value;

pub type Native = unsafe extern "C" fn(*mut zend_string, *mut zend_string) -> *mut zend_class_entry;

/// Gets the name of a class, and a test for whether that is declared. False leaves it to SPL.
pub type Load = fn(&mut Php, &Value, &dyn Fn() -> bool) -> bool;

unsafe extern "C" {
    pub static mut zend_autoload: Option<Native>;
}

type Hook = (Load, Option<Native>);

static HOOK: Global<Cell<Option<Hook>>> = Global::new(Cell::new(None));

/// Call it at start-up, after SPL's.
pub fn replace(php: &Php, load: Load) {
    unsafe extern "C" fn autoload(name: *mut zend_string, lowercase: *mut zend_string) -> *mut zend_class_entry {
        // SAFETY: the engine calls this on its thread with two live strings, and SPL's as it would have.
        unsafe {
            let php = &mut Php::assume();
            let Some((load, original)) = HOOK.get(php) else { return std::ptr::null_mut() };
            let find = || class(bytes(lowercase));
            if load(php, &Value::string(name), &|| !find().is_null()) {
                return find();
            }
            original.map_or(std::ptr::null_mut(), |original| original(name, lowercase))
        }
    }
    // SAFETY: start-up has one thread. A second start-up of the process finds SPL's again.
    HOOK.set(php, Some((load, unsafe { (&raw mut zend_autoload).replace(Some(autoload)) })));
}

pub fn class(lowercase: &[u8]) -> *mut zend_class_entry {
    // SAFETY: the table holds pointers to classes, and the key outlives the call.
    unsafe {
        let found =
            ext_php_rs::ffi::zend_hash_str_find((*globals()).class_table, lowercase.as_ptr().cast(), lowercase.len());
        found.as_ref().map_or(std::ptr::null_mut(), |class| class.value.ptr.cast())
    }
}

pub fn is_declared(name: &[u8]) -> bool {
    !class(&name.to_ascii_lowercase()).is_null()
}
