//! PHP values that Rust owns.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use ext_php_rs::types::Zval;

use super::php::{Global, Php};

static ARE_GONE: Global<Cell<bool>> = Global::new(Cell::new(false));

/// Runs `action` after the engine has freed the request's values. Those that it drops are not released again.
pub fn without_releasing(php: &mut Php, action: impl FnOnce(&mut Php)) {
    ARE_GONE.set(php, true);
    action(php);
    ARE_GONE.set(php, false);
}

/// Returns true if the `Drop` of something that holds a PHP value may release it.
#[inline]
pub fn may_release() -> bool {
    // SAFETY: nothing that holds a PHP value can be sent to another thread.
    !ARE_GONE.get(&unsafe { Php::assume() })
}

/// A counted reference to a value of any type. Unlike a bare `Zval`, it may be kept in the extension's state.
#[repr(transparent)]
pub struct Value(ManuallyDrop<Zval>);

impl Value {
    pub fn new(value: Zval) -> Self {
        Self(ManuallyDrop::new(value))
    }

    /// Looks through a reference.
    pub fn copy(value: &Zval) -> Self {
        Self::new(value.dereference().shallow_clone())
    }

    pub fn zval_mut(&mut self) -> &mut Zval {
        &mut self.0
    }

    pub fn zval(&self) -> &Zval {
        &self.0
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        if may_release() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}

#[inline]
pub fn int(value: i64) -> Zval {
    let mut zval = Zval::new();
    zval.set_long(value);
    zval
}

#[inline]
pub fn float(value: f64) -> Zval {
    let mut zval = Zval::new();
    zval.set_double(value);
    zval
}

pub fn boolean(value: bool) -> Zval {
    let mut zval = Zval::new();
    zval.set_bool(value);
    zval
}

pub fn list(values: impl Iterator<Item = Zval>) -> Zval {
    let mut list = Zval::new_array();
    if let Some(array) = list.array_mut() {
        for value in values {
            _ = array.push(value);
        }
    }
    list
}

pub fn text(value: &str) -> Zval {
    let mut zval = Zval::new();
    _ = zval.set_string(value, false);
    zval
}
