//! Constants that can be taken out of the engine's table, and given another value.
//!
//! Compiled code remembers where a constant is. So each name keeps one place for good, and the values take turns in it.

use std::cell::Cell;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_string};
use ext_php_rs::types::Zval;

use super::php::Php;
use super::raw::{bytes, find, globals};
use super::value::Value;

/// It starts with its value.
type Constant = Zval;

unsafe extern "C" {
    fn phasync_last_constant(key: *mut *mut zend_string) -> NonNull<Constant>;
    fn phasync_hide_constant(key: *mut zend_string, displaced: *mut Constant);
    fn phasync_show_constant(key: *mut zend_string, constant: *mut Constant) -> *mut Constant;
    fn phasync_is_built_in_constant(name: *const u8, length: usize) -> bool;
    fn zend_is_identical(first: *const Zval, second: *const Zval) -> bool;
}

/// It is never freed while it is out of the table, and only with the process's request while it is in.
pub struct Place {
    constant: NonNull<Constant>,
    key: Value,
    /// While it is in the table: the constant of that name which the worker has defined since, or null.
    displaced: Cell<*mut Constant>,
}

impl Place {
    /// That of the constant which has just been defined.
    pub fn of_last(_: &Php) -> Self {
        let mut key = null_mut();
        // SAFETY: the table's last entry has a string for its key.
        unsafe {
            Self { constant: phasync_last_constant(&mut key), key: Value::string(key), displaced: Cell::default() }
        }
    }

    pub fn find(_: &Php, key: &str) -> Option<Self> {
        // SAFETY: the table holds pointers to constants.
        let constant = unsafe { find((*globals()).zend_constants, key) }?;
        Some(Self { constant, key: Value::new(super::value::text(key)), displaced: Cell::default() })
    }

    /// The name, with its namespace in lower case.
    pub fn key(&self) -> &[u8] {
        // SAFETY: the value is a string.
        unsafe { bytes(self.key.zval().value.str_) }
    }

    /// It must be in the table.
    #[inline]
    pub fn hide(&self, _: &Php) {
        // SAFETY: the key is a string. If a constant was displaced, its entry is still there, and nothing has freed it.
        unsafe { phasync_hide_constant(self.key.zval().value.str_, self.displaced.take()) };
    }

    #[inline]
    pub fn show(&self, _: &Php) {
        // SAFETY: the key is a string, and the constant is live.
        self.displaced.set(unsafe { phasync_show_constant(self.key.zval().value.str_, self.constant.as_ptr()) });
    }

    /// The constant's flags are in the spare word of its value, and stay.
    #[inline]
    pub fn exchange(&self, _: &Php, value: &mut Value) {
        // SAFETY: the constant is live, and code that has read it has a copy.
        let (live, kept) = (unsafe { &mut *self.constant.as_ptr() }, value.zval_mut());
        std::mem::swap(&mut live.value, &mut kept.value);
        std::mem::swap(&mut live.u1, &mut kept.u1);
    }

    /// For one that has just been defined, so that no code knows it. Frees it.
    pub fn remove(self, _: &Php) {
        // SAFETY: the table frees the constant, and this is not used again.
        unsafe { ffi::zend_hash_str_del((*globals()).zend_constants, self.key().as_ptr().cast(), self.key().len()) };
    }
}

pub fn null() -> Value {
    Value::new(Zval::new())
}

pub fn is_built_in(_: &Php, name: &[u8]) -> bool {
    // SAFETY: the name outlives the call.
    unsafe { phasync_is_built_in_constant(name.as_ptr(), name.len()) }
}

pub fn is_identical(first: &Value, second: &Value) -> bool {
    // SAFETY: both are live, and no constant holds itself.
    unsafe { zend_is_identical(first.zval(), second.zval()) }
}

/// Whether it is a number, a string, an array or the like. What an array holds is not looked at.
pub fn is_data(value: &Value) -> bool {
    !value.zval().is_object() && !value.zval().is_resource()
}
