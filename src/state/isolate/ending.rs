//! Runs destructors in the isolate that made their objects: when that ends, and when the engine's collector finds them.

use std::cell::RefCell;

use super::statics::Id;
use super::world::{self, OUTSIDE, World};
use crate::runtime::{released, state};
use crate::state::coroutine;
use crate::zend::census::Handle;
use crate::zend::cycles::{self, Collections, Garbage};
use crate::zend::record::View;
use crate::zend::{Php, Result};

/// Destructors can make objects with destructors. What is left after this many rounds is the engine's collector's.
const MAX_ROUNDS: usize = 16;

state! {
    /// The objects whose destructors are diverted, in order, each with its isolate.
    #[until(RequestEnd)]
    static DIVERTED: RefCell<Vec<(Handle, Id)>> = RefCell::new(Vec::new());
}

fn inside<T>(php: &mut Php, id: Id, action: impl FnOnce(&mut Php) -> T) -> T {
    let previous = world::enter(php, id);
    let result = action(php);
    world::enter(php, previous);
    result
}

fn garbage_of<'a>(php: &Php, world: &World, id: Id, given_up: impl Iterator<Item = View<'a>>) -> Garbage {
    Garbage::find(php, world.objects_of(php, id), given_up, |handle| world.is_foreign(php, handle, id))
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

/// For the running one. Runs the destructors that `end` would, and releases nothing.
pub fn run_destructors(php: &mut Php, id: Id) {
    let has_any = |world: &mut World| {
        world.count_objects(php, id);
        world.objects_of(php, id).any(|handle| cycles::has_destructor(php, handle))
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
    for round in 0..MAX_ROUNDS {
        let is_busy = |world: &mut World| {
            world.objects_of(php, id).next().is_some() || world.values_of(id).any(View::is_sole_holder)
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
        if round + 2 < MAX_ROUNDS && world::with(php, has_new) != Some(true) {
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
            let mut diverted = Vec::new();
            world::with(php, |world| {
                let objects = world.ids().flat_map(|id| world.objects_of(php, id).map(move |handle| (handle, id)));
                diverted.extend(objects.filter(|(handle, _)| cycles::divert::<Self>(php, *handle)));
            });
            diverted.sort_unstable();
            DIVERTED.replace(php, diverted);
            collect(php);
            DIVERTED.take(php).into_iter().for_each(|(handle, _)| cycles::undivert(php, handle));
        });
    }
}

impl Collections for Collector {
    fn collect(php: &mut Php, collect: &mut dyn FnMut(&mut Php)) {
        coroutine::in_loops_state(php, |php| Self::collect_outside(php, collect));
    }

    fn destroy(php: &mut Php, object: Handle, destroy: &mut dyn FnMut(&mut Php)) {
        let diverted = DIVERTED.borrow(php);
        let owner = diverted.binary_search_by_key(&object, |entry| entry.0).ok().map(|index| diverted[index].1);
        drop(diverted);
        let owner = owner.filter(|id| world::with(php, |world| world.has(*id)) == Some(true));
        // A request has the number of its isolate.
        let owner = owner.unwrap_or(OUTSIDE);
        inside(php, owner, |php| coroutine::as_request(php, owner as i64, destroy));
    }
}
