//! The engine's cycle collector, which has one list of roots for all isolates and realms.
//!
//! A collection frees only the objects of the realm that has started it, or outside any realm those of the process.
//! The others are fenced off, and become roots again at their own next collection. So a page's destructors run in its
//! realm and its buffers. Among the isolates of one root, each destructor is diverted to the isolate that made its object.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::raw::cycles::{self, Collections, Counts, Fence};
use super::raw::diversions::{self, Diverter};
use super::statics::Id;
use super::world::{self, OUTSIDE, World, inside};
use crate::coroutine;
use crate::engine::census::{self, Handle};
use crate::engine::{Php, bailout};
use crate::runtime::{released, state};

/// The number of the process's forgotten roots that would have started a collection.
const THRESHOLD: usize = 10_000;

state! {
    #[until(RequestEnd)]
    static IS_COLLECTING: Cell<bool> = Cell::new(false);
    #[until(RequestEnd)]
    static HAS_FAILED: Cell<bool> = Cell::new(false);
    /// The objects whose destructors are diverted, each with its isolate.
    #[until(RequestEnd)]
    static DIVERTED: RefCell<FxHashMap<Handle, Id>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// For each root, how many of its objects the collections of others have taken off the engine's list.
    #[until(RequestEnd)]
    static FORGOTTEN: RefCell<FxHashMap<Id, usize>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// The counts of each realm that has started a collection.
    #[until(RequestEnd)]
    static COUNTS: RefCell<FxHashMap<Id, Counts>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// The root of each object.
struct Owners<'a> {
    world: &'a World,
    /// By the number of each isolate, as `Births` has it. Those of the process are left out.
    realms: FxHashMap<u32, Id>,
}

impl<'a> Owners<'a> {
    fn new(world: &'a World) -> Self {
        let realms = world.ids().map(|id| (id as u32, world.root_of(id))).filter(|pair| pair.1 != OUTSIDE);
        Self { world, realms: realms.collect() }
    }

    fn of(&self, handle: Handle) -> Id {
        self.realms.get(&self.world.births.maker(handle)).copied().unwrap_or(OUTSIDE)
    }
}

/// Leaves the engine's collector the objects of `root`, and all of those. Also says how many roots that takes from it.
fn fence_off_others(php: &Php, world: &mut World, root: Id) -> (Fence, u32) {
    world.births.count(php, world::current(php));
    let (owners, mut forgotten) = (Owners::new(world), FORGOTTEN.borrow_mut(php));
    let realms: FxHashSet<Id> = owners.realms.values().copied().collect();
    forgotten.retain(|id, _| *id == OUTSIDE || realms.contains(id));
    COUNTS.borrow_mut(php).retain(|id, _| realms.contains(id));
    let all = || 1..census::top(php);
    if forgotten.remove(&root).is_some() {
        cycles::add_roots(php, all().filter(|handle| owners.of(*handle) == root));
    }
    let others = all().take_while(|_| !realms.is_empty()).filter(|handle| owners.of(*handle) != root);
    let mut count = 0;
    let fence = Fence::new(php, others, |handle| {
        *forgotten.entry(owners.of(handle)).or_default() += 1;
        count += 1;
    });
    (fence, count)
}

fn lift(php: &Php, world: &mut World, fence: Fence) {
    for (handle, orphan) in fence.lift(php) {
        let owner = world.ids().find(|id| *id as u32 == world.births.maker(handle));
        world.release_in(php, owner.unwrap_or(OUTSIDE), orphan);
    }
}

fn divert(php: &Php, root: Id, objects: impl Iterator<Item = (Handle, Id)>) {
    let diverted =
        objects.filter(|(handle, id)| *id != root && diversions::divert_destructor::<Collector>(php, *handle));
    DIVERTED.borrow_mut(php).extend(diverted);
}

