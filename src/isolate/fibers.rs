//! Which isolate each Fiber is in.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::raw::diversions::{self, Diverter};
use super::statics::Id;
use super::world::{self, OUTSIDE};
use crate::coroutine;
use crate::engine::Php;
use crate::engine::census::Handle;
use crate::engine::fiber::{Context, Switch};
use crate::engine::running::Handover;
use crate::runtime::state;

state! {
    /// The isolate of each Fiber that is in one and is not running.
    #[until(RequestEnd)]
    static FIBERS: RefCell<FxHashMap<Context, Id>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// Once the isolate has changed for the switch that is being made: the one that was left.
    #[until(RequestEnd)]
    static LEFT: Cell<Option<Id>> = Cell::new(None);
    /// The Fibers that have ended in a realm, with an outcome that may hold its objects.
    #[until(RequestEnd)]
    static ENDED: RefCell<FxHashMap<Handle, Id>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    if world::current(php) != OUTSIDE || !FIBERS.borrow(php).is_empty() || LEFT.get(php).is_some() {
        follow(php, switch);
    }
}

/// A change of request needs the change of isolate in its middle.
pub fn follow_early(php: &Php, handover: &Handover) {
    if handover.entered.is_some() {
        let next = FIBERS.borrow_mut(php).remove(&handover.to);
        LEFT.set(php, Some(world::enter(php, next.unwrap_or(OUTSIDE))));
    }
}

#[inline(never)]
fn follow(php: &Php, switch: &Switch) {
    let early = LEFT.replace(php, None);
    let left = early.unwrap_or(world::current(php));
    if left != OUTSIDE && !switch.from_has_ended {
        FIBERS.borrow_mut(php).insert(switch.from, left);
    }
    if let Some(fiber) = switch.ended_with_objects() {
        keep_outcome_in_realm(php, fiber, left);
    }
    if early.is_none() && !switch.is_start() {
        let next = FIBERS.borrow_mut(php).remove(&switch.to());
        // The collector's Fiber serves whoever collects.
        if !switch.is_to_collector() {
            world::enter(php, next.unwrap_or(OUTSIDE));
        }
    }
}

/// The loop lets go of a Fiber outside its realm, where the destructors of its outcome could not run.
fn keep_outcome_in_realm(php: &Php, fiber: Handle, id: Id) {
    if world::with(php, |world| world.root_of(id) != OUTSIDE) == Some(true) {
        ENDED.borrow_mut(php).insert(fiber, id);
        diversions::divert_release::<Outcomes>(php, fiber);
    }
}

struct Outcomes;

impl Diverter for Outcomes {
    fn run(php: &mut Php, fiber: Handle, release: &mut dyn FnMut(&mut Php)) {
        let id = ENDED.borrow_mut(php).remove(&fiber).unwrap_or(OUTSIDE);
        let realm = world::with(php, |world| world.root_of(id)).unwrap_or(OUTSIDE);
        if realm == OUTSIDE || realm == world::root(php) {
            return release(php);
        }
        world::inside(php, id, |php| coroutine::as_request(php, realm as i64, release));
    }
}
