//! The system calls of epoll and eventfd.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// From here on, epoll_wait's whole milliseconds are precise enough.
const COARSE: Duration = Duration::from_millis(200);

pub fn check(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Takes ownership of the descriptor that a system call has just returned.
pub fn own(result: i32) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    check(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}

pub struct Epoll(OwnedFd);

impl Epoll {
    pub fn new() -> io::Result<Self> {
        // SAFETY: takes no pointer.
        own(unsafe { libc::epoll_create1(libc::EPOLL_CLOEXEC) }).map(Self)
    }

    pub fn control(&self, operation: i32, fd: RawFd, events: u32, token: u64) -> io::Result<()> {
        let mut event = libc::epoll_event { events, u64: token };
        // SAFETY: `event` outlives the call.
        check(unsafe { libc::epoll_ctl(self.0.as_raw_fd(), operation, fd, &mut event) }).map(drop)
    }

    /// Fills `events` up to its capacity. Never returns before `timeout` without an event or a signal.
    pub fn wait(&self, events: &mut Vec<libc::epoll_event>, timeout: Option<Duration>) -> io::Result<()> {
        events.clear();
        let (fd, buffer, room) = (self.0.as_raw_fd(), events.as_mut_ptr(), events.capacity() as i32);
        let precise = timeout.filter(|time| !time.is_zero() && *time < COARSE);
        let count = precise.and_then(|time| wait_precisely(fd, buffer, room, time)).unwrap_or_else(|| {
            let millis = timeout.map_or(-1, |time| time.as_nanos().div_ceil(1_000_000).min(i32::MAX as u128) as i32);
            // SAFETY: `buffer` has room for `room` events.
            check(unsafe { libc::epoll_wait(fd, buffer, room, millis) })
        })?;
        // SAFETY: the kernel has written that many.
        unsafe { events.set_len(count as usize) };
        Ok(())
    }
}

/// None where epoll_pwait2 (Linux 5.11) is missing or a sandbox refuses it.
fn wait_precisely(fd: RawFd, buffer: *mut libc::epoll_event, room: i32, time: Duration) -> Option<io::Result<i32>> {
    static MISSING: AtomicBool = AtomicBool::new(false);
    if MISSING.load(Ordering::Relaxed) {
        return None;
    }
    let time = libc::timespec { tv_sec: 0, tv_nsec: time.subsec_nanos().into() };
    // SAFETY: `buffer` has room for `room` events, and `time` outlives the call.
    let result =
        check(unsafe { libc::syscall(libc::SYS_epoll_pwait2, fd, buffer, room, &time, 0usize, 0usize) } as i32);
    let missing = matches!(result.as_ref().map_err(io::Error::raw_os_error), Err(Some(libc::ENOSYS | libc::EPERM)));
    MISSING.store(missing, Ordering::Relaxed);
    (!missing).then_some(result)
}

/// Makes a poll return, from another thread or a signal handler.
pub struct Bell(OwnedFd);

impl Bell {
    pub fn new() -> io::Result<Self> {
        // SAFETY: takes no pointer.
        own(unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) }).map(Self)
    }

    pub fn fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// Safe in a signal handler.
    pub fn ring(fd: RawFd) {
        // SAFETY: takes no pointer. It fails only on a counter that is already ringing.
        unsafe { libc::eventfd_write(fd, 1) };
    }

    pub fn silence(&self) {
        // SAFETY: the counter is written to a temporary.
        unsafe { libc::eventfd_read(self.fd(), &mut 0) };
    }
}

pub fn is_listening(fd: RawFd) -> bool {
    let (mut listening, mut size) = (0i32, size_of::<i32>() as libc::socklen_t);
    // SAFETY: `size` is the size of `listening`.
    unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_ACCEPTCONN, (&raw mut listening).cast(), &mut size) };
    listening != 0
}

pub fn is_writable(fd: RawFd) -> bool {
    // SAFETY: one entry is passed, and it outlives the call.
    unsafe { libc::poll(&mut libc::pollfd { fd, events: libc::POLLOUT, revents: 0 }, 1, 0) > 0 }
}
