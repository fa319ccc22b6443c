//! The calls that make, guard, name and free a stack.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};

use crate::sys::imports::{Redirect, redirects};
use crate::sys::memory::page_size;

pub trait Stacks {
    /// The start of a `Mapping`'s `size` bytes that nothing else uses, the first page of them a guard.
    /// None has the caller's own call made.
    fn take(size: usize) -> Option<usize>;
    /// Returns true if the stack came from `take`.
    fn give_back(start: usize, size: usize) -> bool;
    /// Returns true if `take` has just given it, so that it needs no guard, advice or name.
    fn is_being_set_up(start: usize) -> bool;
    /// The guard is the last step of setting one up.
    fn end_set_up();
    /// The kernel has refused a stack or its guard.
    fn note_refusal();
    /// What strerror() is to say for ENOMEM in place of libc's text.
    fn explain_refusal() -> Option<&'static CStr>;
}

/// Until both of these are in place, no stack may be handed out.
pub fn releases<H: Stacks>() -> [Redirect; 2] {
    redirects!["munmap" => munmap::<H>, "mprotect" => mprotect::<H>]
}

pub fn details<H: Stacks>() -> [Redirect; 3] {
    redirects!["prctl" => prctl::<H>, "madvise" => madvise::<H>, "strerror" => strerror::<H>]
}

pub fn maps<H: Stacks>() -> [Redirect; 2] {
    redirects!["mmap" => mmap::<H>, "mmap64" => mmap::<H>]
}

unsafe extern "C" fn mmap<H: Stacks>(
    at: *mut c_void,
    size: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    let is_stack = flags & libc::MAP_STACK != 0 && at.is_null();
    if is_stack && let Some(stack) = H::take(size) {
        return std::ptr::with_exposed_provenance_mut(stack);
    }
    // SAFETY: the caller's own call.
    let start = unsafe { libc::mmap(at, size, protection, flags, fd, offset) };
    if is_stack && start == libc::MAP_FAILED {
        H::note_refusal();
    }
    start
}

unsafe extern "C" fn mprotect<H: Stacks>(start: *mut c_void, size: usize, protection: c_int) -> c_int {
    let is_guard = protection == libc::PROT_NONE && size == page_size();
    if is_guard && H::is_being_set_up(start.addr()) {
        H::end_set_up();
        return 0;
    }
    // SAFETY: the caller's own call.
    let result = unsafe { libc::mprotect(start, size, protection) };
    if is_guard && result != 0 {
        H::note_refusal();
    }
    result
}

extern "C" fn strerror<H: Stacks>(error: c_int) -> *const c_char {
    let explanation = if error == libc::ENOMEM { H::explain_refusal() } else { None };
    // SAFETY: the caller's own call.
    explanation.map_or_else(|| unsafe { libc::strerror(error) }.cast_const(), CStr::as_ptr)
}

unsafe extern "C" fn madvise<H: Stacks>(start: *mut c_void, size: usize, advice: c_int) -> c_int {
    if advice == libc::MADV_NOHUGEPAGE && H::is_being_set_up(start.addr()) {
        return 0;
    }
    // SAFETY: the caller's own call.
    unsafe { libc::madvise(start, size, advice) }
}

/// Naming a stack would split its mapping in two.
unsafe extern "C" fn prctl<H: Stacks>(
    option: c_int,
    second: c_ulong,
    third: c_ulong,
    fourth: c_ulong,
    fifth: c_ulong,
) -> c_int {
    if option == libc::PR_SET_VMA && H::is_being_set_up(third as usize) {
        return 0;
    }
    // SAFETY: the caller's own call. Variadic integers arrive in the same registers.
    unsafe { libc::prctl(option, second, third, fourth, fifth) }
}

unsafe extern "C" fn munmap<H: Stacks>(start: *mut c_void, size: usize) -> c_int {
    // SAFETY: the caller's own call.
    if H::give_back(start.addr(), size) { 0 } else { unsafe { libc::munmap(start, size) } }
}
