//! What preemption declares to PHP: functions, attributes and a setting.

use std::cell::Cell;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use super::jit::{self, Engine};
use super::raw::due;
use super::rule::{self, Verdict};
use super::{checks, search, signals, slice, stop};
use crate::engine::exception::{Kind, throw};
use crate::engine::interrupt::{self, Handlers};
use crate::engine::module::function;
use crate::engine::{Call, Closure, Php, Result, ast, fiber, handler, module, output, settings};
use crate::runtime::state;

state! {
    /// The engine restores a setting itself.
    #[until(ProcessEnd)]
    static CONFIGURED_INTERVAL: Cell<f64> = Cell::new(0.0);
}

pub fn functions() -> [FunctionBuilder<'static>; 8] {
    let closure = DataType::object("Closure");
    let setter = |name, handler| function(name, handler, &[], DataType::Void).arg(Arg::new("fn", closure).allow_null());
    [
        FunctionBuilder::new("phasync\\ext\\set_preempt_function", handler!(set_preempt_function))
            .arg(Arg::new("fn", closure).allow_null())
            .not_required()
            .arg(Arg::new("minInterval", DataType::Double).default("0.1"))
            .returns(closure, false, true),
        setter("phasync\\ext\\set_stop_function", handler!(stop::set_function)),
        setter("phasync\\ext\\set_signal_error_function", handler!(signals::set_error_function)),
        function("phasync\\ext\\end_slice", handler!(end_slice), &[], DataType::Void),
        function("phasync\\ext\\preempt_function_interval", handler!(present_interval), &[], DataType::Double),
        function("phasync\\ext\\preempt_interval", handler!(configured_interval), &[], DataType::Double),
        function("phasync\\ext\\may_preempt", handler!(may_preempt), &[], DataType::Bool),
        function("phasync\\ext\\checkpoint", handler!(search::checkpoint), &[], DataType::Bool),
    ]
}

pub fn start(php: &Php, module_number: i32) -> ext_php_rs::error::Result<()> {
    due::declare(php, module_number);
    ast::install(php, |_, script| checks::add(script));
    // Code that was compiled without a JIT has no checks.
    for setting in [c"opcache.jit", c"opcache.jit_buffer_size"] {
        settings::separate_cached_code_by(setting);
    }
    module::declare_attribute::<false>("phasync\\Uninterruptible")?;
    module::declare_attribute::<true>("phasync\\ext\\LoopCode")
}

pub fn after_startup(php: &mut Php) {
    jit::watch(php);
    let handlers = Handlers {
        before_others: search::keep_timer_going,
        interrupted: search::interrupted,
        threw: signals::handler_threw,
        returned: search::returned,
    };
    interrupt::install(php, handlers);
}

/// The setting `phasync.preempt_interval`.
pub fn configure_interval(php: &Php, value: &str) -> std::result::Result<(), String> {
    let seconds = value.parse().ok().or(settings::as_switch(value).filter(|on| !on).map(|_| 0.0));
    let seconds =
        seconds.filter(|seconds| *seconds >= 0.0).ok_or("must be a number of seconds, such as 0.02, or 0 for off")?;
    CONFIGURED_INTERVAL.set(php, seconds);
    Ok(())
}

pub fn describe(php: &Php) -> String {
    match jit::engine() {
        _ if CONFIGURED_INTERVAL.get(php) == 0.0 => "off (phasync.preempt_interval is 0)",
        Engine::Interpreter => "on, by the VM interrupt flag",
        Engine::TracingJit => "on, by the VM interrupt flag and compiled checks (JIT)",
        Engine::FragileJit => "on, by compiled checks alone (JIT); off in code compiled before the JIT's mode was set",
    }
    .into()
}

fn set_preempt_function(php: &mut Php, call: Call) -> Result<Option<Closure>> {
    let (closure, interval) = (call.optional_closure(1)?, call.seconds(php, 2, slice::DEFAULT_INTERVAL)?);
    // The buffers that the main stack has open now, such as that of `output_buffering`, are no obstacle.
    if !fiber::is_inside() {
        output::change_signature(php);
    }
    slice::replace_function(php, closure, interval)
        .map_err(|error| throw(php, Kind::Runtime, &format!("Cannot start the thread that times preemption: {error}")))
}

fn end_slice(php: &mut Php, _: Call) -> Result {
    slice::end(php);
    Ok(())
}

fn present_interval(php: &mut Php, _: Call) -> Result<f64> {
    Ok(slice::interval(php))
}

fn configured_interval(php: &mut Php, _: Call) -> Result<f64> {
    Ok(CONFIGURED_INTERVAL.get(php))
}

/// The loop asks this, since it may have to suspend the starter of a coroutine that is preempted.
fn may_preempt(php: &mut Php, call: Call) -> Result<bool> {
    let verdict = call.frame().caller().map(|caller| rule::judge_switch(php, caller));
    Ok(matches!(verdict, Some(Verdict::Allowed | Verdict::LoopCode)))
}
