//! `phasync\ext\manage()`: makes blocking calls park their Fiber and not the process.
//!
//! PHP's functions keep their own code. The calls into libc on which they would block are redirected, and
//! a file for each family answers them (`sleep`, `sockets`, `names`, `files` and others). Those wait through `wait`,
//! which has `guard` keep other coroutines off what the call is using, and `libc` call the loop's closures.
//! `functions` puts the guard's checks around each PHP function under which that may happen.

mod connections;
mod files;
mod functions;
mod guard;
mod libc;
mod manage;
mod multi_select;
mod names;
mod processes;
mod read_prediction;
mod select;
mod sleep;
mod sockets;
mod transfers;
mod wait;

pub use manage::functions;

pub use self::libc::family::{configure, describe};
use crate::zend::{Php, connection, connection_hooks};

/// For start-up, once every module has been loaded.
pub fn install(php: &Php) {
    connection::find_classes(php);
    connection_hooks::before_iterating(php, guard::admit_iteration);
    functions::wrap_all(php);
    sleep::install();
    sockets::install();
    transfers::install();
    connections::install();
    multi_select::install();
    names::install();
    processes::install();
    files::install(php);
}

pub fn start_request(php: &Php) {
    connection_hooks::on_driver_method(php, functions::wrap_driver_method);
}
