//! The engine's own record of each stack: the main one, a Fiber's, or one of another extension's.

use std::mem::offset_of;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, zend_fiber, zend_fiber_clean, zend_fiber_context};
pub use ffi::{
    zend_fiber_status_ZEND_FIBER_STATUS_DEAD as DEAD, zend_fiber_status_ZEND_FIBER_STATUS_INIT as NEW,
    zend_fiber_status_ZEND_FIBER_STATUS_SUSPENDED as SUSPENDED,
};

use super::raw::{free, globals};

/// The flags of a Fiber.
pub const THREW: u8 = ffi::zend_fiber_flag_ZEND_FIBER_FLAG_THREW as u8;
pub const BAILED_OUT: u8 = ffi::zend_fiber_flag_ZEND_FIBER_FLAG_BAILOUT as u8;
pub const DESTROYED: u8 = ffi::zend_fiber_flag_ZEND_FIBER_FLAG_DESTROYED as u8;

/// The flags of what a switch carries.
pub const CARRIES_EXCEPTION: u8 = ffi::zend_fiber_transfer_flag_ZEND_FIBER_TRANSFER_FLAG_ERROR as u8;
pub const CARRIES_BAILOUT: u8 = ffi::zend_fiber_transfer_flag_ZEND_FIBER_TRANSFER_FLAG_BAILOUT as u8;

#[inline]
pub fn current() -> *mut zend_fiber_context {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).current_fiber_context }
}

/// Null outside any Fiber.
#[inline]
pub fn active_fiber() -> *mut zend_fiber {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).active_fiber }
}

/// The frame at the bottom of the running Fiber, which stands for no function. Null outside any Fiber.
#[inline]
pub fn bottom() -> *mut ffi::zend_execute_data {
    // SAFETY: the running Fiber is live.
    if active_fiber().is_null() { null_mut() } else { unsafe { (*active_fiber()).stack_bottom } }
}

/// The Fiber around a context that is known to be a Fiber's.
#[inline]
pub fn fiber_at(context: *mut zend_fiber_context) -> *mut zend_fiber {
    context.wrapping_byte_sub(offset_of!(zend_fiber, context)).cast()
}

/// # Safety
/// `context` is live.
#[inline]
pub unsafe fn fiber_of(context: *mut zend_fiber_context) -> Option<*mut zend_fiber> {
    // SAFETY: the caller vouches for the context, and the engine sets the class at start-up.
    unsafe { (*context).kind == ffi::zend_ce_fiber.cast() }.then(|| fiber_at(context))
}

/// The running context, and then each that waits for the one before.
#[inline]
pub fn and_resumers() -> impl Iterator<Item = *mut zend_fiber_context> {
    // SAFETY: a stack that waits for the running one is live.
    let resumer = |context: &_| unsafe { Some((*fiber_of(*context)?).caller).filter(|caller| !caller.is_null()) };
    std::iter::successors(Some(current()).filter(|context| !context.is_null()), resumer)
}

/// What the engine calls for a coroutine that has ended. No other stack has it, so it also marks a coroutine.
pub const CLEAN_UP_COROUTINE: zend_fiber_clean = Some(free_frames);

#[inline(never)]
unsafe extern "C" fn free_frames(context: *mut zend_fiber_context) {
    let fiber = fiber_at(context);
    // SAFETY: the Fiber has ended, and has left the last page of its frames there.
    unsafe {
        let mut page = (*fiber).vm_stack;
        while !page.is_null() {
            let below = (*page).prev;
            free(page);
            page = below;
        }
        ((*fiber).execute_data, (*fiber).stack_bottom, (*fiber).caller) = (null_mut(), null_mut(), null_mut());
    }
}

/// Returns true for a Fiber that the native Core has started.
///
/// # Safety
/// `context` is live.
#[inline]
#[allow(unpredictable_function_pointer_comparisons)]
pub unsafe fn is_coroutine(context: *mut zend_fiber_context) -> bool {
    // SAFETY: the caller vouches for the context.
    unsafe { (*context).cleanup == CLEAN_UP_COROUTINE }
}

/// # Safety
/// `object` is live.
pub unsafe fn is_coroutine_object(object: *mut ffi::zend_object) -> bool {
    // SAFETY: the caller vouches for the object, and a Fiber starts with its object.
    unsafe { (*object).ce == ffi::zend_ce_fiber && is_coroutine(&raw mut (*object.cast::<zend_fiber>()).context) }
}
