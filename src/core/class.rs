//! The methods of `phasync\ext\Core`, which the library's `NativeCore` extends.

use ext_php_rs::args::Arg;
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};
use ext_php_rs::types::Zval;

use super::layout::{self, Coroutine, Status};
use super::scheduler::{Core, QUEUES};
use crate::engine::exception::{self, Kind, throw};
use crate::engine::record::{Record, View};
use crate::engine::{Call, Php, Result, handler, module, value};
use crate::runtime::released;

pub fn declare() -> ext_php_rs::error::Result<()> {
    let (record, status) = (DataType::ANY_OBJECT, DataType::ANY_OBJECT);
    let method = |name, handler, returns| FunctionBuilder::new(name, handler).returns(returns, false, false);
    let nullable = |name, handler, returns| FunctionBuilder::new(name, handler).returns(returns, false, true);
    let slot = || Arg::new("slot", DataType::Long);
    let methods = [
        FunctionBuilder::constructor(handler!(construct)).arg(Arg::new("sample", record)),
        method("caller", handler!(caller), record),
        method("inCoroutine", handler!(in_coroutine), DataType::Bool),
        method("start", handler!(start), status)
            .arg(Arg::new("coroutine", record))
            .arg(Arg::new("fn", DataType::object("Closure")))
            .arg(Arg::new("args", DataType::Array)),
        method("resume", handler!(resume), status).arg(Arg::new("coroutine", record)),
        method("suspend", handler!(suspend), DataType::Void).arg(Arg::new("status", status)),
        method("yield", handler!(yield_turn), DataType::Void),
        method("block", handler!(block), DataType::Mixed)
            .arg(Arg::new("wait", DataType::Long))
            .not_required()
            .arg(Arg::new("timeout", DataType::Double).allow_null().default("null")),
        method("wake", handler!(wake), DataType::Bool)
            .arg(Arg::new("waiter", record))
            .not_required()
            .arg(Arg::new("value", DataType::Mixed).default("null")),
        method("ready", handler!(ready), DataType::Void)
            .arg(Arg::new("coroutine", record))
            .not_required()
            .arg(Arg::new("first", DataType::Bool).default("false")),
        nullable("next", handler!(next), record),
        method("countReady", handler!(count_ready), DataType::Long),
        nullable("beginRound", handler!(begin_round), record),
        method("runRound", handler!(run_round), status),
        method("countTurns", handler!(count_turns), DataType::Long),
        method("endRound", handler!(end_round), DataType::Void),
        method("setTimer", handler!(set_timer), DataType::Void)
            .arg(Arg::new("owner", record))
            .arg(Arg::new("seconds", DataType::Double)),
        method("clearTimer", handler!(clear_timer), DataType::Void).arg(Arg::new("owner", record)),
        nullable("nextDeadline", handler!(next_deadline), DataType::Long),
        method("newSlot", handler!(new_slot), DataType::Long),
        method("park", handler!(park), DataType::Bool)
            .arg(slot())
            .arg(Arg::new("waiter", record))
            .arg(Arg::new("polled", DataType::Bool)),
        method("unpark", handler!(unpark), DataType::Bool).arg(slot()),
        method("vacate", handler!(vacate), DataType::Void).arg(slot()).arg(Arg::new("waiter", record)),
        method("countPolled", handler!(count_polled), DataType::Long),
        method("vacatePolled", handler!(vacate_polled), DataType::Array),
        method("countHeld", handler!(count_held), DataType::Long),
        method("sleep", handler!(sleep), DataType::Bool).arg(Arg::new("microseconds", DataType::Long)),
        method("reset", handler!(reset), DataType::Void),
    ];
    let class = ClassBuilder::new("phasync\\ext\\Core").flags(ClassFlags::Abstract);
    module::declare_plain(methods.into_iter().fold(class, |class, method| class.method(method, MethodFlags::Public)))
}

fn construct(php: &mut Php, call: Call) -> Result {
    let sample = View::argument(call, 1).object().ok_or_else(|| call.wrong_type(1, "a coroutine"))?;
    let this = View::this(call).object().ok_or_else(|| throw(php, Kind::Error, "The Core has no object"))?;
    layout::learn(php, &this, &sample).map_err(|problem| throw(php, Kind::Error, problem))
}

#[inline]
fn core(php: &Php, call: Call) -> Result<Core> {
    let core = View::this(call).object().and_then(|this| Core::of(php, this));
    core.ok_or_else(|| throw(php, Kind::Error, "The Core's constructor has not run"))
}

/// The Core, and the coroutine that is the argument of that `number`.
#[inline]
fn core_and(php: &Php, call: Call, number: u32) -> Result<(Core, Coroutine)> {
    let core = core(php, call)?;
    let coroutine = core.coroutine(View::argument(call, number));
    Ok((core, coroutine.ok_or_else(|| call.wrong_type(number, "a coroutine"))?))
}

fn or_null(coroutine: Option<Coroutine>) -> Zval {
    coroutine.map_or(Zval::new(), Record::into_zval)
}

fn caller(php: &mut Php, call: Call) -> Result<Zval> {
    core(php, call)?.caller(php).map(Record::into_zval)
}

fn in_coroutine(php: &mut Php, call: Call) -> Result<bool> {
    Ok(core(php, call)?.running().is_some())
}

