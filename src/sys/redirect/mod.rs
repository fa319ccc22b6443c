//! The functions that take the place of libc's. Each turns its pointers into typed arguments, and hands
//! over to the safe code that implements its file's trait. None of them decides anything.
//!
//! A handler can be entered on any thread. Where it is given an `attempt`, that is the caller's own call.

pub mod connections;
pub mod files;
pub mod memory;
pub mod names;
pub mod polling;
pub mod processes;
pub mod sleep;
pub mod transfers;

use std::ffi::c_void;

use super::errno::{Errno, Result};

/// None has the caller's own call made, unchanged.
pub type Handled<T = ()> = Option<Result<T>>;

/// Names the function that takes the place of each function of libc.
macro_rules! redirects {
    ($($name:literal => $replacement:expr),* $(,)?) => {
        // SAFETY: each replacement has its original's signature, and does what it does or fails as it may.
        unsafe { [$($crate::sys::imports::Redirect::new($name, $replacement as *const ())),*] }
    };
}
use redirects;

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
