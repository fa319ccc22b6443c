//! The connections on which a query is parked. One that is given up half way would leave its reply to the next.

use std::cell::RefCell;
use std::os::fd::RawFd;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::Php;
use crate::poller;
use crate::runtime::state;
use crate::sys::{descriptor, fork};

state! {
    /// Each with the depth of the process that made the query.
    #[until(RequestEnd)]
    static QUERIES: RefCell<FxHashMap<RawFd, u32>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// False if one is parked on `fd` already.
pub fn begin(php: &Php, fd: RawFd) -> bool {
    QUERIES.borrow_mut(php).insert(fd, fork::depth()) != Some(fork::depth())
}

pub fn end(php: &Php, fd: RawFd) {
    QUERIES.borrow_mut(php).remove(&fd);
}

/// Makes every later use of `fd` fail, in this process alone.
pub fn disconnect(php: &Php, fd: RawFd) {
    poller::closing(php, fd);
    descriptor::disconnect(fd);
}

/// For when no parked call will go on. A driver would wait for the reply before it closes the connection.
pub fn abandon_all(php: &Php) {
    for fd in QUERIES.take(php).into_keys() {
        disconnect(php, fd);
    }
}

/// In a forked child. The replies are the parent's.
pub fn abandon_inherited(php: &Php) {
    let mut queries = QUERIES.borrow_mut(php);

    for (fd, _) in queries.extract_if(|_, depth| *depth != fork::depth()) {
        disconnect(php, fd);
    }
}
