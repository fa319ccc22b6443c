//! The switches at which the engine's state may have to change hands: those into and out of a coroutine.
//!
//! A coroutine is a Fiber that the native Core started. Any other Fiber has the state of whatever resumes it.
//! Each stack that is left keeps one word, which names its state. The shim deals by itself with a switch to one whose
//! word is the running one's, unless something has been touched or C code is half way through a call.

use std::cell::Cell;
use std::ffi::c_void;
use std::num::NonZeroUsize;

use super::aside::{Aside, Callers};
use super::fiber::Context;
use super::php::{Global, Php};
use super::raw::{globals, output};

/// No buffer is at this address, so the one comparison with the engine's top buffer tests for both.
const TOUCHED: usize = 1;

#[repr(C)]
struct Running {
    top_buffer: Cell<usize>,
    shared: Cell<usize>,
    holders: Cell<usize>,
    /// The stack that runs the loop.
    driver: Cell<Option<NonZeroUsize>>,
}

// SAFETY: each function below takes a `Php`, and the shim runs on PHP's thread.
unsafe impl Sync for Running {}

#[unsafe(export_name = "phasync_running")]
static RUNNING: Running =
    Running { top_buffer: Cell::new(TOUCHED), shared: Cell::new(0), holders: Cell::new(0), driver: Cell::new(None) };
static IS_IN_C: Global<Cell<bool>> = Global::new(Cell::new(false));

/// A switch that is about to be made. The frames are still those of the stack that is left, down to its coroutine.
#[repr(C)]
pub struct Handover<'a> {
    /// The word of the stack that is left. None if it has ended.
    pub left: Option<&'a Cell<usize>>,
    /// None for a new coroutine.
    pub entered: Option<&'a Cell<usize>>,
    /// The stack that is left runs the loop, or is under no coroutine.
    pub is_loop: bool,
    /// C code on it has called PHP code that is still running.
    pub is_nested: bool,
    /// True if the Fiber that is left has ended by exit() or a fatal error, which goes on in the next.
    pub is_exit: bool,
    pub is_fatal: bool,
    pub to: Context,
}

pub trait Coroutines {
    /// No PHP code may run in it.
    fn hand_over(php: &mut Php, handover: &Handover);
    /// The function of one that may have state of its own has returned or thrown. It can still wait.
    fn ending(php: &mut Php);
}

unsafe extern "C" {
    fn phasync_observe_coroutines(hand_over: extern "C" fn(&Handover), ending: extern "C" fn());
    safe fn phasync_is_coroutine() -> bool;
    safe fn phasync_host() -> *mut c_void;
    safe fn phasync_is_nested() -> bool;
    safe fn phasync_is_touched() -> bool;
}

/// Call it at start-up.
pub fn observe<C: Coroutines>() {
    extern "C" fn hand_over<C: Coroutines>(handover: &Handover) {
        // SAFETY: the engine switches on its thread.
        C::hand_over(&mut unsafe { Php::assume() }, handover);
    }
    extern "C" fn ending<C: Coroutines>() {
        // SAFETY: a coroutine runs on PHP's thread.
        C::ending(&mut unsafe { Php::assume() });
    }
    // SAFETY: the library is never unloaded, so both stay valid.
    unsafe { phasync_observe_coroutines(hand_over::<C>, ending::<C>) };
}

/// Returns true if the running Fiber is itself a coroutine.
#[inline]
pub fn is_coroutine() -> bool {
    phasync_is_coroutine()
}

/// Returns true if the running Fiber is a coroutine, or a coroutine waits for it.
pub fn is_under_coroutine() -> bool {
    !phasync_host().is_null()
}

/// Returns the coroutine that is running, or that waits for the running Fiber.
pub fn host() -> Option<Context> {
    is_under_coroutine().then(|| Context::at(phasync_host()))
}

/// Returns true if C code on the running Fiber has called PHP code that is still running.
#[inline]
pub fn is_nested() -> bool {
    phasync_is_nested()
}

/// Runs `task`, which is the loop. The C functions below it are put aside once, and not at each switch.
pub fn drive<T>(php: &mut Php, task: impl FnOnce(&mut Php) -> T) -> T {
    let aside = Aside::take(php, Callers { pcre: true, mb_regex: false, soap: true });
    // SAFETY: read on PHP's thread.
    let outer = RUNNING.driver.replace(NonZeroUsize::new(unsafe { (*globals()).current_fiber_context.addr() }));
    touch(php);
    let result = task(php);
    RUNNING.driver.set(outer);
    if let Some(aside) = aside {
        aside.put(php);
    }
    result
}

/// Has the next switch look at all of the state.
#[inline]
pub fn touch(_: &Php) {
    RUNNING.top_buffer.set(TOUCHED);
}

/// The word of `share`, if that still holds.
#[inline]
pub fn shared(_: &Php) -> Option<usize> {
    (!phasync_is_touched()).then(|| RUNNING.shared.get())
}

/// Counts one more holder of that.
#[inline]
pub fn add_holder(php: &Php) -> Option<usize> {
    let word = shared(php)?;
    RUNNING.holders.set(RUNNING.holders.get() + 1);
    Some(word)
}

/// Counts one less, if that is `word` and the running stack is not the last.
#[inline]
pub fn remove_holder(php: &Php, word: usize) -> bool {
    let is_shared = shared(php) == Some(word) && RUNNING.holders.get() > 1;
    RUNNING.holders.set(RUNNING.holders.get() - usize::from(is_shared));
    is_shared
}

/// Says that the engine has exactly the state that `word` names, and how many stacks have that, with the running one.
pub fn share(_: &Php, word: usize, holders: usize) {
    RUNNING.top_buffer.set(output().active.addr());
    RUNNING.shared.set(word);
    RUNNING.holders.set(holders);
}

/// Ends that. Gives the word, or 0, and the number of its holders by now.
pub fn unshare(php: &Php) -> (usize, usize) {
    touch(php);
    (RUNNING.shared.replace(0), RUNNING.holders.replace(0))
}

/// Runs `wait` for a hook that the engine has called half way through something, with no frame to show it.
pub fn from_c<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    touch(php);
    IS_IN_C.set(php, true);
    let result = wait(php);
    IS_IN_C.set(php, false);
    touch(php);
    result
}

/// Returns true if the switch that is being made is that of such a wait.
pub fn take_from_c(php: &Php) -> bool {
    IS_IN_C.replace(php, false)
}
