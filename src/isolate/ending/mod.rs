//! The end of an isolate: its shutdown functions, its destructors, and the release of what it holds.

#[allow(unsafe_code)]
mod raw;

pub use raw::garbage_of;

use super::raw::cycles;
use super::statics::Id;
use super::world::{self, World, inside};
use crate::engine::record::View;
use crate::engine::{Php, Result, bailout};
use crate::runtime::released;

/// Destructors can make objects with destructors. What is left after this many rounds is the engine's collector's.
const MAX_ROUNDS: usize = 16;

/// Runs the shutdown functions of the running isolate, in order. One may register more.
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
    if !bailout::is_ending_process(php) {
        return Ok(());
    }
    let mut ids: Vec<Id> = world::with(php, |world| world.ids().collect()).unwrap_or_default();
    ids.sort_unstable();
    for id in ids {
        if world::with(php, |world| world.has_shutdown_functions(id)) == Some(true) {
            inside(php, id, run_shutdown_functions)?;
        }
    }
    Ok(())
}

/// Runs the running isolate's destructors as `end` would, and releases nothing.
pub fn run_destructors(php: &mut Php, id: Id) {
    let has_any = |world: &mut World| {
        world.births.count(php, id);
        world.births.likely_objects_of(php, id).any(|handle| cycles::has_destructor(php, handle))
    };
    if world::with(php, has_any) == Some(true) {
        world::between(php, |world| (id, garbage_of(php, world, id, world.values_of(id)))).run_destructors(php);
    }
}

/// None of the objects that it has made will have its destructor called.
pub fn skip_destructors(php: &Php, id: Id) {
    world::with(php, |world| {
        world.births.count(php, world::current(php));
        if world.root_of(id) != id {
            for handle in world.births.objects_of(php, id) {
                cycles::skip_destructor(php, handle);
            }
            return;
        }
        // A realm's code is about to go, so no doubt may spare an object.
        for id in world.isolates_of(id).into_iter().chain([id]) {
            let objects = world.births.likely_objects_of(php, id).filter(|handle| !cycles::is_coroutine(php, *handle));
            for handle in objects {
                cycles::skip_destructor(php, handle);
            }
        }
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
            world.births.likely_objects_of(php, id).next().is_some() || world.values_of(id).any(View::is_sole_holder)
        };
        if world::with(php, is_busy) != Some(true) {
            break;
        }
        if let Err(garbage) = raw::restart_and_free(php, id) {
            inside(php, id, |php| garbage.run_destructors(php));
            continue;
        }
        // Only a stream's wrapper, which the collector cannot see behind its resource, leaves more to do.
        let has_new = |world: &mut World| world.values_of(id).any(View::is_sole_holder);
        if world::with(php, has_new) != Some(true) {
            break;
        }
    }
    drop(world::with(php, |world| world.remove(php, id)));
    if world::current(php) == world::root(php) {
        released::drop_all(php);
    }
}
