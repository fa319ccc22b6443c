//! `phasync\ext\set_signal_error_function`: takes what an asynchronous signal handler throws into a loop's own code.
//!
//! That code could lose a wake-up to an exception from between any two of its statements.

use std::cell::RefCell;

use super::rule;
use crate::engine::interrupt::HandlerError;
use crate::engine::{Call, Closure, Php, Result, fiber};
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    static FUNCTION: RefCell<Option<Closure>> = RefCell::new(None);
}

pub fn set_error_function(php: &mut Php, call: Call) -> Result {
    drop(FUNCTION.replace(php, call.optional_closure(1)?));
    Ok(())
}

pub fn handler_threw(php: &mut Php, error: HandlerError) {
    // The flag is also served at the end of an internal function, from where the exception would go to its caller.
    let lands_in = error.frame.and_callers().find(|frame| !frame.is_internal());
    let function = FUNCTION.borrow(php).clone().filter(|_| lands_in.is_some_and(rule::is_loop_code));
    if let Some(function) = function
        && let Some(error) = error.take()
    {
        fiber::without_switches(php, |php| drop(function.call(php, [error.to_zval()])));
    }
}
