//! Starts, resumes and suspends Fibers as their methods do, and goes from one straight to another.

use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_fcall_info, zend_fiber, zend_fiber_context, zend_fiber_transfer};
use ext_php_rs::types::Zval;

use super::context::{self, CARRIES_BAILOUT, CARRIES_EXCEPTION, DEAD, NEW, SUSPENDED, active_fiber};
use super::exception::{self, Result, Thrown};
use super::object::Closure;
use super::php::Php;
use super::raw::{globals, phasync_prefetch, release_acyclic};
use super::record::{Shared, View};
use super::{bailout, bottom, fiber};

unsafe extern "C" {
    /// The clock of PHP's hrtime(), in nanoseconds.
    #[link_name = "phasync_now"]
    pub safe fn now() -> u64;
}

const BLOCKED: &str = "Cannot switch fibers in current execution context";

#[cold]
fn refuse(php: &Php, message: &str) -> Thrown {
    exception::throw_named(php, "FiberError", message)
}

/// Returns true if `value` is the running Fiber, or is null outside any.
#[inline]
pub fn is_running(value: View) -> bool {
    value.object_address() == active_fiber().addr()
}

/// What comes back is an exception to throw, a fatal error to pass on, or a value that the Core has no use for.
///
/// # Safety
/// `context` is new or suspended, and `active` is the Fiber that the engine is to take for the running one there.
#[inline(always)]
unsafe fn switch_to(php: &mut Php, context: *mut zend_fiber_context, active: *mut zend_fiber) -> Result {
    let mut transfer = ManuallyDrop::new(zend_fiber_transfer { context, value: Zval::new(), flags: 0 });
    // SAFETY: the caller vouches for the context. The flags say what the value is, and this takes over its reference.
    unsafe {
        let own = (&raw mut (*globals()).active_fiber).replace(active);
        ffi::zend_fiber_switch_context(&mut *transfer);
        (*globals()).active_fiber = own;
        if transfer.flags == 0 {
            release_acyclic(&transfer.value);
        } else if transfer.flags & CARRIES_BAILOUT != 0 {
            (*globals()).active_fiber = null_mut();
            bailout::fail(php);
        } else if transfer.flags & CARRIES_EXCEPTION != 0 {
            ffi::zend_throw_exception_internal(transfer.value.value.obj);
        }
    }
    exception::check()
}

/// Runs `fiber` up to its next suspension.
///
/// # Safety
/// `fiber` is new or suspended, and is held meanwhile.
#[inline(always)]
unsafe fn enter(php: &mut Php, fiber: *mut zend_fiber) -> Result {
    // SAFETY: the caller vouches for the Fiber, and the running one is null or live.
    unsafe {
        if !active_fiber().is_null() {
            (*active_fiber()).execute_data = (*globals()).current_execute_data;
        }
        (*fiber).caller = context::current();
        switch_to(php, (*fiber).previous, fiber)
    }
}

/// Notes where `fiber` is to go on, and returns the context that had resumed it.
///
/// # Safety
/// `fiber` is running, and is about to be left.
#[inline(always)]
unsafe fn leave(fiber: *mut zend_fiber) -> *mut zend_fiber_context {
    // SAFETY: the caller vouches for the Fiber.
    unsafe {
        ((*fiber).previous, (*fiber).execute_data) = (context::current(), (*globals()).current_execute_data);
        (*(*fiber).stack_bottom).prev_execute_data = null_mut();
        (&raw mut (*fiber).caller).replace(null_mut())
    }
}

/// Leave to suspend the running Fiber. It keeps the token, so no PHP code can run between the check and the switch.
pub struct MaySuspend<'a>(&'a mut Php);

impl<'a> MaySuspend<'a> {
    /// Throws as Fiber::suspend() would.
    #[inline]
    pub fn check(php: &'a mut Php) -> Result<Self> {
        if !fiber::is_inside() {
            return Err(refuse(php, "Cannot suspend outside of a fiber"));
        }
        if fiber::switch_is_forbidden() {
            let reason = if fiber::is_closing() { "Cannot suspend in a force-closed fiber" } else { BLOCKED };
            return Err(refuse(php, reason));
        }
        Ok(Self(php))
    }

    #[inline]
    pub fn php(&self) -> &Php {
        self.0
    }

    #[inline]
    pub fn suspend(self) -> Result {
        // SAFETY: there is a running Fiber, and it may be left.
        unsafe { switch_to(self.0, leave(active_fiber()), active_fiber()) }
    }

    /// Suspends, and has the resumer's call go on as if it had been for `next`, in one switch.
    #[inline]
    pub fn transfer(self, next: Resumable) -> Result {
        let (own, next) = (active_fiber(), next.0.as_ptr());
        // SAFETY: as above, and `next` is suspended.
        unsafe {
            (*(*next).stack_bottom).prev_execute_data = (*(*own).stack_bottom).prev_execute_data;
            (*next).caller = leave(own);
            switch_to(self.0, (*next).previous, next)
        }
    }
}

