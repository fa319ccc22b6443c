//! The threads that look up names, read files and compute, and what a fork does to them.

use std::cell::RefCell;
use std::io;

use super::family::Family;
use crate::engine::Php;
use crate::engine::frame::Frame;
use crate::reactor::pool::Pool;
use crate::runtime::{on, state};

/// Apart, so that slow name servers cannot hold up files, nor the reverse.
struct Pools {
    names: Pool,
    files: Pool,
    computing: Pool,
}

state! {
    #[until(Fork)]
    static POOLS: RefCell<Option<Pools>> = RefCell::new(None);
}

on!(BeforeFork, before_fork);
on!(InParent, after_fork);

pub fn submit(php: &Php, family: Family, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut pools = POOLS.borrow_mut(php);
    let pools = pools.get_or_insert_with(|| Pools {
        names: Pool::new("phasync-dns", 64),
        files: Pool::new("phasync-file", 32),
        computing: computing_pool(),
    });
    match family {
        Family::Files => pools.files.submit(job),
        Family::Computing => pools.computing.submit(job),
        _ => pools.names.submit(job),
    }
}

fn computing_pool() -> Pool {
    Pool::new("phasync-compute", std::thread::available_parallelism().map_or(1, usize::from))
}

/// For when no parked call will go on. A computation may be using its caller's memory, which is about to be freed.
pub fn end_computations(php: &Php) {
    if let Some(pools) = &mut *POOLS.borrow_mut(php) {
        std::mem::replace(&mut pools.computing, computing_pool()).halt();
    }
}

/// glibc takes a lock during a lookup and when a thread that made one ends, as OpenSSL does when it makes a key.
/// A child would find it held for ever.
fn before_fork(php: &Php) {
    let child_execs = Frame::innermost(php).is_some_and(|frame| frame.is_internal() && frame.name() == b"proc_open");
    if let Some(pools) = &mut *POOLS.borrow_mut(php) {
        pools.files.drain();
        for pool in [&mut pools.names, &mut pools.computing] {
            if child_execs { pool.drain() } else { pool.halt() }
        }
    }
}

fn after_fork(php: &Php) {
    if let Some(pools) = &mut *POOLS.borrow_mut(php) {
        pools.names.resume();
        pools.computing.resume();
    }
}
