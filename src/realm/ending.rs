//! The end of a realm, in the steps of `php_request_shutdown()`. All but `leave` are for the one that is running.

use super::library::{self, Base};
use super::raw::objects::Held;
use super::raw::{engine, objects, resources, values};
use super::rollback::{self, kept};
use super::switch::{self, with_running};
use super::{process_wide, remains};
use crate::engine::census::Handle;
use crate::engine::{Php, exception, fiber};
use crate::isolate::{self, Id, cycles};
use crate::runtime::released;

/// Destructors can make objects with destructors. PHP would go on for ever.
const MAX_ROUNDS: usize = 1000;

/// The live objects that it has made, for which `is_meant` holds, in the order of their handles in a process of its own.
fn objects_of(php: &Php, id: Id, is_meant: impl Fn(Handle) -> bool) -> Vec<Handle> {
    let objects = isolate::with(php, |world| {
        world.births.count(php, isolate::current(php));
        let mut objects: Vec<_> = world.births.likely_objects_of(php, id).filter(|handle| is_meant(*handle)).collect();
        objects.sort_unstable_by_key(|handle| world.births.rank(*handle));
        objects
    });
    objects.unwrap_or_default()
}

/// The worker may be keeping such an object, though a page has made it.
fn is_librarys(php: &Php, base: &Base, object: Handle) -> bool {
    objects::class_of_code(php, object).is_some_and(|class| base.code.has_class(class))
        || cycles::is_coroutine(php, object)
}

