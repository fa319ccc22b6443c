//! Frees what a realm holds. A request comes here once its coroutines have ended and its destructors have run.

use super::objects::{has_used_library, hold_objects, is_librarys, objects_of};
use crate::engine::{Php, fiber};
use crate::isolate::{self, Id, cycles};
use crate::realm::library::{self, Base};
use crate::realm::process_wide;
use crate::realm::raw::{engine, objects, remains, resources, values};
use crate::realm::rollback::kept;
use crate::realm::switch::{self, with_running};
use crate::runtime::released;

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
        // SAFETY: the realm's code has ended, so it compiles nothing.
        unsafe { engine::close_files(php) };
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

/// Its globals, handlers, autoloaders and settings.
fn release_context(php: &mut Php, id: Id) {
    // SAFETY: the realm's code has ended.
    unsafe { engine::release_values(php) };
    process_wide::forget(php, id);
    drop(isolate::with(php, |world| world.take_statics(id)));
    drop(isolate::between(php, |world| (id, world.restart(php, id))));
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
    // SAFETY: the engine calls no code meanwhile, and the realm has none to run afterwards. Only the library can pass an
    // object out of a realm. If it may have, only garbage is emptied, and after a fatal error what it never keeps.
    unsafe {
        values::release(php, &base.code);
        if !is_alone {
            held.free_garbage(php, id);
        }
        held.empty(php, |php, object| is_alone || has_failed && !objects::may_be_librarys(php, object));
    }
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
            // SAFETY: the boot's values are back, and the library has none of these.
            // A realm that still has one is given up.
            true => unsafe { held.empty(php, |_, _| true) },
            false => held.free_garbage(php, id),
        }
        match held.has_all_references() {
            true => finish_modules(php, base),
            false => kept::give_up(php, Some("an object of a request has outlived it".into())),
        }
    });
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
    if let Some(code) = switch::remove(php, id) {
        // SAFETY: the realm has left the engine for good, and the library's objects need none of its code.
        unsafe { remains::add(php, &base.code, code, &survivors) };
    }
}
