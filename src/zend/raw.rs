//! The engine's globals, strings and tables, for the other files of this folder.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;

use ext_php_rs::ffi;

unsafe extern "C" {
    static mut executor_globals: ffi::zend_executor_globals;
    pub static mut compiler_globals: ffi::zend_compiler_globals;
    pub static mut output_globals: ffi::zend_output_globals;
    fn zend_error(level: c_int, format: *const std::ffi::c_char, ...);
    pub fn phasync_is_instance(object: *mut ffi::zend_object, class: *mut ffi::zend_class_entry) -> bool;
    pub safe fn phasync_prefetch(from: usize, to: usize);
    pub fn phasync_release(object: *mut ffi::zend_object);
}

/// Only PHP's thread may use what this points to.
#[inline]
pub fn globals() -> *mut ffi::zend_executor_globals {
    &raw mut executor_globals
}

/// A copy of the engine's stack of output buffers and its flags. For PHP's thread.
#[inline]
pub fn output() -> ffi::zend_output_globals {
    // SAFETY: it is plain data.
    unsafe { (&raw const output_globals).read() }
}

/// # Safety
/// `string` is null or a live engine string that outlives the result.
pub unsafe fn bytes<'a>(string: *const ffi::zend_string) -> &'a [u8] {
    if string.is_null() {
        return b"";
    }
    // SAFETY: an engine string has `len` bytes at `val`.
    unsafe { std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len) }
}

/// # Safety
/// `start` has `count` items that outlive the result, or `count` is 0.
pub unsafe fn slice<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for the items.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// The pointer stored under `key` in one of the engine's tables of classes, functions or settings.
///
/// # Safety
/// `table` is a live table of pointers to `T`.
pub unsafe fn find<T>(table: *const ffi::HashTable, key: &str) -> Option<NonNull<T>> {
    // SAFETY: the caller vouches for the table, and `key` outlives the call.
    unsafe { NonNull::new(ffi::zend_hash_str_find(table, key.as_ptr().cast(), key.len()).as_ref()?.value.ptr.cast()) }
}

/// # Safety
/// `table` is a live table of pointers to `T`.
pub unsafe fn pointers<T>(table: *const ffi::HashTable) -> Vec<NonNull<T>> {
    // SAFETY: the caller vouches for the table.
    unsafe { (*table).values().filter_map(|value| NonNull::new(value.value.ptr.cast())).collect() }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Raises a warning or the like.
pub fn report(level: u32, message: &CStr) {
    // SAFETY: the format takes exactly the one string that is passed.
    unsafe { zend_error(level as c_int, c"%s".as_ptr(), message.as_ptr()) };
}

pub type Callback = unsafe extern "C" fn(*mut c_void);

/// Gives `shim` a C function and its argument, which run `action`. Also returns the result of that, if it returned.
#[inline]
pub fn through_c<F: FnOnce() -> T, T, R>(action: F, shim: impl FnOnce(Callback, *mut c_void) -> R) -> (R, Option<T>) {
    unsafe extern "C" fn run<F: FnOnce() -> T, T>(places: *mut c_void) {
        // SAFETY: the shim passes back the pointer below.
        let (action, result) = unsafe { &mut *places.cast::<(Option<F>, Option<T>)>() };
        *result = action.take().map(|action| action());
    }
    let mut places = (Some(action), None);
    (shim(run::<F, T>, (&raw mut places).cast()), places.1)
}

/// The values of a table, without its holes.
///
/// # Safety
/// `table` is live, and is not changed while the result is used.
#[inline]
pub unsafe fn values<'a>(table: *const ffi::HashTable) -> impl Iterator<Item = &'a ext_php_rs::types::Zval> {
    const PACKED: u32 = 1 << 2;
    // SAFETY: the table has that many buckets or, if it is packed, values. A bucket starts with its value.
    unsafe {
        let (first, count) = ((*table).__bindgen_anon_1.arPacked, (*table).nNumUsed as usize);
        let stride = if (*table).u.flags & PACKED == 0 { 2 } else { 1 };
        (0..count).map(move |index| &*first.add(index * stride)).filter(|value| value.u1.type_info != ffi::IS_UNDEF)
    }
}

/// Runs `action` where it can run no PHP code and report nothing, as in the middle of a switch of Fibers.
pub fn quietly(action: impl FnOnce()) {
    unsafe extern "C" {
        fn phasync_quietly(action: Callback, argument: *mut c_void);
    }
    // SAFETY: the shim calls the function with its argument, once.
    through_c(action, |action, argument| unsafe { phasync_quietly(action, argument) });
}
