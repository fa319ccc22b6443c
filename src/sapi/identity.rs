//! `getmypid()` for a page. Applications name temporary files and locks by it, so no two pages in flight get the same.
//!
//! The first gets the worker's. Each other gets the id of a parked thread, which `posix_kill($id, 0)` and /proc also know.

use std::cell::{Cell, RefCell};

use super::record::{self, Request};
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, unwind};
use crate::runtime::{library, state};
use crate::sys::thread;

/// Linux has no id above this.
const MAX_ID: i64 = 1 << 22;

state! {
    /// The worker's own is the last, so that a page which is alone gets it. None until that has been lent.
    #[until(ProcessEnd, Fork)]
    static FREE: RefCell<Option<Vec<i64>>> = RefCell::new(None);
    #[until(ProcessEnd, Fork)]
    static MADE_UP: Cell<i64> = Cell::new(0);
}

pub fn install(php: &Php) {
    wrap_each(php, &[("getmypid", process_id), ("posix_getpid", process_id)]);
}

fn process_id(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    let is_librarys = library::has_file(php, unwind::running_file(php));
    let request = record::current(php).filter(|request| !is_librarys && !request.is_inherited.get());
    if let (Some(request), Some(of_worker)) = (request, wrapped.result().long()) {
        let id = request.process_id.get().unwrap_or_else(|| lend(php, of_worker));
        request.process_id.set(Some(id));
        wrapped.result().set_long(id);
    }
}

fn lend(php: &Php, of_worker: i64) -> i64 {
    let free = FREE.borrow_mut(php).get_or_insert_with(|| vec![of_worker]).pop();
    // Where no more threads are allowed, a number that no process has.
    free.or_else(|| thread::park_one().ok().map(i64::from)).unwrap_or_else(|| {
        MADE_UP.update(php, |count| count + 1);
        MADE_UP.get(php) * MAX_ID + of_worker
    })
}

/// Frees the process id of a request that has ended.
pub fn give_back(php: &Php, request: &Request) {
    if let (Some(id), Some(free)) = (request.process_id.take(), FREE.borrow_mut(php).as_mut()) {
        let is_workers = id == i64::from(std::process::id());
        let keeps_last = !is_workers && free.last() == Some(&i64::from(std::process::id()));
        free.insert(free.len() - usize::from(keeps_last), id);
    }
}
