//! read(), write(), open(), fstat(), flock() and fsync().

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::{IntoRawFd, OwnedFd, RawFd};

use super::{Handled, bytes, finish, offer};
use crate::engine::Php;
use crate::sys::errno::{Result, own};
use crate::sys::file::Buffer;
use crate::sys::imports::{Redirect, redirects};

pub trait Files {
    fn read(php: &mut Php, fd: RawFd, buffer: Buffer) -> Handled<usize>;
    fn write(php: &mut Php, fd: RawFd, data: &[u8]) -> Handled<usize>;
    /// `attempt` takes the flags.
    fn open(php: &mut Php, path: &CStr, flags: c_int, attempt: impl Fn(c_int) -> Result<OwnedFd>) -> Handled<OwnedFd>;
    /// What fstat() would say, if that is known.
    fn status(php: &Php, fd: RawFd) -> Option<libc::stat>;
    fn flock(php: &mut Php, fd: RawFd, operation: c_int) -> Handled;
    /// `sync` is the call that was made.
    fn sync(php: &mut Php, fd: RawFd, sync: fn(&File) -> io::Result<()>) -> Handled;
}

pub fn transfers<H: Files>() -> [Redirect; 2] {
    redirects!["read" => read::<H>, "write" => write::<H>]
}

pub fn all_but_transfers<H: Files>() -> [Redirect; 7] {
    redirects![
        "open" => open::<H>, "open64" => open::<H>, "flock" => flock::<H>,
        "fstat" => fstat::<H>, "fstat64" => fstat::<H>, "fsync" => fsync::<H>, "fdatasync" => fdatasync::<H>,
    ]
}

unsafe extern "C" fn read<H: Files>(fd: c_int, buffer: *mut c_void, size: usize) -> isize {
    // SAFETY: the caller has that many bytes, and keeps them while it waits.
    unsafe {
        finish(offer(|php| H::read(php, fd, Buffer::new(buffer, size))), usize::cast_signed, || {
            libc::read(fd, buffer, size)
        })
    }
}

unsafe extern "C" fn write<H: Files>(fd: c_int, buffer: *const c_void, size: usize) -> isize {
    // SAFETY: the caller has that many bytes, and keeps them while it waits.
    unsafe {
        finish(offer(|php| H::write(php, fd, bytes(buffer, size))), usize::cast_signed, || {
            libc::write(fd, buffer, size)
        })
    }
}

unsafe extern "C" fn open<H: Files>(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller passes null or a C string. A variadic integer arrives in the same register.
    unsafe {
        let native = |flags| libc::open(path, flags, mode);
        let handled = if path.is_null() {
            None
        } else {
            offer(|php| H::open(php, CStr::from_ptr(path), flags, |flags| own(native(flags))))
        };
        finish(handled, OwnedFd::into_raw_fd, || native(flags))
    }
}

unsafe extern "C" fn fstat<H: Files>(fd: c_int, status: *mut libc::stat) -> c_int {
    // SAFETY: the caller passes a place for the result, which on a 64-bit system is the same for both names.
    unsafe {
        finish(
            Php::with(|php| H::status(php, fd)).flatten().map(Ok),
            |known| (status.write(known), 0).1,
            || libc::fstat(fd, status),
        )
    }
}

extern "C" fn flock<H: Files>(fd: c_int, operation: c_int) -> c_int {
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::flock(php, fd, operation)) };
    // SAFETY: the caller's own call.
    finish(handled, |()| 0, || unsafe { libc::flock(fd, operation) })
}

extern "C" fn fsync<H: Files>(fd: c_int) -> c_int {
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::sync(php, fd, File::sync_all)) };
    // SAFETY: the caller's own call.
    finish(handled, |()| 0, || unsafe { libc::fsync(fd) })
}

extern "C" fn fdatasync<H: Files>(fd: c_int) -> c_int {
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::sync(php, fd, File::sync_data)) };
    // SAFETY: the caller's own call.
    finish(handled, |()| 0, || unsafe { libc::fdatasync(fd) })
}
