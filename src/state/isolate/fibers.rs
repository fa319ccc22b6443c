//! Which isolate each Fiber is in.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::statics::Id;
use super::world::{self, OUTSIDE};
use crate::runtime::state;
use crate::zend::Php;
use crate::zend::fiber::{Context, Switch};

state! {
    /// Those that are not running, and not outside.
    #[until(RequestEnd)]
    static FIBERS: RefCell<FxHashMap<Context, Id>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    if world::current(php) != OUTSIDE || !FIBERS.borrow(php).is_empty() {
        follow(php, switch);
    }
}

#[inline(never)]
fn follow(php: &Php, switch: &Switch) {
    let mut fibers = FIBERS.borrow_mut(php);
    if world::current(php) != OUTSIDE && !switch.from_has_ended {
        fibers.insert(switch.from, world::current(php));
    }
    if !switch.is_start() {
        world::enter(php, fibers.remove(&switch.to()).unwrap_or(OUTSIDE));
    }
}
