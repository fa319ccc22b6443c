//! The functions that take the place of libc's. Each turns its pointers into typed arguments, and hands
//! over to the safe code that implements its file's trait. None of them decides anything.
//!
//! Any thread can call one of these, and only PHP's thread reaches the handler. Where that is given an `attempt`,
//! it is the caller's own call.

pub mod archives;
pub mod computations;
pub mod connections;
pub mod dblib;
pub mod files;
pub mod images;
pub mod ipc;
pub mod libraries;
pub mod mutexes;
pub mod names;
pub mod odbc;
pub mod polling;
pub mod processes;
pub mod sleep;
pub mod transfers;

use std::ffi::c_void;

use crate::engine::Php;
use crate::sys::errno::{Errno, Result};

/// None has the caller's own call made, unchanged.
pub type Handled<T = ()> = Option<Result<T>>;

/// Offers a call to its handler. None on every thread but PHP's.
///
/// # Safety
/// The caller is a redirected function. Only C code that the engine runs imports those.
#[inline]
unsafe fn offer<T>(handler: impl FnOnce(&mut Php) -> Option<T>) -> Option<T> {
    // SAFETY: Rust gives up its borrows to have the engine run such code.
    unsafe { Php::enter(handler) }?
}

/// Returns as a function of libc does.
#[inline]
fn finish<T, C: From<i8>>(handled: Handled<T>, encode: impl FnOnce(T) -> C, native: impl FnOnce() -> C) -> C {
    match handled {
        None => native(),
        Some(Ok(value)) => encode(value),
        Some(Err(error)) => {
            Errno::set(error);
            C::from(-1)
        }
    }
}

/// # Safety
/// `size` is 0, or there are that many bytes at `start` for as long as the result is used.
unsafe fn bytes<'a>(start: *const c_void, size: usize) -> &'a [u8] {
    // SAFETY: the caller vouches for the bytes.
    if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), size) } }
}
