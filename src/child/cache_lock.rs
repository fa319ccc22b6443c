//! The lock under which a process writes to OPcache's shared memory.
//!
//! One that dies with it held leaves a half-compiled trace there, and the next to compile that code crashes.

use std::ffi::{c_int, c_short};
use std::os::fd::RawFd;
use std::sync::LazyLock;

use super::descriptors;

/// OPcache opens it at start-up, and never closes it.
static LOCK_FILE: LazyLock<Option<RawFd>> = LazyLock::new(|| {
    let open = descriptors::open().into_iter();
    open.clone().find(|fd| has_lock_name(*fd)).or_else(|| open.filter(|fd| is_own_nameless_file(*fd)).min())
});

fn has_lock_name(fd: RawFd) -> bool {
    descriptors::name(fd).is_some_and(|name| name.contains("/.ZendSem.") || name.starts_with("/memfd:opcache_lock"))
}

/// Newer builds open the lock with O_TMPFILE, which no PHP function does. An inherited file is not close-on-exec.
fn is_own_nameless_file(fd: RawFd) -> bool {
    // SAFETY: neither command takes a pointer.
    let (status, flags) = unsafe { (libc::fcntl(fd, libc::F_GETFL), libc::fcntl(fd, libc::F_GETFD)) };
    status >= 0 && status & libc::O_TMPFILE == libc::O_TMPFILE && flags & libc::FD_CLOEXEC != 0
}

/// Runs `action` while no other process can write to the cache. False if one is writing now.
pub fn with_writers_out(action: impl FnOnce()) -> bool {
    let is_clear = LOCK_FILE.is_none_or(|fd| set(fd, libc::F_WRLCK));
    if is_clear {
        action();
        LOCK_FILE.inspect(|fd| _ = set(*fd, libc::F_UNLCK));
    }
    is_clear
}

fn set(fd: RawFd, kind: c_int) -> bool {
    let first_byte =
        libc::flock { l_type: kind as c_short, l_whence: libc::SEEK_SET as c_short, l_start: 0, l_len: 1, l_pid: 0 };
    // SAFETY: F_SETLK reads one `flock`.
    unsafe { libc::fcntl(fd, libc::F_SETLK, &first_byte) == 0 }
}
