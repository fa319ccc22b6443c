//! The threads that look up names and read files, and what a fork does to them.

use std::cell::RefCell;
use std::io;

use super::family::Family;
use crate::reactor::pool::Pool;
use crate::runtime::{on, state};
use crate::zend::Php;
use crate::zend::frame::Frame;

/// Apart, so that slow name servers cannot hold up files, nor the reverse.
struct Pools {
    names: Pool,
    files: Pool,
}

state! {
    #[until(Fork)]
    static POOLS: RefCell<Option<Pools>> = RefCell::new(None);
}

on!(BeforeFork, before_fork);
on!(InParent, |php| POOLS.borrow_mut(php).iter_mut().for_each(|pools| pools.names.resume()));

pub fn submit(php: &Php, family: Family, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut pools = POOLS.borrow_mut(php);
    let pools = pools
        .get_or_insert_with(|| Pools { names: Pool::new("phasync-dns", 64), files: Pool::new("phasync-file", 32) });
    if family == Family::Files { &mut pools.files } else { &mut pools.names }.submit(job)
}

/// glibc takes a lock during a lookup, and when a thread that made one ends. A child would find it held for ever.
fn before_fork(php: &mut Php) {
    let child_execs = Frame::with_current(php, |_, frame| frame.is_internal() && frame.name() == b"proc_open");
    if let Some(pools) = &mut *POOLS.borrow_mut(php) {
        pools.files.drain();
        if child_execs == Some(true) { pools.names.drain() } else { pools.names.halt() }
    }
}
