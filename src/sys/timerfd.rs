//! A timerfd: makes a poll return at a time.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::Duration;

use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
};

use super::errno::Result;

pub struct TimerFd(OwnedFd);

impl TimerFd {
    pub fn new() -> Result<Self> {
        Ok(Self(timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?))
    }

    /// Replaces the time that was set.
    pub fn set(&self, after: Duration) {
        // Zero would turn it off.
        if let Ok(it_value) = Timespec::try_from(after.max(Duration::from_nanos(1))) {
            let time = Itimerspec { it_interval: Timespec::default(), it_value };
            _ = timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &time);
        }
    }
}

impl AsRawFd for TimerFd {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}
