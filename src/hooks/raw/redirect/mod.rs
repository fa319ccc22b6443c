//! For the functions that take the place of libc's, here and in the `raw` of each family. Each turns its pointers into
//! typed arguments, and hands over to safe code. None of them decides anything.
//!
//! Any thread can call one of these, and only PHP's thread reaches the handler. Where that is given an `attempt`,
//! it is the caller's own call.

pub mod dblib;
pub mod ipc;
pub mod libraries;
pub mod mutexes;
pub mod odbc;
pub mod processes;

use crate::engine::Php;
use crate::sys::errno::{Errno, Result};

/// None has the caller's own call made, unchanged.
pub type Handled<T = ()> = Option<Result<T>>;

/// Offers a call to its handler. None on every thread but PHP's.
///
/// # Safety
/// The caller is a redirected function. Only C code that the engine runs imports those.
#[inline]
pub unsafe fn offer<T>(handler: impl FnOnce(&mut Php) -> Option<T>) -> Option<T> {
    // SAFETY: Rust gives up its borrows to have the engine run such code.
    unsafe { Php::enter(handler) }?
}

/// Returns as a function of libc does.
#[inline]
pub fn finish<T, C: From<i8>>(handled: Handled<T>, encode: impl FnOnce(T) -> C, native: impl FnOnce() -> C) -> C {
    match handled {
        None => native(),
        Some(Ok(value)) => encode(value),
        Some(Err(error)) => {
            Errno::set(error);
            C::from(-1)
        }
    }
}
