//! The realms of this process: how one starts, and how it enters the engine and leaves it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::library::{self, Base};
use super::raw::engine::{Arena, Engine};
use super::raw::map::Map;
use super::raw::modules::Instances;
use super::raw::resources::Resources;
use super::raw::tables::{Entries, Storage, Tables};
use super::spare::Spare;
use crate::engine::{Php, switch};
use crate::isolate::{self, Id, OUTSIDE, Start};
use crate::runtime::{on, state};

/// A set of tables takes some 400 KiB, most of it for what is built in. Beyond this many, a realm that has waited long
/// gives its set to the one that needs it, and keeps only its own entries.
const MAX_TABLES: usize = 16;
/// In nanoseconds. Moving an entry out and in again takes about a thousandth of its share.
const LONG_WAIT: u64 = 2_000_000;
const LONG_WAIT_PER_ENTRY: u64 = 20_000;

state! {
    #[until(ProcessEnd)]
    static REALMS: RefCell<Realms> = RefCell::new(Realms::new());
}
on!(AfterRequest, |php| crate::sys::memory::leak(REALMS.replace(php, Realms::new())));

pub struct Realm {
    tables: Tables,
    engine: Engine,
    pub modules: Instances,
    pub resources: Resources,
    /// The first rank of the objects that its script has made.
    pub first_rank: u32,
    /// Whether it has outlasted a request. The library has then made objects in it at any time.
    pub has_been_kept: bool,
    left_at: u64,
}

struct Realms {
    all: FxHashMap<Id, Box<Realm>>,
    /// Those that have whole tables, and where the search among them goes on.
    holders: BTreeSet<Id>,
    last_tried: Id,
    spare_storage: Spare<Storage>,
    spare_maps: Spare<Map>,
    /// Never dropped: not every module can free one set of its globals while it goes on with another.
    spare_modules: Vec<Instances>,
}

impl Realms {
    const fn new() -> Self {
        Self {
            all: FxHashMap::with_hasher(FxBuildHasher),
            holders: BTreeSet::new(),
            last_tried: OUTSIDE,
            spare_storage: Spare::new(),
            spare_maps: Spare::new(),
            spare_modules: Vec::new(),
        }
    }

    /// For when no realm is in the engine.
    fn take_from_waiting(&mut self, php: &Php, base: &Base) -> Option<Storage> {
        let candidates = self.holders.range(self.last_tried + 1..).chain(&self.holders).copied();
        let now = switch::now();
        let long_wait =
            |realm: &Realm| LONG_WAIT + LONG_WAIT_PER_ENTRY * realm.tables.count_own(&base.code.base) as u64;
        let has_waited = |id: &Id| self.all.get(id).is_some_and(|realm| now - realm.left_at > long_wait(realm));
        let mut tried = candidates.take(if self.holders.len() < MAX_TABLES { 0 } else { 8 });
        let id = tried.find(|id| {
            self.last_tried = *id;
            has_waited(id)
        })?;
        self.holders.remove(&id);
        self.all.get_mut(&id)?.tables.give_up(php, &base.code.base)
    }

    #[cold]
    fn give_tables(&mut self, php: &Php, base: &Base, id: Id) {
        let storage = self.spare_storage.take().or_else(|| self.take_from_waiting(php, base));
        if let Some(realm) = self.all.get_mut(&id) {
            realm.tables.take(php, storage.unwrap_or_else(|| base.code.base.copy(php)));
            self.holders.insert(id);
        }
    }
}

impl Realm {
    #[inline]
    fn exchange(&mut self, php: &Php, base: &Base) {
        self.tables.exchange(php);
        self.engine.exchange(php);
        self.modules.exchange(php, &base.modules);
    }
}

pub fn cross(php: &Php, from: Id, to: Id) {
    let Some(base) = library::get(php) else { return };
    let mut realms = REALMS.borrow_mut(php);
    if let Some(realm) = realms.all.get_mut(&from) {
        realm.resources.end_turn(php);
        realm.left_at = switch::now();
        realm.exchange(php, &base);
    }
    base.code.forget_application(php);
    if realms.all.get(&to).is_some_and(|realm| !realm.tables.are_whole()) {
        realms.give_tables(php, &base, to);
    }
    if let Some(realm) = realms.all.get_mut(&to) {
        realm.exchange(php, &base);
        realm.resources.begin_turn(php);
    }
}

/// Runs `action` on the realm that is in the engine. It must run no PHP code.
pub fn with_running<T>(php: &Php, action: impl FnOnce(&mut Realm) -> T) -> Option<T> {
    REALMS.borrow_mut(php).all.get_mut(&isolate::root(php)).map(|realm| action(realm))
}

/// Starts one, and puts it in the engine. None unless realms are prepared, and none is running.
pub fn enter_new(php: &Php) -> Option<Id> {
    let base = library::get(php).filter(|_| isolate::root(php) == OUTSIDE)?;
    let id = isolate::enter_for_request(php, Start::Realm, |id| {
        let mut realms = REALMS.borrow_mut(php);
        let engine = Engine::new(php, realms.spare_maps.take().unwrap_or_default(), &base.code.map);
        let modules = base.modules.instances(realms.spare_modules.pop());
        let (tables, resources) = (Tables::new(), Resources::default());
        realms.all.insert(
            id,
            Box::new(Realm { tables, engine, modules, resources, first_rank: 0, has_been_kept: false, left_at: 0 }),
        );
    });
    with_running(php, |realm| realm.modules.construct(php, &base.modules));
    Some(id)
}

/// Puts a kept one in the engine, with the settings that a new one would have.
pub fn enter_kept(php: &Php, id: Id) -> Option<Id> {
    let base = library::get(php).filter(|_| isolate::root(php) == OUTSIDE)?;
    base.modules.renew(&mut REALMS.borrow_mut(php).all.get_mut(&id)?.modules);
    drop(isolate::between(php, |world| (id, world.renew_realm(php, id))));
    with_running(php, |realm| realm.has_been_kept = true);
    Some(id)
}

/// RINIT, for the running one.
pub fn start_modules(php: &mut Php) {
    if let Some(base) = library::get(php) {
        with_running(php, |realm| realm.modules.are_started = true);
        crate::opcache::start_page(php);
        base.modules.start_request(php);
    }
}

/// The script's objects are numbered from here, as they would be from 1.
pub fn before_script(php: &Php) {
    let rank = isolate::with(php, |world| world.births.restart_ranks(php, isolate::current(php)));
    with_running(php, |realm| realm.first_rank = rank.unwrap_or(0));
}

/// For one that has left the engine for good. Returns its code.
pub fn remove(php: &Php, id: Id) -> Option<(Entries, Arena)> {
    let (base, mut realms) = (library::get(php)?, REALMS.borrow_mut(php));
    let mut realm = realms.all.remove(&id)?;
    realms.holders.remove(&id);
    let storage = realm.tables.give_up(php, &base.code.base);
    let (map, arena) = realm.engine.end(php);
    if let Some(storage) = storage {
        realms.spare_storage.put(storage);
    }
    realms.spare_maps.put(map);
    realms.spare_modules.push(realm.modules);
    Some((realm.tables.take_entries(), arena))
}

/// Frees the spare tables and maps that no realm has needed since the last call.
pub fn trim(php: &Php) {
    let mut realms = REALMS.borrow_mut(php);
    realms.spare_storage.trim();
    realms.spare_maps.trim();
}
