//! Runs ordinary PHP pages, many at once: each request has what PHP-FPM would give it.
//!
//! A request lies over an isolate of its own, and follows its coroutines. `current` puts it in the engine at a switch.
//! `lifetime` takes it through PHP's steps, and `stopping` and `failure` end it early. The isolate of a request
//! for a script is a realm.

pub mod command;
pub mod config;
mod console;
mod current;
mod exits;
mod failure;
mod fibers;
mod functions;
mod identity;
mod lifetime;
mod limits;
mod output;
mod page;
mod process;
#[allow(unsafe_code)]
mod raw;
mod record;
mod session;
mod setup;
mod stopping;
mod variables;

pub use functions::functions;
pub use output::describe as describe_head;
pub use raw::server::{self as web_server, Head};
pub use stopping::declare;
pub use variables::add as add_variables;

use crate::engine::{Php, ast};
use crate::{coroutine, isolate};

/// Returns true if the running code is a page's or a copy's, which can outlive a fatal error.
pub fn is_in_request(php: &Php) -> bool {
    record::current(php).is_some()
}

/// Call it at start-up, once every module has been loaded.
pub fn install(php: &Php) {
    raw::request::prepare(php);
    coroutine::observe_requests(php, current::change);
    isolate::lift_with(php, current::lift);
    if !cfg!(php84) {
        ast::install(php, exits::announce);
    }
    console::install(php);
    process::install(php);
    fibers::install(php);
    identity::install(php);
    limits::install(php);
    session::install(php);
    stopping::install(php);
}
