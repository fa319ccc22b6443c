//! The error of a system call.

use std::ffi::c_int;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Errno(pub c_int);

pub type Result<T = ()> = std::result::Result<T, Errno>;

impl Errno {
    pub fn last() -> Self {
        // SAFETY: every thread has an errno.
        Self(unsafe { libc::__errno_location().read() })
    }

    pub fn set(self) {
        // SAFETY: every thread has an errno.
        unsafe { libc::__errno_location().write(self.0) };
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

impl From<rustix::io::Errno> for Errno {
    fn from(error: rustix::io::Errno) -> Self {
        Self(error.raw_os_error())
    }
}

impl From<Errno> for io::Error {
    fn from(error: Errno) -> Self {
        Self::from_raw_os_error(error.0)
    }
}

pub fn check(result: c_int) -> Result<c_int> {
    if result < 0 { Err(Errno::last()) } else { Ok(result) }
}

pub fn check_size(result: isize) -> Result<usize> {
    usize::try_from(result).map_err(|_| Errno::last())
}

/// # Safety
/// `result` is negative, or a descriptor that nothing else owns.
pub unsafe fn own(result: c_int) -> Result<OwnedFd> {
    // SAFETY: the caller vouches for the descriptor.
    check(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}
