//! exit(), and the exceptions that can stand in for it from one frame to the next.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_execute_data, zend_object};
use ext_php_rs::types::Zval;

use super::frame::Frame;
use super::object::Object;
use super::php::{Global, Php};
use super::quiet::{nameless_frame, nameless_function};
use super::raw::{bytes, globals, kind};
use super::record::{Shared, View};

type Hook = unsafe extern "C" fn(*mut zend_object);

unsafe extern "C" {
    static mut zend_throw_exception_hook: Option<Hook>;
    fn phasync_on_leave(frame: *mut zend_execute_data, is_exit: bool, left: extern "C" fn(bool));
    fn phasync_is_coroutine_bottom(frame: *mut zend_execute_data) -> bool;
    fn zend_create_unwind_exit() -> NonNull<zend_object>;
    fn zend_throw_unwind_exit();
    fn zend_is_unwind_exit(exception: *const zend_object) -> bool;
    fn zend_is_graceful_exit(exception: *const zend_object) -> bool;
    fn zend_exception_error(exception: *mut zend_object, level: c_int) -> c_int;
}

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
    extern "C" fn left<O: Observer>(is_exit: bool) {
        // SAFETY: the engine frees frames on its thread.
        O::left(&mut unsafe { Php::assume() }, is_exit);
    }
    // The engine frees no such table for the body of a file.
    if !frame.is_script() {
        // SAFETY: the frame is live.
        unsafe { phasync_on_leave(frame.as_ptr(), is_exit, left::<O>) };
    }
}

pub enum Step<'a> {
    /// A frame of PHP code in this file.
    Code(Frame<'a>, &'a [u8]),
    Internal(Frame<'a>),
    /// What follows is of whoever has resumed the coroutine.
    CoroutineBottom,
}

/// The frames that an exception would pass through, across Fibers.
pub fn path(_: &Php) -> impl Iterator<Item = Step<'_>> {
    // SAFETY: each frame leads to a live one, and PHP code owns the name of its file.
    unsafe {
        let first = NonNull::new((*globals()).current_execute_data);
        let all = std::iter::successors(first, |frame| NonNull::new(frame.as_ref().prev_execute_data));
        all.filter(|frame| !frame.as_ref().func.is_null()).map(|frame| Frame::new(frame)).map(|frame| match () {
            () if !frame.is_internal() => Step::Code(frame, bytes(frame.function().op_array.filename)),
            () if phasync_is_coroutine_bottom(frame.as_ptr()) => Step::CoroutineBottom,
            () => Step::Internal(frame),
        })
    }
}

fn is_pending(test: unsafe extern "C" fn(*const zend_object) -> bool) -> bool {
    // SAFETY: the pending exception is null or live.
    unsafe { (*globals()).exception.as_ref().is_some_and(|pending| test(pending)) }
}

pub fn is_exiting(_: &Php) -> bool {
    is_pending(zend_is_unwind_exit)
}

/// Returns true if the pending exception is the one that unwinds a Fiber which is being destroyed.
pub fn is_closing(_: &Php) -> bool {
    is_pending(zend_is_graceful_exit)
}

/// Starts to unwind as exit() does, unless an exception is pending.
pub fn exit(_: &Php) {
    // SAFETY: there is a running frame, and no exception.
    unsafe {
        if (*globals()).exception.is_null() && !(*globals()).current_execute_data.is_null() {
            zend_throw_unwind_exit();
        }
    }
}

/// Makes `exception` the pending one, or exit() for None, and returns the one that was. For an `Observer`.
pub fn replace_pending(_: &Php, exception: Option<Object>) -> Option<Object> {
    // SAFETY: the engine takes over a reference, and gives up the one that it had.
    unsafe {
        let new =
            exception.map_or_else(|| zend_create_unwind_exit().as_ptr(), |it| std::mem::ManuallyDrop::new(it).as_ptr());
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
    const PHP_8_3: u32 = 20230831;
    let (engine, may_handle) = (globals(), !is_after_script || ffi::ZEND_MODULE_API_NO >= PHP_8_3);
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
                zend_exception_error((*engine).exception, ffi::E_ERROR as c_int);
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
    unsafe extern "C" {
        fn zend_get_executed_filename_ex() -> *const ffi::zend_string;
    }
    // SAFETY: the engine gives null, or a name that the running code owns.
    unsafe { super::raw::bytes(zend_get_executed_filename_ex()) }
}
