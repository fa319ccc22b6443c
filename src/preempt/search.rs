//! Gets from wherever an overdue slice is found to the next boundary between two iterations.
//!
//! The interpreter is stepped there, one check of the flag at a time. Stepping is slow, so after a few
//! steps the code is left to run, with a notice set for its return into a loop that may be preempted.
//! Code for a JIT is never stepped: it comes by itself, through a compiled check or the end of a trace.
//! In every case the timer interrupts again shortly, for the loop that the code has yet to reach.
//!
//! Each such attempt that finds a switch forbidden asks the stop function. Once that has said yes, the
//! search is for a boundary at which the loop may be stopped.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::jit::{self, Engine};
use super::raw::due;
use super::rule::{self, Verdict};
use super::{slice, stop, timer};
use crate::engine::code::Code;
use crate::engine::fiber::{self, Context};
use crate::engine::frame::Frame;
use crate::engine::interrupt::{self, Interrupt, Paused};
use crate::engine::{self, Call, Php, Result, exception};
use crate::runtime::state;

const MAX_STEPS: u32 = 24;
const RETRY: Duration = Duration::from_millis(1);
/// A loop without a check is found by luck until the JIT has compiled it, so the first attempts come fast.
const QUICK_RETRY: Duration = Duration::from_micros(50);
const QUICK_ATTEMPTS: u32 = 40;
/// Looking at a deep stack takes time. The pause after it is this many times longer.
const PAUSE_FACTOR: u32 = 100;

/// From an interrupt by the timer until the code is left to run.
#[derive(Clone, Copy)]
struct Attempt {
    steps: u32,
    has_judged: bool,
    has_asked: bool,
}

const NEW_ATTEMPT: Attempt = Attempt { steps: 0, has_judged: false, has_asked: false };

state! {
    #[until(RequestEnd)]
    static ATTEMPT: Cell<Attempt> = Cell::new(NEW_ATTEMPT);
    /// How many have failed in this slice.
    #[until(RequestEnd)]
    static ATTEMPTS: Cell<u32> = Cell::new(0);
    #[until(RequestEnd)]
    static WANTS_INTERRUPT: Cell<bool> = Cell::new(false);
    /// The Fiber for which the stop function has said yes.
    #[until(RequestEnd)]
    static STOPPING: Cell<Option<Context>> = Cell::new(None);
}

