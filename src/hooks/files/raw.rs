//! read(), write(), open(), fstat(), flock() and fsync().

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::fd::{IntoRawFd, OwnedFd};

use crate::engine::raw::slice;
use crate::engine::{Php, stream_hooks};
use crate::hooks::libc::redirect;
use crate::hooks::raw::redirect::{finish, offer};
use crate::sys::errno::own;
use crate::sys::file::Buffer;
use crate::sys::imports::redirects;

pub fn install(php: &Php) {
    stream_hooks::wrap_files(php, super::may_map);
    let in_engine = redirects![
        "open" => open, "open64" => open, "flock" => flock,
        "fstat" => fstat, "fstat64" => fstat, "fsync" => fsync, "fdatasync" => fdatasync,
    ];
    redirect(&in_engine, &[]);
    redirect(&redirects!["read" => read, "write" => write], &["sockets.so", "liblber"]);
}

unsafe extern "C" fn read(fd: c_int, buffer: *mut c_void, size: usize) -> isize {
    // SAFETY: the caller has that many bytes, and keeps them while it waits.
    unsafe {
        finish(offer(|php| super::on_read(php, fd, Buffer::new(buffer, size))), usize::cast_signed, || {
            libc::read(fd, buffer, size)
        })
    }
}

unsafe extern "C" fn write(fd: c_int, buffer: *const c_void, size: usize) -> isize {
    // SAFETY: the caller has that many bytes, and keeps them while it waits.
    unsafe {
        finish(offer(|php| super::on_write(php, fd, slice(buffer.cast(), size))), usize::cast_signed, || {
            libc::write(fd, buffer, size)
        })
    }
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller passes null or a C string. A variadic integer arrives in the same register.
    unsafe {
        let native = |flags| libc::open(path, flags, mode);
        let handled = if path.is_null() {
            None
        } else {
            offer(|php| super::on_open(php, CStr::from_ptr(path), flags, |flags| own(native(flags))))
        };
        finish(handled, OwnedFd::into_raw_fd, || native(flags))
    }
}

unsafe extern "C" fn fstat(fd: c_int, status: *mut libc::stat) -> c_int {
    // SAFETY: the caller passes a place for the result, which on a 64-bit system is the same for both names.
    unsafe {
        finish(
            Php::with(|php| super::on_status(php, fd)).flatten().map(Ok),
            |known| (status.write(known), 0).1,
            || libc::fstat(fd, status),
        )
    }
}

unsafe extern "C" fn flock(fd: c_int, operation: c_int) -> c_int {
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_flock(php, fd, operation)) };
    // SAFETY: the caller's own call.
    finish(handled, |()| 0, || unsafe { libc::flock(fd, operation) })
}

unsafe extern "C" fn fsync(fd: c_int) -> c_int {
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_sync(php, fd, File::sync_all)) };
    // SAFETY: the caller's own call.
    finish(handled, |()| 0, || unsafe { libc::fsync(fd) })
}

unsafe extern "C" fn fdatasync(fd: c_int) -> c_int {
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_sync(php, fd, File::sync_data)) };
    // SAFETY: the caller's own call.
    finish(handled, |()| 0, || unsafe { libc::fdatasync(fd) })
}
