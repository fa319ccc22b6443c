//! Making and accepting connections.

use std::ffi::c_int;

use libc::{sockaddr, socklen_t};

use super::Family;
use super::sockets::{POLL_DEADLINE, is_blocking, kernel_deadline, option, set_non_blocking};
use super::wait::{Hooked, Stop, errno, fail};
use crate::reactor::{READ, WRITE};
use crate::zend::patch::{self, redirects};

pub fn install() {
    let calls = redirects!["connect" => connect, "accept" => accept, "accept4" => accept4];
    patch::redirect_in_engine(&calls);
    patch::redirect_in_libraries(&["sockets.so", "openssl.so"], &calls);
}

unsafe extern "C" fn connect(fd: c_int, to: *const sockaddr, to_size: socklen_t) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::connect(fd, to, to_size) };
    let Some(hooked) = Hooked::of(Family::Sockets).filter(|_| is_blocking(fd)) else { return native() };
    let attempt = || {
        set_non_blocking(fd, true);
        let error = if native() == 0 { 0 } else { errno() };
        set_non_blocking(fd, false);
        // EAGAIN: the backlog of a Unix socket is full.
        (error != libc::EAGAIN).then_some(error)
    };
    let error = hooked.retry(attempt).and_then(|error| match error {
        libc::EINPROGRESS => {
            hooked.descriptors(&[hooked.interest(fd, WRITE)], kernel_deadline(fd, WRITE), None)?;
            Ok(option(fd, libc::SO_ERROR, 0))
        }
        error => Ok(error),
    });
    match error {
        Ok(0) => 0,
        Ok(error) => fail(error),
        // On a socket that is connecting, this waits for the end of that.
        Err(Stop::Block) => native(),
        Err(Stop::TimedOut) => fail(libc::EINPROGRESS),
        Err(Stop::Abort) => fail(libc::ECANCELED),
    }
}

unsafe extern "C" fn accept(fd: c_int, from: *mut sockaddr, from_size: *mut socklen_t) -> c_int {
    // SAFETY: the same call, with no flags.
    unsafe { accept4(fd, from, from_size, 0) }
}

/// Another process or coroutine can take the connection that poll() promised, so accept() must not block.
unsafe extern "C" fn accept4(fd: c_int, from: *mut sockaddr, from_size: *mut socklen_t, flags: c_int) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::accept4(fd, from, from_size, flags) };
    let Some(hooked) = Hooked::of(Family::Sockets) else { return native() };
    // A stream keeps its own record of whether it blocks, so its descriptor can stay non-blocking.
    // Switching it back and forth would race with the other processes, which share the flag.
    let stream = hooked.call.stream(1);
    if stream.is_none() && !is_blocking(fd) {
        return native();
    }
    let deadline = if stream.is_some() { POLL_DEADLINE.get() } else { kernel_deadline(fd, READ) };
    loop {
        set_non_blocking(fd, true);
        let (connection, error) = (native(), errno());
        if stream.is_none() {
            set_non_blocking(fd, false);
        }
        if connection >= 0 || error != libc::EAGAIN {
            return if connection >= 0 { connection } else { fail(error) };
        }
        match hooked.descriptors(&[hooked.interest(fd, READ)], deadline, None) {
            Ok(()) => {}
            Err(Stop::Block) => return native(),
            Err(Stop::TimedOut) => return fail(if stream.is_some() { libc::ETIMEDOUT } else { libc::EAGAIN }),
            Err(Stop::Abort) => return fail(libc::ECANCELED),
        }
    }
}
