//! The threads that look up names and read files, and what a fork does to them.

use std::cell::{Cell, RefCell};
use std::io;

use super::Family;
use crate::reactor::pool::Pool;
use crate::reactor::threads;
use crate::zend::frame::Frame;

/// Apart, so that slow name servers cannot hold up files, nor the reverse.
struct Pools {
    names: Pool,
    files: Pool,
}

thread_local! {
    static POOLS: RefCell<Pools> =
        RefCell::new(Pools { names: Pool::new("phasync-dns", 64), files: Pool::new("phasync-file", 32) });
    /// Has no destructor, so it can be read on any thread at any time.
    static USED: Cell<bool> = const { Cell::new(false) };
}

pub fn install() {
    threads::before_fork(before_fork);
    threads::after_fork(after_fork);
}

pub fn submit(family: Family, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    USED.set(true);
    POOLS.with_borrow_mut(|pools| if family == Family::Files { &mut pools.files } else { &mut pools.names }.submit(job))
}

fn if_used(action: fn(&mut Pools)) {
    if USED.get() {
        // They are gone if a handler of exit() forks.
        let _ = POOLS.try_with(|pools| action(&mut pools.borrow_mut()));
    }
}

/// glibc takes a lock during a lookup, and when a thread that made one ends. A child would find it held for ever.
extern "C" fn before_fork() {
    if_used(|pools| {
        pools.files.rest();
        let child_execs =
            Frame::current().is_some_and(|frame| frame.as_call().is_some() && frame.name() == b"proc_open");
        if child_execs { pools.names.rest() } else { pools.names.halt() }
    });
}

extern "C" fn after_fork() {
    if_used(|pools| pools.names.resume());
}
