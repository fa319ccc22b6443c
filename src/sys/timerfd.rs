//! A timerfd: makes a poll return at a time.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::Duration;

use super::errno::{Result, own};

pub struct TimerFd(OwnedFd);

impl TimerFd {
    pub fn new() -> Result<Self> {
        // SAFETY: takes no pointer, and the descriptor is new.
        unsafe { own(libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC)) }.map(Self)
    }

    /// Replaces the time that was set.
    pub fn set(&self, after: Duration) {
        // Zero would turn it off.
        let after = after.max(Duration::from_nanos(1));
        let time = libc::itimerspec {
            it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 },
            it_value: libc::timespec { tv_sec: after.as_secs() as _, tv_nsec: after.subsec_nanos().into() },
        };
        // SAFETY: `time` is valid, and outlives the call.
        unsafe { libc::timerfd_settime(self.as_raw_fd(), 0, &time, std::ptr::null_mut()) };
    }
}

impl AsRawFd for TimerFd {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}
