//! Keeps what the soap module changes in the globals of others from the coroutines that run while it waits.

#[allow(unsafe_code)]
mod raw;

use std::cell::RefCell;
use std::rc::Rc;

use self::raw::Globals;
use crate::engine::frame::FrameId;
use crate::engine::{Call, Php, running};
use crate::runtime::state;

state! {
    /// For each running call, those globals as they were when it began.
    #[until(RequestEnd)]
    static OUTSIDE: RefCell<Vec<(FrameId, Rc<Globals>)>> = RefCell::new(Vec::new());
}

pub fn during(php: &mut Php, call: Call, proceed: impl FnOnce(&mut Php)) {
    let frame = call.frame().id();
    let forget = |php: &Php| OUTSIDE.borrow_mut(php).extract_if(.., |outside| outside.0 == frame).next();
    // A fatal error may have left one behind at this address.
    drop(forget(php));
    if let Some(globals) = Globals::read(php) {
        OUTSIDE.borrow_mut(php).push((frame, Rc::new(globals)));
    }
    proceed(php);
    drop(forget(php));
}

/// Runs `wait` with the globals of `call` put aside.
pub fn aside<T>(php: &mut Php, call: Call, wait: impl FnOnce(&mut Php) -> T) -> T {
    let outside = OUTSIDE.borrow(php).iter().find(|outside| outside.0 == call.frame().id()).cloned();
    // The switch then puts the module's own globals aside too.
    let wait = |php: &mut Php| running::from_c(php, wait);
    match outside {
        Some((_, globals)) => globals.restored_for(php, wait),
        None => wait(php),
    }
}
