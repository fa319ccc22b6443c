//! What it takes to start and end a forked child cleanly, and PHP has no function for.

mod cache_lock;
mod connections;
mod descriptors;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use crate::reactor::threads;
use crate::zend::exception::{Kind, throw, throw_for_argument};
use crate::zend::{Call, Result, handler, inheritance, output};

pub fn functions() -> [FunctionBuilder<'static>; 3] {
    [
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
    if threads::fork_depth() == 0 { Err(throw(Kind::Logic, "Only a forked child may call this")) } else { Ok(()) }
}

fn detach(call: Call) -> Result<()> {
    let keep = call.array(1).ok_or_else(|| call.wrong_type(1, "of type array"))?.socket_descriptors();
    require_child()?;
    // SAFETY: sets an attribute of this process, and takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    inheritance::renounce();
    output::forget_request();
    connections::let_go_of_accepted(&keep);
    Ok(())
}

fn quit(_: Call) -> Result<()> {
    require_child()?;
    // SAFETY: ends the process, and runs nothing on the way.
    unsafe { libc::_exit(0) }
}

fn try_kill(call: Call) -> Result<bool> {
    let child = libc::pid_t::try_from(call.int(1)?).ok().filter(|child| *child > 0);
    let child = child.ok_or_else(|| throw_for_argument(Kind::Value, 1, "must be the id of a process"))?;
    // SAFETY: takes no pointer.
    Ok(cache_lock::with_writers_out(|| _ = unsafe { libc::kill(child, libc::SIGKILL) }))
}
