//! The engine's Fibers, seen from outside.

use std::cell::Cell;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_fiber_context, zend_fiber_switch_block, zend_fiber_switch_unblock};

use super::bailout;
use super::context::{self, DESTROYED, NEW, THREW, active_fiber, fiber_of};
use super::object::Object;
use super::php::{Global, Php};
use super::raw::{INTERNAL, bytes, globals, kind};

/// Names a Fiber, or the main stack, for as long as it lives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Context(usize);

impl Context {
    pub(super) fn at(context: *mut zend_fiber_context) -> Self {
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
    source: *mut zend_fiber_context,
    target: *mut zend_fiber_context,
}

impl<'a> Switch<'a> {
    /// # Safety
    /// Both contexts are live for as long as the result is.
    #[inline]
    pub(super) unsafe fn new(
        source: *mut zend_fiber_context,
        target: *mut zend_fiber_context,
        from_has_ended: bool,
        resumer_word: Option<&'a Cell<usize>>,
        target_word: Option<&'a Cell<usize>>,
    ) -> Self {
        Self { from: Context::at(source), from_has_ended, resumer_word, target_word, source, target }
    }

    pub fn to(&self) -> Context {
        Context::at(self.target)
    }

    /// Returns true if the switch goes to the Fiber in which the collector of PHP 8.4 and later runs destructors.
    pub fn is_to_collector(&self) -> bool {
        // SAFETY: the context is live. A Fiber that has ended may have lost its function, but no switch goes to one.
        unsafe {
            let function = fiber_of(self.target).and_then(|fiber| (*fiber).fci_cache.function_handler.as_ref());
            function.is_some_and(|it| it.type_ == INTERNAL && bytes(it.common.function_name) == b"gc_destructor_fiber")
        }
    }

    /// The handle of the Fiber that has ended, if it leaves a result or an exception that may hold objects.
    pub fn ended_with_objects(&self) -> Option<u32> {
        // SAFETY: the context is live, and every variant of a value's unions is plain data.
        unsafe {
            let fiber = &*self.from_has_ended.then(|| fiber_of(self.source))??;
            let has_outcome = fiber.result.u1.v.type_flags != 0 || fiber.flags & THREW != 0;
            (has_outcome && kind(&fiber.result) != ffi::IS_STRING).then_some(fiber.std.handle)
        }
    }

    /// Returns true if the Fiber that it goes to has never run.
    pub fn is_start(&self) -> bool {
        // SAFETY: the context is live.
        unsafe { (*self.target).status == NEW }
    }
}

pub trait Observer {
    /// Called just before every switch.
    fn switching(php: &Php, switch: &Switch);
}

#[inline]
pub fn current() -> Context {
    Context::at(context::current())
}

#[inline]
pub fn is_inside() -> bool {
    !active_fiber().is_null()
}

/// The running Fiber.
pub fn object(_: &Php) -> Option<Object> {
    // SAFETY: a Fiber starts with its object, and the running one is live.
    NonNull::new(active_fiber().cast()).map(|fiber| unsafe { Object::share(fiber) })
}

/// Returns true if the running Fiber is being destroyed, and so runs its `finally` blocks.
#[inline]
pub fn is_closing() -> bool {
    // SAFETY: the running Fiber is live.
    is_inside() && unsafe { (*active_fiber()).flags } & DESTROYED != 0
}

#[inline]
pub fn switch_is_blocked() -> bool {
    // SAFETY: it reads a count, on PHP's thread.
    unsafe { ffi::zend_fiber_switch_blocked() }
}

/// Returns true if `Fiber::suspend()` would throw here for another reason than being outside a Fiber.
#[inline]
pub fn switch_is_forbidden() -> bool {
    switch_is_blocked() || is_closing()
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
pub const BLOCKS_IN_DESTRUCTORS: bool = !cfg!(php84);

/// Returns true if `without_switches` is running, as it is under the collector where `BLOCKS_IN_DESTRUCTORS`.
pub fn is_forbidden_by_us(php: &Php) -> bool {
    FORBIDDEN.get(php) > 0
}

/// Runs `wait` with switches allowed. For where only destructors forbid them, which PHP 8.4 no longer has them do.
#[inline]
pub fn despite_destructors<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    if !BLOCKS_IN_DESTRUCTORS || !switch_is_blocked() || is_forbidden_by_us(php) {
        return wait(php);
    }
    let mut count = 0;
    // SAFETY: both count on PHP's thread, and each block that is lifted is put back.
    unsafe {
        while switch_is_blocked() {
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
    // SAFETY: the running Fiber is null or live, and the header of an object is plain data.
    unsafe {
        let Some(header) = active_fiber().as_ref().map(|fiber| fiber.std.gc) else { return 0 };
        if header.u.type_info & ffi::IS_OBJ_WEAKLY_REFERENCED != 0 { -1 } else { header.refcount as i32 }
    }
}

/// In the running coroutine, or in any Fiber that is none.
pub fn in_autoload() -> bool {
    // SAFETY: read on PHP's thread, and the table is null or live.
    unsafe { (*globals()).in_autoload.as_ref().is_some_and(|classes| classes.nNumOfElements > 0) }
}

/// Has the engine take the running Fiber for the main stack during `action`, which must run no PHP code.
pub fn as_main_stack(php: &mut Php, action: impl FnOnce(&mut Php)) {
    // SAFETY: a plain field, written on PHP's thread. While it is null the engine suspends nothing.
    let set = |fiber| unsafe { (&raw mut (*globals()).active_fiber).replace(fiber) };
    let running = set(std::ptr::null_mut());
    bailout::guard(php, action, |_| _ = set(running));
    set(running);
}
