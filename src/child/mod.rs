//! What it takes to start and end a forked child cleanly, and PHP has no function for.

mod cache_lock;
mod connections;
mod crash_report;
#[allow(unsafe_code)]
mod raw;

pub use cache_lock::with_writers_out;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Array, Bool, Long, Mixed, Void};

use crate::coroutine::output;
use crate::engine::exception::{Kind, throw, throw_for_argument};
use crate::engine::module::function;
use crate::engine::wrap::{Around, wrap_each};
use crate::engine::{Call, Php, Result, handler};
use crate::sys::{fork, process, socket};

pub fn start() {
    crash_report::observe();
}

/// Call it at start-up, once every module has been loaded.
pub fn install(php: &Php) {
    for name in ["posix_setuid", "posix_seteuid", "posix_setgid", "posix_setegid"] {
        let around: Around = |php, wrapped| process::keep_dying_with_parent(|| wrapped.proceed(php));
        wrap_each(php, &[(name, around)]);
    }
}

pub fn functions() -> [FunctionBuilder<'static>; 7] {
    [
        function("phasync\\ext\\fork_depth", handler!(fork_depth), &[], Long),
        function("phasync\\ext\\peer_user", handler!(peer_user), &[("socket", Mixed)], Long),
        function("phasync\\ext\\ignores_signal", handler!(ignores_signal), &[("signal", Long)], Bool),
        function("phasync\\ext\\trace_death", handler!(trace_death), &[("socket", Mixed)], Void),
        function("phasync\\ext\\detach", handler!(detach), &[("keep", Array)], Void),
        function("phasync\\ext\\quit", handler!(quit), &[], Void),
        function("phasync\\ext\\try_kill", handler!(try_kill), &[("child", Long)], Bool),
    ]
}

fn fork_depth(_: &mut Php, _: Call) -> Result<i64> {
    Ok(fork::depth().into())
}

fn require_child(php: &Php) -> Result<()> {
    if fork::depth() == 0 { Err(throw(php, Kind::Logic, "Only a forked child may call this")) } else { Ok(()) }
}

fn detach(php: &mut Php, call: Call) -> Result<()> {
    let keep = call.array(1).ok_or_else(|| call.wrong_type(1, "of type array"))?.socket_descriptors(php);
    require_child(php)?;
    process::die_with_parent();
    raw::forget(php);
    output::settle(php);
    connections::release_accepted(&keep);
    Ok(())
}

fn trace_death(php: &mut Php, call: Call) -> Result<()> {
    let socket =
        call.stream(php, 1).and_then(|stream| stream.socket()).ok_or_else(|| call.wrong_type(1, "a socket"))?;
    require_child(php)?;
    crash_report::send_to(php, socket);
    Ok(())
}

fn peer_user(php: &mut Php, call: Call) -> Result<i64> {
    let fd = call.stream(php, 1).and_then(|stream| stream.socket()).ok_or_else(|| call.wrong_type(1, "a socket"))?;
    Ok(socket::peer_user(fd).into())
}

fn ignores_signal(php: &mut Php, call: Call) -> Result<bool> {
    let signal = call.int(php, 1)?;
    Ok(raw::ignores_signal(php, signal))
}

fn quit(php: &mut Php, _: Call) -> Result<()> {
    require_child(php)?;
    process::exit_at_once()
}

fn try_kill(php: &mut Php, call: Call) -> Result<bool> {
    let child = libc::pid_t::try_from(call.int(php, 1)?).ok().filter(|child| *child > 0);
    let child = child.ok_or_else(|| throw_for_argument(php, Kind::Value, 1, "must be the id of a process"))?;
    Ok(with_writers_out(php, || process::kill(child)))
}
