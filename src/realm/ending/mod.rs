//! The end of a realm, in the steps of `php_request_shutdown()`. All but `discard` are for the one that is running.

mod objects;
#[allow(unsafe_code)]
mod raw;

use objects::{has_used_library, is_librarys, keep_certain, objects_of};
pub use raw::{free_values, leave};

use super::library::{self, Base};
use super::raw::{engine, values};
use super::rollback::kept;
use super::switch::{self, with_running};
use crate::engine::{Php, exception};
use crate::isolate::{self, Id, cycles};

/// Destructors can make objects with destructors. PHP would go on for ever.
const MAX_ROUNDS: usize = 1000;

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

/// Ends a kept one that no request has.
pub fn discard(php: &mut Php, id: Id) {
    let outer = isolate::current(php);
    if kept::has(php, id) && switch::enter_kept(php, id).is_some() {
        kept::give_up(php, None);
        free_values(php, false);
        leave(php, outer);
    }
}
