//! A table of global variables. The engine's own is part of its globals, so the content of another is moved into it.

use std::mem::MaybeUninit;

use ext_php_rs::ffi::{self, HashTable};
use ext_php_rs::types::Zval;

use crate::engine::raw::{bytes, globals, values};
use crate::engine::record::View;
use crate::engine::{Php, value};
use crate::runtime::library;

unsafe extern "C" {
    fn phasync_copy_globals(copy: *mut HashTable, source: *const HashTable, keep: extern "C" fn(&Zval) -> bool);
    fn phasync_make_superglobals();
    fn zend_hash_graceful_reverse_destroy(table: *mut HashTable);
}

pub struct Variables(HashTable);

/// Has the engine make `$_SERVER` and its kin now, and not in whichever isolate first compiles a use of one.
pub fn make_superglobals(_: &Php) {
    // SAFETY: it fills arrays, and runs no PHP code.
    unsafe { phasync_make_superglobals() };
}

/// An isolate that held itself, or the ones beside it, could never end.
extern "C" fn holds_no_isolate(value: &Zval) -> bool {
    // SAFETY: the shim calls this on PHP's thread. An object has a class, and an array holds its values.
    unsafe {
        let Some(library) = library::get(&Php::assume()) else { return true };
        let is_isolate = |value: &Zval| {
            value.u1.type_info == ffi::IS_OBJECT_EX && bytes((*(*value.value.obj).ce).name) == library.isolate
        };
        let is_array = value.u1.type_info == ffi::IS_ARRAY_EX;
        !(is_isolate(value) || (is_array && values(value.value.arr).next().is_some_and(is_isolate)))
    }
}

impl Variables {
    pub fn empty() -> Self {
        Self::copy_of(std::ptr::null())
    }

    /// Returns a copy with the value of each reference, and with no `phasync\Isolate` or array that starts with one.
    pub fn copy(&self) -> Self {
        Self::copy_of(&self.0)
    }

    fn copy_of(source: *const HashTable) -> Self {
        let mut copy = MaybeUninit::uninit();
        // SAFETY: `source` is null or live, and the shim initialises the copy.
        unsafe {
            phasync_copy_globals(copy.as_mut_ptr(), source, holds_no_isolate);
            Self(copy.assume_init())
        }
    }

    /// The header stays, since the collector may know it by its address.
    #[inline]
    pub fn exchange(&mut self, _: &Php) {
        // SAFETY: nothing points into a table's struct, and compiled code checks the buckets that it has cached.
        unsafe {
            let live = &mut (*globals()).symbol_table;
            std::mem::swap(live, &mut self.0);
            std::mem::swap(&mut live.gc, &mut self.0.gc);
        }
    }

    pub fn values(&self) -> impl Iterator<Item = View<'_>> {
        // SAFETY: the table is live.
        unsafe { values(&self.0) }.map(View::new)
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: it is not used again. The struct has no `Drop` of its own that would free it.
            unsafe { zend_hash_graceful_reverse_destroy(&mut self.0) };
        }
    }
}
