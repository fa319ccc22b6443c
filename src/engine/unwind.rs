//! exit(), and the exceptions that can stand in for it from one frame to the next.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_execute_data, zend_object, zend_throw_exception_hook};
use ext_php_rs::types::Zval;

use super::context;
use super::frame::Frame;
use super::object::Object;
use super::php::{Global, Php};
use super::quiet::{nameless_frame, nameless_function};
use super::raw::{borrowed, bytes, globals, kind, release_acyclic};
use super::record::{Shared, View};

type Hook = unsafe extern "C" fn(*mut zend_object);

pub trait Observer {
    /// An exception has just been thrown. No PHP code may run.
    fn thrown(php: &mut Php);
    /// The engine is leaving a frame that `on_leave` has marked.
    fn left(php: &mut Php, is_exit: bool);
}

/// Tells `O` of each exception from now on, which costs each a call.
pub fn observe_throws<O: Observer>(php: &Php) {
    static PREVIOUS: Global<Cell<Option<Option<Hook>>>> = Global::new(Cell::new(None));
    unsafe extern "C" fn thrown<O: Observer>(exception: *mut zend_object) {
        // SAFETY: the engine calls this on its thread, and the previous one as it would have.
        unsafe {
            let php = &mut Php::assume();
            if let Some(previous) = PREVIOUS.get(php).flatten() {
                previous(exception);
            }
            O::thrown(php);
        }
    }
    if PREVIOUS.get(php).is_none() {
        // SAFETY: written on PHP's thread, and `thrown` calls the function that it replaces.
        PREVIOUS.set(php, Some(unsafe { (&raw mut zend_throw_exception_hook).replace(Some(thrown::<O>)) }));
    }
}

pub fn on_leave<O: Observer>(_: &Php, frame: Frame, is_exit: bool) {
    unsafe extern "C" fn left<O: Observer>(mark: *mut Zval) {
        // SAFETY: the engine frees frames on its thread. The mark starts its bucket, and holds the frame's own table.
        unsafe {
            if !(*mark).value.ptr.is_null() {
                release_acyclic(&borrowed(ffi::IS_ARRAY_EX, (*mark).value.ptr));
            }
            O::left(&mut Php::assume(), (*mark.cast::<ffi::Bucket>()).h != 0);
        }
    }
    // The engine frees no such table for the body of a file.
    if !frame.is_script() {
        // SAFETY: an exception is on its way through the frame, which is a function's.
        unsafe { frame.on_free(is_exit.into(), left::<O>) };
    }
}

pub enum Step<'a> {
    /// A frame of PHP code in this file.
    Code(Frame<'a>, &'a [u8]),
    Internal(Frame<'a>),
    /// What follows is of whoever has resumed the coroutine.
    CoroutineBottom,
}

/// Returns true for the frame at the bottom of a coroutine that is running, or that waits for the running Fiber.
fn is_coroutine_bottom(frame: *mut zend_execute_data) -> bool {
    // SAFETY: each context is live, and a coroutine is a Fiber.
    context::and_resumers()
        .any(|it| unsafe { context::is_coroutine(it) && (*context::fiber_at(it)).stack_bottom == frame })
}

/// The frames that an exception would pass through, across Fibers.
pub fn path(_: &Php) -> impl Iterator<Item = Step<'_>> {
    // SAFETY: each frame leads to a live one, and PHP code owns the name of its file.
    unsafe {
        let first = NonNull::new((*globals()).current_execute_data);
        let all = std::iter::successors(first, |frame| NonNull::new(frame.as_ref().prev_execute_data));
        all.filter(|frame| !frame.as_ref().func.is_null()).map(|frame| Frame::new(frame)).map(|frame| match () {
            () if !frame.is_internal() => Step::Code(frame, bytes(frame.function().op_array.filename)),
            () if is_coroutine_bottom(frame.as_ptr()) => Step::CoroutineBottom,
            () => Step::Internal(frame),
        })
    }
}

