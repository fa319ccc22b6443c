//! The globals of C functions that are half way through a call, and have called PHP code. The shim has the list.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use super::php::Php;
use super::value;

unsafe extern "C" {
    fn phasync_find_aside();
    fn phasync_take_aside(callers: c_int) -> Option<NonNull<c_void>>;
    fn phasync_put_aside(kept: NonNull<c_void>);
    fn phasync_abandon_aside(kept: NonNull<c_void>);
}

/// Call it at start-up, once every module has been loaded.
pub fn find_modules(_: &Php) {
    // SAFETY: it reads the table of modules, and no match is under way.
    unsafe { phasync_find_aside() };
}

/// The functions on a stack whose state no global gives away.
#[derive(Clone, Copy, Default)]
pub struct Callers {
    pub pcre: bool,
    pub mb_regex: bool,
    pub soap: bool,
}

/// The set-aside globals of one stack, while it is not running.
pub struct Aside(NonNull<c_void>);

impl Aside {
    /// Leaves them as they are outside any call. None if they are.
    pub fn take(_: &Php, callers: Callers) -> Option<Self> {
        let callers = c_int::from(callers.pcre) | c_int::from(callers.mb_regex) << 1 | c_int::from(callers.soap) << 2;
        // SAFETY: they move, on PHP's thread.
        unsafe { phasync_take_aside(callers).map(Self) }
    }

    /// Puts the globals back, just before their stack goes on.
    pub fn put(self, _: &Php) {
        // SAFETY: the shim frees it.
        unsafe { phasync_put_aside(std::mem::ManuallyDrop::new(self).0) };
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: it is not used again.
            unsafe { phasync_abandon_aside(self.0) };
        }
    }
}
