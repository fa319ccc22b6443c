//! `phasync\ext\set_preempt_function`: calls a closure between two iterations of a loop that has had its time.
//!
//! `timer` says when, `hunt` finds the place, and `rule` says whether a switch is allowed there.

mod checks;
mod hunt;
mod jit;
mod rule;
mod timer;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use jit::Engine;
use rule::Verdict;
use timer::{Slice, Timer};

use crate::reactor::threads;
use crate::zend::exception::{Kind, throw};
use crate::zend::fiber::{Context, Switch};
use crate::zend::wrap::{Function, Wrapped};
use crate::zend::{Call, Closure, Result, ast, handler, interrupt, module, output, settings};

const DEFAULT_INTERVAL: f64 = 0.1;
/// Ten years: longer would overflow the clock.
const LONGEST_INTERVAL: f64 = 3.2e8;

thread_local! {
    static CLOSURE: RefCell<Option<Closure>> = const { RefCell::new(None) };
    /// Whether there is a closure. Has no destructor, so it can be read on any thread at any time.
    static IS_SET: Cell<bool> = const { Cell::new(false) };
    static INTERVAL: Cell<f64> = const { Cell::new(DEFAULT_INTERVAL) };
    static CONFIGURED_INTERVAL: Cell<f64> = const { Cell::new(0.0) };
    /// None while a closure is set means that a fork has stopped it.
    static TIMER: RefCell<Option<Timer>> = const { RefCell::new(None) };
    /// The stacks that wait for a Fiber which they resumed, each with its slice, outermost first.
    static RESUMERS: RefCell<Vec<(Context, Slice)>> = const { RefCell::new(Vec::new()) };
}

pub fn functions() -> [FunctionBuilder<'static>; 5] {
    let closure = DataType::object("Closure");
    [
        FunctionBuilder::new("phasync\\ext\\set_preempt_function", handler!(set_preempt_function))
            .arg(Arg::new("fn", closure).allow_null())
            .not_required()
            .arg(Arg::new("minInterval", DataType::Double).default("0.1"))
            .returns(closure, false, true),
        FunctionBuilder::new("phasync\\ext\\preempt_function_interval", handler!(present_interval)).returns(
            DataType::Double,
            false,
            false,
        ),
        FunctionBuilder::new("phasync\\ext\\preempt_interval", handler!(configured_interval)).returns(
            DataType::Double,
            false,
            false,
        ),
        FunctionBuilder::new("phasync\\ext\\may_preempt", handler!(may_preempt)).returns(DataType::Bool, false, false),
        FunctionBuilder::new("phasync\\ext\\checkpoint", handler!(hunt::checkpoint)).returns(
            DataType::Bool,
            false,
            false,
        ),
    ]
}

pub fn start(module_number: i32) -> ext_php_rs::error::Result<()> {
    interrupt::register(module_number);
    ast::install(checks::add);
    // Code that was compiled without a JIT has no checks.
    [c"opcache.jit", c"opcache.jit_buffer_size"].into_iter().for_each(settings::separate_cached_code_by);
    threads::before_fork(stop_for_fork);
    module::declare_attribute::<false>("phasync\\Uninterruptible")?;
    module::declare_attribute::<true>("phasync\\ext\\LoopCode")
}

pub fn after_startup() {
    fn close_buffer(wrapped: Wrapped) {
        wrapped.proceed();
        output::note_close();
        hunt::look_again();
    }
    jit::watch();
    interrupt::install(hunt::landed, hunt::look_again);
    let closers = ["ob_end_clean", "ob_end_flush", "ob_get_clean", "ob_get_flush"];
    closers.into_iter().filter_map(Function::named).for_each(|function| function.wrap(close_buffer, 0));
}

pub fn end_request() {
    drop(replace_closure(None));
    INTERVAL.set(DEFAULT_INTERVAL);
    RESUMERS.take();
}

/// A session handler or a stream wrapper can set a closure after `end_request`. It has gone with the request.
pub fn forget_request() {
    std::mem::forget(replace_closure(None));
    end_request();
}

