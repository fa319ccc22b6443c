//! PHP exceptions. One that is thrown stays pending in the engine; Rust only learns that it is.

use std::ffi::CString;
use std::ptr::NonNull;

use ext_php_rs::ffi;

use super::{Class, Object, globals};

/// An exception is pending. It may be the object that unwinds a Fiber, which is no Throwable.
#[derive(Debug)]
pub struct Thrown;

pub type Result<T = ()> = std::result::Result<T, Thrown>;

#[derive(Clone, Copy)]
pub enum Kind {
    Error,
    Type,
    Value,
    Logic,
    Runtime,
}

unsafe extern "C" {
    static spl_ce_LogicException: *mut ffi::zend_class_entry;
    static spl_ce_RuntimeException: *mut ffi::zend_class_entry;
    fn phasync_begin_silence() -> i32;
    fn phasync_release(object: *mut ffi::zend_object);
    fn phasync_is_instance(object: *mut ffi::zend_object, class: *mut ffi::zend_class_entry) -> bool;
}

fn class_of(kind: Kind) -> *mut ffi::zend_class_entry {
    // SAFETY: the engine sets these at start-up and never changes them.
    unsafe {
        match kind {
            Kind::Error => ffi::zend_ce_error,
            Kind::Type => ffi::zend_ce_type_error,
            Kind::Value => ffi::zend_ce_value_error,
            Kind::Logic => spl_ce_LogicException,
            Kind::Runtime => spl_ce_RuntimeException,
        }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

pub fn throw(kind: Kind, message: &str) -> Thrown {
    // SAFETY: the format takes exactly the one string that is passed.
    unsafe { ffi::zend_throw_exception_ex(class_of(kind), 0, c"%s".as_ptr(), c_string(message).as_ptr()) };
    Thrown
}

/// Throws "function(): Argument #number ($name) message" for the running function.
pub fn throw_for_argument(kind: Kind, number: u32, message: &str) -> Thrown {
    // SAFETY: the format takes exactly the one string that is passed.
    unsafe { ffi::zend_argument_error(class_of(kind), number, c"%s".as_ptr(), c_string(message).as_ptr()) };
    Thrown
}

pub fn check() -> Result {
    // SAFETY: read on PHP's thread.
    if unsafe { (*globals()).exception.is_null() } { Ok(()) } else { Err(Thrown) }
}

/// Clears the pending exception if it is a `class`, and says whether it did.
pub fn catch(class: Class) -> bool {
    // SAFETY: the pending exception is a live object, and a `Class` lives as long as the request.
    unsafe {
        let pending = (*globals()).exception;
        let caught = !pending.is_null() && phasync_is_instance(pending, class.as_ptr());
        if caught {
            ffi::zend_clear_exception();
        }
        caught
    }
}

impl Object {
    /// The pending exception, which stays pending.
    pub fn pending() -> Option<Self> {
        // SAFETY: the pending exception is a live object.
        unsafe { NonNull::new((*globals()).exception).map(|pending| Self::share(pending)) }
    }

    /// Makes an exception that was pending in the running internal function take the place of any thrown since.
    pub fn make_pending(self) {
        // SAFETY: the engine takes over this reference, and gives up the one that it had.
        unsafe {
            let later = (&raw mut (*globals()).exception).replace(self.as_ptr());
            std::mem::forget(self);
            if !later.is_null() {
                phasync_release(later);
            }
        }
    }
}

/// Sets which warnings are reported, and returns which were. Each Fiber has its own value.
pub fn replace_error_reporting(levels: i32) -> i32 {
    // SAFETY: a plain field, written on PHP's thread.
    unsafe { (&raw mut (*globals()).error_reporting).replace(levels) }
}

/// Runs `action` as if under PHP's `@`.
pub fn silently<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: touches the engine's settings, on PHP's thread.
    let levels = unsafe { phasync_begin_silence() };
    let result = action();
    replace_error_reporting(levels);
    result
}
