//! A realm that outlasts its requests.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::frozen::Frozen;
use super::raw::lasting::Closures;
use super::raw::symbols;
use super::staying::{Rules, Staying};
use super::watch;
use crate::engine::callable::Callable;
use crate::engine::value::{self, Value};
use crate::engine::{Php, Result, unwind};
use crate::isolate::slots::Slot;
use crate::isolate::static_tables::Finder;
use crate::isolate::{self, Id, cycles};
use crate::realm::library::Base;
use crate::realm::raw::{engine, objects, values};
use crate::realm::switch::{self, with_running};
use crate::runtime::{on, state};

/// Code that OPcache does not have is compiled again by each request that includes it, and stays in the arena.
const MAX_GROWTH: usize = 16 << 20;
/// The objects of a realm are numbered in 32 bits.
const MAX_RANK: u32 = 1 << 31;

pub struct Kept {
    frozen: Frozen,
    statics: RefCell<Statics>,
    pub(super) staying: Staying,
    pub(super) closures: RefCell<Closures>,
    /// That of the boot's objects.
    first_rank: u32,
    arena_size: usize,
    added_files: Cell<Vec<Vec<u8>>>,
}

struct Statics {
    finder: Finder,
    slots: Vec<Slot>,
}

state! {
    #[until(ProcessEnd)]
    static KEPT: RefCell<FxHashMap<Id, Rc<Kept>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// Why each was given up, until the library asks.
    #[until(RequestEnd)]
    static REASONS: RefCell<FxHashMap<Id, String>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}
on!(AfterRequest, |php| crate::sys::memory::leak(KEPT.take(php)));

#[inline]
pub fn running(php: &Php) -> Option<Rc<Kept>> {
    KEPT.borrow(php).get(&isolate::root(php)).cloned()
}

pub fn has(php: &Php, id: Id) -> bool {
    KEPT.borrow(php).contains_key(&id)
}

/// Whether the running realm is kept, or is booting to be.
pub fn is_running(php: &Php) -> bool {
    has(php, isolate::root(php)) || watch::is_on(php)
}

/// For the end of a request. True if it was a boot that has been refused, and so is to have no effect.
pub fn end_watch(php: &Php) -> bool {
    let was_on = watch::is_on(php);
    watch::stop(php, &[]);
    was_on
}

impl Statics {
    fn find_new(&mut self, php: &Php) {
        for slot in self.slots.iter_mut().filter(|slot| slot.is_fragile()) {
            self.finder.check(slot);
        }
        self.finder.poll(php, |slot| self.slots.push(slot));
    }
}

/// Keeps the running realm as it is now. Gives a text or a value that stands in the way.
pub fn freeze(php: &mut Php, base: Rc<Base>, root: Value, save: &Callable, rules: Rules) -> Result<Option<Value>> {
    let id = isolate::root(php);
    if let Some(finding) = watch::stop(php, &values::all_run(php, &base.code)) {
        return Ok(Some(Value::exact_copy(&value::text(&finding))));
    }
    let destructible = isolate::with(php, |world| {
        world.births.count(php, id);
        world.births.settle(php, id);
        let is_own = |object| objects::class_of_code(php, object).is_some_and(|class| !base.code.has_class(class));
        world.births.objects_of(php, id).find(|object| is_own(*object) && cycles::has_destructor(php, *object))
    });
    if let Some(object) = destructible.flatten() {
        return Ok(objects::value(php, object));
    }
    let library = base.clone();
    let mut statics =
        Statics { finder: Finder::sparing(move |class| library.code.has_class(class)), slots: Vec::new() };
    statics.find_new(php);
    for slot in &mut statics.slots {
        drop(slot.rebase());
    }
    let roots = values::statics(php, &base.code).map(Value::exact).chain([root]).collect();
    let is_librarys =
        |php: &Php, object| objects::class_of_code(php, object).is_some_and(|class| base.code.has_class(class));
    let (frozen, left) = Frozen::new(php, roots, save, &is_librarys, false)?;
    if let Some(obstacle) = left.built_in.into_iter().chain(left.foreign).next() {
        return Ok(Some(obstacle));
    }
    let objects = frozen.objects();
    let kept = Kept {
        closures: RefCell::new(Closures::new(frozen.closures())),
        frozen,
        statics: RefCell::new(statics),
        staying: Staying::new(php, rules),
        first_rank: with_running(php, |realm| realm.first_rank).unwrap_or(0),
        arena_size: engine::arena_size(php),
        added_files: Cell::new(symbols::included(php).map(<[u8]>::to_vec).collect()),
    };
    KEPT.borrow_mut(php).insert(id, Rc::new(kept));
    switch::before_script(php);
    // No request's end need look at the boot's objects, so they count as the worker's until the realm is given up.
    isolate::with(php, |world| {
        world.births.settle(php, id);
        world.births.disown(php, id, |object| objects.contains(&object));
    });
    Ok(None)
}

/// Makes the running realm an ordinary one, all of whose objects go at its end.
pub fn give_up(php: &Php, reason: Option<String>) {
    let id = isolate::root(php);
    let Some(kept) = KEPT.borrow_mut(php).remove(&id) else { return };
    with_running(php, |realm| (realm.first_rank, realm.has_been_kept) = (kept.first_rank, true));
    isolate::with(php, |world| world.births.adopt(id, kept.frozen.objects()));
    REASONS.borrow_mut(php).extend(reason.map(|reason| (id, reason)));
}

/// After a request: the files whose code has been added to the realm, or else why that is gone.
pub fn outcome(php: &Php, id: Id) -> std::result::Result<Vec<Vec<u8>>, String> {
    match KEPT.borrow(php).get(&id) {
        Some(kept) => Ok(kept.added_files.take()),
        None => Err(REASONS.borrow_mut(php).remove(&id).unwrap_or_default()),
    }
}

impl Kept {
    /// For the end of a request: what keeps the realm from serving another, or an empty text if it is only worn.
    pub fn obstacle(&self, php: &mut Php) -> Option<String> {
        let rank = with_running(php, |realm| realm.first_rank).unwrap_or(0);
        if engine::arena_size(php) > self.arena_size + MAX_GROWTH || rank > MAX_RANK {
            return Some(String::new());
        }
        let added =
            self.staying.settle(php).map(|added| self.added_files.set([self.added_files.take(), added].concat()));
        let has_failed = added.is_ok() && self.frozen.restore_built_in(php).is_err();
        unwind::clear(php);
        if has_failed { Some("a built-in object of the boot cannot be put back".into()) } else { added.err() }
    }

    /// No PHP code may run in it.
    pub fn roll_back(&self, php: &mut Php, base: &Base) {
        let mut statics = self.statics.borrow_mut();
        statics.find_new(php);
        let changed: Vec<_> = statics.slots.iter_mut().filter(|slot| slot.has_changed()).map(Slot::roll_back).collect();
        drop((changed, self.frozen.restore(php)));
        self.staying.hiding.hide(php, &base.code, &self.closures.borrow());
    }
}
