//! The engine's globals, strings and tables, for this folder and the `raw` modules of features.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, zend_string};
use ext_php_rs::types::Zval;
pub use ffi::{compiler_globals, output_globals, zend_empty_string};

use super::php::Php;

/// The type of a function or a class that is written in C, and of one that is written in PHP.
pub const INTERNAL: u8 = ffi::ZEND_INTERNAL_FUNCTION as u8;
pub const USER: u8 = ffi::ZEND_USER_FUNCTION as u8;
const _: () = assert!(ffi::ZEND_INTERNAL_CLASS == INTERNAL as u32 && ffi::ZEND_USER_CLASS == USER as u32);

pub type Resolve = unsafe extern "C" fn(*mut zend_string) -> *mut zend_string;
pub type Compile = unsafe extern "C" fn(*mut ffi::zend_file_handle, c_int) -> *mut ffi::zend_op_array;

unsafe extern "C" {
    pub fn phasync_is_instance(object: *mut ffi::zend_object, class: *mut ffi::zend_class_entry) -> bool;
    pub safe fn phasync_prefetch(from: usize, to: usize);
    pub fn phasync_release(object: *mut ffi::zend_object);
    pub fn phasync_separate_array(array: *mut Zval);
    pub fn phasync_constant(op: *const ffi::zend_op, operand: *const ffi::znode_op) -> *mut Zval;
    pub fn phasync_push_frame(
        flags: u32,
        function: *mut ffi::zend_function,
        count: u32,
        this: *mut c_void,
    ) -> *mut ffi::zend_execute_data;
    pub fn phasync_pop_frame(frame: *mut ffi::zend_execute_data);
    pub static mut zend_compile_file: Compile;
    pub static module_registry: HashTable;
    pub static mut zend_resolve_path: Resolve;
}

/// Swaps the two places of each pair.
macro_rules! exchange {
    ($($first:expr, $second:expr;)+) => { $(std::ptr::swap(&raw mut $first, &raw mut $second);)+ };
}
pub(crate) use exchange;

/// Only PHP's thread may use what this points to.
#[inline]
pub fn globals() -> *mut ffi::zend_executor_globals {
    &raw mut ffi::executor_globals
}

/// A copy of the engine's stack of output buffers and its flags. For PHP's thread.
#[inline]
pub fn output() -> ffi::zend_output_globals {
    // SAFETY: it is plain data.
    unsafe { (&raw const output_globals).read() }
}

/// # Safety
/// `string` is null or a live engine string that outlives the result.
pub unsafe fn bytes<'a>(string: *const zend_string) -> &'a [u8] {
    if string.is_null() {
        return b"";
    }
    // SAFETY: an engine string has `len` bytes at `val`.
    unsafe { std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len) }
}

/// Returns `string`, with one more reference.
///
/// # Safety
/// `string` is live.
#[inline]
pub unsafe fn copy_string(string: *mut zend_string) -> *mut zend_string {
    // SAFETY: the caller vouches for the string. An interned one has no count, and may be in shared memory.
    unsafe {
        if (*string).gc.u.type_info & ffi::IS_STR_INTERNED == 0 {
            (*string).gc.refcount += 1;
        }
    }
    string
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
pub unsafe fn find<T>(table: *const HashTable, key: &str) -> Option<NonNull<T>> {
    // SAFETY: the caller vouches for the table, and `key` outlives the call.
    unsafe { NonNull::new(ffi::zend_hash_str_find(table, key.as_ptr().cast(), key.len()).as_ref()?.value.ptr.cast()) }
}

/// # Safety
/// `table` is a live table of pointers to `T`.
pub unsafe fn pointers<T>(table: *const HashTable) -> Vec<NonNull<T>> {
    // SAFETY: the caller vouches for the table.
    unsafe { (*table).values().filter_map(|value| NonNull::new(value.value.ptr.cast())).collect() }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Raises a warning or the like, which may go to an error handler.
pub fn report(_: &mut Php, level: u32, message: &CStr) {
    // SAFETY: the format takes exactly the one string that is passed.
    unsafe { ffi::zend_error(level as c_int, c"%s".as_ptr(), message.as_ptr()) };
}

/// The values of a table, without its holes.
///
/// # Safety
/// `table` is live, and is not changed while the result is used.
#[inline]
pub unsafe fn values<'a>(table: *const HashTable) -> impl Iterator<Item = &'a Zval> {
    // SAFETY: the table has that many buckets or, if it is packed, values. A bucket starts with its value.
    unsafe {
        let (first, count) = ((*table).__bindgen_anon_1.arPacked, (*table).nNumUsed as usize);
        let stride = if (*table).u.flags & ffi::HASH_FLAG_PACKED == 0 { 2 } else { 1 };
        (0..count).map(move |index| &*first.add(index * stride)).filter(|value| value.u1.type_info != ffi::IS_UNDEF)
    }
}

/// The name, or else the number, of an entry of a table.
#[derive(Clone, Copy)]
pub struct Key {
    pub name: *mut zend_string,
    pub number: u64,
}

/// The entry at `index`, whose value is undefined if it is a hole.
///
/// # Safety
/// `table` is live and has used that index, and is not changed while the result is used.
#[inline]
pub unsafe fn entry<'a>(table: *const HashTable, index: u32) -> (Key, &'a Zval) {
    // SAFETY: the caller vouches for the table, which has buckets unless it is packed.
    unsafe {
        if (*table).u.flags & ffi::HASH_FLAG_PACKED != 0 {
            let value = &*(*table).__bindgen_anon_1.arPacked.add(index as usize);
            return (Key { name: std::ptr::null_mut(), number: index.into() }, value);
        }
        let bucket = &*(*table).__bindgen_anon_1.arData.add(index as usize);
        (Key { name: bucket.key, number: bucket.h }, &bucket.val)
    }
}

/// # Safety
/// As for `values`.
pub unsafe fn entries<'a>(table: *const HashTable) -> impl DoubleEndedIterator<Item = (Key, &'a Zval)> {
    // SAFETY: the caller vouches for the table.
    unsafe { (0..(*table).nNumUsed).map(move |index| entry(table, index)).filter(|it| kind(it.1) != ffi::IS_UNDEF) }
}

