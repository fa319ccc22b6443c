//! All isolates of the request, which of them the engine has, and which made each object.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::context::Context;
use super::statics::{Id, Own, Statics};
use crate::runtime::{on, state};
use crate::zend::census::{self, Census, Handle};
use crate::zend::record::View;
use crate::zend::{Php, variables};

pub const OUTSIDE: Id = 0;

state! {
    #[until(RequestEnd)]
    static WORLD: RefCell<Option<Box<World>>> = RefCell::new(None);
    #[until(RequestEnd)]
    static CURRENT: Cell<Id> = Cell::new(OUTSIDE);
    #[until(RequestEnd)]
    static HOST: Cell<Id> = Cell::new(OUTSIDE);
    #[until(ProcessEnd)]
    static LIFT: Cell<Option<fn(&Php)>> = Cell::new(None);
    #[until(ProcessEnd)]
    static LAST_ID: Cell<Id> = Cell::new(OUTSIDE);
}
on!(RequestEnd, |php| _ = enter(php, OUTSIDE));

/// What a new isolate starts from.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// What the code outside has left.
    Copy,
    /// The same, without its globals.
    NoGlobals,
    /// The running isolate's settings. It goes on using that one's statics, globals and autoloaders.
    Settings,
}

struct Isolate {
    context: Context,
    /// Whose statics, globals and autoloaders it uses: most often its own.
    host: Id,
    /// Whether it is a request's, which has the engine keep its shutdown functions.
    is_requests: bool,
    /// The handles of the objects that it has made. Some have gone, or gone to others.
    made: Vec<Handle>,
    /// How long that may grow before those are taken out.
    room: usize,
}

/// Who made the object with a handle. The class tells it from a later one that the census has missed.
#[derive(Clone, Copy, Default, PartialEq)]
struct Birth {
    isolate: u32,
    class: u32,
}

