//! The preempt function, and the slice of the running Fiber: when one begins, and when it is overdue.

use std::cell::{Cell, RefCell};
use std::io;
use std::time::Duration;

use super::jit::{self, Engine};
use super::raw::due;
use super::timer::{self, Slice, Timer};
use crate::engine::fiber::Switch;
use crate::engine::frame::Frame;
use crate::engine::{Closure, Php, interrupt};
use crate::runtime::{on, state};

pub const DEFAULT_INTERVAL: f64 = 0.1;
/// Ten years: longer would overflow the clock.
const MAX_INTERVAL: f64 = 3.2e8;

state! {
    #[until(RequestEnd)]
    static FUNCTION: RefCell<Option<Closure>> = RefCell::new(None);
    #[until(RequestEnd)]
    static INTERVAL: Cell<f64> = Cell::new(DEFAULT_INTERVAL);
    /// None while a function is set means that a fork has stopped it.
    #[until(RequestEnd)]
    static TIMER: RefCell<Option<Timer>> = RefCell::new(None);
    #[until(RequestEnd)]
    static SWITCHES: Cell<u64> = Cell::new(0);
}

on!(AfterRequest, |php| stop_timer(php));
// Both processes start a timer again when they answer this interrupt.
on!(BeforeFork, |php| {
    if is_timed(php) {
        stop_timer(php);
        request_interrupt();
    }
});

/// A Fiber that is resumed gets a new slice. One that resumed another goes on with its own.
#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    SWITCHES.update(php, |count| count.wrapping_add(1));
    if let Some(word) = switch.resumer_word {
        word.set(timer::present_slice().to_word());
    }
    match switch.target_word.and_then(|word| Slice::from_word(word.take())) {
        None => timer::begin_slice(),
        Some(slice) => {
            timer::set_slice(slice);
            if slice == Slice::ENDED {
                request_interrupt();
            }
        }
    }
}

/// Changes with every switch of Fibers.
pub fn switch_count(php: &Php) -> u64 {
    SWITCHES.get(php)
}

/// Returns the previous one, which stays if this fails.
pub fn replace_function(php: &Php, function: Option<Closure>, interval: f64) -> io::Result<Option<Closure>> {
    stop_timer(php);
    INTERVAL.set(php, interval);
    timer::begin_slice();
    if function.is_some() {
        start_timer(php)?;
    }
    Ok(FUNCTION.replace(php, function))
}

pub fn function(php: &Php) -> Option<Closure> {
    FUNCTION.borrow(php).clone()
}

pub fn is_preempt_function(php: &Php, frame: Frame) -> bool {
    FUNCTION.borrow(php).as_ref().is_some_and(|function| function.runs_in(frame))
}

pub fn interval(php: &Php) -> f64 {
    INTERVAL.get(php)
}

fn is_timed(php: &Php) -> bool {
    FUNCTION.borrow(php).is_some()
}

pub fn is_overdue(php: &Php) -> bool {
    is_timed(php) && timer::is_overdue()
}

/// Makes the running Fiber's slice overdue at once.
pub fn end(php: &Php) {
    if is_timed(php) {
        timer::set_slice(Slice::ENDED);
        request_interrupt();
    }
}

/// The slice stays overdue, but only the timer interrupts it from now on.
pub fn leave_to_timer() {
    if timer::present_slice() == Slice::ENDED {
        timer::set_slice(Slice::OVERDUE);
    }
}

/// Any thread may.
pub fn request_interrupt() {
    due::set(true);
    if jit::engine() != Engine::FragileJit {
        interrupt::raise();
    }
}

/// Has the timer go on after an interrupt. It interrupts the same slice again after `delay`.
pub fn rearm(php: &Php, delay: Duration) {
    if is_timed(php)
        && start_timer(php).is_ok()
        && let Some(timer) = TIMER.borrow(php).as_ref()
    {
        timer.rearm(delay);
    }
}

/// Like `rearm`, but holds only until `rearm` is next called.
pub fn rearm_for_now(php: &Php, delay: Duration) {
    if is_timed(php)
        && start_timer(php).is_ok()
        && let Some(timer) = TIMER.borrow(php).as_ref()
    {
        timer.rearm_for_now(delay);
    }
}

fn start_timer(php: &Php) -> io::Result<()> {
    let mut timer = TIMER.borrow_mut(php);
    if timer.is_none() {
        *timer = Some(Timer::start(Duration::from_secs_f64(interval(php).min(MAX_INTERVAL)), request_interrupt)?);
    }
    Ok(())
}

fn stop_timer(php: &Php) {
    drop(TIMER.take(php));
    due::set(false);
}
