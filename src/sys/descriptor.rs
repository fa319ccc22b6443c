//! Calls on a descriptor of any kind. The descriptors are other code's, so they go by number.

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;

use libc::pollfd;

use super::errno::{Errno, Result, check, own};

/// Returns the descriptors that this process has open, or none where /proc is not mounted.
pub fn all() -> Vec<RawFd> {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// The path under which `fd` was opened, or the kernel's name for it.
pub fn name(fd: RawFd) -> Option<String> {
    Some(std::fs::read_link(format!("/proc/self/fd/{fd}")).ok()?.to_string_lossy().into_owned())
}

/// The flags that it was opened with.
pub fn status_flags(fd: RawFd) -> Result<c_int> {
    // SAFETY: takes no pointer.
    check(unsafe { libc::fcntl(fd, libc::F_GETFL) })
}

pub fn is_close_on_exec(fd: RawFd) -> bool {
    // SAFETY: takes no pointer.
    check(unsafe { libc::fcntl(fd, libc::F_GETFD) }).is_ok_and(|flags| flags & libc::FD_CLOEXEC != 0)
}

pub fn set_close_on_exec(fd: RawFd) {
    // SAFETY: takes no pointer.
    unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
}

/// Keeps all but the standard three from the programs that this process starts.
pub fn close_all_on_exec() {
    let [first, last, flags] = [3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC].map(libc::c_ulong::from);
    // SAFETY: takes no pointer, and closes nothing.
    if unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) } != 0 {
        // Before Linux 5.11.
        for fd in all().into_iter().filter(|fd| *fd > libc::STDERR_FILENO) {
            set_close_on_exec(fd);
        }
    }
}

pub fn is_blocking(fd: RawFd) -> bool {
    status_flags(fd).is_ok_and(|flags| flags & libc::O_NONBLOCK == 0)
}

pub fn set_non_blocking(fd: RawFd, non_blocking: bool) {
    // SAFETY: FIONBIO reads one int.
    unsafe { libc::ioctl(fd, libc::FIONBIO, &c_int::from(non_blocking)) };
}

pub fn poll(fds: &mut [pollfd], milliseconds: c_int) -> Result<c_int> {
    // SAFETY: the slice has that many.
    check(unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as libc::nfds_t, milliseconds) })
}

/// poll() without a wait.
pub fn probe(fds: &mut [pollfd]) -> Result<c_int> {
    loop {
        match poll(fds, 0) {
            Err(Errno(libc::EINTR)) => {}
            result => return result,
        }
    }
}

/// Returns true if a call in the direction of `events` would not wait.
pub fn is_ready(fd: RawFd, events: i16) -> bool {
    probe(&mut [pollfd { fd, events, revents: 0 }]) != Ok(0)
}

pub fn duplicate(fd: RawFd) -> Result<File> {
    // SAFETY: takes no pointer, and the descriptor is new.
    unsafe { own(libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3)) }.map(File::from)
}

/// Closes what `fd` names, and has the number name `other`'s file. Its owner can still use and close it.
pub fn replace(fd: RawFd, other: &impl AsRawFd) {
    // SAFETY: takes no pointer, and the number stays open.
    unsafe { libc::dup3(other.as_raw_fd(), fd, libc::O_CLOEXEC) };
}

/// Makes every later use of `fd` fail. Unlike shutdown(), it spares a process that shares the socket.
pub fn disconnect(fd: RawFd) {
    // One whose peer has left. OpenSSL would retry for ever on one that was never connected.
    match UnixStream::pair() {
        Ok((dead, _)) => replace(fd, &dead),
        // SAFETY: takes no pointer.
        Err(_) => _ = unsafe { libc::shutdown(fd, libc::SHUT_RDWR) },
    }
}
