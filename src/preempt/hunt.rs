//! Gets from wherever an overdue slice is found to the next boundary between two iterations.
//!
//! The interpreter is stepped there, one check of the flag at a time. Stepping is slow, so after a few
//! steps the code is left to run, with a notice set for its return into a loop that may be preempted.
//! Code for a JIT is never stepped: it comes by itself, through a compiled check or the end of a trace.
//! In every case the timer rings again shortly, for the loop that the code has yet to reach.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::jit::{self, Engine};
use super::rule::{self, Verdict};
use super::{answer, ring, take_turn, timer};
use crate::zend::code::Code;
use crate::zend::frame::Frame;
use crate::zend::interrupt::{self, Landing, Paused};
use crate::zend::{Call, Result};

const MOST_STEPS: u32 = 24;
const RETRY: Duration = Duration::from_millis(1);
/// A loop without a check is found by luck until the JIT has compiled it, so the first tries come fast.
const QUICK_RETRY: Duration = Duration::from_micros(50);
const QUICK_TRIES: u32 = 40;
/// Looking at a deep stack takes time. The pause after it is this many times longer.
const PAUSE_FACTOR: u32 = 100;

thread_local! {
    static STEPS: Cell<u32> = const { Cell::new(0) };
    static TRIES: Cell<u32> = const { Cell::new(0) };
}

/// The VM has served its flag, whoever raised it.
pub fn landed(landing: Landing) {
    if !super::is_wanted() {
        return finish();
    }
    let Some(top) = landing.frame() else { return answer(RETRY) };
    match jit::engine() {
        Engine::Interpreter if landing.asks_again() => {}
        Engine::Interpreter => landed_in_interpreter(&landing, top),
        Engine::TracingJit => landed_in_trace(&landing, top),
        Engine::FragileJit => {}
    }
}

fn landed_in_interpreter(landing: &Landing, top: Frame) {
    let paused = landing.paused();
    let body = paused.and_then(|paused| paused.code().innermost_loop());
    if let (Some(paused), Some(body)) = (paused, &body)
        && paused.code().is_at_head(body)
    {
        match rule::judge(top) {
            Verdict::Allowed if preempt_at(paused) => return,
            Verdict::Under(_) | Verdict::NotNow => return leave_running(top),
            Verdict::Allowed | Verdict::LoopCode => {}
        }
    }
    STEPS.set(STEPS.get() + 1);
    if STEPS.get() > MOST_STEPS {
        let long_iteration =
            body.is_some() && STEPS.get() < 100 * MOST_STEPS && matches!(rule::judge(top), Verdict::Allowed);
        if !long_iteration {
            return leave_running(top);
        }
    }
    match paused {
        // Served from C, which goes on without another look at the flag.
        None => interrupt::raise(),
        Some(paused) if paused.step() => {}
        Some(_) => leave_running(top),
    }
}

fn landed_in_trace(landing: &Landing, top: Frame) {
    let at_boundary = |paused: &Paused| {
        let code = paused.code();
        // A loop that has a check may be in a trace that only called the interpreter for one opcode.
        code.innermost_loop().is_some_and(|body| {
            (code.is_at_head(&body) || code.is_at_condition(&body)) && !interrupt::has_check(code, &body)
        })
    };
    match landing.paused().filter(at_boundary) {
        Some(paused) if matches!(rule::judge(top), Verdict::Allowed) && preempt_at(paused) => {}
        _ => leave_running(top),
    }
}

/// `phasync\ext\checkpoint()`, which compiled checks call. Its result must be false.
pub fn checkpoint(call: Call) -> Result<bool> {
    let Some(top) = call.frame().caller() else { return Ok(false) };
    if let Some((code, position)) = top.code().and_then(|code| Some((code, code.position()?))) {
        // The fetch of the constant is a few opcodes before this call.
        interrupt::force_checks(code, position.saturating_sub(6)..=position, false);
    }
    interrupt::set_due(false);
    if !super::is_wanted() {
        finish();
    } else if !matches!(rule::judge(top), Verdict::Allowed) {
        leave_running(top);
    } else if let Some(closure) = take_turn() {
        finish();
        interrupt::call_from_caller(call, closure);
    }
    Ok(false)
}

/// Something that stood in the way has ended.
pub fn look_again() {
    if super::is_set() && timer::is_overdue() {
        ring();
    }
}

fn preempt_at(paused: Paused) -> bool {
    let code = paused.code();
    let Some(throw_site) = code.innermost_loop().and_then(|body| code.throw_site(&body)) else { return false };
    if let Some(closure) = take_turn() {
        finish();
        paused.call(closure, throw_site);
    }
    true
}

fn finish() {
    STEPS.set(0);
    TRIES.set(0);
    interrupt::set_due(false);
    answer(Duration::ZERO);
}

fn leave_running(top: Frame) {
    let start = Instant::now();
    STEPS.set(0);
    TRIES.set(TRIES.get().saturating_add(1));
    let verdict = rule::judge(top);
    let nearest_allowed = match verdict {
        Verdict::Allowed => Some(top),
        Verdict::NotNow => None,
        Verdict::LoopCode => top.caller(),
        Verdict::Under(obstacle) => obstacle.caller(),
    };
    let in_loop = |frame: &Frame| frame.code().and_then(Code::innermost_loop).is_some() && !rule::is_loop_code(*frame);
    if let Some(target) = nearest_allowed.and_then(|frame| frame.and_callers().find(in_loop)) {
        watch_return_to(target, top);
    }
    let by_luck = jit::engine() == Engine::TracingJit && TRIES.get() <= QUICK_TRIES;
    answer(if by_luck { QUICK_RETRY } else { RETRY }.max(start.elapsed() * PAUSE_FACTOR));
}

fn watch_return_to(target: Frame, top: Frame) {
    let compiled = jit::engine() != Engine::Interpreter;
    if let Some((code, body)) = target.code().and_then(|code| Some((code, code.innermost_loop()?))).filter(|_| compiled)
    {
        interrupt::force_checks(code, body, true);
    }
    let above: Vec<Frame> = top.and_callers().take_while(|frame| *frame != target).collect();
    if !compiled {
        // The outermost that can give notice: a generator and an included file cannot.
        above.iter().rev().any(|frame| interrupt::notify_on_return(*frame));
    } else if let Some(callee) = above.last().filter(|callee| callee.code().is_some() && callee.is_entered_from_c()) {
        // A trace may leave any other frame without looking at it.
        interrupt::notify_on_return(*callee);
    }
}
