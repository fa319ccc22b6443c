//! Spares a request-and-reply loop one system call of its three.
//!
//! Right after a send, the answer has seldom come. Once that has held many times running, a read that
//! follows a send on its socket parks without looking first. Nothing is missed, since epoll is
//! level-triggered, and every so often it looks again in case the peer has become quick.

use std::cell::Cell;
use std::os::fd::RawFd;

use libc::pollfd;

use super::sockets::probe;

const MISSES_TO_TRUST: u32 = 32;
const LOOK_EVERY: u32 = 16;

#[derive(Clone, Copy)]
struct Habit {
    just_sent_on: Option<RawFd>,
    /// How many reads in a row came too early, or are taken to have.
    misses: u32,
}

thread_local!(static HABIT: Cell<Habit> = const { Cell::new(Habit { just_sent_on: None, misses: 0 }) });

pub fn note_send(fd: RawFd) {
    HABIT.set(Habit { just_sent_on: Some(fd), ..HABIT.get() });
}

/// As `probe`, for a caller that will park if this gives 0.
pub fn probe_unless_too_early(fds: &mut [pollfd]) -> i32 {
    let Habit { just_sent_on, misses } = HABIT.get();
    if !matches!(fds, [entry] if Some(entry.fd) == just_sent_on && entry.events & libc::POLLOUT == 0) {
        return probe(fds);
    }
    let ready = if misses < MISSES_TO_TRUST || misses % LOOK_EVERY == 0 { probe(fds) } else { 0 };
    HABIT.set(Habit { just_sent_on: None, misses: if ready == 0 { misses.wrapping_add(1) } else { 0 } });
    ready
}