pub struct World {
    /// The code outside too.
    isolates: FxHashMap<Id, Box<Isolate>>,
    statics: Statics,
    census: Census,
    births: Vec<Birth>,
    /// While it is not None, it gets each object that an isolate is found to have made.
    pub newborn: Option<Vec<(Handle, Id)>>,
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

/// Has `exchange` called before and after each change of isolate: for state that lies over theirs. For start-up.
pub fn lift_with(php: &Php, exchange: fn(&Php)) {
    LIFT.set(php, Some(exchange));
}

/// Starts an isolate for a request, and puts it in the engine.
pub fn enter_for_request(php: &Php, start: Start) -> Id {
    between(php, |world| {
        let id = world.start(php, start).unwrap_or(current(php));
        world.isolates.get_mut(&id).into_iter().for_each(|isolate| isolate.is_requests = true);
        (id, id)
    })
}

/// Whether the running isolate has a list of shutdown functions.
pub fn keeps_shutdown_functions(php: &Php) -> bool {
    let is_plain = |world: &mut World| world.isolates.get(&current(php)).is_some_and(|isolate| !isolate.is_requests);
    current(php) != OUTSIDE && with(php, is_plain) == Some(true)
}

/// Whether there is an isolate that has started and not ended.
pub fn is_in_use(php: &Php) -> bool {
    WORLD.borrow(php).as_ref().is_some_and(|world| world.isolates.len() > 1)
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

/// Runs `action` while the engine has no isolate's state, not even the outside's. It says which to put in.
#[inline(never)]
pub fn between<T>(php: &Php, action: impl FnOnce(&mut World) -> (Id, T)) -> T {
    let lift = || LIFT.get(php).inspect(|exchange| exchange(php));
    lift();
    let mut world = WORLD.borrow_mut(php);
    let world = world.get_or_insert_with(|| Box::new(World::new(php)));
    let from = current(php);
    world.save(php, from);
    let (to, result) = action(world);
    world.load(php, to, from);
    CURRENT.set(php, to);
    lift();
    result
}

impl Isolate {
    fn new(context: Context, host: Id) -> Box<Self> {
        Box::new(Self { context, host, is_requests: false, made: Vec::new(), room: 1024 })
    }
}

impl World {
    #[cold]
    fn new(php: &Php) -> Self {
        variables::make_superglobals(php);
        let outside = Isolate::new(Context::live(php), OUTSIDE);
        let isolates = [(OUTSIDE, outside)].into_iter().collect();
        Self { isolates, statics: Statics::default(), census: Census::default(), births: Vec::new(), newborn: None }
    }

    #[inline]
    fn save(&mut self, php: &Php, id: Id) {
        self.count_objects(php, id);
        if host(php) == OUTSIDE {
            self.statics.leave_outside(php);
        } else {
            self.statics.leave(php, host(php));
        }
        self.isolates.get_mut(&host(php)).into_iter().for_each(|host| host.context.exchange_globals(php));
        self.isolates.get_mut(&id).into_iter().for_each(|isolate| isolate.context.save(php));
    }

    #[inline]
    fn load(&mut self, php: &Php, id: Id, previous: Id) {
        let host = self.isolates.get(&id).map(|isolate| isolate.host).filter(|host| self.has(*host)).unwrap_or(OUTSIDE);
        HOST.set(php, host);
        self.statics.enter(host);
        self.isolates.get_mut(&host).into_iter().for_each(|host| host.context.exchange_globals(php));
        if id == previous {
            self.isolates.get_mut(&id).into_iter().for_each(|isolate| isolate.context.load(php, None));
        } else if let [Some(isolate), previous] = self.isolates.get_disjoint_mut([&id, &previous]) {
            isolate.context.load(php, previous.map(|previous| &previous.context));
        }
    }

    /// Puts the objects that have been made since the last count down to `id`.
    pub fn count_objects(&mut self, php: &Php, id: Id) {
        let (Some(isolate), births) = (self.isolates.get_mut(&id), &mut self.births) else { return };
        self.census.count(php, |handle| {
            let Some(class) = census::class_of(php, handle) else { return };
            if births.len() <= handle as usize {
                births.resize(handle as usize + 1, Birth::default());
            }
            let previous = std::mem::replace(&mut births[handle as usize], Birth { isolate: id as u32, class });
            self.newborn.iter_mut().for_each(|newborn| newborn.push((handle, id)));
            if id != OUTSIDE && previous.isolate != id as u32 {
                isolate.made.push(handle);
            }
        });
        if isolate.made.len() > isolate.room {
            isolate.made.retain(|handle| births[*handle as usize].isolate == id as u32);
            isolate.made.sort_unstable();
            isolate.made.dedup();
            isolate.room = 2 * isolate.made.len() + 1024;
        }
    }

    /// None if the census has missed the object.
    fn maker(&self, php: &Php, handle: Handle) -> Option<u32> {
        let birth = self.births.get(handle as usize)?;
        (census::class_of(php, handle)? == birth.class).then_some(birth.isolate)
    }

    pub fn is_foreign(&self, php: &Php, handle: Handle, id: Id) -> bool {
        self.maker(php, handle).is_some_and(|maker| maker != id as u32)
    }

    /// The live objects that it has made.
    pub fn objects_of(&self, php: &Php, id: Id) -> impl Iterator<Item = Handle> {
        let made = self.isolates.get(&id).into_iter().flat_map(|isolate| &isolate.made);
        made.copied().filter(move |handle| self.maker(php, *handle) == Some(id as u32))
    }

    /// Those, and any that has taken the handle of one unseen. That is its own too, unless another isolate freed the first.
    pub fn likely_objects_of(&self, php: &Php, id: Id) -> impl Iterator<Item = Handle> {
        let made = self.isolates.get(&id).into_iter().flat_map(|isolate| &isolate.made).copied();
        made.filter(move |handle| {
            self.births[*handle as usize].isolate == id as u32 && census::class_of(php, *handle).is_some()
        })
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.isolates.keys().copied()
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
        context.chain(self.statics.own(id).into_iter().flat_map(Own::values))
    }

    /// For `between`, as are the next three.
    fn find_or_start(&mut self, php: &Php, id: Id) -> Id {
        if self.has(id) { id } else { self.start(php, Start::Copy).unwrap_or(id) }
    }

    fn start(&mut self, php: &Php, start: Start) -> Option<Id> {
        let id = LAST_ID.get(php) + 1;
        let isolate = match start {
            Start::Copy => Isolate::new(self.isolates.get(&OUTSIDE)?.context.copy()?, id),
            Start::NoGlobals => Isolate::new(self.isolates.get(&OUTSIDE)?.context.copy_without_globals()?, id),
            Start::Settings => Isolate::new(self.isolates.get(&current(php))?.context.copy_settings()?, host(php)),
        };
        if isolate.host == id {
            self.statics.start(id);
        }
        LAST_ID.set(php, id);
        self.isolates.insert(id, isolate);
        Some(id)
    }

    /// Starts one that is not the running one afresh.
    pub fn restart(&mut self, id: Id) -> Option<Remains> {
        let (outside, isolate) = (&self.isolates.get(&OUTSIDE)?.context, self.isolates.get(&id)?);
        let is_host = isolate.host == id;
        let fresh = if isolate.is_requests { outside.copy_without_globals() } else { outside.copy() }?;
        let context = std::mem::replace(&mut self.isolates.get_mut(&id)?.context, fresh);
        Some((context, is_host.then(|| self.statics.start(id)).flatten()))
    }

    pub fn publish(&mut self, php: &Php, file: &[u8]) {
        self.statics.publish(php, file, Some(host(php)).filter(|id| *id != OUTSIDE));
    }

    /// For one that is not the running one.
    pub fn remove(&mut self, php: &Php, id: Id) -> Option<Remains> {
        let Isolate { context, host, made, .. } = *self.isolates.remove(&id)?;
        if let Some(heir) = self.isolates.get_mut(&host) {
            for handle in made {
                let birth = &mut self.births[handle as usize];
                if birth.isolate == id as u32 && census::class_of(php, handle) == Some(birth.class) {
                    birth.isolate = host as u32;
                    heir.made.extend((host != OUTSIDE).then_some(handle));
                }
            }
        }
        let remains = (context, self.statics.remove(id));
        self.statics.forget_bases_if_unused(php);
        Some(remains)
    }
}
