//! What a forked child needs to be a process of its own, and PHP has no function for.

mod connections;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use crate::reactor::threads;
use crate::zend::exception::{Kind, throw};
use crate::zend::{Call, Result, handler, inheritance, output};

pub fn functions() -> [FunctionBuilder<'static>; 2] {
    [
        FunctionBuilder::new("phasync\\ext\\detach", handler!(detach)).arg(Arg::new("keep", DataType::Array)).returns(
            DataType::Void,
            false,
            false,
        ),
        FunctionBuilder::new("phasync\\ext\\quit", handler!(quit)).returns(DataType::Void, false, false),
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
