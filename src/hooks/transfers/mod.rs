//! Sending and receiving. ext-sockets, and a stream without a timeout, block there and not in poll().
//!
//! Each `attempt` takes the flags. One that also takes a count leaves out that many bytes, which are done.

#[allow(unsafe_code)]
mod raw;

use std::ffi::c_int;
use std::os::fd::RawFd;

use libc::{MSG_DONTWAIT, MSG_WAITALL};

pub use raw::install;

use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::raw::redirect::Handled;
use super::read_prediction;
use super::sockets::{abandon, kernel_deadline, park};
use super::wait::Interest;
use crate::engine::Php;
use crate::reactor::{Events, READ, WRITE};
use crate::sys::descriptor::is_blocking;
use crate::sys::file::Buffer;
use crate::sys::{Errno, Result, socket};

/// Shows `action` the hooked call, unless one with these flags never waits.
#[inline]
fn if_it_may_wait(php: &mut Php, flags: c_int, action: impl FnOnce(&mut Hooked) -> Handled<usize>) -> Handled<usize> {
    let may_wait = flags & (MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_ERRQUEUE) == 0;
    if may_wait { Hooked::of(php, Family::Sockets, action) } else { None }
}

fn on_receive(
    php: &mut Php,
    fd: RawFd,
    size: usize,
    flags: c_int,
    attempt: impl Fn(usize, c_int) -> Result<usize>,
) -> Handled<usize> {
    if_it_may_wait(php, flags, |hooked| {
        if flags & MSG_WAITALL == 0 || !socket::is_stream(fd) {
            Some(transfer(hooked, fd, READ, flags, |flags| attempt(0, flags)))
        } else {
            (flags & libc::MSG_PEEK == 0).then(|| transfer_all(hooked, fd, READ, flags, size, attempt))
        }
    })
}

fn on_receive_message(
    php: &mut Php,
    fd: RawFd,
    flags: c_int,
    attempt: impl Fn(c_int) -> Result<usize>,
) -> Handled<usize> {
    if_it_may_wait(php, flags, |hooked| (flags & MSG_WAITALL == 0).then(|| transfer(hooked, fd, READ, flags, attempt)))
}

fn on_send(
    php: &mut Php,
    fd: RawFd,
    size: usize,
    flags: c_int,
    attempt: impl Fn(usize, c_int) -> Result<usize>,
) -> Handled<usize> {
    read_prediction::note_send(php, fd);
    if_it_may_wait(php, flags, |hooked| Some(transfer_all(hooked, fd, WRITE, flags, size, attempt)))
}

/// `parts` gives the data of the message.
fn on_send_message<'a>(
    php: &mut Php,
    fd: RawFd,
    flags: c_int,
    attempt: impl Fn(c_int) -> Result<usize>,
    parts: impl FnOnce() -> Vec<&'a [u8]>,
) -> Handled<usize> {
    if_it_may_wait(php, flags, |hooked| {
        // The address and the control data go with the first byte.
        let first = transfer(hooked, fd, WRITE, flags, attempt);
        Some(first.map(
            |sent| {
                if sent > 0 && is_blocking(fd) { send_rest(hooked, fd, flags, &parts(), sent) } else { sent }
            },
        ))
    })
}

/// Does what a blocking `attempt(flags)` would, by trying it without blocking and parking in between.
fn transfer(
    hooked: &mut Hooked,
    fd: RawFd,
    events: Events,
    flags: c_int,
    attempt: impl Fn(c_int) -> Result<usize>,
) -> Result<usize> {
    let mut deadline = None;
    loop {
        let count = attempt(flags | MSG_DONTWAIT);
        if count != Err(Errno(libc::EAGAIN)) || !is_blocking(fd) {
            return count;
        }
        let deadline = *deadline.get_or_insert_with(|| kernel_deadline(fd, events));
        match park(hooked, &[Interest::of(hooked, fd, events)], deadline, None) {
            Ok(()) => {}
            Err(WaitError::Block) => return attempt(flags),
            Err(WaitError::TimedOut) => return count,
            Err(WaitError::Abort) => {
                abandon(hooked, fd);
                return Err(Errno(libc::ECANCELED));
            }
        }
    }
}

/// As `transfer`, until `size` bytes are done. `attempt` is told how many are.
fn transfer_all(
    hooked: &mut Hooked,
    fd: RawFd,
    events: Events,
    flags: c_int,
    size: usize,
    attempt: impl Fn(usize, c_int) -> Result<usize>,
) -> Result<usize> {
    let mut done = 0;
    loop {
        match transfer(hooked, fd, events, flags, |flags| attempt(done, flags)) {
            Ok(count @ 1..) => done += count,
            nothing if done == 0 => return nothing,
            _ => return Ok(done),
        }
        if done >= size || !is_blocking(fd) {
            return Ok(done);
        }
    }
}

pub fn receive_some(hooked: &mut Hooked, fd: RawFd, buffer: Buffer) -> Result<usize> {
    transfer(hooked, fd, READ, 0, |flags| socket::receive(fd, buffer, flags))
}

pub fn send_all(hooked: &mut Hooked, fd: RawFd, data: &[u8], flags: c_int) -> Result<usize> {
    read_prediction::note_send(hooked.php, fd);
    transfer_all(hooked, fd, WRITE, flags, data.len(), |done, flags| socket::send(fd, &data[done..], flags))
}

/// Sends what is left of `parts` after `sent` bytes, and returns how many are sent then.
fn send_rest(hooked: &mut Hooked, fd: RawFd, flags: c_int, parts: &[&[u8]], mut sent: usize) -> usize {
    let mut skip = sent;
    for part in parts {
        let (done, rest) = part.split_at(skip.min(part.len()));
        skip -= done.len();
        let count = if rest.is_empty() { 0 } else { send_all(hooked, fd, rest, flags).unwrap_or(0) };
        sent += count;
        if count != rest.len() {
            break;
        }
    }
    sent
}
