//! An eventfd: makes a poll return, from another thread or a signal handler.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use rustix::event::{EventfdFlags, eventfd};

use super::errno::Result;

pub struct EventFd(OwnedFd);

impl EventFd {
    pub fn new() -> Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    pub fn notify(&self) {
        notify(self.0.as_fd());
    }

    pub fn clear(&self) {
        _ = rustix::io::read(&self.0, &mut [0u8; 8]);
    }
}

impl AsRawFd for EventFd {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// Safe in a signal handler.
pub fn notify(fd: BorrowedFd) {
    // It fails only on a counter that is readable already.
    _ = rustix::io::write(fd, &1u64.to_ne_bytes());
}