/// # Safety
/// `list` is a live list of `T`, and is not changed while the result is used.
pub unsafe fn list_items<T>(list: *const ffi::zend_llist) -> impl Iterator<Item = *mut T> {
    // SAFETY: the caller vouches for the list, whose elements end with their items.
    unsafe {
        let elements = std::iter::successors(NonNull::new((*list).head), |at| NonNull::new(at.as_ref().next));
        elements.map(|at| (&raw mut (*at.as_ptr()).data).cast())
    }
}

/// The type of a value, such as `IS_STRING`.
#[inline]
pub fn kind(value: &Zval) -> u32 {
    // SAFETY: every variant of the union is plain data.
    unsafe { value.u1.type_info & 0xff }
}

/// Looks through a slot that stands for another, as that of a global variable may.
#[inline]
pub fn direct(value: &Zval) -> &Zval {
    // SAFETY: such a slot points to one that outlives it.
    if kind(value) == ffi::IS_INDIRECT { unsafe { &*value.value.zv } } else { value }
}

/// Looks through a reference.
#[inline]
pub fn referent(value: &Zval) -> &Zval {
    // SAFETY: the value holds the reference.
    if kind(value) == ffi::IS_REFERENCE { unsafe { &(*value.value.ref_).val } } else { value }
}

/// A value that points to `target`, and has no reference of its own.
///
/// # Safety
/// `target` is live, and is what `type_info` says.
#[inline]
pub unsafe fn borrowed<T>(type_info: u32, target: *mut T) -> ManuallyDrop<Zval> {
    let mut value = ManuallyDrop::new(Zval::new());
    (value.value.ptr, value.u1.type_info) = (target.cast(), type_info);
    value
}

/// Empty for null.
///
/// # Safety
/// `string` is null or a C string that lasts for `'a`.
pub unsafe fn c_text<'a>(string: *const c_char) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    if string.is_null() { b"" } else { unsafe { CStr::from_ptr(string) }.to_bytes() }
}

/// A string that is never freed, and that the engine does not count references to.
pub fn permanent_string(text: &[u8]) -> *mut zend_string {
    // SAFETY: the string is new, and comes from malloc(). The engine expects an interned one to have its hash.
    unsafe {
        let string = ffi::ext_php_rs_zend_string_init(text.as_ptr().cast(), text.len(), true);
        ffi::zend_string_hash_func(string);
        (*string).gc.u.type_info |= ffi::IS_STR_INTERNED | ffi::IS_STR_PERMANENT;
        string
    }
}

/// `count` zeroed items on PHP's heap.
pub fn allocate<T>(_: &Php, count: usize) -> *mut T {
    let start =
        ext_php_rs::alloc::emalloc(std::alloc::Layout::array::<T>(count).expect("it fits in memory")).cast::<T>();
    // SAFETY: the block is new, and has room for that many.
    unsafe { start.write_bytes(0, count) };
    start
}

/// # Safety
/// `block` is null or on PHP's heap, and is not used again.
#[inline]
pub unsafe fn free<T>(block: *mut T) {
    if !block.is_null() {
        // SAFETY: the caller vouches for the block.
        unsafe { ext_php_rs::alloc::efree(block.cast()) };
    }
}

/// Gives up a reference without a word to the collector.
///
/// # Safety
/// `value` has a reference of its own, and is not used again. A destructor may run.
#[inline]
pub unsafe fn release_acyclic(value: &Zval) {
    // SAFETY: a value that has flags points to its count.
    unsafe {
        if value.u1.v.type_flags != 0 {
            (*value.value.counted).gc.refcount -= 1;
            if (*value.value.counted).gc.refcount == 0 {
                ffi::rc_dtor_func(value.value.counted);
            }
        }
    }
}

/// The entry of `error_reporting`, which the engine keeps at hand.
#[inline]
pub fn reporting_setting(php: &Php) -> *mut ffi::zend_ini_entry {
    // SAFETY: a plain field, on PHP's thread.
    let known = unsafe { &mut (*globals()).error_reporting_ini_entry };
    if known.is_null() {
        *known = setting(php, "error_reporting").expect("the engine declares it");
    }
    *known
}

/// The entry of a setting, which lasts as long as the process.
pub fn setting(_: &Php, name: &str) -> Option<*mut ffi::zend_ini_entry> {
    // SAFETY: the table holds pointers to entries.
    unsafe { find((*globals()).ini_directives, name).map(NonNull::as_ptr) }
}

/// The global that a plain setting writes to. That is the way to the globals of a module which exports none.
pub fn global_of_setting<T>(php: &Php, name: &str) -> Option<*mut T> {
    // SAFETY: the entry is live. Its arguments are an offset, and the address of the module's globals.
    let (offset, start) = setting(php, name).map(|entry| unsafe { ((*entry).mh_arg1.addr(), (*entry).mh_arg2) })?;
    (!start.is_null()).then(|| start.wrapping_byte_add(offset).cast())
}

/// The value of a constant that exists.
pub fn constant(_: &Php, name: &str) -> NonNull<Zval> {
    // SAFETY: the name outlives the call.
    NonNull::new(unsafe { ffi::zend_get_constant_str(name.as_ptr().cast(), name.len()) })
        .expect("the engine declares it")
}