#[inline]
fn is_pending(test: unsafe extern "C" fn(*const zend_object) -> bool) -> bool {
    // SAFETY: the pending exception is null or live.
    unsafe { (*globals()).exception.as_ref().is_some_and(|pending| test(pending)) }
}

#[inline]
pub fn is_exiting(_: &Php) -> bool {
    is_pending(ffi::zend_is_unwind_exit)
}

/// Returns true if the pending exception is the one that unwinds a Fiber which is being destroyed.
pub fn is_closing(_: &Php) -> bool {
    is_pending(ffi::zend_is_graceful_exit)
}

/// Starts to unwind as exit() does, unless an exception is pending.
pub fn exit(_: &Php) {
    // SAFETY: there is a running frame, and no exception.
    unsafe {
        if (*globals()).exception.is_null() && !(*globals()).current_execute_data.is_null() {
            ffi::zend_throw_unwind_exit();
        }
    }
}

/// Makes `exception` the pending one, or exit() for None, and returns the one that was. For an `Observer`.
pub fn replace_pending(_: &Php, exception: Option<Object>) -> Option<Object> {
    // SAFETY: the engine takes over a reference, and gives up the one that it had.
    unsafe {
        let new =
            exception.map_or_else(|| ffi::zend_create_unwind_exit(), |it| std::mem::ManuallyDrop::new(it).as_ptr());
        NonNull::new((&raw mut (*globals()).exception).replace(new)).map(|old| Object::adopt(old))
    }
}

pub fn clear(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { ffi::zend_clear_exception() };
}

/// Hands the pending exception to the exception handler, or else reports it as a fatal error. exit() may be pending then.
/// Until PHP 8.3 the handler gets none from after the script's end.
pub fn report_uncaught(php: &mut Php, is_after_script: bool) {
    let (engine, may_handle) = (globals(), !is_after_script || cfg!(php83));
    // SAFETY: the argument takes over the engine's reference to the exception. A frame is running.
    unsafe {
        let Some(pending) = NonNull::new((*engine).exception) else { return };
        if may_handle && kind(&(*engine).user_exception_handler) != ffi::IS_UNDEF {
            (*engine).exception = null_mut();
            let mut handler = View::new(&(*engine).user_exception_handler).copy();
            let (mut argument, mut result) = (Shared::adopt(pending).into_zval(), Zval::new());
            ffi::_call_user_function_impl(null_mut(), &mut handler, &mut result, 1, &mut argument, null_mut());
        }
        // An exception that the handler throws is the one that is reported.
        if !(*engine).exception.is_null() && !is_exiting(php) {
            let has_no_callers = (*(*engine).current_execute_data).func == nameless_function();
            without_callers(php, |_| {
                // PHP has no frame here, and so reports an exception of __toString() in the place of this one.
                if has_no_callers {
                    (*engine).current_execute_data = null_mut();
                }
                ffi::zend_exception_error((*engine).exception, ffi::E_ERROR as c_int);
            });
        }
    }
}

/// Runs `action` as if no PHP code had called it, so that no trace or error names the running frames.
pub fn without_callers(php: &mut Php, action: impl FnOnce(&mut Php)) {
    // A trace leaves out its last frame, unless that has ZEND_CALL_TOP.
    let mut bottom = nameless_frame(php);
    // SAFETY: the frame outlives its turn. Whoever stops a fatal error puts its own frame back.
    unsafe {
        let caller = (&raw mut (*globals()).current_execute_data).replace(&raw mut *bottom);
        action(php);
        (*globals()).current_execute_data = caller;
    }
}

/// Returns the file of the innermost PHP code.
pub fn running_file(_: &Php) -> &[u8] {
    // SAFETY: the engine gives null, or a name that the running code owns.
    unsafe { bytes(ffi::zend_get_executed_filename_ex()) }
}
