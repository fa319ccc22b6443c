//! The system calls of epoll.

use std::cell::Cell;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};

use super::errno::{Errno, Result, check};

/// From here on, epoll_wait's whole milliseconds are precise enough.
const COARSE: Duration = Duration::from_millis(200);
/// The most that epoll_wait takes.
const LONGEST: Duration = Duration::from_millis(i32::MAX as u64);

thread_local! {
    static IDLE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// How long this thread has waited for events so far. A wait of any other kind, such as for the disk, is not idleness.
pub fn idle_time() -> Duration {
    IDLE.get()
}

pub struct Epoll(OwnedFd);

/// The descriptors that are watched are other code's, so they go by number.
fn borrow<'a>(fd: RawFd) -> Result<BorrowedFd<'a>> {
    // SAFETY: it is not -1, and only epoll_ctl() gets it, which checks the number and changes no file.
    if fd < 0 { Err(Errno(libc::EBADF)) } else { Ok(unsafe { BorrowedFd::borrow_raw(fd) }) }
}

impl Epoll {
    pub fn new() -> Result<Self> {
        Ok(Self(epoll::create(CreateFlags::CLOEXEC)?))
    }

    /// Returns another descriptor of the same instance.
    pub fn try_clone(&self) -> std::io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    pub fn add(&self, fd: RawFd, flags: EventFlags, token: u64) -> Result {
        Ok(epoll::add(&self.0, borrow(fd)?, EventData::new_u64(token), flags)?)
    }

    pub fn modify(&self, fd: RawFd, flags: EventFlags, token: u64) -> Result {
        Ok(epoll::modify(&self.0, borrow(fd)?, EventData::new_u64(token), flags)?)
    }

    pub fn delete(&self, fd: RawFd) -> Result {
        Ok(epoll::delete(&self.0, borrow(fd)?)?)
    }

    /// Fills `events` up to its capacity. Never returns before `timeout` without an event or a signal.
    pub fn wait(&self, events: &mut Vec<Event>, timeout: Option<Duration>) -> Result {
        let start = (timeout != Some(Duration::ZERO)).then(Instant::now);
        let result = self.fill(events, timeout);
        if let Some(start) = start {
            IDLE.set(IDLE.get() + start.elapsed());
        }
        result
    }

    fn fill(&self, events: &mut Vec<Event>, timeout: Option<Duration>) -> Result {
        events.clear();
        if let Some(time) = timeout.filter(|time| !time.is_zero() && *time < COARSE)
            && let Some(result) = wait_precisely(self.as_raw_fd(), events, time)
        {
            return result;
        }
        let timeout = timeout.and_then(|time| Timespec::try_from(time.min(LONGEST)).ok());
        epoll::wait(&self.0, spare_capacity(events), timeout.as_ref())?;
        Ok(())
    }
}

impl AsRawFd for Epoll {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// None where epoll_pwait2 (Linux 5.11) is missing or a sandbox refuses it. rustix cannot try it and fall back.
fn wait_precisely(fd: RawFd, events: &mut Vec<Event>, time: Duration) -> Option<Result> {
    static MISSING: AtomicBool = AtomicBool::new(false);
    if MISSING.load(Ordering::Relaxed) {
        return None;
    }
    let time = libc::timespec { tv_sec: 0, tv_nsec: time.subsec_nanos().into() };
    let (buffer, capacity) = (events.as_mut_ptr(), events.capacity() as i32);
    // SAFETY: `buffer` has room for `capacity` events of the kernel's layout, and the kernel says how many it has written.
    unsafe {
        match check(libc::syscall(libc::SYS_epoll_pwait2, fd, buffer, capacity, &time, 0usize, 0usize) as i32) {
            Err(Errno(libc::ENOSYS | libc::EPERM)) => {
                MISSING.store(true, Ordering::Relaxed);
                None
            }
            result => Some(result.map(|count| events.set_len(count as usize))),
        }
    }
}
