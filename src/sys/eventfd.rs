//! An eventfd: makes a poll return, from another thread or a signal handler.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use super::errno::{Result, own};

pub struct EventFd(OwnedFd);

impl EventFd {
    pub fn new() -> Result<Self> {
        // SAFETY: takes no pointer, and the descriptor is new.
        unsafe { own(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK)) }.map(Self)
    }

    pub fn notify(&self) {
        notify(self.as_raw_fd());
    }

    pub fn clear(&self) {
        // SAFETY: the counter is written to a temporary.
        unsafe { libc::eventfd_read(self.as_raw_fd(), &mut 0) };
    }
}

impl AsRawFd for EventFd {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// Safe in a signal handler.
pub(super) fn notify(fd: RawFd) {
    // SAFETY: takes no pointer. It fails only on a counter that is readable already.
    unsafe { libc::eventfd_write(fd, 1) };
}
