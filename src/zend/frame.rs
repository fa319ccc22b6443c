//! The frames on the running Fiber's stack, and how each came to be there.

use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, zend_execute_data, zend_function};

use super::code::Code;
use super::{Call, bytes, globals};

const INTERNAL_FUNCTION: u8 = 1;
const CALL_DYNAMIC: u32 = 1 << 25;
/// PHP passes an error handler the level, the message, the file and the line.
const ERROR_HANDLER_ARGUMENTS: u32 = 4;

unsafe extern "C" {
    fn phasync_fiber_bottom() -> *mut zend_execute_data;
    fn phasync_execute_is_overridden() -> bool;
    fn phasync_generator_is_closing(frame: *mut zend_execute_data) -> bool;
    fn phasync_has_attribute(attributes: *mut HashTable, lowercase: *const u8, length: usize) -> bool;
}

/// How a frame was entered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    /// It is a function written in C.
    Internal,
    /// PHP code called, included or resumed it; or it is the main script or the Fiber's function.
    Direct,
    /// By include_once or require_once, which already count the file as loaded.
    IncludedOnce,
    /// The function written in C below it called it.
    Callback,
    /// By `foreach` or `yield from`, as a method of an Iterator.
    Iteration,
    /// By the engine: a destructor, a handler, a magic method, a shutdown function.
    Engine,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame(pub(super) NonNull<zend_execute_data>);

impl Frame {
    pub fn current() -> Option<Self> {
        // SAFETY: read on PHP's thread.
        Self::first_real(unsafe { (*globals()).current_execute_data })
    }

    /// Skips the placeholders that `yield from` leaves, which have no function.
    fn first_real(mut frame: *mut zend_execute_data) -> Option<Self> {
        // SAFETY: the frames below a live frame are live.
        unsafe {
            while !frame.is_null() && (*frame).func.is_null() {
                frame = (*frame).prev_execute_data;
            }
        }
        NonNull::new(frame).map(Self)
    }

    pub(super) fn data(&self) -> &zend_execute_data {
        // SAFETY: a `Frame` is used only while the frame is on the stack.
        unsafe { self.0.as_ref() }
    }

    pub(super) fn function(&self) -> &zend_function {
        // SAFETY: a real frame has a function, which outlives it.
        unsafe { &*self.data().func }
    }

    fn has_flag(self, flag: u32) -> bool {
        // SAFETY: a frame keeps its flags in the type word of `This`.
        unsafe { self.data().This.u1.type_info & flag != 0 }
    }

    pub fn argument_count(self) -> u32 {
        // SAFETY: a frame keeps the count in the spare word of `This`.
        unsafe { self.data().This.u2.num_args }
    }

    /// None at the bottom of the running Fiber.
    pub fn caller(self) -> Option<Self> {
        // SAFETY: reads the engine's record of the running Fiber.
        Self::first_real(self.data().prev_execute_data)
            .filter(|caller| caller.0.as_ptr() != unsafe { phasync_fiber_bottom() })
    }

    /// This frame and those below it, down to the bottom of the running Fiber.
    pub fn and_callers(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |frame| frame.caller())
    }

    pub fn as_call(self) -> Option<Call> {
        // SAFETY: every variant of the union starts with the type.
        (unsafe { self.function().type_ } == INTERNAL_FUNCTION).then_some(Call(self.0))
    }

    /// None for a function written in C.
    pub fn code(self) -> Option<Code> {
        self.as_call().is_none().then_some(Code(self))
    }

    pub fn name(&self) -> &[u8] {
        // SAFETY: every variant has the common part, and a function owns its name.
        unsafe { bytes(self.function().common.function_name) }
    }

    pub fn class_name(&self) -> &[u8] {
        // SAFETY: every variant has the common part, and a class outlives its methods.
        unsafe { self.function().common.scope.as_ref().map_or(b"", |class| bytes(class.name)) }
    }

    pub fn is_generator(self) -> bool {
        self.has_flag(ffi::ZEND_CALL_GENERATOR)
    }

    /// Whether C code entered it, so that no trace of the JIT can have inlined it.
    pub fn is_entered_from_c(self) -> bool {
        self.has_flag(ffi::ZEND_CALL_TOP) && !self.is_generator()
    }

    /// Whether it is the body of a file or of eval().
    pub(super) fn is_script(self) -> bool {
        self.has_flag(ffi::ZEND_CALL_CODE)
    }

    pub fn has_attribute(self, lowercase: &str) -> bool {
        // SAFETY: every variant has the common part, and a function owns its attributes.
        unsafe { has_attribute(self.function().common.attributes, lowercase) }
    }

    pub fn class_has_attribute(self, lowercase: &str) -> bool {
        // SAFETY: every variant has the common part, and a class owns its attributes.
        unsafe { self.function().common.scope.as_ref().is_some_and(|class| has_attribute(class.attributes, lowercase)) }
    }

    pub fn entry(self) -> Entry {
        if self.as_call().is_some() {
            return Entry::Internal;
        }
        if self.is_generator() {
            // SAFETY: the frame is a generator's.
            return if unsafe { phasync_generator_is_closing(self.0.as_ptr()) } {
                Entry::Engine
            } else {
                Entry::Direct
            };
        }
        if !self.has_flag(ffi::ZEND_CALL_TOP | ffi::ZEND_CALL_CODE) {
            return Entry::Direct;
        }
        let Some(caller) = self.caller() else {
            let in_fiber = super::fiber::is_inside();
            return if in_fiber || self.is_script() { Entry::Direct } else { Entry::Engine };
        };
        let Some(site) = caller.code() else {
            return if self.may_be_handler() { Entry::Engine } else { Entry::Callback };
        };
        match site.opcode() {
            ffi::ZEND_INCLUDE_OR_EVAL if self.is_script() && site.includes_once() => Entry::IncludedOnce,
            ffi::ZEND_INCLUDE_OR_EVAL if self.is_script() => Entry::Direct,
            _ if self.may_be_handler() => Entry::Engine,
            // A debugger that replaces the executor makes every call look as if C had made it.
            // SAFETY: compares two function pointers.
            ffi::ZEND_DO_FCALL if unsafe { phasync_execute_is_overridden() } => Entry::Direct,
            ffi::ZEND_FE_RESET_R | ffi::ZEND_FE_FETCH_R | ffi::ZEND_YIELD_FROM => Entry::Iteration,
            _ => Entry::Engine,
        }
    }

    /// A destructor or an error handler can be entered from anywhere. PHP unsets the error handler while it runs.
    fn may_be_handler(self) -> bool {
        // SAFETY: read on PHP's thread.
        let no_error_handler = unsafe { (*globals()).user_error_handler.u1.type_info } == 0;
        // Every call from C is dynamic. Under a debugger, that is all that tells it from a call by name.
        self.has_flag(CALL_DYNAMIC)
            && (self.name().eq_ignore_ascii_case(b"__destruct")
                || (no_error_handler && self.argument_count() == ERROR_HANDLER_ARGUMENTS))
    }
}

/// # Safety
/// `attributes` is null or a live table of attributes.
unsafe fn has_attribute(attributes: *mut HashTable, lowercase: &str) -> bool {
    // SAFETY: the caller vouches for the table.
    !attributes.is_null() && unsafe { phasync_has_attribute(attributes, lowercase.as_ptr(), lowercase.len()) }
}
