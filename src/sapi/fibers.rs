//! A script is in no Fiber under PHP-FPM, and code such as Drupal's and Revolt's chooses its way by that.
//!
//! So `Fiber::getCurrent()` and `Fiber::suspend()` do not see the coroutine that runs the script. Under a call of the
//! library, such as `phasync::run()`, they do.

use super::record;
use crate::engine::unwind::{self, Step};
use crate::engine::wrap::{Function, Wrapped};
use crate::engine::{Php, fiber};
use crate::runtime::library;

pub fn install(php: &Php) {
    for method in Function::methods_of(php, "fiber") {
        if matches!(method.name(), b"getCurrent" | b"suspend") {
            method.wrap(php, hide_coroutine, 0);
        }
    }
}

fn hide_coroutine(php: &mut Php, wrapped: Wrapped) {
    if is_scripts_own_code(php) {
        fiber::as_main_stack(php, |php| wrapped.proceed(php));
    } else {
        wrapped.proceed(php);
    }
}

fn is_scripts_own_code(php: &Php) -> bool {
    let is_first = record::current(php)
        .is_some_and(|request| request.has_realm && request.catching_fiber.get() == Some(fiber::current()));
    is_first && !unwind::path(php).any(|step| matches!(step, Step::Code(_, file) if library::has_file(php, file)))
}
