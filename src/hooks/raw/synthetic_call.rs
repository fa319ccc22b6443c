//! A frame for work that the engine does without a call, such as `echo` or a step of `foreach`. Hooks need one.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_function, zend_object};

use super::connection::Kind;
use crate::engine::code::Code;
use crate::engine::frame::Frame;
use crate::engine::raw::{Callback, compiler_globals, find, through_c};
use crate::engine::wrap::Function;
use crate::engine::{Call, Object, Php};

unsafe extern "C" {
    fn phasync_in_frame(function: *mut zend_function, this: *mut zend_object, action: Callback, argument: *mut c_void);
    fn phasync_renamed(function: *mut zend_function, name: *const c_char) -> *mut zend_function;
}

/// An internal function, which lives as long as the process.
#[derive(Clone, Copy)]
pub struct SyntheticCall(NonNull<zend_function>);

impl SyntheticCall {
    /// A copy of `function`, as it is wrapped, under another name. For start-up.
    pub fn renamed(_: &Php, function: &str, name: &CStr) -> Option<Self> {
        // SAFETY: the table holds pointers to functions, and the shim gets an internal one.
        unsafe {
            let original = find(compiler_globals.function_table, function)?;
            Function::internal(original.as_ptr())?;
            NonNull::new(phasync_renamed(original.as_ptr(), name.as_ptr())).map(Self)
        }
    }

    /// The name is in lower case. None if that class is not loaded.
    pub fn method(php: &Php, kind: Kind, name: &str) -> Option<Self> {
        // SAFETY: the class is internal, and its table holds pointers to functions.
        unsafe { find(&raw const (*kind.class(php)?.as_ptr()).function_table, name).map(Self) }
    }

    /// Runs `action` as if it were the code of this function, called with no arguments.
    pub fn run<T>(self, php: &mut Php, this: Option<&Object>, action: impl FnOnce(&mut Php, Call) -> T) -> Option<T> {
        let this = this.map_or(null_mut(), Object::as_ptr);
        let inside = || Frame::with_current(php, |php, frame| Call::of(frame).map(|call| action(php, call)));
        // SAFETY: the function and the object outlive the frame, and the shim calls the action once.
        let (_, result) =
            through_c(inside, |action, argument| unsafe { phasync_in_frame(self.0.as_ptr(), this, action, argument) });
        result??
    }
}

/// Returns true if `frame` is writing one string, with no output buffer in the way, and has nothing else half done.
pub fn is_echoing(frame: Frame) -> bool {
    let is_echo = Code::of(frame)
        .map_or_else(|| matches!(frame.name(), b"printf" | b"vprintf"), |code| code.opcode() == ffi::ZEND_ECHO);
    // SAFETY: reads the output layer's globals, on PHP's thread.
    is_echo && unsafe { ffi::php_output_get_level() } == 0
}
