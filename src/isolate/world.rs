//! All isolates of the process, and which of them the engine has.
//!
//! Each isolate has a root, whose functions and classes it uses: the code outside any isolate, or a realm. A realm is
//! itself an isolate, and is to the isolates that it starts what the code outside is to the others.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::births::Births;
use super::context::Context;
use super::raw::variables;
use super::statics::{Id, Own, Statics};
use crate::engine::Php;
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::runtime::{on, realm, released, state};

pub const OUTSIDE: Id = 0;

/// Takes the symbols of one root out of the engine, and puts in those of another. It must run no PHP code.
pub type Crossing = fn(&Php, Id, Id);

state! {
    #[until(RequestEnd)]
    static WORLD: RefCell<Option<Box<World>>> = RefCell::new(None);
    #[until(RequestEnd)]
    static CURRENT: Cell<Id> = Cell::new(OUTSIDE);
    #[until(RequestEnd)]
    static HOST: Cell<Id> = Cell::new(OUTSIDE);
    #[until(ProcessEnd)]
    static LIFT: Cell<fn(&Php)> = Cell::new(|_| ());
    #[until(ProcessEnd)]
    static CROSSING: Cell<Crossing> = Cell::new(|_, _, _| ());
    #[until(ProcessEnd)]
    static LAST_ID: Cell<Id> = Cell::new(OUTSIDE);
}
on!(RequestEnd, |php| _ = enter(php, OUTSIDE));

/// What a new isolate starts from.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// What its root has left.
    Copy,
    /// The running isolate's settings. It goes on using that one's statics, globals and autoloaders.
    Settings,
    /// The settings of the code outside, and nothing that names a function or a class. It is its own root.
    Realm,
}

struct Isolate {
    context: Context,
    /// Whose statics, globals and autoloaders it uses: most often its own.
    host: Id,
    root: Id,
    /// True if the isolate is a request's, which has the engine keep its shutdown functions.
    is_requests: bool,
    /// The statics of a root's isolates. A realm has none until it starts one.
    statics: Option<Box<Statics>>,
    /// The values that only a root's own code may release, while that root is not in the engine.
    released: Vec<Value>,
}

pub struct World {
    /// The code outside too.
    isolates: FxHashMap<Id, Box<Isolate>>,
    pub births: Births,
}

/// What an isolate held. Dropping it runs destructors.
pub type Remains = (Context, Option<Own>);

#[inline]
pub fn current(php: &Php) -> Id {
    CURRENT.get(php)
}

/// The isolate whose statics, globals and autoloaders are in the engine.
#[inline]
pub fn host(php: &Php) -> Id {
    HOST.get(php)
}

/// The realm whose symbols are in the engine, or `OUTSIDE`.
#[inline]
pub fn root(php: &Php) -> Id {
    realm::running(php)
}

/// Has `exchange` called before and after each change of isolate: for state that lies over theirs. For start-up.
pub fn lift_with(php: &Php, exchange: fn(&Php)) {
    LIFT.set(php, exchange);
}

/// Call it at start-up.
pub fn cross_with(php: &Php, crossing: Crossing) {
    CROSSING.set(php, crossing);
}

/// Starts an isolate for a request, and puts it in the engine. `prepare` gets its number just before that.
pub fn enter_for_request(php: &Php, start: Start, prepare: impl FnOnce(Id)) -> Id {
    between(php, |world| {
        let id = world.start(php, start).unwrap_or(current(php));
        if let Some(isolate) = world.isolates.get_mut(&id) {
            isolate.is_requests = true;
        }
        prepare(id);
        (id, id)
    })
}

/// Returns true if the running isolate has a list of shutdown functions.
pub fn keeps_shutdown_functions(php: &Php) -> bool {
    let is_plain = |world: &mut World| world.isolates.get(&current(php)).is_some_and(|isolate| !isolate.is_requests);
    current(php) != OUTSIDE && with(php, is_plain) == Some(true)
}

/// Returns true if there is an isolate that has started and not ended.
pub fn is_in_use(php: &Php) -> bool {
    WORLD.borrow(php).as_ref().is_some_and(|world| world.isolates.len() > 1)
}

/// Returns true if the running root has an isolate with statics of its own.
pub fn swaps_statics(php: &Php) -> bool {
    with(php, |world| world.statics_of(root(php)).is_some_and(|statics| statics.is_in_use())) == Some(true)
}

/// Runs `action` on the running isolate's context. None outside any.
pub fn with_context<T>(php: &Php, action: impl FnOnce(&mut Context) -> T) -> Option<T> {
    let mut world = WORLD.borrow_mut(php);
    Some(action(&mut world.as_mut()?.isolates.get_mut(&current(php)).filter(|_| current(php) != OUTSIDE)?.context))
}