/// A Fiber that is suspended. Its finder must use it before the next call into PHP, and hold it for as long as it runs.
pub struct Resumable(NonNull<zend_fiber>);

impl Resumable {
    /// Runs it up to its next suspension. Its exception stays pending.
    #[inline]
    pub fn resume(self, php: &mut Php) -> Result {
        if fiber::switch_is_blocked() {
            return Err(refuse(php, BLOCKED));
        }
        // SAFETY: it is suspended, and a switch is allowed.
        unsafe {
            (*(*self.0.as_ptr()).stack_bottom).prev_execute_data = (*globals()).current_execute_data;
            enter(php, self.0.as_ptr())
        }
    }
}

#[derive(Clone)]
pub struct Fiber(Shared);

impl Fiber {
    #[inline]
    pub fn of(value: View) -> Option<Self> {
        // SAFETY: the engine sets this at start-up, and the class is final.
        value.object().filter(|object| object.class() == unsafe { ffi::zend_ce_fiber }).map(Self)
    }

    #[inline]
    pub fn new(closure: &Closure) -> Self {
        // SAFETY: the class makes its own objects, zeroed and with one reference. The Fiber holds the closure.
        unsafe {
            let create = (*ffi::zend_ce_fiber).__bindgen_anon_2.create_object.unwrap_unchecked();
            let fiber = create(ffi::zend_ce_fiber).cast::<zend_fiber>();
            closure.find_target(&mut (*fiber).fci_cache);
            (*fiber).fci.size = size_of::<zend_fcall_info>();
            (&raw mut (*fiber).fci.function_name).write(closure.object().to_zval());
            Self(Shared::adopt(NonNull::new_unchecked(fiber.cast())))
        }
    }

    pub fn object(&self) -> &Shared {
        &self.0
    }

    #[inline]
    fn as_ptr(&self) -> *mut zend_fiber {
        self.0.as_ptr().cast()
    }

    #[inline]
    fn status(&self) -> ffi::zend_fiber_status {
        // SAFETY: this reference keeps the Fiber alive.
        unsafe { (*self.as_ptr()).context.status }
    }

    /// Runs one from `new` up to its first suspension, as a coroutine. `arguments` that are no array count as none.
    #[inline]
    pub fn start(&self, php: &mut Php, arguments: View) -> Result {
        if fiber::switch_is_blocked() || self.status() != NEW {
            return Err(refuse(php, BLOCKED));
        }
        let (fiber, arguments) = (self.as_ptr(), arguments.table());
        // SAFETY: it has not started, and the engine copies the arguments before it runs any PHP code.
        unsafe {
            let (context, size) = (&raw mut (*fiber).context, (*globals()).fiber_stack_size as _);
            ffi::zend_fiber_init_context(context, ffi::zend_ce_fiber.cast(), Some(bottom::run), size);
            if (*context).stack.is_null() {
                return exception::check();
            }
            (*context).cleanup = context::CLEAN_UP_COROUTINE;
            (*fiber).fci.named_params = if (*arguments).nNumOfElements > 0 { arguments } else { null_mut() };
            (*fiber).previous = context;
            enter(php, fiber)
        }
    }

    #[inline]
    pub fn resumable(&self) -> Option<Resumable> {
        // SAFETY: this reference keeps the Fiber alive.
        let is_suspended = self.status() == SUSPENDED && unsafe { (*self.as_ptr()).caller.is_null() };
        is_suspended.then(|| Resumable(self.0.pointer().cast()))
    }

    /// Throws as Fiber::resume() would.
    #[inline]
    pub fn require_resumable(&self, php: &Php) -> Result<Resumable> {
        self.resumable().ok_or_else(|| refuse(php, "Cannot resume a fiber that is not suspended"))
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.as_ptr() == active_fiber()
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        self.status() == DEAD
    }

    /// Has the processor load the innermost frames of a suspended Fiber all at once, and not miss them one by one.
    pub fn prefetch_stacks(&self) {
        const PAGE: usize = 4096;
        if self.status() != SUSPENDED {
            return;
        }
        // SAFETY: this reference keeps the Fiber alive.
        let fiber = unsafe { &*self.as_ptr() };
        // A prefetch cannot fault, so the bounds need only be about right.
        let (native, first, top) =
            (fiber.context.handle.addr(), fiber.stack_bottom.addr(), fiber.execute_data.addr() + 128);
        phasync_prefetch(native, (native + 1).next_multiple_of(PAGE));
        phasync_prefetch(if top.wrapping_sub(first) < 2048 { first } else { top.saturating_sub(1024) }, top);
    }
}
