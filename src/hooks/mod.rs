//! `phasync\ext\manage()`: makes blocking calls park their Fiber and not the process.
//!
//! PHP's functions keep their own code. The calls into libc on which they would block are redirected, and
//! a file for each family answers them (`sleep`, `sockets`, `names`, `files` and others). Those wait through `wait`,
//! which has `guard` keep other coroutines off what the call is using, and `libc` call the loop's closures.
//! `functions` puts the guard's checks around each PHP function under which that may happen.

mod abandoned;
mod connections;
mod files;
mod functions;
mod guard;
mod in_output;
mod libc;
mod manage;
mod multi_select;
mod names;
mod pipes;
mod processes;
mod read_prediction;
mod redis;
mod select;
mod sleep;
mod slow_calls;
mod sockets;
mod transfers;
mod wait;

pub use abandoned::configure as configure_stops;
use ext_php_rs::builders::FunctionBuilder;
pub use functions::{around, wrap_fetching};
pub use in_output::wait_in_output;
pub use slow_calls::{configure as configure_warnings, note_switch};

pub use self::libc::family::{configure, describe};
use crate::zend::{Php, connection, connection_hooks, servers};

pub fn functions() -> impl Iterator<Item = FunctionBuilder<'static>> {
    manage::functions().into_iter().chain(abandoned::functions())
}

/// For start-up, once every module has been loaded.
pub fn install(php: &Php) {
    connection::find_classes(php);
    connection_hooks::wrap_iteration(php, functions::around_step);
    functions::note_headers(php, servers::observe_mysql(php) && connection::knows_pdo(php));
    functions::wrap_all(php);
    sleep::install();
    sockets::install();
    transfers::install();
    connections::install();
    multi_select::install();
    names::install();
    processes::install();
    files::install(php);
    pipes::install(php);
}

pub fn start_request(php: &Php) {
    slow_calls::start_request(php);
    connection_hooks::on_driver_method(php, functions::wrap_driver_method);
}
