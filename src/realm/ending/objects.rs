//! Which of the objects that a realm has made are its own, and which the library may be keeping.

use crate::engine::census::Handle;
use crate::engine::{Php, module};
use crate::isolate::{self, Id, cycles};
use crate::realm::library::Base;
use crate::realm::raw::objects::{self, Held};
use crate::realm::rollback::{self, kept};
use crate::realm::switch::with_running;

/// The live objects that it has made, for which `is_meant` holds, in the order of their handles in a process of its own.
pub fn objects_of(php: &Php, id: Id, is_meant: impl Fn(Handle) -> bool) -> Vec<Handle> {
    let objects = isolate::with(php, |world| {
        world.births.count(php, isolate::current(php));
        let mut objects: Vec<_> = world.births.likely_objects_of(php, id).filter(|handle| is_meant(*handle)).collect();
        objects.sort_unstable_by_key(|handle| world.births.rank(*handle));
        objects
    });
    objects.unwrap_or_default()
}

/// The worker may be keeping such an object, though a page has made it.
pub fn is_librarys(php: &Php, base: &Base, object: Handle) -> bool {
    objects::class_of_code(php, object).is_some_and(|class| base.code.has_class(class))
        || cycles::is_coroutine(php, object)
}

/// If not, nothing outside the realm can hold one of its objects, and the census has missed none.
pub fn has_used_library(php: &Php, base: &Base, id: Id) -> bool {
    let (first_rank, has_been_kept) =
        with_running(php, |realm| (realm.first_rank, realm.has_been_kept)).unwrap_or_default();
    if has_been_kept && !kept::has(php, id) {
        return true;
    }
    let has_used = isolate::with(php, |world| {
        let births = &mut world.births;
        births.count(php, id);
        let is_doubtful = |object| match births.rank(object) < first_rank {
            true => !births.is_known(php, object),
            false => is_librarys(php, base, object),
        };
        has_made_librarys(base, births.classes_since(id, first_rank))
            || births.likely_objects_of(php, id).any(is_doubtful)
    });
    has_used == Some(true)
}

/// Other code may free one of the library's objects that the realm has made, and put its own in that handle unseen.
pub fn keep_certain(php: &Php, base: &Base, id: Id, objects: &mut Vec<Handle>) {
    let first_rank = with_running(php, |realm| realm.first_rank).unwrap_or(0);
    isolate::with(php, |world| {
        let births = &world.births;
        let has_shared = !objects.is_empty() && has_made_librarys(base, births.classes_since(id, first_rank));
        let is_own =
            |object| !has_shared && births.rank(object) >= first_rank || objects::is_of_declared_class(php, object);
        objects.retain(|object| births.is_known(php, *object) || is_own(*object));
    });
}

fn has_made_librarys(base: &Base, mut classes: impl Iterator<Item = u32>) -> bool {
    classes.any(|class| base.code.has_class(class) || objects::is_fiber(class))
}

/// While all are held, none frees another. A long list would otherwise overflow the stack, where PHP frees nothing.
pub fn hold_objects(php: &Php, base: &Base, id: Id, is_alone: bool) -> Held {
    let (first_rank, is_kept) = (with_running(php, |realm| realm.first_rank).unwrap_or(0), kept::has(php, id));
    let held = isolate::with(php, |world| {
        world.births.count(php, id);
        // The server may free an object that the page has left to it, and make another request's in that handle.
        let is_servers = |object| {
            !world.births.is_known(php, object) && objects::is_of_module(php, object, &[module::NAME.as_bytes()])
        };
        let is_own = |object: &Handle| {
            world.births.rank(*object) >= first_rank
                && (is_alone || !is_librarys(php, base, *object) && !is_servers(*object))
                && !(is_kept && rollback::is_enum(php, *object))
        };
        Held::new(php, world.births.likely_objects_of(php, id).filter(is_own))
    });
    held.unwrap_or_default()
}
