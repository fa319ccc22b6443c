//! The function `phasync\ext\manage()`.

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use ext_php_rs::types::Zval;

use super::databases::transactions;
use super::libc::manager::{self, Manager};
use super::libc::{abort, closing, owner, pools};
use super::{guard, multi_select, pipes};
use crate::engine::{Call, Php, Result, bailout, handler, running};
use crate::poller::Poller;
use crate::runtime::on;

on!(RequestEnd, abandon_all);

pub fn functions() -> [FunctionBuilder<'static>; 2] {
    [
        FunctionBuilder::new("phasync\\ext\\error_handler_depth", handler!(error_handler_depth)).returns(
            DataType::Long,
            false,
            false,
        ),
        FunctionBuilder::new("phasync\\ext\\manage", handler!(manage))
            .arg(Arg::new("task", DataType::object("Closure")))
            .arg(Arg::new("poller", DataType::object("phasync\\ext\\Poller")))
            .arg(Arg::new("sleep", DataType::object("Closure")))
            .arg(Arg::new("timeoutException", DataType::String))
            .returns(DataType::Mixed, false, false),
    ]
}

fn error_handler_depth(php: &mut Php, _: Call) -> Result<i64> {
    Ok(crate::engine::exception::handler_depth(php))
}

fn manage(php: &mut Php, call: Call) -> Result<Zval> {
    let task = call.closure(1)?;
    let poller =
        call.object(2).and_then(Poller::of).ok_or_else(|| call.wrong_type(2, "of type phasync\\ext\\Poller"))?;
    let manager =
        Manager { poller, sleep: call.closure(3)?, timeout_exception: call.throwable_class(php, 4)?, grace: None };
    manager.poller.require_own_process(php)?;
    let is_library = manager.core(php).is_some();
    manager::begin(php, call, manager);
    closing::renew_allowance(php);
    let run = |php: &mut Php| bailout::guard(php, |php| task.call(php, []), abandon_all);
    let result = if is_library { running::drive(php, run) } else { run(php) };
    manager::end(php, call);
    if !manager::any(php) {
        owner::release_ended(php);
        transactions::forget(php);
    }
    result
}

/// After a fatal error no parked call will ever go on, and shutdown functions have yet to run.
fn abandon_all(php: &mut Php) {
    let managers = manager::take_all(php);
    pools::end_computations(php);
    abort::forget(php);
    multi_select::forget(php);
    pipes::forget(php);
    guard::abandon_all(php);
    drop(managers);
}
