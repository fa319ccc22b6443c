//! The system calls of epoll.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::errno::{Errno, Result, check, own};

/// From here on, epoll_wait's whole milliseconds are precise enough.
const COARSE: Duration = Duration::from_millis(200);

pub struct Epoll(OwnedFd);

impl Epoll {
    pub fn new() -> Result<Self> {
        // SAFETY: takes no pointer, and the descriptor is new.
        unsafe { own(libc::epoll_create1(libc::EPOLL_CLOEXEC)) }.map(Self)
    }

    pub fn control(&self, operation: i32, fd: RawFd, events: u32, token: u64) -> Result<()> {
        let mut event = libc::epoll_event { events, u64: token };
        // SAFETY: `event` outlives the call.
        check(unsafe { libc::epoll_ctl(self.0.as_raw_fd(), operation, fd, &mut event) }).map(drop)
    }

    /// Fills `events` up to its capacity. Never returns before `timeout` without an event or a signal.
    pub fn wait(&self, events: &mut Vec<libc::epoll_event>, timeout: Option<Duration>) -> Result<()> {
        events.clear();
        let fd = self.0.as_raw_fd();
        let precise = timeout.filter(|time| !time.is_zero() && *time < COARSE);
        let count = precise.and_then(|time| wait_precisely(fd, events, time)).unwrap_or_else(|| {
            let millis = timeout.map_or(-1, |time| time.as_nanos().div_ceil(1_000_000).min(i32::MAX as u128) as i32);
            // SAFETY: the kernel writes no more than there is room for.
            check(unsafe { libc::epoll_wait(fd, events.as_mut_ptr(), events.capacity() as i32, millis) })
        })?;
        // SAFETY: the kernel has written that many.
        unsafe { events.set_len(count as usize) };
        Ok(())
    }
}

impl AsRawFd for Epoll {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// None where epoll_pwait2 (Linux 5.11) is missing or a sandbox refuses it.
fn wait_precisely(fd: RawFd, events: &mut Vec<libc::epoll_event>, time: Duration) -> Option<Result<i32>> {
    static MISSING: AtomicBool = AtomicBool::new(false);
    if MISSING.load(Ordering::Relaxed) {
        return None;
    }
    let time = libc::timespec { tv_sec: 0, tv_nsec: time.subsec_nanos().into() };
    let (buffer, capacity) = (events.as_mut_ptr(), events.capacity() as i32);
    // SAFETY: `buffer` has room for `capacity` events, and `time` outlives the call.
    let result =
        check(unsafe { libc::syscall(libc::SYS_epoll_pwait2, fd, buffer, capacity, &time, 0usize, 0usize) } as i32);
    let missing = matches!(result, Err(Errno(libc::ENOSYS | libc::EPERM)));
    MISSING.store(missing, Ordering::Relaxed);
    (!missing).then_some(result)
}
