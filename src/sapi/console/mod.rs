//! A copy of a command-line script, under `phasync run`: a request in a realm, with the SAPI of the command line.
//!
//! The library asks for one by giving `$_SERVER` an `argv`. `signals` and `mask` give each its own handlers,
//! alarm and mask, and do the same for a page.

mod copies;
mod fork;
mod mask;
#[allow(unsafe_code)]
mod raw;
mod signals;

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Array, Long, Void};
use ext_php_rs::types::Zval;

use self::copies::{COPIES, Process, with_copy};
use super::record::Request;
use crate::engine::data::Data;
use crate::engine::exception::{Kind, throw};
use crate::engine::module::function;
use crate::engine::wrap::{Function, Wrapped};
use crate::engine::{Call, Php, Result, handler, value};

pub fn install(php: &Php) {
    raw::remember_sapi(php);
    signals::install(php);
    mask::install(php);
    fork::install(php);
    if let Some(function) = Function::named(php, "pcntl_exec") {
        function.rewrap(php, exec);
    }
}

pub fn functions() -> [FunctionBuilder<'static>; 4] {
    [
        function("phasync\\ext\\copy_signal", handler!(signal), &[("request", Long), ("signal", Long)], Void),
        function("phasync\\ext\\copy_dispatch", handler!(signals::dispatch_overdue), &[], Void),
        function("phasync\\ext\\copies_interrupted", handler!(interrupted), &[], Array),
        function("phasync\\ext\\copy_status", handler!(status), &[("request", Long)], Long),
    ]
}

/// Returns true if `server`, which is what `$_SERVER` starts as, is that of a copy.
pub fn is_meant(server: Data) -> bool {
    matches!(server, Data::Array(entries) if matches!(entries.get("argv"), Data::Array(_)))
}

pub fn begin(php: &Php, number: i64) {
    COPIES.borrow_mut(php).insert(number, Process::default());
}

/// Starts the running request's console, once it has its superglobals.
pub fn start(php: &mut Php, request: &Request) {
    if with_copy(php, request.isolate as i64, |_| ()).is_some() {
        raw::start(php, at_tick);
    }
}

/// Ends the running request's console, after the last of its code.
pub fn end(php: &Php, request: &Request) {
    let number = request.isolate as i64;
    crate::hooks::release_children(php, request.has_realm);
    with_copy(php, number, |copy| copy.exit_status = raw::exit_status(php));
    if with_copy(php, number, |copy| copy.is_page) == Some(true) {
        COPIES.borrow_mut(php).remove(&number);
    }
}

/// A copy that a signal has ended runs no shutdown function.
pub fn is_killed(php: &Php, request: &Request) -> bool {
    with_copy(php, request.isolate as i64, |copy| copy.killer.is_some()) == Some(true)
}

pub use raw::{exit_status, set_exit_status};
pub use signals::note_entry;

fn at_tick(php: &mut Php) {
    signals::dispatch_at_tick(php);
    fork::dispatch_in_child(php);
}

fn exec(php: &mut Php, wrapped: Wrapped) {
    match copies::calling(php) {
        Some(_) => _ = throw(php, Kind::Error, "pcntl_exec() would end the other requests of this process: fork first"),
        None => crate::hooks::start_program(php, wrapped),
    }
}

fn signal(php: &mut Php, call: Call) -> Result {
    let (number, signal) = (call.int(php, 1)?, call.int(php, 2)?);
    with_copy(php, number, |copy| copy.signals.add(signal));
    Ok(())
}

fn interrupted(php: &mut Php, _: Call) -> Result<Zval> {
    let pair = |(number, is_killed)| value::list([value::int(number), value::boolean(is_killed)].into_iter());
    Ok(value::list(signals::interrupt_waiting(php).into_iter().map(pair)))
}

fn status(php: &mut Php, call: Call) -> Result<i64> {
    let number = call.int(php, 1)?;
    let copy = COPIES.borrow_mut(php).remove(&number).unwrap_or_default();
    Ok(copy.killer.map_or(copy.exit_status & 0xff, |signal| -signal))
}