/// The setting `phasync.preempt_interval`.
pub fn configure_interval(value: &str) -> std::result::Result<(), String> {
    let seconds = value.parse().ok().or(settings::as_switch(value).filter(|on| !on).map(|_| 0.0));
    let seconds =
        seconds.filter(|seconds| *seconds >= 0.0).ok_or("must be a number of seconds, such as 0.02, or 0 for off")?;
    CONFIGURED_INTERVAL.set(seconds);
    Ok(())
}

pub fn describe() -> String {
    match jit::engine() {
        _ if CONFIGURED_INTERVAL.get() == 0.0 => "off (phasync.preempt_interval is 0)",
        Engine::Interpreter => "on, by the VM interrupt flag",
        Engine::TracingJit => "on, by the VM interrupt flag and compiled checks (JIT)",
        Engine::FragileJit => "on, by compiled checks alone (JIT); off in code compiled before the JIT's mode was set",
    }
    .into()
}

/// A Fiber that is resumed gets a new slice. One that resumed another goes on with its own.
pub fn note_switch(switch: &Switch) {
    RESUMERS.with_borrow_mut(|resumers| match resumers.pop_if(|resumer| resumer.0 == switch.to) {
        Some((_, slice)) if !resumers.is_empty() => timer::continue_slice(slice),
        Some(_) => drop(timer::begin_slice()),
        None => resumers.push((switch.from, timer::begin_slice())),
    });
}

fn set_preempt_function(call: Call) -> Result<Option<Closure>> {
    let closure = if call.is_null(1) { None } else { Some(call.closure(1)?) };
    INTERVAL.set(call.seconds(2, DEFAULT_INTERVAL)?);
    let previous = replace_closure(closure);
    output::overlook_present();
    timer::begin_slice();
    if let Err(error) = start_timer() {
        drop(replace_closure(previous));
        return Err(throw(Kind::Runtime, &format!("Cannot start the thread that times preemption: {error}")));
    }
    Ok(previous)
}

fn present_interval(_: Call) -> Result<f64> {
    Ok(INTERVAL.get())
}

fn configured_interval(_: Call) -> Result<f64> {
    Ok(CONFIGURED_INTERVAL.get())
}

/// For the loop, which may have to suspend the starter of a coroutine that is preempted.
fn may_preempt(call: Call) -> Result<bool> {
    Ok(call.frame().caller().is_some_and(|caller| matches!(rule::judge(caller), Verdict::Allowed | Verdict::LoopCode)))
}

/// Stops the timer too.
fn replace_closure(closure: Option<Closure>) -> Option<Closure> {
    drop(TIMER.take());
    interrupt::set_due(false);
    IS_SET.set(closure.is_some());
    CLOSURE.replace(closure)
}

fn start_timer() -> std::io::Result<()> {
    if is_set() && TIMER.with_borrow(Option::is_none) {
        TIMER.set(Some(Timer::start(Duration::from_secs_f64(INTERVAL.get().min(LONGEST_INTERVAL)), ring)?));
    }
    Ok(())
}

/// Both processes start a timer again when they answer this ring.
extern "C" fn stop_for_fork() {
    if is_set() {
        drop(TIMER.take());
        ring();
    }
}

/// Asks for PHP's attention, from any thread.
fn ring() {
    interrupt::set_due(true);
    if jit::engine() != Engine::FragileJit {
        interrupt::raise();
    }
}

/// Has the timer go on. It rings again for the same slice after `delay`.
fn answer(delay: Duration) {
    if is_set() && start_timer().is_ok() {
        TIMER.with_borrow(|timer| timer.as_ref().map(|timer| timer.answer(delay)));
    }
}

fn is_set() -> bool {
    IS_SET.get()
}

fn is_wanted() -> bool {
    is_set() && timer::is_overdue()
}

/// The closure to call now. Whatever it does, a new slice has begun.
fn take_turn() -> Option<Closure> {
    timer::begin_slice();
    CLOSURE.with_borrow(Clone::clone)
}
