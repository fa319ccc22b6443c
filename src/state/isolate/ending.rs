//! Runs destructors in the isolate that made their objects: when that ends, and when the engine's collector finds them.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::statics::Id;
use super::world::{self, OUTSIDE, World};
use crate::runtime::{released, state};
use crate::state::coroutine;
use crate::zend::census::Handle;
use crate::zend::cycles::{self, Collections, Garbage};
use crate::zend::record::View;
use crate::zend::{Php, Result, fatal};

/// Destructors can make objects with destructors. What is left after this many rounds is the engine's collector's.
const MAX_ROUNDS: usize = 16;

state! {
    /// The objects whose destructors are diverted, each with its isolate.
    #[until(RequestEnd)]
    static DIVERTED: RefCell<FxHashMap<Handle, Id>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

fn inside<T>(php: &mut Php, id: Id, action: impl FnOnce(&mut Php) -> T) -> T {
    let previous = world::enter(php, id);
    let result = action(php);
    world::enter(php, previous);
    result
}

fn garbage_of<'a>(php: &Php, world: &World, id: Id, given_up: impl Iterator<Item = View<'a>>) -> Garbage {
    Garbage::find(php, world.likely_objects_of(php, id), given_up, |handle| world.is_foreign(php, handle, id))
}

/// Those of the running isolate, in order. One may register more.
pub fn run_shutdown_functions(php: &mut Php) -> Result {
    while let Some((function, arguments)) =
        world::with_context(php, |context| context.shutdown_functions.pop_front()).flatten()
    {
        function.call(php, &mut arguments.iter().map(|argument| argument.view().copy()).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// PHP calls no destructor after a fatal error, so no isolate is closed then.
pub fn shut_down_all_if_fatal(php: &mut Php) -> Result {
    let ids = fatal::is_ending_process(php).then(|| world::with(php, |world| world.ids().collect::<Vec<_>>()));
    let mut ids = ids.flatten().unwrap_or_default();
    ids.sort_unstable();
    ids.into_iter().try_for_each(|id| match world::with(php, |world| world.has_shutdown_functions(id)) {
        Some(true) => inside(php, id, run_shutdown_functions),
        _ => Ok(()),
    })
}

/// For the running one. Runs the destructors that `end` would, and releases nothing.
pub fn run_destructors(php: &mut Php, id: Id) {
    let has_any = |world: &mut World| {
        world.count_objects(php, id);
        world.likely_objects_of(php, id).any(|handle| cycles::has_destructor(php, handle))
    };
    if world::with(php, has_any) == Some(true) {
        world::between(php, |world| (id, garbage_of(php, world, id, world.values_of(id)))).run_destructors(php);
    }
}

/// None of the objects that it has made will have its destructor called.
pub fn skip_destructors(php: &Php, id: Id) {
    world::with(php, |world| {
        world.count_objects(php, world::current(php));
        world.objects_of(php, id).for_each(|handle| cycles::skip_destructor(php, handle));
    });
}

/// Ends the running one, and goes on in `next`.
pub fn end_running(php: &mut Php, next: Id) {
    let id = world::enter(php, next);
    end(php, id);
}

/// Releases what isolate `id` holds. It must not be the running one.
///
/// As at the end of a request, destructors run while its statics and globals are still there.
pub fn end(php: &mut Php, id: Id) {
    for _ in 0..MAX_ROUNDS {
        let is_busy = |world: &mut World| {
            world.likely_objects_of(php, id).next().is_some() || world.values_of(id).any(View::is_sole_holder)
        };
        if world::with(php, is_busy) != Some(true) {
            break;
        }
        let Some(garbage) = world::with(php, |world| garbage_of(php, world, id, world.values_of(id))) else { break };
        if garbage.has_destructors() {
            inside(php, id, |php| garbage.run_destructors(php));
            continue;
        }
        // Closing a resource can still run its code, which then finds the isolate as it was at its start.
        let previous = world::current(php);
        let remains = world::between(php, |world| (id, world.restart(id)));
        garbage.free(php, || drop(remains));
        world::enter(php, previous);
        // Only a stream's wrapper, which the collector cannot see behind its resource, leaves more to do.
        let has_new = |world: &mut World| world.values_of(id).any(View::is_sole_holder);
        if world::with(php, has_new) != Some(true) {
            break;
        }
    }
    drop(world::with(php, |world| world.remove(php, id)));
    if world::current(php) == OUTSIDE {
        released::drop_all(php);
    }
}

pub struct Collector;

impl Collector {
    fn collect_outside(php: &mut Php, collect: &mut dyn FnMut(&mut Php)) {
        if !world::is_in_use(php) || !DIVERTED.borrow(php).is_empty() {
            return collect(php);
        }
        inside(php, OUTSIDE, |php| {
            world::with(php, |world| {
                world.newborn = Some(Vec::new());
                Self::divert(
                    php,
                    world.ids().flat_map(|id| world.likely_objects_of(php, id).map(move |handle| (handle, id))),
                );
            });
            collect(php);
            world::with(php, |world| world.newborn = None);
            DIVERTED.take(php).into_keys().for_each(|handle| cycles::undivert(php, handle));
        });
    }

    fn divert(php: &Php, objects: impl Iterator<Item = (Handle, Id)>) {
        let diverted = objects.filter(|(handle, id)| *id != OUTSIDE && cycles::divert::<Self>(php, *handle));
        DIVERTED.borrow_mut(php).extend(diverted);
    }
}

impl Collections for Collector {
    fn collect(php: &mut Php, collect: &mut dyn FnMut(&mut Php)) {
        coroutine::in_loops_state(php, |php| Self::collect_outside(php, collect));
    }

    fn destroy(php: &mut Php, object: Handle, destroy: &mut dyn FnMut(&mut Php)) {
        let owner = DIVERTED.borrow(php).get(&object).copied();
        let owner = owner.filter(|id| world::with(php, |world| world.has(*id)) == Some(true));
        // A request has the number of its isolate.
        let owner = owner.unwrap_or(OUTSIDE);
        inside(php, owner, |php| coroutine::as_request(php, owner as i64, destroy));
        // The collector makes a second pass, which finds what the destructors of the first have made.
        let newborn = world::with(php, |world| world.newborn.as_mut().map(std::mem::take)).flatten();
        Self::divert(php, newborn.into_iter().flatten());
    }
}
