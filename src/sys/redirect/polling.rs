//! poll() and select(), and the close() that ends a wait on a descriptor.

use std::convert::identity;
use std::ffi::c_int;
use std::os::fd::RawFd;

use libc::{fd_set, pollfd, timeval};

use super::{Handled, finish, redirects};
use crate::sys::errno::{Result, check};
use crate::sys::imports::Redirect;

pub trait Poll {
    fn poll(fds: &mut [pollfd], milliseconds: c_int) -> Handled<c_int>;
    fn before_close(fd: RawFd);
}

pub trait Select {
    /// For a call that has a timeout. `members` lists its sets, and `probe` makes the call without a wait.
    fn select(
        timeout: timeval,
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
    H::before_close(fd);
    // SAFETY: the caller's own call.
    unsafe { libc::close(fd) }
}

unsafe extern "C" fn poll<H: Poll>(fds: *mut pollfd, count: libc::nfds_t, timeout: c_int) -> c_int {
    // SAFETY: the caller has that many, and keeps them while it waits.
    unsafe {
        let entries = if count == 0 { &mut [][..] } else { std::slice::from_raw_parts_mut(fds, count as usize) };
        finish(H::poll(entries, timeout), identity, || libc::poll(fds, count, timeout))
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
                let members = (0..count).filter(move |fd| !set.is_null() && libc::FD_ISSET(*fd, set));
                members.map(move |fd| pollfd { fd, events, revents: 0 })
            };
            [(read, libc::POLLIN), (write, libc::POLLOUT), (urgent, libc::POLLPRI)].into_iter().flat_map(of).collect()
        };
        let probe = || check(libc::select(count, read, write, urgent, &mut timeval { tv_sec: 0, tv_usec: 0 }));
        let time = timeout.as_ref().copied().filter(|_| count as usize <= libc::FD_SETSIZE);
        let handled = time.and_then(|time| H::select(time, members, probe));
        finish(handled, identity, || libc::select(count, read, write, urgent, timeout))
    }
}
