//! A table of global variables. The engine's own is part of its globals, so the content of another is moved into it.

use ext_php_rs::ffi::{self, HashTable};
use ext_php_rs::types::Zval;

use crate::engine::raw::{bytes, direct, entries, globals, kind, referent, values};
use crate::engine::record::View;
use crate::engine::{Php, hash, value};
use crate::runtime::library;

pub struct Variables(HashTable);

/// Has the engine make `$_SERVER` and its kin now. The compiler would, in whichever isolate first compiles a use of one.
pub fn make_superglobals(_: &Php) {
    // SAFETY: the table has names as its keys. The engine fills arrays, and runs no PHP code.
    unsafe {
        for (key, _) in entries(ffi::compiler_globals.auto_globals) {
            ffi::zend_is_auto_global(key.name);
        }
    }
}

/// An isolate that held itself, or the ones beside it, could never end.
fn holds_isolate(php: &Php, value: &Zval) -> bool {
    let Some(library) = library::get(php) else { return false };
    // SAFETY: an object has a class, and an array holds its values.
    unsafe {
        let is_isolate = |value: &Zval| {
            value.u1.type_info == ffi::IS_OBJECT_EX && bytes((*(*value.value.obj).ce).name) == library.isolate
        };
        let is_array = value.u1.type_info == ffi::IS_ARRAY_EX;
        is_isolate(value) || (is_array && values(value.value.arr).next().is_some_and(is_isolate))
    }
}

impl Variables {
    pub fn empty() -> Self {
        Self(hash::new(0, Some(ffi::zval_ptr_dtor), false))
    }

    /// Returns a copy with the value of each reference, and with no `phasync\Isolate` or array that starts with one.
    pub fn copy(&self, php: &Php) -> Self {
        let mut copy = hash::new(self.0.nNumOfElements, Some(ffi::zval_ptr_dtor), false);
        // SAFETY: the table is live. The copy is new, and takes over a reference to each value.
        unsafe {
            ffi::zend_hash_real_init_mixed(&mut copy);
            for (key, value) in entries(&self.0) {
                let value = referent(direct(value));
                if !key.name.is_null() && kind(value) != ffi::IS_UNDEF && !holds_isolate(php, value) {
                    let mut value = std::mem::ManuallyDrop::new(View::new(value).copy());
                    ffi::zend_hash_add_new(&mut copy, key.name, &mut *value);
                }
            }
        }
        Self(copy)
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
            unsafe { ffi::zend_hash_graceful_reverse_destroy(&mut self.0) };
        }
    }
}