/// If not, nothing outside the realm can hold one of its objects, and the census has missed none.
fn has_used_library(php: &Php, base: &Base, id: Id) -> bool {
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
fn keep_certain(php: &Php, base: &Base, id: Id, objects: &mut Vec<Handle>) {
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

/// Those of all its objects, whoever holds them. It stops at an exception.
pub fn call_destructors(php: &mut Php) {
    let (Some(base), id) = (library::get(php), isolate::root(php)) else { return };
    if kept::end_watch(php) {
        return isolate::skip_destructors(php, id);
    }
    engine::release_lone_globals(php);
    for _ in 0..MAX_ROUNDS {
        let is_due = |object| cycles::has_destructor(php, object) && !is_librarys(php, &base, object);
        let mut due = objects_of(php, id, is_due);
        keep_certain(php, &base, id, &mut due);
        if exception::check().is_err() || due.is_empty() && !destruct_unreachable(php, &base, id) {
            return;
        }
        for object in due {
            // While a destructor waits, the handle of an object that an earlier one has freed stays this realm's.
            if exception::check().is_ok() && !is_librarys(php, &base, object) {
                cycles::run_destructor(php, object);
            }
        }
    }
}

/// For a page that has used the library. That may free an older object, whose handle then hides the next one from the
/// census. Only a search finds those, and tells which of the library's objects are the page's alone.
fn destruct_unreachable(php: &mut Php, base: &Base, id: Id) -> bool {
    if !has_used_library(php, base, id) {
        return false;
    }
    let garbage = isolate::between(php, |world| {
        let statics = values::statics(php, &base.code);
        (id, isolate::garbage_of(php, world, id, world.values_of(id).chain(statics)))
    });
    let has_destructors = garbage.has_destructors();
    garbage.run_destructors(php);
    has_destructors
}

/// RSHUTDOWN.
pub fn stop_modules(php: &mut Php) {
    let are_started = with_running(php, |realm| realm.modules.are_started) == Some(true);
    if let Some(base) = library::get(php).filter(|_| are_started) {
        base.modules.end_request(php);
    }
}

/// Closes its resources, and frees all that it holds. Only a stream's wrapper or filter can still run.
/// `has_failed` is for after a fatal error, whose frames may hold anything for ever.
pub fn free_values(php: &mut Php, has_failed: bool) {
    let (Some(base), id) = (library::get(php), isolate::root(php)) else { return };
    for isolate in isolate::with(php, |world| world.isolates_of(id)).unwrap_or_default() {
        isolate::end(php, isolate);
    }
    isolate::skip_destructors(php, id);
    let made = with_running(php, |realm| realm.resources.made(php)).unwrap_or_default();
    fiber::without_switches(php, |php| {
        engine::close_files(php);
        let release = |php: &mut Php| {
            if has_failed {
                kept::give_up(php, Some(String::new()));
            }
            roll_back(php, &base, id);
            if !kept::has(php, id) {
                engine::without_code(php, |php| release(php, &base, id, has_failed));
            }
        };
        resources::with_streams_closed(php, &made, has_failed, release);
    });
}

/// While all are held, none frees another. A long list would otherwise overflow the stack, where PHP frees nothing.
fn hold_objects(php: &Php, base: &Base, id: Id, is_alone: bool) -> Held {
    let (first_rank, is_kept) = (with_running(php, |realm| realm.first_rank).unwrap_or(0), kept::has(php, id));
    let held = isolate::with(php, |world| {
        world.births.count(php, id);
        let is_own = |object: &Handle| {
            world.births.rank(*object) >= first_rank
                && (is_alone || !is_librarys(php, base, *object))
                && !(is_kept && rollback::is_enum(php, *object))
        };
        Held::new(php, world.births.likely_objects_of(php, id).filter(is_own))
    });
    held.unwrap_or_default()
}

/// Its globals, handlers, autoloaders and settings.
fn release_context(php: &mut Php, id: Id) {
    engine::release_values(php);
    process_wide::forget(php, id);
    drop(isolate::with(php, |world| world.take_statics(id)));
    drop(isolate::between(php, |world| (id, world.restart(id))));
    released::drop_all(php);
}

fn finish_modules(php: &mut Php, base: &Base) {
    if with_running(php, |realm| std::mem::take(&mut realm.modules.are_started)) == Some(true) {
        base.modules.after_request(php);
    }
}

fn release(php: &mut Php, base: &Base, id: Id, has_failed: bool) {
    let is_alone = !has_used_library(php, base, id);
    let mut held = hold_objects(php, base, id, is_alone);
    release_context(php, id);
    values::release(php, &base.code);
    if !is_alone {
        held.free_garbage(php, id);
    }
    held.empty(php, |object| is_alone || has_failed && !object.may_be_librarys());
    drop(held);
    finish_modules(php, base);
}

/// For a kept one: frees only what the request has made. It is given up if that leaves any doubt.
fn roll_back(php: &mut Php, base: &Base, id: Id) {
    let Some(kept) = kept::running(php) else { return };
    let is_alone = !has_used_library(php, base, id);
    let mut held = hold_objects(php, base, id, is_alone);
    let obstacle = kept.obstacle(php);
    engine::without_code(php, move |php| {
        if obstacle.is_some() {
            return kept::give_up(php, obstacle);
        }
        release_context(php, id);
        kept.roll_back(php, base);
        match is_alone {
            true => held.empty(php, |_| true),
            false => held.free_garbage(php, id),
        }
        match held.has_all_references() {
            true => finish_modules(php, base),
            false => kept::give_up(php, Some("an object of a request has outlived it".into())),
        }
    });
}

/// Ends a kept one that no request has.
pub fn discard(php: &mut Php, id: Id) {
    let outer = isolate::current(php);
    if kept::has(php, id) && switch::enter_kept(php, id).is_some() {
        kept::give_up(php, None);
        free_values(php, false);
        leave(php, outer);
    }
}

/// Ends the running one, and goes on in isolate `next`.
pub fn leave(php: &mut Php, next: Id) {
    let (Some(base), id) = (library::get(php), isolate::root(php)) else { return };
    engine::without_code(php, released::drop_all);
    if kept::has(php, id) {
        isolate::enter(php, next);
        isolate::with(php, |world| world.births.disown(php, id, |object| is_librarys(php, &base, object)));
        return;
    }
    let survivors = objects_of(php, id, |object| !is_librarys(php, &base, object));
    for object in &survivors {
        cycles::skip_destructor(php, *object);
    }
    isolate::enter(php, next);
    drop(isolate::with(php, |world| world.remove(php, id)));
    if let Some(code) = switch::remove(php, id, |realm| (realm.tables.take_entries(), realm.engine.end(php))) {
        remains::add(php, &base, code, &survivors);
    }
}