fn start(php: &mut Php, call: Call) -> Result<Zval> {
    let (core, coroutine) = core_and(php, call, 1)?;
    let status = core.start(php, coroutine, &call.closure(2)?, View::argument(call, 3))?;
    Ok(core.status_value(status).copy())
}

fn resume(php: &mut Php, call: Call) -> Result<Zval> {
    let (core, coroutine) = core_and(php, call, 1)?;
    core.resume(php, coroutine).map(|status| core.status_value(status).copy())
}

fn suspend(php: &mut Php, call: Call) -> Result {
    let (core, given) = (core(php, call)?, View::argument(call, 1).object_address());
    let status = Status::ALL.into_iter().find(|status| core.status_value(*status).object_address() == given);
    core.suspend(php, status.ok_or_else(|| call.wrong_type(1, "a Status"))?)
}

fn yield_turn(php: &mut Php, call: Call) -> Result {
    core(php, call)?.yield_turn(php)
}

fn block(php: &mut Php, call: Call) -> Result<Zval> {
    let timeout = if call.is_null(2) { None } else { Some(call.seconds(php, 2, 0.0)?) };
    core(php, call)?.block(php, View::argument(call, 1).int(), timeout)
}

fn wake(php: &mut Php, call: Call) -> Result<bool> {
    let (core, waiter) = core_and(php, call, 1)?;
    Ok(core.wake(php, waiter, View::argument(call, 2)))
}

fn ready(php: &mut Php, call: Call) -> Result {
    let (_, coroutine) = core_and(php, call, 1)?;
    let ready = &mut QUEUES.borrow_mut(php).ready;
    if View::argument(call, 2).is_true() {
        ready.push_front(coroutine);
    } else {
        ready.push_back(coroutine);
    }
    Ok(())
}

fn next(php: &mut Php, _: Call) -> Result<Zval> {
    Ok(or_null(QUEUES.borrow_mut(php).ready.pop_front()))
}

fn count_ready(php: &mut Php, _: Call) -> Result<i64> {
    Ok(QUEUES.borrow(php).ready.len() as i64)
}

fn begin_round(php: &mut Php, call: Call) -> Result<Zval> {
    released::drop_all(php);
    exception::check()?;
    Ok(or_null(core(php, call)?.begin_round(php)))
}

fn run_round(php: &mut Php, call: Call) -> Result<Zval> {
    let core = core(php, call)?;
    core.run_round(php).map(|status| core.status_value(status).copy())
}

fn count_turns(php: &mut Php, _: Call) -> Result<i64> {
    Ok(QUEUES.borrow(php).turns() as i64)
}

fn end_round(php: &mut Php, _: Call) -> Result {
    QUEUES.borrow_mut(php).end_round();
    Ok(())
}

fn set_timer(php: &mut Php, call: Call) -> Result {
    let seconds = call.seconds(php, 2, 0.0)?;
    let (core, owner) = core_and(php, call, 1)?;
    QUEUES.borrow_mut(php).set_timer(core.layout.fields, &owner, seconds);
    Ok(())
}

fn clear_timer(php: &mut Php, call: Call) -> Result {
    let (core, owner) = core_and(php, call, 1)?;
    owner.set_int(core.layout.fields.deadline, 0);
    QUEUES.borrow_mut(php).remove_timer(core.layout.fields, &owner);
    Ok(())
}

fn next_deadline(php: &mut Php, call: Call) -> Result<Zval> {
    Ok(core(php, call)?.next_deadline(php).map_or(Zval::new(), |time| value::int(time as i64)))
}

fn new_slot(php: &mut Php, _: Call) -> Result<i64> {
    Ok(Core::new_slot(php))
}

fn park(php: &mut Php, call: Call) -> Result<bool> {
    let (core, waiter) = core_and(php, call, 2)?;
    Ok(core.park(php, View::argument(call, 1).int(), waiter, View::argument(call, 3).is_true()))
}

fn unpark(php: &mut Php, call: Call) -> Result<bool> {
    Ok(core(php, call)?.unpark(php, View::argument(call, 1).int()))
}

fn vacate(php: &mut Php, call: Call) -> Result {
    let (_, waiter) = core_and(php, call, 2)?;
    Core::vacate(php, View::argument(call, 1).int(), &waiter);
    Ok(())
}

fn count_polled(php: &mut Php, _: Call) -> Result<i64> {
    Ok(QUEUES.borrow(php).polled as i64)
}

fn vacate_polled(php: &mut Php, _: Call) -> Result<Zval> {
    let waiters = QUEUES.borrow_mut(php).vacate_polled();
    Ok(value::list(waiters.into_iter().map(Record::into_zval)))
}

fn count_held(php: &mut Php, _: Call) -> Result<i64> {
    let queues = QUEUES.borrow(php);
    Ok((queues.ready.len() + queues.timers.len() + queues.slots.len()) as i64)
}

/// The `$sleep` of manage().
fn sleep(php: &mut Php, call: Call) -> Result<bool> {
    core(php, call)?.sleep(php, View::argument(call, 1).int() as f64 / 1e6)
}

fn reset(php: &mut Php, call: Call) -> Result {
    core(php, call).map(|core| core.reset(php))
}
