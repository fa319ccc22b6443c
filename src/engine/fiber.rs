//! The engine's Fibers, seen from outside.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use super::bailout;
use super::object::Object;
use super::php::{Global, Php};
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
    fn phasync_context_is_collectors(context: *mut c_void) -> bool;
    fn phasync_fiber_with_outcome(context: usize) -> u32;
    fn phasync_fiber_stacks(context: *mut c_void, stacks: *mut Stacks) -> bool;
    fn phasync_with_globals_aside(wait: Callback, argument: *mut c_void);
}

/// Names a Fiber, or the main stack, for as long as it lives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Context(usize);

impl Context {
    pub fn at(context: *mut c_void) -> Self {
        Self(context.addr())
    }
}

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

    /// Returns true if the switch goes to the Fiber in which the collector of PHP 8.4 and later runs destructors.
    pub fn is_to_collector(&self) -> bool {
        // SAFETY: the engine is about to switch to that context.
        unsafe { phasync_context_is_collectors(self.target) }
    }

    /// The handle of the Fiber that has ended, if it leaves a result or an exception that may hold objects.
    pub fn ended_with_objects(&self) -> Option<u32> {
        // SAFETY: the engine is switching from that context.
        self.from_has_ended.then(|| unsafe { phasync_fiber_with_outcome(self.from.0) }).filter(|handle| *handle != 0)
    }

    /// Returns true if the Fiber that it goes to has never run.
    pub fn is_start(&self) -> bool {
        // SAFETY: an observer only borrows the switch, while both contexts are live.
        unsafe { phasync_context_is_new(self.target) }
    }
}

/// Has the processor load the frames of a suspended Fiber all at once, and not miss them one by one.
///
/// # Safety
/// `context` is live.
pub unsafe fn prefetch(context: *mut c_void) {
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

/// Call it at module start-up, once. `slot` is the module's among those that the engine reserves.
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

/// The running Fiber.
pub fn object(_: &Php) -> Option<Object> {
    // SAFETY: a Fiber starts with its object, and the running one is live.
    unsafe { NonNull::new((*globals()).active_fiber.cast()).map(|fiber| Object::share(fiber)) }
}

/// Returns true if the running Fiber is being destroyed, and so runs its `finally` blocks.
pub fn is_closing() -> bool {
    phasync_fiber_is_closing()
}

#[inline]
pub fn switch_is_blocked() -> bool {
    zend_fiber_switch_blocked()
}

/// Returns true if `Fiber::suspend()` would throw here for another reason than being outside a Fiber.
pub fn switch_is_forbidden() -> bool {
    zend_fiber_switch_blocked() || is_closing()
}

/// How many calls of `without_switches` are running.
static FORBIDDEN: Global<Cell<u32>> = Global::new(Cell::new(0));

/// Runs `action` as PHP runs a signal handler: a switch of Fibers in it throws.
pub fn without_switches<T>(php: &mut Php, action: impl FnOnce(&mut Php) -> T) -> T {
    // SAFETY: both count on PHP's thread, and each way out unblocks once.
    unsafe {
        let end = |php: &mut Php| {
            zend_fiber_switch_unblock();
            FORBIDDEN.update(php, |count| count - 1);
        };
        zend_fiber_switch_block();
        FORBIDDEN.update(php, |count| count + 1);
        let result = bailout::guard(php, action, end);
        end(php);
        result
    }
}

/// True if PHP forbids a switch in every destructor, and not only in those that its collector runs.
pub const BLOCKS_IN_DESTRUCTORS: bool = ext_php_rs::ffi::ZEND_MODULE_API_NO < 20240924;

/// Returns true if `without_switches` is running, as it is under the collector where `BLOCKS_IN_DESTRUCTORS`.
pub fn is_forbidden_by_us(php: &Php) -> bool {
    FORBIDDEN.get(php) > 0
}

/// Runs `wait` with switches allowed. For where only destructors forbid them, which PHP 8.4 no longer has them do.
#[inline]
pub fn despite_destructors<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    if !BLOCKS_IN_DESTRUCTORS || !zend_fiber_switch_blocked() || is_forbidden_by_us(php) {
        return wait(php);
    }
    let mut count = 0;
    // SAFETY: both count on PHP's thread, and each block that is lifted is put back.
    unsafe {
        while zend_fiber_switch_blocked() {
            zend_fiber_switch_unblock();
            count += 1;
        }
        let result = wait(php);
        for _ in 0..count {
            zend_fiber_switch_block();
        }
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

/// Has the engine take the running Fiber for the main stack during `action`, which must run no PHP code.
pub fn as_main_stack(php: &mut Php, action: impl FnOnce(&mut Php)) {
    // SAFETY: a plain field, written on PHP's thread. While it is null the engine suspends nothing.
    let set = |fiber| unsafe { (&raw mut (*globals()).active_fiber).replace(fiber) };
    let running = set(std::ptr::null_mut());
    bailout::guard(php, action, |_| _ = set(running));
    set(running);
}