pub fn with<T>(php: &Php, action: impl FnOnce(&mut World) -> T) -> Option<T> {
    WORLD.borrow_mut(php).as_deref_mut().map(action)
}

/// Puts isolate `id` in the engine, and returns the one that was. If there is no such, it starts a new one.
#[inline]
pub fn enter(php: &Php, id: Id) -> Id {
    if id == current(php) { id } else { between(php, |world| (world.find_or_start(php, id), current(php))) }
}

pub fn inside<T>(php: &mut Php, id: Id, action: impl FnOnce(&mut Php) -> T) -> T {
    let previous = enter(php, id);
    let result = action(php);
    enter(php, previous);
    result
}

/// Runs `action` while the engine has no isolate's state, not even the outside's. It says which to put in.
#[inline(never)]
pub fn between<T>(php: &Php, action: impl FnOnce(&mut World) -> (Id, T)) -> T {
    let lift = LIFT.get(php);
    lift(php);
    let mut world = WORLD.borrow_mut(php);
    let world = world.get_or_insert_with(|| Box::new(World::new(php)));
    let from = current(php);
    world.save(php, from);
    let (to, result) = action(world);
    world.load(php, to, from);
    CURRENT.set(php, to);
    lift(php);
    result
}

impl Isolate {
    fn new(context: Context, host: Id, root: Id) -> Box<Self> {
        Box::new(Self { context, host, root, is_requests: false, statics: None, released: Vec::new() })
    }
}

impl World {
    #[cold]
    fn new(php: &Php) -> Self {
        variables::make_superglobals(php);
        let mut outside = Isolate::new(Context::live(php), OUTSIDE, OUTSIDE);
        outside.statics = Some(Box::default());
        Self { isolates: [(OUTSIDE, outside)].into_iter().collect(), births: Births::default() }
    }

    #[inline]
    fn statics_of(&mut self, root: Id) -> Option<&mut Statics> {
        self.isolates.get_mut(&root)?.statics.as_deref_mut()
    }

    #[inline]
    fn save(&mut self, php: &Php, id: Id) {
        self.births.count(php, id);
        let (host, root) = (host(php), root(php));
        match self.statics_of(root) {
            Some(statics) if host != root => statics.leave(php, host),
            Some(statics) if statics.is_in_use() => statics.leave_outside(php),
            _ => {}
        }
        if let Some(host) = self.isolates.get_mut(&host) {
            host.context.exchange_globals(php);
        }
        if let Some(isolate) = self.isolates.get_mut(&id) {
            isolate.context.save(php);
        }
    }

    #[inline]
    fn load(&mut self, php: &Php, id: Id, previous: Id) {
        let (host, root) = self.isolates.get(&id).map_or((OUTSIDE, OUTSIDE), |isolate| (isolate.host, isolate.root));
        let host = if host == id || self.has(host) { host } else { root };
        if root != self::root(php) {
            self.cross(php, previous, root);
        }
        HOST.set(php, host);
        if host != root
            && let Some(statics) = self.statics_of(root)
        {
            statics.enter(host);
        }
        if let Some(host) = self.isolates.get_mut(&host) {
            host.context.exchange_globals(php);
        }
        if id == previous {
            if let Some(isolate) = self.isolates.get_mut(&id) {
                isolate.context.load(php, None);
            }
        } else if let [Some(isolate), previous] = self.isolates.get_disjoint_mut([&id, &previous]) {
            isolate.context.load(php, previous.map(|previous| &previous.context));
        }
    }

    fn cross(&mut self, php: &Php, previous: Id, to: Id) {
        let from = root(php);
        if let Some(previous) = self.isolates.get(&previous) {
            previous.context.withdraw_module_settings(php);
        }
        if let [Some(left), Some(entered)] = self.isolates.get_disjoint_mut([&from, &to]) {
            left.released = released::exchange(php, std::mem::take(&mut entered.released));
        }
        self.births.cross(php, from, to);
        CROSSING.get(php)(php, from, to);
        realm::set_running(php, to);
    }

    /// Has the root of `id` release `value`, when its own code next runs.
    pub fn release_in(&mut self, php: &Php, id: Id, value: Value) {
        let root = self.root_of(id);
        match self.isolates.get_mut(&root).filter(|_| root != self::root(php)) {
            Some(root) => root.released.push(value),
            None => released::later(php, value),
        }
    }

    pub fn root_of(&self, id: Id) -> Id {
        self.isolates.get(&id).map_or(OUTSIDE, |isolate| isolate.root)
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.isolates.keys().copied()
    }

    /// Returns the isolates under `root` that have statics of their own.
    pub fn isolates_of(&self, root: Id) -> Vec<Id> {
        let statics = self.isolates.get(&root).and_then(|root| root.statics.as_ref());
        statics.map_or_else(Vec::new, |statics| statics.ids().collect())
    }

