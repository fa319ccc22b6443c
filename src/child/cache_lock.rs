//! The lock under which a process writes to OPcache's shared memory.
//!
//! One that dies with it held leaves a half-compiled trace there, and the next to compile that code crashes.

use std::cell::Cell;
use std::os::fd::RawFd;

use crate::engine::Php;
use crate::runtime::state;
use crate::sys::{descriptor, file};

state! {
    /// None until it has been looked for. OPcache opens it at start-up, and never closes it.
    #[until(ProcessEnd)]
    static LOCK_FILE: Cell<Option<Option<RawFd>>> = Cell::new(None);
}

fn find() -> Option<RawFd> {
    let open = descriptor::all().into_iter();
    open.clone().find(|fd| has_lock_name(*fd)).or_else(|| open.filter(|fd| is_own_nameless_file(*fd)).min())
}

fn has_lock_name(fd: RawFd) -> bool {
    descriptor::name(fd).is_some_and(|name| name.contains("/.ZendSem.") || name.starts_with("/memfd:opcache_lock"))
}

/// Newer builds open the lock with O_TMPFILE, which no PHP function does. An inherited file is not close-on-exec.
fn is_own_nameless_file(fd: RawFd) -> bool {
    let is_nameless = |flags| flags & libc::O_TMPFILE == libc::O_TMPFILE;
    descriptor::status_flags(fd).is_ok_and(is_nameless) && descriptor::is_close_on_exec(fd)
}

/// Runs `action` while no other process can write to the cache. False if one is writing now.
pub fn with_writers_out(php: &Php, action: impl FnOnce()) -> bool {
    let lock_file = LOCK_FILE.get(php).unwrap_or_else(find);
    LOCK_FILE.set(php, Some(lock_file));
    let is_clear = lock_file.is_none_or(|fd| file::lock_first_byte(fd, libc::F_WRLCK).is_ok());
    if is_clear {
        action();
        if let Some(fd) = lock_file {
            _ = file::lock_first_byte(fd, libc::F_UNLCK);
        }
    }
    is_clear
}
