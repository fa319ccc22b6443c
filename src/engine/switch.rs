//! Starts, resumes and suspends Fibers as their methods do, and goes from one straight to another.

use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_object};

use super::exception::{self, Result, Thrown};
use super::fiber;
use super::object::Closure;
use super::php::Php;
use super::raw::globals;
use super::record::{Shared, View};

unsafe extern "C" {
    static zend_ce_fiber: *mut zend_class_entry;
    /// The clock of PHP's hrtime(), in nanoseconds.
    pub safe fn phasync_now() -> u64;
    safe fn phasync_fiber_error_class() -> *mut zend_class_entry;
    fn phasync_fiber_has_started(fiber: *mut zend_object) -> bool;
    fn phasync_fiber_is_suspended(fiber: *mut zend_object) -> bool;
    fn phasync_fiber_has_ended(fiber: *mut zend_object) -> bool;
    fn phasync_fiber_create(closure: *mut zend_object) -> NonNull<zend_object>;
    fn phasync_fiber_start(fiber: *mut zend_object, arguments: *mut HashTable);
    fn phasync_fiber_resume(fiber: *mut zend_object);
    fn phasync_fiber_suspend();
    fn phasync_fiber_abandon_resumers();
    fn phasync_fiber_transfer(next: *mut zend_object);
    fn phasync_fiber_context(fiber: *mut zend_object) -> *mut std::ffi::c_void;
}

pub use phasync_now as now;

const BLOCKED: &std::ffi::CStr = c"Cannot switch fibers in current execution context";

/// Whoever resumes one must keep it until control is back.
#[derive(Clone)]
pub struct Fiber(Shared);

#[cold]
fn refuse(message: &std::ffi::CStr) -> Thrown {
    // SAFETY: the class is the engine's, and the format takes exactly the one string that is passed.
    unsafe { ffi::zend_throw_exception_ex(phasync_fiber_error_class(), 0, c"%s".as_ptr(), message.as_ptr()) };
    Thrown
}

fn active() -> *mut zend_object {
    // SAFETY: read on PHP's thread. A Fiber starts with its object.
    unsafe { (*globals()).active_fiber.cast() }
}

/// Returns true if `value` is the running Fiber, or is null outside any.
#[inline]
pub fn is_running(value: View) -> bool {
    value.object_address() == active().addr()
}

/// Keeps a forked child from returning to its parent's frames, as it would when `exit` unwinds.
pub fn abandon_resumers(_: &mut Php) {
    // SAFETY: it notes an address, on PHP's thread.
    unsafe { phasync_fiber_abandon_resumers() }
}

/// Leave to suspend the running Fiber. It is good until the next call into PHP.
pub struct MaySuspend(());

impl MaySuspend {
    /// Throws as Fiber::suspend() would.
    #[inline]
    pub fn check() -> Result<Self> {
        if active().is_null() {
            return Err(refuse(c"Cannot suspend outside of a fiber"));
        }
        if fiber::switch_is_forbidden() {
            return Err(refuse(if fiber::is_closing() { c"Cannot suspend in a force-closed fiber" } else { BLOCKED }));
        }
        Ok(Self(()))
    }

    #[inline]
    pub fn suspend(self, _: &mut Php) -> Result {
        // SAFETY: there is a running Fiber, and it may be left.
        unsafe { phasync_fiber_suspend() };
        exception::check()
    }

    /// Suspends, and has the resumer's call go on as if it had been for `next`.
    #[inline]
    pub fn transfer(self, _: &mut Php, next: Resumable) -> Result {
        // SAFETY: as above, and `next` is suspended.
        unsafe { phasync_fiber_transfer(next.0.as_ptr()) };
        exception::check()
    }
}

/// A Fiber that is suspended, and that its finder holds. It is good until the next call into PHP.
pub struct Resumable(NonNull<zend_object>);

impl Resumable {
    /// Runs it up to its next suspension. Its exception stays pending.
    #[inline]
    pub fn resume(self, _: &mut Php) -> Result {
        if fiber::switch_is_blocked() {
            return Err(refuse(BLOCKED));
        }
        // SAFETY: it is suspended, and a switch is allowed.
        unsafe { phasync_fiber_resume(self.0.as_ptr()) };
        exception::check()
    }
}

impl Fiber {
    #[inline]
    pub fn of(value: View) -> Option<Self> {
        // SAFETY: the engine sets this at start-up, and the class is final.
        value.object().filter(|object| object.class() == unsafe { zend_ce_fiber }).map(Self)
    }

    pub fn new(closure: &Closure) -> Self {
        // SAFETY: the object is a Closure, and the result has the one reference that this takes over.
        Self(unsafe { Shared::adopt(phasync_fiber_create(closure.object().as_ptr())) })
    }

    pub fn object(&self) -> &Shared {
        &self.0
    }

    /// Runs one from `new` up to its first suspension. `arguments` that are no array count as none.
    pub fn start(&self, _: &mut Php, arguments: View) -> Result {
        // SAFETY: the object is a Fiber.
        if fiber::switch_is_blocked() || unsafe { phasync_fiber_has_started(self.0.as_ptr()) } {
            return Err(refuse(BLOCKED));
        }
        // SAFETY: it has not started, and the engine copies the arguments before it runs any PHP code.
        unsafe { phasync_fiber_start(self.0.as_ptr(), arguments.table()) };
        exception::check()
    }

    #[inline]
    pub fn resumable(&self) -> Option<Resumable> {
        // SAFETY: the object is a Fiber.
        unsafe { phasync_fiber_is_suspended(self.0.as_ptr()) }.then(|| Resumable(self.0.pointer()))
    }

    /// Throws as Fiber::resume() would.
    #[inline]
    pub fn require_resumable(&self) -> Result<Resumable> {
        self.resumable().ok_or_else(|| refuse(c"Cannot resume a fiber that is not suspended"))
    }

    pub fn is_running(&self) -> bool {
        self.0.as_ptr() == active()
    }

    pub fn has_ended(&self) -> bool {
        // SAFETY: the object is a Fiber.
        unsafe { phasync_fiber_has_ended(self.0.as_ptr()) }
    }

    /// Has the processor load its innermost frames.
    pub fn prefetch_stacks(&self) {
        // SAFETY: the object is a Fiber, which holds its context.
        unsafe { fiber::prefetch(phasync_fiber_context(self.0.as_ptr())) };
    }
}
