//! What it takes to start and end a forked child cleanly, and PHP has no function for.

mod cache_lock;
mod connections;
mod last_words;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use crate::sys::{fork, process};
use crate::zend::exception::{Kind, throw, throw_for_argument};
use crate::zend::wrap::{Around, wrap_each};
use crate::zend::{Call, Php, Result, handler, inheritance, output};

pub fn start() {
    last_words::observe();
}

/// For start-up, once every module has been loaded.
pub fn install(php: &Php) {
    for name in ["posix_setuid", "posix_seteuid", "posix_setgid", "posix_setegid"] {
        let around: Around = |php, wrapped| process::keep_dying_with_parent(|| wrapped.proceed(php));
        wrap_each(php, &[(name, around)]);
    }
}

pub fn functions() -> [FunctionBuilder<'static>; 5] {
    [
        FunctionBuilder::new("phasync\\ext\\ignores_signal", handler!(ignores_signal))
            .arg(Arg::new("signal", DataType::Long))
            .returns(DataType::Bool, false, false),
        FunctionBuilder::new("phasync\\ext\\trace_death", handler!(trace_death))
            .arg(Arg::new("socket", DataType::Mixed))
            .returns(DataType::Void, false, false),
        FunctionBuilder::new("phasync\\ext\\detach", handler!(detach)).arg(Arg::new("keep", DataType::Array)).returns(
            DataType::Void,
            false,
            false,
        ),
        FunctionBuilder::new("phasync\\ext\\quit", handler!(quit)).returns(DataType::Void, false, false),
        FunctionBuilder::new("phasync\\ext\\try_kill", handler!(try_kill))
            .arg(Arg::new("child", DataType::Long))
            .returns(DataType::Bool, false, false),
    ]
}

fn require_child() -> Result<()> {
    if fork::depth() == 0 { Err(throw(Kind::Logic, "Only a forked child may call this")) } else { Ok(()) }
}

fn detach(php: &mut Php, call: Call) -> Result<()> {
    let keep = call.array(1).ok_or_else(|| call.wrong_type(1, "of type array"))?.socket_descriptors(php);
    require_child()?;
    process::die_with_parent();
    inheritance::forget(php);
    output::settle(php);
    connections::release_accepted(&keep);
    Ok(())
}

fn trace_death(php: &mut Php, call: Call) -> Result<()> {
    let socket =
        call.stream(php, 1).and_then(|stream| stream.socket()).ok_or_else(|| call.wrong_type(1, "a socket"))?;
    require_child()?;
    last_words::send_to(php, socket);
    Ok(())
}

fn ignores_signal(php: &mut Php, call: Call) -> Result<bool> {
    let signal = call.int(php, 1)?;
    Ok(inheritance::ignores_signal(php, signal))
}

fn quit(_: &mut Php, _: Call) -> Result<()> {
    require_child()?;
    process::exit_at_once()
}

fn try_kill(php: &mut Php, call: Call) -> Result<bool> {
    let child = libc::pid_t::try_from(call.int(php, 1)?).ok().filter(|child| *child > 0);
    let child = child.ok_or_else(|| throw_for_argument(Kind::Value, 1, "must be the id of a process"))?;
    Ok(cache_lock::with_writers_out(php, || process::kill(child)))
}
