//! Lets the queries of a coroutine that has caught its cancellation finish, for a short time.
//!
//! A query is sent before its call waits. If each such wait threw, a job's `catch` would delete the job from its
//! queue, and then fail to record that it has failed. The library says how much time is left.

use std::cell::RefCell;
use std::time::Duration;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use super::libc::manager::Manager;
use crate::engine::{Call, Closure, Php, Result, handler};
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    static TIME_LEFT: RefCell<Option<Closure>> = RefCell::new(None);
}

pub fn function() -> FunctionBuilder<'static> {
    FunctionBuilder::new("phasync\\ext\\set_grace_function", handler!(set_grace_function))
        .arg(Arg::new("fn", DataType::object("Closure")).allow_null())
        .returns(DataType::Void, false, false)
}

fn set_grace_function(php: &mut Php, call: Call) -> Result {
    drop(TIME_LEFT.replace(php, call.optional_closure(1)?));
    Ok(())
}

/// Returns the manager through which the running coroutine may still wait, if it is cancelled and has time left.
#[inline]
pub fn for_query(php: &mut Php, manager: &Manager) -> Result<Option<Manager>> {
    if !manager.core(php).is_some_and(|core| core.is_cancelled()) {
        return Ok(None);
    }
    let Some(time_left) = TIME_LEFT.borrow(php).clone() else { return Ok(None) };
    let seconds = time_left.call(php, [])?.double().filter(|seconds| *seconds > 0.0);
    let grace = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Ok(grace.is_some().then(|| Manager { grace, ..manager.clone() }))
}
