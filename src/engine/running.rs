//! The switches at which the engine's state may have to change hands: those into and out of a coroutine.
//!
//! A coroutine is a Fiber that the native Core started. Any other Fiber has the state of whatever resumes it.
//! Each stack that is left keeps one word, which names its state. `observer` deals by itself with a switch to one whose
//! word is the running one's, unless something has been touched or C code is half way through a call.

use std::cell::Cell;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, basic_globals, zend_execute_data, zend_fiber_context};

use super::aside::{Aside, Callers};
use super::context;
use super::fiber::Context;
use super::foreign::{phasync_json_error, phasync_pcre_error};
use super::php::{Global, Php};
use super::raw::{globals, output};

/// No buffer is at this address, so the one comparison with the engine's top buffer tests for both.
const TOUCHED: usize = 1;

pub(super) struct Running {
    top_buffer: Cell<usize>,
    pub shared: Cell<usize>,
    pub holders: Cell<usize>,
    /// The stack that runs the loop.
    pub driver: Cell<*mut zend_fiber_context>,
    /// The coroutine that is ending by exit() or a fatal error.
    pub leaving: Cell<*mut zend_fiber_context>,
}

// SAFETY: only PHP's thread uses it.
unsafe impl Sync for Running {}

pub(super) static RUNNING: Running = Running {
    top_buffer: Cell::new(TOUCHED),
    shared: Cell::new(0),
    holders: Cell::new(0),
    driver: Cell::new(null_mut()),
    leaving: Cell::new(null_mut()),
};
static IS_IN_C: Global<Cell<bool>> = Global::new(Cell::new(false));

/// A switch that is about to be made. The frames are still those of the stack that is left, down to its coroutine.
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

#[derive(Clone, Copy)]
pub struct Hooks {
    /// No PHP code may run in it.
    pub hand_over: fn(&mut Php, &Handover),
    /// The function of a coroutine that may have state of its own has returned or thrown. It can still wait.
    pub ending: fn(&mut Php),
}

static HOOKS: Global<Cell<Hooks>> = Global::new(Cell::new(Hooks { hand_over: |_, _| (), ending: |_| () }));

/// Call it at start-up.
pub fn observe(php: &Php, hooks: Hooks) {
    HOOKS.set(php, hooks);
}

pub(super) fn hand_over(php: &mut Php, handover: &Handover) {
    (HOOKS.get(php).hand_over)(php, handover);
}

/// The function of the running coroutine has returned or thrown.
#[inline]
pub(super) fn end_coroutine(php: &mut Php) {
    if is_touched(php) || RUNNING.holders.get() == 1 {
        (HOOKS.get(php).ending)(php);
    }
}

/// The running coroutine ends by exit() or a fatal error.
pub(super) fn leave_for_good(php: &Php) {
    RUNNING.leaving.set(context::current());
    touch(php);
}

/// The frame at the bottom of a Fiber stands for no function, so it has fields to spare. They start as 0.
///
/// # Safety
/// `context` is live, and has started.
#[inline]
unsafe fn bottom_of(context: *mut zend_fiber_context) -> *mut zend_execute_data {
    // SAFETY: a frame is plain data.
    static mut OF_MAIN_STACK: zend_execute_data = unsafe { std::mem::zeroed() };
    // SAFETY: the caller vouches for the context.
    unsafe { context::fiber_of(context).map_or(&raw mut OF_MAIN_STACK, |fiber| (*fiber).stack_bottom) }
}

/// # Safety
/// `bottom` is the frame at the bottom of a stack that lasts for `'a`.
#[inline]
pub(super) unsafe fn word_at<'a>(bottom: *mut zend_execute_data) -> &'a Cell<usize> {
    // SAFETY: the caller vouches for the frame.
    unsafe { &*(&raw mut (*bottom).run_time_cache).cast() }
}

/// # Safety
/// `context` has started, and lasts for `'a`.
#[inline]
pub(super) unsafe fn word_of<'a>(context: *mut zend_fiber_context) -> &'a Cell<usize> {
    // SAFETY: the caller vouches for the context.
    unsafe { word_at(bottom_of(context)) }
}

