//! The engine boundary. Everything that touches PHP's memory is here, behind safe wrappers.
//!
//! Two rules hold for callers. A call into PHP may suspend the Fiber or end in a fatal error,
//! which is a `longjmp`: hold no borrow or lock across one. And the wrappers that are plain
//! pointers (`Frame`, `Stream`, `Call`) are good only for the engine callback that gave them.

mod array;
pub mod ast;
mod call;
pub mod code;
pub mod exception;
pub mod fiber;
pub mod frame;
pub mod handle;
pub mod held;
pub mod inheritance;
pub mod interrupt;
pub mod module;
mod object;
pub mod output;
pub mod patch;
pub mod settings;
pub mod stream;
pub mod wrap;

pub use array::{Array, Selectable};
pub use call::Call;
pub(crate) use call::handler;
pub use exception::{Result, Thrown};
use ext_php_rs::ffi;
pub use object::{Class, Closure, Native, Object};

unsafe extern "C" {
    static mut executor_globals: ffi::zend_executor_globals;
    static mut compiler_globals: ffi::zend_compiler_globals;
    fn zend_error(level: std::ffi::c_int, format: *const std::ffi::c_char, ...);
}

/// Only PHP's thread may use what this points to.
fn globals() -> *mut ffi::zend_executor_globals {
    &raw mut executor_globals
}

/// # Safety
/// `string` is null or a live engine string that outlives the result.
unsafe fn bytes<'a>(string: *const ffi::zend_string) -> &'a [u8] {
    if string.is_null() {
        return b"";
    }
    // SAFETY: an engine string has `len` bytes at `val`.
    unsafe { std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len) }
}

/// The pointer stored under `key` in one of the engine's tables of classes, functions or settings.
///
/// # Safety
/// `table` is a live table of pointers to `T`.
unsafe fn find<T>(table: *const ffi::HashTable, key: &str) -> Option<std::ptr::NonNull<T>> {
    // SAFETY: the caller vouches for the table, and `key` outlives the call.
    unsafe {
        std::ptr::NonNull::new(
            ffi::zend_hash_str_find(table, key.as_ptr().cast(), key.len()).as_ref()?.value.ptr.cast(),
        )
    }
}