/// A place between two iterations.
#[derive(Clone, Copy)]
enum Boundary<'a> {
    Paused(interrupt::BetweenIterations<'a>),
    Check(Call<'a>),
}

impl<'a> Boundary<'a> {
    fn at(frame: Paused<'a>) -> Option<Self> {
        frame.between_iterations().map(Self::Paused)
    }

    /// What `action` throws comes from here.
    fn run(self, php: &mut Php, action: impl FnOnce(&mut Php)) {
        match self {
            Self::Paused(frame) => frame.run(php, action),
            Self::Check(call) => interrupt::run_in_caller(php, call, action),
        }
    }
}

/// A signal handler that runs on the timer's interrupt must be interrupted in its turn.
pub fn keep_timer_going(php: &Php) {
    slice::rearm_for_now(php, RETRY);
}

/// The VM has served its flag, whoever raised it.
pub fn interrupted(php: &mut Php, interrupt: Interrupt) {
    if !is_on(php) {
        return;
    }
    let Some(top) = interrupt.frame else { return slice::rearm(php, RETRY) };
    match jit::engine() {
        Engine::Interpreter if interrupt.recheck(php) => {}
        Engine::Interpreter => in_interpreter(php, &interrupt, top),
        Engine::TracingJit => in_trace(php, &interrupt, top),
        Engine::FragileJit => {}
    }
}

/// `phasync\ext\checkpoint()`, which compiled checks call. Its result must be false.
pub fn checkpoint(php: &mut Php, call: Call) -> Result<bool> {
    let Some(top) = call.frame().caller() else { return Ok(false) };
    if let Some((code, position)) = Code::of(top).and_then(|code| Some((code, code.position()?))) {
        // The fetch of the constant is a few opcodes before this call.
        due::force_checks(code, position.saturating_sub(6)..=position, false);
    }
    due::set(false);
    // Under a fragile JIT the timer raises no interrupt, and a copy's alarm would go unheard.
    engine::interrupt::run_after_others(php);
    if engine::exception::check().is_err() {
        look_again(php);
    } else if is_on(php) && !use_boundary(php, Boundary::Check(call), top) {
        leave_running(php, top);
    }
    Ok(false)
}

/// Something that stood in the way has ended.
pub fn look_again(php: &Php) {
    if slice::is_overdue(php) {
        slice::request_interrupt();
    }
}

/// Has the VM interrupted once `frame` has returned. Under a JIT it does nothing: a trace may leave a frame unseen.
pub fn interrupt_on_return(php: &Php, frame: Frame) {
    if jit::engine() == Engine::Interpreter && interrupt::notify_on_return(frame) {
        WANTS_INTERRUPT.set(php, true);
    }
}

/// A watched frame is ending.
pub fn returned(php: &Php) {
    if WANTS_INTERRUPT.replace(php, false) {
        interrupt::raise();
    }
    look_again(php);
}

/// Returns true if there is anything to search for. If not, this has ended the search.
fn is_on(php: &Php) -> bool {
    // The attempt that called the stop function goes on after it.
    if stop::is_running(php) {
        return false;
    }
    let is_overdue = slice::is_overdue(php);
    if !is_overdue {
        finish(php);
    }
    is_overdue
}

fn in_interpreter(php: &mut Php, interrupt: &Interrupt, top: Frame) {
    let paused = interrupt.paused();
    let body = paused.and_then(|paused| paused.code().innermost_loop());
    let at_head = paused.filter(|paused| body.as_ref().is_some_and(|body| paused.code().is_at_head(body)));
    if let Some(boundary) = at_head.and_then(Boundary::at) {
        if use_boundary(php, boundary, top) {
            return;
        }
        if judge(php, top).is_blocked() {
            return leave_running(php, top);
        }
    } else if paused.is_some() && may_ask(php, top) && !ATTEMPT.get(php).has_judged {
        // An iteration may be too long for the steps that are taken without knowing that it is to be stopped.
        ATTEMPT.update(php, |attempt| Attempt { has_judged: true, ..attempt });
        if rule::judge_switch(php, top).is_blocked() && ask(php).is_err() {
            return end_attempt(php, RETRY);
        }
    }
    let steps = ATTEMPT.get(php).steps + 1;
    ATTEMPT.update(php, |attempt| Attempt { steps, ..attempt });
    let is_long_iteration = || body.is_some() && steps < 100 * MAX_STEPS && judge(php, top) == Verdict::Allowed;
    if steps > MAX_STEPS && !is_long_iteration() {
        return leave_running(php, top);
    }
    match paused {
        // Served from C, which goes on without another look at the flag.
        None => interrupt::raise(),
        Some(paused) if paused.step(php) => {}
        Some(_) => leave_running(php, top),
    }
}

fn in_trace(php: &mut Php, interrupt: &Interrupt, top: Frame) {
    let is_at_boundary = |paused: &Paused| {
        let code = paused.code();
        // A loop that has a check may be in a trace that only called the interpreter for one opcode.
        code.innermost_loop()
            .is_some_and(|body| (code.is_at_head(&body) || code.is_at_condition(&body)) && !due::has_check(code, &body))
    };
    let boundary = interrupt.paused().filter(is_at_boundary).and_then(Boundary::at);
    if !boundary.is_some_and(|boundary| use_boundary(php, boundary, top)) {
        leave_running(php, top);
    }
}

fn is_stopping(php: &Php) -> bool {
    STOPPING.get(php) == Some(fiber::current())
}

/// By the rule of what the search is for.
fn judge<'a>(php: &Php, top: Frame<'a>) -> Verdict<'a> {
    let for_stop = is_stopping(php).then(|| rule::judge_stop(php, top)).filter(|verdict| *verdict != Verdict::NotNow);
    for_stop.unwrap_or_else(|| rule::judge_switch(php, top))
}

fn may_ask(php: &Php, top: Frame) -> bool {
    stop::is_set(php) && !ATTEMPT.get(php).has_asked && !rule::is_loop_code(top)
}

