//! A frame for work that the engine does without a call, such as `echo` or a step of `foreach`. Hooks need one.

use std::ffi::CStr;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_function};

use super::connection::Kind;
use crate::engine::code::Code;
use crate::engine::frame::Frame;
use crate::engine::raw::{compiler_globals, find, globals, phasync_pop_frame, phasync_push_frame};
use crate::engine::wrap::Function;
use crate::engine::{Call, Object, Php, exception};

unsafe extern "C" {
    fn phasync_rethrow(frame: *mut ffi::zend_execute_data);
}

/// An internal function, which lives as long as the process.
#[derive(Clone, Copy)]
pub struct SyntheticCall(NonNull<zend_function>);

impl SyntheticCall {
    /// A copy of `function`, as it is wrapped, under another name. For start-up.
    pub fn renamed(_: &Php, function: &str, name: &CStr) -> Option<Self> {
        // SAFETY: the table holds pointers to functions, and an internal one has only that part of the union.
        unsafe {
            let original = find(compiler_globals.function_table, function)?;
            Function::internal(original.as_ptr())?;
            let copy: &mut zend_function = Box::leak(Box::new(std::mem::zeroed()));
            (&raw mut copy.internal_function).copy_from(original.as_ptr().cast(), 1);
            copy.common.function_name = ffi::zend_string_init_interned?(name.as_ptr(), name.count_bytes(), true);
            Some(Self(NonNull::from(copy)))
        }
    }

    /// The name is in lower case. None if that class is not loaded.
    pub fn method(php: &Php, kind: Kind, name: &str) -> Option<Self> {
        // SAFETY: the class is internal, and its table holds pointers to functions.
        unsafe { find(&raw const (*kind.class(php)?.as_ptr()).function_table, name).map(Self) }
    }

    /// Runs `action` as if it were the code of this function, called with no arguments.
    pub fn run<T>(self, php: &mut Php, this: Option<&Object>, action: impl FnOnce(&mut Php, Call) -> T) -> Option<T> {
        let (flags, this) = this.map_or((0, null_mut()), |this| (ffi::ZEND_CALL_HAS_THIS, this.as_ptr()));
        // SAFETY: the function and the object outlive the frame, and the frame that was running outlives the action.
        unsafe {
            let (caller, had_exception) = ((*globals()).current_execute_data, exception::check().is_err());
            let frame = phasync_push_frame(flags, self.0.as_ptr(), 0, this.cast());
            ((*frame).prev_execute_data, (*globals()).current_execute_data) = (caller, frame);
            let result = Frame::with_current(php, |php, frame| Call::of(frame).map(|call| action(php, call)));
            (*globals()).current_execute_data = caller;
            phasync_pop_frame(frame);
            let is_under_code = || Frame::current().is_some_and(|it| it.as_ptr() == caller && !it.is_internal());
            if exception::check().is_err() && !had_exception && is_under_code() {
                phasync_rethrow(caller);
            }
            result?
        }
    }
}

/// Returns true if `frame` is writing one string, with no output buffer in the way, and has nothing else half done.
pub fn is_echoing(frame: Frame) -> bool {
    let is_echo = Code::of(frame)
        .map_or_else(|| matches!(frame.name(), b"printf" | b"vprintf"), |code| code.opcode() == ffi::ZEND_ECHO);
    // SAFETY: reads the output layer's globals, on PHP's thread.
    is_echo && unsafe { ffi::php_output_get_level() } == 0
}
