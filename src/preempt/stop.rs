//! `phasync\ext\set_stop_function`: ends a loop that cannot be preempted, by an exception.
//!
//! `$fn(false)` says whether the running Fiber is to be stopped, and `$fn(true)` throws.

use std::cell::{Cell, RefCell};

use crate::engine::{Call, Closure, Php, Result, bailout, fiber, value};
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    static FUNCTION: RefCell<Option<Closure>> = RefCell::new(None);
    #[until(RequestEnd)]
    static IS_RUNNING: Cell<bool> = Cell::new(false);
}

pub fn set_function(php: &mut Php, call: Call) -> Result {
    drop(FUNCTION.replace(php, call.optional_closure(1)?));
    Ok(())
}

pub fn is_set(php: &Php) -> bool {
    FUNCTION.borrow(php).is_some()
}

pub fn is_running(php: &Php) -> bool {
    IS_RUNNING.get(php)
}

pub fn is_wanted(php: &mut Php) -> bool {
    call(php, false)
}

pub fn throw(php: &mut Php) {
    call(php, true);
}

/// The callback runs where a switch would be unsafe, so it cannot make one.
fn call(php: &mut Php, at_boundary: bool) -> bool {
    let Some(function) = FUNCTION.borrow(php).clone() else { return false };
    let call = move |php: &mut Php| function.call(php, [value::boolean(at_boundary)]).is_ok_and(|said| said.is_true());
    IS_RUNNING.set(php, true);
    let said = bailout::guard(php, |php| fiber::without_switches(php, call), |php| IS_RUNNING.set(php, false));
    IS_RUNNING.set(php, false);
    said
}
