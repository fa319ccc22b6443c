//! Each "last error" and cursor that C keeps between two calls. The shim has the list.

use std::ffi::c_void;
use std::ptr::NonNull;

use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::value::{self, Value};

unsafe extern "C" {
    fn phasync_find_cursors();
    fn phasync_has_cursors() -> bool;
    fn phasync_take_cursors() -> Option<NonNull<c_void>>;
    fn phasync_put_cursors(kept: NonNull<c_void>);
    fn phasync_free_cursors(kept: NonNull<c_void>);
    fn phasync_forget_stat();
}

/// Call it at start-up, once every module has been loaded, and before anything else here.
pub fn find_modules(_: &Php) {
    // SAFETY: it reads the table of modules.
    unsafe { phasync_find_cursors() };
}

/// Dropping it runs no PHP code.
pub struct Cursors(NonNull<c_void>);

impl Cursors {
    pub fn are_set(_: &Php) -> bool {
        // SAFETY: it reads globals, on PHP's thread.
        unsafe { phasync_has_cursors() }
    }

    /// Leaves the engine with none. The result of the last stat() is only a cache, and is dropped.
    pub fn take(_: &Php) -> Option<Self> {
        // SAFETY: they move, on PHP's thread.
        unsafe {
            phasync_forget_stat();
            phasync_take_cursors().map(Self)
        }
    }

    /// Puts the cursors back in the engine, which must have none.
    pub fn put(self, _: &Php) {
        // SAFETY: the shim frees it.
        unsafe { phasync_put_cursors(std::mem::ManuallyDrop::new(self).0) };
    }
}

impl Drop for Cursors {
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: it is not used again.
            unsafe { phasync_free_cursors(self.0) };
        }
    }
}

/// The handle of a directory.
pub struct Directory(Value);

impl Directory {
    /// From the result of opendir(), or of dir().
    pub fn opened(result: &Zval) -> Option<Self> {
        // SAFETY: the object's class has at least two properties. The second of a Directory is its handle.
        let handle = unsafe {
            let object = result.object().filter(|object| (*object.ce).default_properties_count > 1);
            object.map_or(result, |object| &*object.properties_table.as_ptr().add(1))
        };
        handle.is_resource().then(|| Self(Value::copy(handle)))
    }

    pub fn into_value(self) -> Value {
        self.0
    }

    pub fn is_closed(&self) -> bool {
        // SAFETY: it holds the resource.
        unsafe { (*self.0.zval().value.res).type_ < 0 }
    }

    pub fn handle(&self) -> Zval {
        self.0.view().copy()
    }
}
