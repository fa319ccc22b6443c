//! poll() and select(), and the close() that ends a wait on a descriptor.

use std::convert::identity;
use std::ffi::c_int;
use std::os::fd::RawFd;

use libc::{fd_set, pollfd, timeval};

use super::{Handled, finish, offer};
use crate::engine::Php;
use crate::sys::errno::{Result, check};
use crate::sys::imports::{Redirect, redirects};

pub trait Poll {
    fn poll(php: &mut Php, fds: &mut [pollfd], milliseconds: c_int) -> Handled<c_int>;
    fn before_close(php: &Php, fd: RawFd);
}

pub trait Select {
    /// `members` lists the sets of the call, and `probe` makes the call without a wait.
    fn select(
        php: &mut Php,
        timeout: Option<timeval>,
        members: impl FnOnce() -> Vec<pollfd>,
        probe: impl FnOnce() -> Result<c_int>,
    ) -> Handled<c_int>;
}

pub fn polls<H: Poll>() -> [Redirect; 2] {
    redirects!["poll" => poll::<H>, "close" => close::<H>]
}

pub fn selects<H: Select>() -> [Redirect; 1] {
    redirects!["select" => select::<H>]
}

extern "C" fn close<H: Poll>(fd: c_int) -> c_int {
    Php::with(|php| H::before_close(php, fd));
    // SAFETY: the caller's own call.
    unsafe { libc::close(fd) }
}

unsafe extern "C" fn poll<H: Poll>(fds: *mut pollfd, count: libc::nfds_t, timeout: c_int) -> c_int {
    // SAFETY: the caller has that many, and keeps them while it waits.
    unsafe {
        let entries = if count == 0 { &mut [][..] } else { std::slice::from_raw_parts_mut(fds, count as usize) };
        finish(offer(|php| H::poll(php, entries, timeout)), identity, || libc::poll(fds, count, timeout))
    }
}

unsafe extern "C" fn select<H: Select>(
    count: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    urgent: *mut fd_set,
    timeout: *mut timeval,
) -> c_int {
    // SAFETY: the caller passes null or sets that cover `count` descriptors, and null or a time.
    unsafe {
        let members = || {
            let of = |(set, events): (*mut fd_set, i16)| {
                let members = (0..count).filter(move |fd| {
                    // FD_ISSET ends at 1023, and net-snmp has larger sets.
                    !set.is_null() && *set.cast::<u64>().add(*fd as usize / 64) >> (fd % 64) & 1 != 0
                });
                members.map(move |fd| pollfd { fd, events, revents: 0 })
            };
            [(read, libc::POLLIN), (write, libc::POLLOUT), (urgent, libc::POLLPRI)].into_iter().flat_map(of).collect()
        };
        let probe = || check(libc::select(count, read, write, urgent, &mut timeval { tv_sec: 0, tv_usec: 0 }));
        let handled = offer(|php| H::select(php, timeout.as_ref().copied(), members, probe));
        finish(handled, identity, || libc::select(count, read, write, urgent, timeout))
    }
}
