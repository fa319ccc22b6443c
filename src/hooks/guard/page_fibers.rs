//! Tells whether the running page has started a Fiber. Until it has, no other code can reach its variables while it waits.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::engine::Php;
use crate::engine::fiber::Switch;
use crate::hooks::libc::owner;
use crate::runtime::{realm, state};

state! {
    #[until(RequestEnd)]
    static WITH_FIBERS: RefCell<FxHashSet<i64>> = RefCell::new(FxHashSet::with_hasher(FxBuildHasher));
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    if owner::page(php) != 0 && switch.is_start() && !switch.is_to_collector() {
        WITH_FIBERS.borrow_mut(php).insert(owner::page(php));
    }
}

pub fn end_page(php: &Php) {
    WITH_FIBERS.borrow_mut(php).remove(&owner::page(php));
}

/// Outside a realm, a page can share objects with the code that runs it.
pub(super) fn is_alone(php: &Php) -> bool {
    realm::running(php) != 0 && !WITH_FIBERS.borrow(php).contains(&owner::page(php))
}
