//! Runs ordinary PHP pages, many at once: each request has what PHP-FPM would give it.
//!
//! A request lies over an isolate of its own, and follows its coroutines. `current` puts it in the engine at a switch.
//! `lifetime` takes it through PHP's steps, and `stopping` and `failure` end it early. A request for a script also
//! has its own files, declarations and constants, which is the business of `script`.

mod current;
mod failure;
mod functions;
mod lifetime;
mod limits;
mod output;
mod process;
mod record;
mod reserve;
mod script;
mod session;
mod setup;
mod stopping;
mod variables;

pub use functions::functions;

use crate::state::{coroutine, isolate};
use crate::zend::{Php, ast, sapi};

/// For start-up, once every module has been loaded.
pub fn install(php: &Php) {
    sapi::prepare(php);
    coroutine::observe_requests(php, current::change);
    isolate::lift_with(php, current::lift);
    ast::install(php, script::rewrite);
    process::install(php);
    reserve::install(php);
    script::install(php);
    session::install(php);
    stopping::install(php);
}
