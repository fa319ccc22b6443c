//! PHP exceptions. One that is thrown stays pending in the engine; Rust only learns that it is.

use ext_php_rs::ffi;

use super::php::Php;
use super::raw::{c_string, globals};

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

#[inline]
pub fn check() -> Result {
    // SAFETY: read on PHP's thread.
    if unsafe { (*globals()).exception.is_null() } { Ok(()) } else { Err(Thrown) }
}

/// Goes on unwinding a Fiber that is being destroyed: no `catch` takes this, and each `finally` runs.
pub fn unwind_fiber(_: &Php) -> Thrown {
    // SAFETY: there is a running frame, and no exception.
    unsafe {
        if check().is_ok() && !(*globals()).current_execute_data.is_null() {
            ffi::zend_throw_graceful_exit();
        }
    }
    Thrown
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
