//! Finds and frees the cycles that only an isolate holds.

use crate::engine::Php;
use crate::engine::record::View;
use crate::isolate::raw::cycles::Garbage;
use crate::isolate::statics::Id;
use crate::isolate::world::{self, World};

/// What would be garbage, of the objects that isolate `id` has made, if `given_up` were released.
pub fn garbage_of<'a>(php: &Php, world: &World, id: Id, given_up: impl Iterator<Item = View<'a>>) -> Garbage {
    Garbage::find(php, world.births.likely_objects_of(php, id), given_up, |handle| {
        world.births.is_foreign(php, handle, id)
    })
}

/// Starts isolate `id` afresh, and frees what it held. If that has destructors, it is returned and nothing changes.
pub fn restart_and_free(php: &mut Php, id: Id) -> Result<(), Garbage> {
    let Some(garbage) = world::with(php, |world| garbage_of(php, world, id, world.values_of(id))) else {
        return Ok(());
    };
    if garbage.has_destructors() {
        return Err(garbage);
    }
    // Closing a resource can still run its code, which then finds the isolate as it was at its start.
    let previous = world::current(php);
    let remains = world::between(php, |world| (id, world.restart(php, id)));
    // SAFETY: a change of isolate runs no PHP code, and `remains` has all of the values that were given up.
    unsafe { garbage.free(php, || drop(remains)) };
    world::enter(php, previous);
    Ok(())
}
