//! Spares a request-and-reply loop one system call of its three.
//!
//! Right after a send, the answer has seldom come. Once that has held many times running, a read that
//! follows a send on its socket parks without looking first. Nothing is missed, since epoll is
//! level-triggered, and every so often it looks again in case the peer has become quick.

use std::cell::Cell;
use std::os::fd::RawFd;

use libc::pollfd;

use crate::engine::Php;
use crate::runtime::state;
use crate::sys::Result;
use crate::sys::descriptor::probe;

const MISSES_TO_TRUST: u32 = 32;
const LOOK_EVERY: u32 = 16;

state! {
    #[until(RequestEnd)]
    static JUST_SENT_ON: Cell<Option<RawFd>> = Cell::new(None);
    /// How many reads in a row came too early, or are taken to have.
    #[until(RequestEnd)]
    static MISSES: Cell<u32> = Cell::new(0);
}

#[inline]
pub fn note_send(php: &Php, fd: RawFd) {
    JUST_SENT_ON.set(php, Some(fd));
}

/// As `probe`, for a caller that will park if this gives 0.
pub fn probe_unless_too_early(php: &Php, fds: &mut [pollfd]) -> Result<i32> {
    if !matches!(fds, [entry] if Some(entry.fd) == JUST_SENT_ON.get(php) && entry.events & libc::POLLOUT == 0) {
        return probe(fds);
    }
    let misses = MISSES.get(php);
    let ready = if misses < MISSES_TO_TRUST || misses.is_multiple_of(LOOK_EVERY) { probe(fds) } else { Ok(0) };
    JUST_SENT_ON.set(php, None);
    MISSES.set(php, if ready == Ok(0) { misses.wrapping_add(1) } else { 0 });
    ready
}