/// Collects the cycles of `root`, the running isolate. Returns true if most of the engine's roots were of others.
fn collect_own(php: &mut Php, root: Id, collect: &mut dyn FnMut(&mut Php)) -> bool {
    if root != OUTSIDE {
        released::drop_all(php);
    }
    let (roots, mut of_others) = (cycles::counts(php).roots, 0);
    let fence = Cell::new(world::with(php, |world| {
        let fence;
        (fence, of_others) = fence_off_others(php, world, root);
        world.births.newborn = Some(Vec::new());
        let objects_of = |id| world.births.likely_objects_of(php, id).map(move |handle| (handle, id));
        divert(php, root, world.ids().filter(|id| *id != root && world.root_of(*id) == root).flat_map(objects_of));
        fence
    }));
    let finish = |php: &mut Php| {
        world::with(php, |world| {
            world.births.newborn = None;
            if let Some(fence) = fence.take() {
                lift(php, world, fence);
            }
        });
        for handle in DIVERTED.take(php).into_keys() {
            diversions::undivert(php, handle);
        }
        IS_COLLECTING.set(php, false);
    };
    IS_COLLECTING.set(php, true);
    bailout::guard(php, collect, |php| {
        HAS_FAILED.set(php, true);
        finish(php);
    });
    finish(php);
    of_others > roots / 2
}

fn count_since(php: &Php, realm: Id, before: Counts) {
    let (now, mut all) = (cycles::counts(php), COUNTS.borrow_mut(php));
    let own = all.entry(realm).or_default();
    own.runs = own.runs.wrapping_add(now.runs.wrapping_sub(before.runs));
    own.collected = own.collected.wrapping_add(now.collected.wrapping_sub(before.collected));
}

/// None outside any realm.
pub fn collections_of_realm(php: &Php) -> Option<Counts> {
    let root = world::root(php);
    (root != OUTSIDE).then(|| COUNTS.borrow(php).get(&root).copied().unwrap_or_default())
}

pub fn is_collecting(php: &Php) -> bool {
    IS_COLLECTING.get(php)
}

/// Returns true if a fatal error has jumped out of one. The engine then starts no other.
pub fn has_collection_failed(php: &Php) -> bool {
    HAS_FAILED.get(php)
}

pub struct Collector;

impl Collections for Collector {
    fn collect(php: &mut Php, collect: &mut dyn FnMut(&mut Php)) -> bool {
        let (root, mut was_mostly_fenced) = (world::root(php), false);
        if IS_COLLECTING.get(php) {
            collect(php);
            return false;
        }
        if root != OUTSIDE {
            let before = cycles::counts(php);
            was_mostly_fenced = inside(php, root, |php| collect_own(php, root, collect));
            count_since(php, root, before);
            if FORGOTTEN.borrow(php).get(&OUTSIDE).is_none_or(|count| *count < THRESHOLD) {
                return was_mostly_fenced;
            }
        }
        coroutine::in_loops_state(php, |php| {
            if world::is_in_use(php) || !FORGOTTEN.borrow(php).is_empty() {
                was_mostly_fenced |= inside(php, OUTSIDE, |php| collect_own(php, OUTSIDE, collect));
            } else {
                collect(php);
            }
        });
        was_mostly_fenced
    }
}

impl Diverter for Collector {
    fn run(php: &mut Php, object: Handle, destroy: &mut dyn FnMut(&mut Php)) {
        let (owner, root) = (DIVERTED.borrow(php).get(&object).copied(), world::root(php));
        let owner = owner.filter(|id| world::with(php, |world| world.has(*id)) == Some(true)).unwrap_or(root);
        // A request has the number of its isolate.
        let request = if root == OUTSIDE { owner } else { root };
        inside(php, owner, |php| coroutine::as_request(php, request as i64, destroy));
        // The collector makes a second pass, which finds what the destructors of the first have made.
        let newborn = world::with(php, |world| world.births.newborn.as_mut().map(std::mem::take)).flatten();
        divert(php, root, newborn.into_iter().flatten());
    }
}
