//! Making and accepting connections.

#[allow(unsafe_code)]
mod raw;

use std::os::fd::RawFd;
use std::time::Instant;

pub use raw::install;

use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::raw::redirect::Handled;
use super::sockets::{POLL_DEADLINE, kernel_deadline};
use super::wait::{self, Interest};
use crate::engine::Php;
use crate::reactor::{READ, WRITE};
use crate::sys::descriptor::{is_blocking, set_non_blocking};
use crate::sys::{Errno, Result, socket};

fn on_connect(php: &mut Php, fd: RawFd, attempt: impl Fn() -> Result) -> Handled {
    Hooked::of(php, Family::Sockets, |hooked| if is_blocking(fd) { connect(hooked, fd, attempt) } else { None })
}

fn on_accept(php: &mut Php, fd: RawFd, attempt: impl Fn() -> Result<RawFd>) -> Handled<RawFd> {
    Hooked::of(php, Family::Sockets, |hooked| accept(hooked, fd, attempt))
}

fn connect(hooked: &mut Hooked, fd: RawFd, attempt: impl Fn() -> Result) -> Handled {
    let deadline = kernel_deadline(fd, WRITE);
    let is_late = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    let begin = || {
        set_non_blocking(fd, true);
        let begun = attempt();
        set_non_blocking(fd, false);
        // EAGAIN: the backlog of a Unix socket is full.
        Some(begun).filter(|begun| *begun != Err(Errno(libc::EAGAIN)) || is_late())
    };
    let connected = wait::retry(hooked, begin).and_then(|begun| {
        if begun != Err(Errno(libc::EINPROGRESS)) {
            return Ok(begun);
        }
        wait::descriptors(hooked, &[Interest::of(hooked, fd, WRITE)], deadline, None)?;
        Ok(socket::take_error(fd))
    });
    match connected {
        Ok(result) => Some(result),
        // On a socket that is connecting, the caller's own call waits for the end of that.
        Err(WaitError::Block) => None,
        Err(WaitError::TimedOut) => Some(Err(Errno(libc::EINPROGRESS))),
        Err(WaitError::Abort) => Some(Err(Errno(libc::ECANCELED))),
    }
}

/// Another process or coroutine can take the connection that poll() promised, so accept() must not block.
fn accept(hooked: &mut Hooked, fd: RawFd, attempt: impl Fn() -> Result<RawFd>) -> Handled<RawFd> {
    // A stream keeps its own record of whether it blocks, so its descriptor can stay non-blocking.
    // Switching it back and forth would race with the other processes, which share the flag.
    let is_stream = hooked.call.stream(hooked.php, 1).is_some();
    if !is_stream && !is_blocking(fd) {
        return None;
    }
    let deadline = if is_stream { POLL_DEADLINE.get(hooked.php) } else { kernel_deadline(fd, READ) };
    loop {
        set_non_blocking(fd, true);
        let accepted = attempt();
        if !is_stream {
            set_non_blocking(fd, false);
        }
        if accepted != Err(Errno(libc::EAGAIN)) {
            return Some(accepted);
        }
        let error = match wait::descriptors(hooked, &[Interest::of(hooked, fd, READ)], deadline, None) {
            Ok(()) => continue,
            Err(WaitError::Block) => return None,
            Err(WaitError::TimedOut) if is_stream => libc::ETIMEDOUT,
            Err(WaitError::TimedOut) => libc::EAGAIN,
            Err(WaitError::Abort) => libc::ECANCELED,
        };
        return Some(Err(Errno(error)));
    }
}
