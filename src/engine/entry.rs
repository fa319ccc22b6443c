//! How a frame came to be on the stack.

use std::ffi::c_int;

use ext_php_rs::ffi::{self, zend_execute_data, zend_string};

use super::code::Code;
use super::frame::Frame;
use super::php::Php;
use super::raw::globals;
use super::{fiber, running};

/// On the frame of an internal function in which an error has gone to a handler. The engine reads this flag
/// only while it passes the arguments. One that it has left set can make a callback pass for a handler, no more.
const RAISED_ERROR: u32 = ffi::ZEND_CALL_SEND_ARG_BY_REF;
/// PHP passes an error handler the level, the message, the file and the line.
const ERROR_HANDLER_ARGUMENTS: u32 = 4;

unsafe extern "C" {
    fn phasync_generator_is_closing(frame: *mut zend_execute_data) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    /// A function written in C.
    Internal,
    /// PHP code called, included or resumed it; or it is the main script or the Fiber's function.
    Direct,
    /// By include_once or require_once, which already count the file as loaded.
    IncludedOnce,
    /// The function written in C below it called it, or had it autoload a class.
    Callback,
    /// By `foreach` or `yield from`, as a method of an Iterator.
    Iteration,
    /// By the engine: a destructor, a handler, a magic method, a shutdown function.
    Engine,
}

impl Entry {
    pub fn of(frame: Frame) -> Self {
        if frame.is_internal() {
            return Self::Internal;
        }
        if frame.is_generator() {
            // SAFETY: the frame is a generator's.
            return if unsafe { phasync_generator_is_closing(frame.as_ptr()) } { Self::Engine } else { Self::Direct };
        }
        if !frame.has_flag(ffi::ZEND_CALL_TOP | ffi::ZEND_CALL_CODE) {
            return Self::Direct;
        }
        let Some(caller) = frame.caller() else {
            return if fiber::is_inside() || frame.is_script() { Self::Direct } else { Self::Engine };
        };
        let Some(site) = Code::of(caller) else {
            return if may_be_handler(frame, caller.has_flag(RAISED_ERROR)) { Self::Engine } else { Self::Callback };
        };
        match site.opcode() {
            ffi::ZEND_INCLUDE_OR_EVAL if frame.is_script() && site.includes_once() => Self::IncludedOnce,
            ffi::ZEND_INCLUDE_OR_EVAL if frame.is_script() => Self::Direct,
            // PHP unsets the error handler while it runs.
            _ if may_be_handler(frame, !has_error_handler()) => Self::Engine,
            // A debugger that replaces the executor makes every call look as if C had made it.
            ffi::ZEND_DO_FCALL if is_executor_replaced() => Self::Direct,
            ffi::ZEND_FE_RESET_R | ffi::ZEND_FE_FETCH_R | ffi::ZEND_YIELD_FROM => Self::Iteration,
            _ => Self::Engine,
        }
    }
}

/// A destructor or an error handler can be entered from anywhere.
fn may_be_handler(frame: Frame, may_handle_error: bool) -> bool {
    // Every call from C is dynamic. Under a debugger, that is all that tells it from a call by name.
    frame.has_flag(ffi::ZEND_CALL_DYNAMIC)
        && (frame.name().eq_ignore_ascii_case(b"__destruct")
            || (may_handle_error && frame.argument_count() == ERROR_HANDLER_ARGUMENTS))
}

fn is_executor_replaced() -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { ffi::zend_execute_ex }.map(|execute| execute as *const ()) != Some(ffi::execute_ex as *const ())
}

fn has_error_handler() -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).user_error_handler.u1.type_info != 0 }
}

/// Lets `Entry::of` tell an error handler from a callback that has as many arguments, and has an error count as a
/// touch of the running coroutine's state. For module start-up.
pub(super) fn observe_errors(_: &Php) {
    extern "C" fn raised(_: c_int, _: *mut zend_string, _: u32, _: *mut zend_string) {
        // SAFETY: the engine calls this on its thread, and a frame keeps its flags in the type word of `This`.
        unsafe {
            running::touch(&Php::assume());
            if let Some(frame) = Frame::current().filter(|frame| frame.is_internal() && has_error_handler()) {
                (*frame.as_ptr()).This.u1.type_info |= RAISED_ERROR;
            }
        }
    }
    // SAFETY: the library is never unloaded, so the observer stays valid.
    unsafe { ffi::zend_observer_error_register(Some(raised)) };
}

/// Returns true if `frame` is of an internal function that calls what it is given once, and keeps no state meanwhile.
pub fn only_forwards(frame: Frame) -> bool {
    matches!(
        (frame.class_name(), frame.name()),
        (b"", b"call_user_func" | b"call_user_func_array" | b"forward_static_call" | b"forward_static_call_array")
            | (b"Closure", b"call" | b"__invoke")
            | (b"ReflectionFunction" | b"ReflectionMethod", b"invoke" | b"invokeArgs")
            | (b"ReflectionClass", b"newInstance" | b"newInstanceArgs")
    )
}
