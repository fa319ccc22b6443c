//! The bottom of a coroutine's stack. It leaves the Fiber as the engine's own does, which is not exported.

use std::cell::Cell;
use std::mem::zeroed;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, zend_execute_data, zend_fiber, zend_fiber_stack, zend_fiber_transfer, zend_function};
use ext_php_rs::types::Zval;

use super::context::{self, BAILED_OUT, CARRIES_BAILOUT, CARRIES_EXCEPTION, DESTROYED, THREW};
use super::object::Object;
use super::php::{Global, Php};
use super::raw::{INTERNAL, globals};
use super::{bailout, exception, running, unwind};

unsafe extern "C" {
    fn phasync_new_vm_stack() -> ffi::zend_vm_stack;
    fn phasync_set_stack_limit(stack: *mut zend_fiber_stack);
}

/// Gets the frame at the bottom of the running coroutine, all of whose other frames a fatal error or exit() has left.
/// Returns true if the coroutine is to end as after an exception.
type Survives = unsafe fn(&mut Php, *mut zend_execute_data) -> bool;

static SURVIVES: Global<Cell<Survives>> = Global::new(Cell::new(|_, _| false));
static OUTERMOST: Global<Cell<*mut zend_fiber>> = Global::new(Cell::new(null_mut()));

pub fn on_fatal_error(php: &Php, survives: Survives) {
    SURVIVES.set(php, survives);
}

/// Keeps a forked child from returning to its parent's frames, as it would when `exit` unwinds the running coroutine.
pub fn abandon_resumers(php: &Php) {
    OUTERMOST.set(php, context::active_fiber());
}

/// # Safety
/// Only the engine may call it, as the function of a Fiber's context.
pub(super) unsafe extern "C" fn run(transfer: *mut zend_fiber_transfer) {
    let (engine, fiber) = (globals(), context::active_fiber());
    // SAFETY: the Fiber is new, and is held for as long as it runs. No Rust frame is below this one.
    unsafe {
        let php = &mut Php::assume();
        (*engine).error_reporting = exception::inherited_levels(php);
        ((*engine).vm_stack, (*engine).bailout) = (null_mut(), null_mut());
        if bailout::attempt(php, |php| call_function(php, fiber, transfer)).is_none() {
            if SURVIVES.get(php)(php, (*fiber).stack_bottom) {
                pass_on_exception(php, fiber, transfer);
            } else {
                running::leave_for_good(php);
                (*fiber).flags |= BAILED_OUT;
                (*transfer).flags = CARRIES_BAILOUT;
            }
        }
        (*fiber).vm_stack = (*engine).vm_stack;
        (*transfer).context = (*fiber).caller;
    }
}

/// # Safety
/// `fiber` is running and has no frames yet, and `transfer` is what it will leave with.
#[inline]
unsafe fn call_function(php: &mut Php, fiber: *mut zend_fiber, transfer: *mut zend_fiber_transfer) {
    // SAFETY: the caller vouches for both. The Fiber holds its function until that has returned.
    unsafe {
        begin_frames(fiber);
        (*fiber).fci.retval = &raw mut (*fiber).result;
        ffi::zend_call_function(&raw mut (*fiber).fci, &raw mut (*fiber).fci_cache);
        ffi::zval_ptr_dtor(&raw mut (*fiber).fci.function_name);
        (*fiber).fci.function_name.u1.type_info = ffi::IS_UNDEF;
        let is_exit = unwind::is_exiting(php) && (*fiber).flags & DESTROYED == 0;
        // PHP unwinds from a lack of memory as from exit().
        if is_exit && SURVIVES.get(php)(php, (*fiber).stack_bottom) {
            return pass_on_exception(php, fiber, transfer);
        }
        if is_exit && fiber == OUTERMOST.get(php) {
            ffi::zend_clear_exception();
            bailout::fail(php);
        }
        running::end_coroutine(php);
        if is_exit {
            running::leave_for_good(php);
        }
        if exception::check().is_err() {
            pass_on_exception(php, fiber, transfer);
        }
    }
}

/// Gives the Fiber frames of its own, on top of one that stands for no function.
///
/// # Safety
/// `fiber` is running, and has no frames yet.
#[inline]
unsafe fn begin_frames(fiber: *mut zend_fiber) {
    // SAFETY: a function is plain data.
    static mut NOTHING: zend_function = unsafe {
        let mut function: zend_function = zeroed();
        function.type_ = INTERNAL;
        function
    };
    let engine = globals();
    // SAFETY: the page is new, and has room for many frames. A frame is plain data.
    unsafe {
        let page = phasync_new_vm_stack();
        let bottom = (*page).top.cast::<zend_execute_data>();
        ((*engine).vm_stack, (*engine).vm_stack_page_size) = (page, (*page).end.addr() - page.addr());
        ((*engine).vm_stack_top, (*engine).vm_stack_end) = (bottom.add(1).cast::<Zval>(), (*page).end);
        bottom.write_bytes(0, 1);
        ((*bottom).func, (*bottom).prev_execute_data) = (&raw mut NOTHING, (*engine).current_execute_data);
        ((*fiber).stack_bottom, (*fiber).execute_data) = (bottom, bottom);
        ((*engine).current_execute_data, (*engine).jit_trace_num) = (bottom, 0);
        if cfg!(php83) {
            phasync_set_stack_limit((*fiber).context.stack);
        }
    }
}

/// Leaves the pending exception to the Fiber's resumer, unless it is what has unwound a Fiber that is being destroyed.
///
/// # Safety
/// `fiber` is running, and `transfer` is what it will leave with.
#[cold]
unsafe fn pass_on_exception(php: &mut Php, fiber: *mut zend_fiber, transfer: *mut zend_fiber_transfer) {
    // SAFETY: the caller vouches for both, and the transfer has no value yet.
    unsafe {
        if !(exception::is_exit() && (*fiber).flags & DESTROYED != 0)
            && let Some(thrown) = Object::pending(php)
        {
            (*fiber).flags |= THREW;
            (*transfer).flags = CARRIES_EXCEPTION;
            (&raw mut (*transfer).value).write(thrown.into_zval());
        }
        ffi::zend_clear_exception();
    }
}