/// Also when it has said yes before: that may no longer hold.
fn ask(php: &mut Php) -> Result {
    ATTEMPT.update(php, |attempt| Attempt { has_asked: true, ..attempt });
    let is_wanted = stop::is_wanted(php);
    STOPPING.set(php, is_wanted.then(fiber::current));
    exception::check()
}

/// Stops or preempts the loop in `top`. False if neither can be done here.
fn use_boundary(php: &mut Php, boundary: Boundary, top: Frame) -> bool {
    let verdict = rule::judge_switch(php, top);
    if verdict.is_blocked() && may_ask(php, top) {
        boundary.run(php, |php| _ = ask(php));
    }
    if exception::check().is_err() {
        end_attempt(php, RETRY);
    } else if is_stopping(php) && rule::judge_stop(php, top) == Verdict::Allowed {
        STOPPING.set(php, None);
        boundary.run(php, stop::throw);
        end_attempt(php, RETRY);
    } else if verdict == Verdict::Allowed {
        boundary.run(php, |php| preempt(php, top));
    } else {
        return false;
    }
    true
}

fn preempt(php: &mut Php, top: Frame) {
    let Some(function) = slice::function(php) else { return finish(php) };
    timer::begin_slice();
    finish(php);
    let switches = slice::switch_count(php);
    drop(function.call(php, []));
    drop(function);
    // A loop does not switch from a Fiber that is not its own, but may want it stopped.
    if slice::switch_count(php) == switches
        && exception::check().is_ok()
        && stop::is_set(php)
        && rule::judge_stop(php, top) == Verdict::Allowed
        && stop::is_wanted(php)
    {
        stop::throw(php);
    }
    // The time that these took is not the loop's: after a slow function, it would never get to run.
    timer::begin_slice();
    finish(php);
}

fn finish(php: &Php) {
    ATTEMPTS.set(php, 0);
    STOPPING.set(php, None);
    due::set(false);
    end_attempt(php, Duration::ZERO);
}

fn end_attempt(php: &Php, next_after: Duration) {
    ATTEMPT.set(php, NEW_ATTEMPT);
    slice::rearm(php, next_after);
}

fn leave_running(php: &Php, top: Frame) {
    let start = Instant::now();
    ATTEMPTS.update(php, |attempts| attempts.saturating_add(1));
    let verdict = judge(php, top);
    let nearest_allowed = match verdict {
        Verdict::Allowed => Some(top),
        Verdict::NotNow => None,
        Verdict::LoopCode => top.caller(),
        Verdict::Under(obstacle) => obstacle.caller(),
    };
    let in_loop = |frame| Code::of(frame).filter(|code| code.innermost_loop().is_some() && !rule::is_loop_code(frame));
    if let Some(target) = nearest_allowed.and_then(|frame| frame.and_callers().find_map(in_loop)) {
        watch_return_to(target, top);
    }
    if verdict.is_blocked() && ATTEMPT.get(php).has_asked == stop::is_set(php) {
        slice::leave_to_timer();
    }
    let by_luck = jit::engine() == Engine::TracingJit && ATTEMPTS.get(php) <= QUICK_ATTEMPTS;
    end_attempt(php, if by_luck { QUICK_RETRY } else { RETRY }.max(start.elapsed() * PAUSE_FACTOR));
}

fn watch_return_to(target: Code, top: Frame) {
    let compiled = jit::engine() != Engine::Interpreter;
    if let Some(body) = target.innermost_loop().filter(|_| compiled) {
        due::force_checks(target, body, true);
    }
    let above: Vec<Frame> = top.and_callers().take_while(|frame| *frame != target.frame()).collect();
    if !compiled {
        // The outermost that can give notice: a generator and an included file cannot.
        for frame in above.into_iter().rev() {
            if interrupt::notify_on_return(frame) {
                break;
            }
        }
    } else if let Some(callee) = above.last().filter(|callee| !callee.is_internal() && callee.is_entered_from_c()) {
        // A trace may leave any other frame without looking at it.
        interrupt::notify_on_return(*callee);
    }
}
