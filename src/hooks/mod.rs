//! `phasync\ext\manage()`: makes blocking calls park their Fiber and not the process.
//!
//! PHP's functions keep their own code. The calls into libc on which they would block are redirected, and
//! a folder for each family answers them (`sleep`, `sockets`, `names`, `files` and others). Those wait through `wait`,
//! which has `guard` keep other coroutines off what the call is using, and `libc` call the loop's closures.
//! `functions` puts the guard's checks around each PHP function under which that may happen.

mod children;
mod connections;
mod databases;
mod files;
mod functions;
mod grace;
mod guard;
mod in_output;
mod ipc;
mod libc;
mod libraries;
mod library_settings;
mod manage;
mod multi_select;
mod names;
mod offload;
mod pipes;
mod processes;
#[allow(unsafe_code)]
mod raw;
mod read_prediction;
mod redis;
mod select;
mod session;
mod sleep;
mod slow_calls;
mod soap;
mod sockets;
mod transfers;
mod wait;

pub use children::{end_page as release_children, take_ending as take_ending_of_child};
pub use databases::abandoned::configure as configure_stops;
pub use databases::configure as configure_reuse;
use databases::{abandoned, maintenance, pgsql, sessions, sharing, transactions, variables};
use ext_php_rs::builders::FunctionBuilder;
pub use functions::{around, list_resources, wrap_fetching};
pub use in_output::wait_in_output;
pub use processes::start_program;
pub use raw::every_call::reserve_slot;
pub use session::as_session_start;
pub use slow_calls::configure as configure_warnings;

pub use self::libc::family::{configure, describe};
use self::libc::owner;
pub use self::libc::owner::enter_page;
use self::raw::{connection, connection_hooks};
use crate::engine::Php;
use crate::engine::fiber::Switch;

pub fn functions() -> impl Iterator<Item = FunctionBuilder<'static>> {
    manage::functions().into_iter().chain(abandoned::functions()).chain([
        maintenance::function(),
        sessions::function(),
        variables::function(),
        grace::function(),
    ])
}

/// For start-up, once every module has been loaded.
pub fn install(php: &Php) {
    connection::find_classes(php);
    connection_hooks::wrap_iteration(php, functions::around_step);
    functions::note_headers(php, databases::install(php));
    redis::install(php);
    libraries::install(php);
    functions::wrap_all(php);
    sleep::install();
    sockets::install();
    transfers::install();
    connections::install();
    names::install();
    processes::install(php);
    files::install(php);
    pipes::install(php);
    ipc::install();
    offload::install();
    session::install(php);
}

pub fn start_request(php: &Php) {
    slow_calls::start_request(php);
    connection_hooks::on_driver_method(php, functions::wrap_driver_method);
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    slow_calls::note_switch(php);
    pgsql::note_switch(php, switch);
    sharing::note_switch(php, switch);
    guard::page_fibers::note_switch(php, switch);
    variables::note_switch(php, switch);
    if switch.from_has_ended && owner::end_fiber(php, switch.from) {
        transactions::wake_abandoned(php);
    }
}

/// Gives back the connections of the running page. For when its values have been freed.
pub fn end_page(php: &mut Php) {
    pgsql::end_page(php);
    sessions::end_page(php);
    library_settings::end_page(php);
    raw::redirect::dblib::end_page(php, owner::page(php));
    guard::page_fibers::end_page(php);
    variables::end_page(php);
    owner::end_page(php);
    transactions::wake_abandoned(php);
}