/// A second word of the running stack, with which it signs its output buffers.
pub(super) fn signature(_: &Php) -> &Cell<usize> {
    // SAFETY: the running stack stays until a call into PHP.
    unsafe { &*(&raw mut (*bottom_of(context::current())).return_value).cast() }
}

/// Returns true if the running Fiber is itself a coroutine.
#[inline]
pub fn is_coroutine() -> bool {
    // SAFETY: the running context is live.
    unsafe { context::is_coroutine(context::current()) }
}

#[inline]
pub(super) fn host_context() -> Option<*mut zend_fiber_context> {
    let mut above_loop = context::and_resumers().take_while(|context| *context != RUNNING.driver.get());
    // SAFETY: each is live.
    above_loop.find(|context| unsafe { context::is_coroutine(*context) })
}

/// Returns true if the running Fiber is a coroutine, or a coroutine waits for it.
pub fn is_under_coroutine() -> bool {
    host_context().is_some()
}

/// Returns the coroutine that is running, or that waits for the running Fiber.
pub fn host() -> Option<Context> {
    host_context().map(Context::at)
}

/// Returns true if C code above `bottom` has called PHP code that is still running. A generator and a plain include do
/// not count.
///
/// # Safety
/// `bottom` is that of the running stack.
#[inline(always)]
pub(super) unsafe fn has_callback_above(bottom: *mut zend_execute_data) -> bool {
    // SAFETY: each frame leads to a live one, and the caller of an included file is at the opcode that includes it.
    unsafe {
        let mut frame = (*globals()).current_execute_data;
        while !frame.is_null() {
            let (flags, caller) = ((*frame).This.u1.type_info, (*frame).prev_execute_data);
            if flags & (ffi::ZEND_CALL_TOP | ffi::ZEND_CALL_CODE) != 0 {
                if caller == bottom {
                    return false;
                }
                let is_callback = match flags & ffi::ZEND_CALL_TOP {
                    0 => matches!((*(*caller).opline).extended_value, ffi::ZEND_INCLUDE_ONCE | ffi::ZEND_REQUIRE_ONCE),
                    _ => flags & ffi::ZEND_CALL_GENERATOR == 0,
                };
                if is_callback {
                    return true;
                }
            }
            frame = caller;
        }
    }
    // The frames of a realm do not lead to the bottom.
    true
}

/// Returns true if C code on the running Fiber has called PHP code that is still running.
#[inline]
pub fn is_nested() -> bool {
    let bottom = context::bottom();
    // The frame at the bottom is the innermost while a coroutine's state is ended, and that touches the state.
    // SAFETY: read on PHP's thread.
    !bottom.is_null() && unsafe { (*globals()).current_execute_data != bottom && has_callback_above(bottom) }
}

/// These are set by too many functions to watch them all, or by ones that the compiler turns into opcodes.
#[inline(always)]
pub(super) fn is_touched(_: &Php) -> bool {
    // SAFETY: plain fields, read on PHP's thread.
    unsafe {
        #[cfg(php84)]
        if basic_globals.last_http_headers.u1.v.type_ != ffi::IS_UNDEF as u8 {
            return true;
        }
        let (stat, link_stat, tokens) =
            (basic_globals.CurrentStatFile, basic_globals.CurrentLStatFile, basic_globals.strtok_string);
        output().active.addr() != RUNNING.top_buffer.get()
            || *phasync_json_error | *phasync_pcre_error != 0
            || stat.addr() | link_stat.addr() | tokens.addr() != 0
    }
}

/// Runs `task`, which is the loop. The C functions below it are put aside once, and not at each switch.
pub fn drive<T>(php: &mut Php, task: impl FnOnce(&mut Php) -> T) -> T {
    let aside = Aside::take(php, Callers { pcre: true, mb_regex: false, soap: true });
    let outer = RUNNING.driver.replace(context::current());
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
pub fn shared(php: &Php) -> Option<usize> {
    (!is_touched(php)).then(|| RUNNING.shared.get())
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
