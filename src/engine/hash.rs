//! The engine's tables, for the `raw` modules that make, move or free them.

use std::mem::{swap, zeroed};

use ext_php_rs::ffi::{self, Bucket, HashTable};
use ext_php_rs::types::Zval;

use super::raw::{slice, values};

/// An empty table, which has no memory yet. Dropping it frees nothing.
#[inline]
pub fn new(size: u32, destructor: ffi::dtor_func_t, is_persistent: bool) -> HashTable {
    // SAFETY: the header is plain data, and the engine only fills it.
    unsafe {
        let mut table = zeroed();
        ffi::_zend_hash_init(&mut table, size, destructor, is_persistent);
        table
    }
}

/// # Safety
/// `table` is null, or is a block of PHP's heap that is not used again.
#[inline]
pub unsafe fn free(table: *mut HashTable) {
    if !table.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe {
            ffi::zend_hash_destroy(table);
            ext_php_rs::alloc::efree(table.cast());
        }
    }
}

/// With its holes.
///
/// # Safety
/// `table` is live and not packed, and is not changed while the result is used.
#[inline]
pub unsafe fn buckets<'a>(table: *const HashTable) -> &'a [Bucket] {
    // SAFETY: the table has that many buckets.
    unsafe { slice((*table).__bindgen_anon_1.arData, (*table).nNumUsed as usize) }
}

/// What a bucket of a table of pointers has. None for a hole.
#[inline]
pub fn pointer<T>(bucket: &Bucket) -> Option<*mut T> {
    // SAFETY: every variant of the unions is plain data.
    unsafe { (bucket.val.u1.type_info != ffi::IS_UNDEF).then(|| bucket.val.value.ptr.cast()) }
}

/// # Safety
/// `table` is a live table of pointers to `T`, and is not changed while the result is used.
#[inline]
pub unsafe fn each<T>(table: *const HashTable) -> impl Iterator<Item = *mut T> {
    // SAFETY: the caller vouches for the table.
    unsafe { values(table).map(|value| value.value.ptr.cast()) }
}

/// Leaves the last word of each, which belongs to the table, the property or the constant that the value is in.
#[inline]
pub fn swap_values(one: &mut Zval, other: &mut Zval) {
    swap(&mut one.value, &mut other.value);
    swap(&mut one.u1, &mut other.u1);
}

/// Drops a value in place, and leaves that undefined.
///
/// # Safety
/// `place` has a reference of its own, and outlasts any destructor.
#[inline]
pub unsafe fn release(place: *mut Zval) {
    // SAFETY: the caller vouches for it.
    unsafe {
        ffi::zval_ptr_dtor(place);
        (*place).u1.type_info = ffi::IS_UNDEF;
    }
}
