//! The engine's Fibers, seen from outside.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use super::bailout;
use super::php::Php;
use super::raw::{Callback, globals, phasync_prefetch, through_c};

/// Where a suspended Fiber goes on: in its native stack, and in its frames.
#[repr(C)]
#[derive(Default)]
struct Stacks {
    native: usize,
    first_frame: usize,
    last_frame: usize,
}

type Notify = unsafe extern "C" fn(*mut c_void, *mut c_void, bool, *mut usize, *mut usize);

unsafe extern "C" {
    safe fn zend_fiber_switch_blocked() -> bool;
    fn zend_fiber_switch_block();
    fn zend_fiber_switch_unblock();
    safe fn phasync_fiber_is_closing() -> bool;
    safe fn phasync_fiber_holders() -> i32;
    fn phasync_observe_switches(observer: Notify, slot: c_int);
    fn phasync_context_is_new(context: *mut c_void) -> bool;
    fn phasync_fiber_stacks(context: *mut c_void, stacks: *mut Stacks) -> bool;
    fn phasync_with_globals_aside(wait: Callback, argument: *mut c_void);
}

/// Names a Fiber, or the main stack, for as long as it lives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Context(usize);

/// A Fiber need not go back to the one that resumed it: it may hand over to a third, which takes its place.
///
/// Each Fiber has one word for the observer's use, which starts as 0. The main stack has none.
pub struct Switch<'a> {
    pub from: Context,
    pub from_has_ended: bool,
    /// The word of the Fiber that is left, if that waits for the one that it resumes: it has not suspended or ended.
    pub resumer_word: Option<&'a Cell<usize>>,
    pub target_word: Option<&'a Cell<usize>>,
    target: *mut c_void,
}

impl Switch<'_> {
    pub fn to(&self) -> Context {
        Context(self.target.addr())
    }

    /// Whether the Fiber that it goes to has never run.
    pub fn is_start(&self) -> bool {
        // SAFETY: an observer only borrows the switch, while both contexts are live.
        unsafe { phasync_context_is_new(self.target) }
    }
}

/// Has the processor load the frames of a suspended Fiber all at once, and not miss them one by one.
///
/// # Safety
/// `context` is live.
pub(super) unsafe fn prefetch(context: *mut c_void) {
    const PAGE: usize = 4096;
    let mut stacks = Stacks::default();
    // SAFETY: the caller vouches for the context.
    if unsafe { phasync_fiber_stacks(context, &mut stacks) } {
        // A prefetch cannot fault, so the bounds need only be about right.
        let top = stacks.last_frame + 128;
        phasync_prefetch(stacks.native, (stacks.native + 1).next_multiple_of(PAGE));
        let is_shallow = top.wrapping_sub(stacks.first_frame) < 2048;
        phasync_prefetch(if is_shallow { stacks.first_frame } else { top.saturating_sub(1024) }, top);
    }
}

pub trait Observer {
    /// Called just before every switch.
    fn switching(php: &Php, switch: &Switch);
}

/// For module start-up, once. `slot` is the module's among those that the engine reserves.
pub(super) fn observe_switches<O: Observer>(slot: usize) {
    unsafe extern "C" fn notify<O: Observer>(
        from: *mut c_void,
        target: *mut c_void,
        from_has_ended: bool,
        resumer_word: *mut usize,
        target_word: *mut usize,
    ) {
        // SAFETY: the engine calls this on its thread, and each word is null or of a live Fiber.
        let (php, [resumer_word, target_word]) =
            unsafe { (Php::assume(), [resumer_word, target_word].map(|word| word.cast::<Cell<usize>>().as_ref())) };
        O::switching(&php, &Switch { from: Context(from.addr()), from_has_ended, resumer_word, target_word, target });
    }
    // SAFETY: the library is never unloaded, so the observer stays valid.
    unsafe { phasync_observe_switches(notify::<O>, slot as c_int) };
}

#[inline]
pub fn current() -> Context {
    // SAFETY: read on PHP's thread.
    Context(unsafe { (*globals()).current_fiber_context.addr() })
}

#[inline]
pub fn is_inside() -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { !(*globals()).active_fiber.is_null() }
}

/// Whether the running Fiber is being destroyed, and so runs its `finally` blocks.
pub fn is_closing() -> bool {
    phasync_fiber_is_closing()
}

#[inline]
pub(super) fn switch_is_blocked() -> bool {
    zend_fiber_switch_blocked()
}

/// Whether `Fiber::suspend()` would throw here for another reason than being outside a Fiber.
pub fn switch_is_forbidden() -> bool {
    zend_fiber_switch_blocked() || is_closing()
}

/// Runs `action` as PHP runs a signal handler: a switch of Fibers in it throws.
pub fn without_switches<T>(php: &mut Php, action: impl FnOnce(&mut Php) -> T) -> T {
    // SAFETY: both count on PHP's thread, and each way out unblocks once.
    unsafe {
        zend_fiber_switch_block();
        let result = bailout::guard(php, action, |_| zend_fiber_switch_unblock());
        zend_fiber_switch_unblock();
        result
    }
}

/// Changes if somebody keeps the running Fiber, or something under it in a WeakMap.
pub fn holders() -> i32 {
    phasync_fiber_holders()
}

/// In the running coroutine, or in any Fiber that is none.
pub fn in_autoload() -> bool {
    // SAFETY: read on PHP's thread, and the table is null or live.
    unsafe { (*globals()).in_autoload.as_ref().is_some_and(|classes| classes.nNumOfElements > 0) }
}

/// Runs `wait`, which may switch Fibers in the middle of a C function, with that function's globals put aside.
#[inline]
pub fn with_globals_aside<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    // SAFETY: the shim calls the function with its argument, once.
    let ((), result) = through_c(|| wait(php), |wait, argument| unsafe { phasync_with_globals_aside(wait, argument) });
    result.expect("the shim calls its argument")
}
