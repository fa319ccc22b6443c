//! The engine's Fibers, seen from outside.

use std::ffi::c_void;
use std::sync::OnceLock;

use ext_php_rs::ffi;

use super::globals;

unsafe extern "C" {
    safe fn phasync_switch_blocked() -> bool;
    safe fn phasync_fiber_is_closing() -> bool;
    safe fn phasync_in_autoload() -> bool;
    fn phasync_observe_switches(observer: extern "C" fn(*mut c_void, *mut c_void));
    fn phasync_context_is_dead(context: *mut c_void) -> bool;
    fn phasync_prefetch_stacks(context: *mut c_void);
}

/// Names a Fiber, or the main stack, for as long as it lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Context(usize);

pub struct Switch {
    pub from: Context,
    pub to: Context,
    pub from_has_ended: bool,
    target: *mut c_void,
}

impl Switch {
    /// Has the processor load the frames that are about to be resumed all at once, and not miss them one by one.
    pub fn prefetch(&self) {
        // SAFETY: an observer only borrows the switch, while both contexts are live.
        unsafe { phasync_prefetch_stacks(self.target) };
    }
}

pub fn current() -> Context {
    // SAFETY: read on PHP's thread.
    Context(unsafe { (*globals()).current_fiber_context.addr() })
}

pub fn is_inside() -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { !(*globals()).active_fiber.is_null() }
}

/// Whether `Fiber::suspend()` would throw here for another reason than being outside a Fiber.
pub fn switch_is_forbidden() -> bool {
    phasync_switch_blocked() || phasync_fiber_is_closing()
}

pub fn in_autoload() -> bool {
    phasync_in_autoload()
}

pub fn output_level() -> usize {
    // SAFETY: reads a counter.
    unsafe { ffi::php_output_get_level() as usize }
}

/// Has `observer` called just before every switch. For module start-up, once.
pub fn observe_switches(observer: fn(&Switch)) {
    static OBSERVER: OnceLock<fn(&Switch)> = OnceLock::new();
    extern "C" fn notify(from: *mut c_void, to: *mut c_void) {
        // SAFETY: the engine passes live contexts.
        let from_has_ended = unsafe { phasync_context_is_dead(from) };
        if let Some(observer) = OBSERVER.get() {
            observer(&Switch { from: Context(from.addr()), to: Context(to.addr()), from_has_ended, target: to });
        }
    }
    OBSERVER.get_or_init(|| observer);
    // SAFETY: the library is never unloaded, so the observer stays valid.
    unsafe { phasync_observe_switches(notify) };
}

/// Runs `wait`, which may switch Fibers in the middle of a C function, with that function's globals put aside.
pub fn with_globals_aside<T>(wait: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        fn phasync_with_globals_aside(wait: extern "C" fn(*mut c_void), argument: *mut c_void);
    }
    extern "C" fn run(once: *mut c_void) {
        // SAFETY: the shim passes back the pointer below.
        (unsafe { &mut *once.cast::<&mut dyn FnMut()>() })();
    }
    let (mut wait, mut result) = (Some(wait), None);
    let mut once: &mut dyn FnMut() = &mut || result = wait.take().map(|wait| wait());
    // SAFETY: `once` outlives the call.
    unsafe { phasync_with_globals_aside(run, (&raw mut once).cast()) };
    result.expect("the shim calls its argument")
}