    pub fn has_shutdown_functions(&self, id: Id) -> bool {
        self.isolates.get(&id).is_some_and(|isolate| !isolate.context.shutdown_functions.is_empty())
    }

    pub fn has(&self, id: Id) -> bool {
        self.isolates.contains_key(&id)
    }

    /// Each reference that an isolate which is not in the engine has to a PHP value.
    pub fn values_of(&self, id: Id) -> impl Iterator<Item = View<'_>> {
        let context = self.isolates.get(&id).into_iter().flat_map(|isolate| isolate.context.values());
        let statics = self.isolates.get(&self.root_of(id)).and_then(|root| root.statics.as_ref()?.own(id));
        context.chain(statics.into_iter().flat_map(Own::values))
    }

    /// This method and the next three are to be called under `between`.
    fn find_or_start(&mut self, php: &Php, id: Id) -> Id {
        if self.has(id) { id } else { self.start(php, Start::Copy).unwrap_or(id) }
    }

    fn start(&mut self, php: &Php, start: Start) -> Option<Id> {
        let (id, root) = (LAST_ID.get(php) + 1, root(php));
        let isolate = match start {
            Start::Copy => Isolate::new(self.isolates.get(&root)?.context.copy(php)?, id, root),
            Start::Realm => Isolate::new(self.isolates.get(&OUTSIDE)?.context.copy_for_realm(php)?, id, id),
            Start::Settings => {
                Isolate::new(self.isolates.get(&current(php))?.context.copy_settings(php)?, host(php), root)
            }
        };
        if start == Start::Copy {
            let statics = self.isolates.get_mut(&root)?.statics.get_or_insert_default();
            if !statics.is_in_use() {
                statics.leave_outside(php);
            }
            statics.start(id);
        }
        LAST_ID.set(php, id);
        self.isolates.insert(id, isolate);
        self.births.add(id, start == Start::Realm);
        Some(id)
    }

    /// Starts one afresh.
    pub fn restart(&mut self, php: &Php, id: Id) -> Option<Remains> {
        let (isolate, root) = (self.isolates.get(&id)?, self.root_of(id));
        let (source, is_host) = (&self.isolates.get(&root)?.context, isolate.host == id);
        let fresh = match isolate.is_requests {
            true if root == id => source.copy_for_realm(php),
            true => source.copy_without_globals(php),
            false => source.copy(php),
        };
        let context = std::mem::replace(&mut self.isolates.get_mut(&id)?.context, fresh?);
        let statics = self.statics_of(root).filter(|_| is_host && root != id);
        Some((context, statics.and_then(|statics| statics.start(id))))
    }

    /// Gives it the settings that the code outside has now, and returns what it had.
    pub fn renew_realm(&mut self, php: &Php, id: Id) -> Option<Context> {
        let fresh = self.isolates.get(&OUTSIDE)?.context.copy_for_realm(php)?;
        Some(std::mem::replace(&mut self.isolates.get_mut(&id)?.context, fresh))
    }

    /// Starts one from what isolate `source` has. Gives its number.
    pub fn start_as(&mut self, php: &Php, source: Id) -> Option<Id> {
        let model = self.isolates.get(&source).filter(|it| it.root == root(php) && it.root != source)?;
        let mut context = model.context.copy(php)?;
        context.errors = model.context.errors.clone();
        let id = self.start(php, Start::Copy)?;
        self.isolates.get_mut(&id)?.context = context;
        self.statics_of(root(php))?.copy(source, id);
        Some(id)
    }

    pub fn publish(&mut self, php: &Php, file: &[u8]) {
        let loader = Some(host(php)).filter(|id| *id != root(php));
        if let Some(statics) = self.statics_of(root(php)) {
            statics.publish(php, file, loader);
        }
    }

    /// Takes the statics that a realm's isolates started from, once it has none left.
    pub fn take_statics(&mut self, realm: Id) -> Option<Box<Statics>> {
        self.isolates.get_mut(&realm)?.statics.take()
    }

    /// Removes an isolate that is not running. Its host, or else its realm, inherits the objects that it has made.
    pub fn remove(&mut self, php: &Php, id: Id) -> Option<Remains> {
        let Isolate { context, host, root, .. } = *self.isolates.remove(&id)?;
        let heir = [host, root].into_iter().find(|heir| self.has(*heir));
        self.births.remove(php, id, heir);
        let is_running = root == self::root(php);
        let own = self.statics_of(root).and_then(|statics| {
            let own = statics.remove(id);
            if is_running {
                statics.forget_bases_if_unused(php);
            }
            own
        });
        Some((context, own))
    }
}
