//! PHP exceptions. One that is thrown stays pending in the engine; Rust only learns that it is.

use ext_php_rs::ffi;

use super::php::Php;
use super::raw::{bytes, c_string, copy_string, globals, reporting_setting};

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

/// Throws an exception. It runs no PHP code: the classes of `Kind` have no constructor that is called.
pub fn throw(_: &Php, kind: Kind, message: &str) -> Thrown {
    // SAFETY: the format takes exactly the one string that is passed.
    unsafe { ffi::zend_throw_exception_ex(class_of(kind), 0, c"%s".as_ptr(), c_string(message).as_ptr()) };
    Thrown
}

/// Throws "function(): Argument #number ($name) message" for the running function.
pub fn throw_for_argument(_: &Php, kind: Kind, number: u32, message: &str) -> Thrown {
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

/// Runs `action` as the engine runs a destructor: a pending exception waits, and becomes the cause of a new one.
pub fn despite_pending(php: &mut Php, action: impl FnOnce(&mut Php)) {
    // SAFETY: the engine's reference to the exception is kept here meanwhile.
    unsafe {
        let (pending, site) =
            ((&raw mut (*globals()).exception).replace(std::ptr::null_mut()), (*globals()).opline_before_exception);
        action(php);
        if !pending.is_null() {
            (*globals()).opline_before_exception = site;
            match (*globals()).exception {
                later if later.is_null() => (*globals()).exception = pending,
                later => ffi::zend_exception_set_previous(later, pending),
            }
        }
    }
}

/// Returns true if what is pending is that of exit(), or of a Fiber that is being destroyed.
pub fn is_exit() -> bool {
    // SAFETY: the exception is null or live.
    unsafe {
        let pending = (*globals()).exception;
        !pending.is_null() && (ffi::zend_is_unwind_exit(pending) || ffi::zend_is_graceful_exit(pending))
    }
}

/// Returns true if what is pending is of exactly that class.
pub fn is_pending(class: &[u8]) -> bool {
    // SAFETY: the exception is null or live, and so are its class and the name of that.
    unsafe { (*globals()).exception.as_ref().is_some_and(|pending| bytes((*pending.ce).name) == class) }
}

pub fn error_reporting() -> i32 {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).error_reporting }
}

/// Sets which warnings are reported, and returns which were. Each Fiber has its own value.
pub fn replace_error_reporting(_: &Php, levels: i32) -> i32 {
    // SAFETY: a plain field, written on PHP's thread.
    unsafe { (&raw mut (*globals()).error_reporting).replace(levels) }
}

/// The levels that a new coroutine reports: its starter's, unless `@` has lowered them.
#[inline]
pub fn inherited_levels(_: &Php) -> i32 {
    const NAME: &std::ffi::CStr = c"error_reporting";
    if error_reporting() & !ffi::E_FATAL_ERRORS as i32 != 0 {
        return error_reporting();
    }
    // SAFETY: both read a setting, on PHP's thread.
    unsafe {
        let is_set = !ffi::zend_ini_string_ex(NAME.as_ptr(), NAME.count_bytes(), 0, std::ptr::null_mut()).is_null();
        if is_set { ffi::zend_ini_long(NAME.as_ptr(), NAME.count_bytes(), 0) as i32 } else { ffi::E_ALL as i32 }
    }
}

/// Runs `action` as if under PHP's `@`.
pub fn silently<T>(php: &mut Php, action: impl FnOnce(&mut Php) -> T) -> T {
    let (levels, setting) = (error_reporting(), reporting_setting(php));
    // The engine restores a setting that has been changed even after a fatal error.
    // SAFETY: the entry is live, and takes a reference of its own to the value.
    unsafe {
        if (*setting).modified == 0 {
            let value = (*setting).value;
            let value = if value.is_null() { ffi::zend_long_to_str(ffi::E_ALL.into()) } else { copy_string(value) };
            let (by, stage) = (ffi::ZEND_INI_USER as i32, ffi::ZEND_INI_STAGE_RUNTIME as i32);
            ffi::zend_alter_ini_entry_ex((*setting).name, value, by, stage, true);
            ffi::ext_php_rs_zend_string_release(value);
        }
    }
    replace_error_reporting(php, levels & ffi::E_FATAL_ERRORS as i32);
    let result = action(php);
    replace_error_reporting(php, levels);
    result
}

/// Runs `action` though an exception is pending, which stays so. What `action` throws is dropped.
pub fn aside(php: &mut Php, action: impl FnOnce(&mut Php) -> Result) {
    let engine = globals();
    // SAFETY: the engine's reference to the exception is kept here meanwhile. The running frame outlives `action`.
    unsafe {
        let pending = (&raw mut (*engine).exception).replace(std::ptr::null_mut());
        let (frame, thrown_at) = ((*engine).current_execute_data, (*engine).opline_before_exception);
        let position = frame.as_ref().map(|frame| frame.opline);
        _ = action(php);
        if check().is_err() {
            ffi::zend_clear_exception();
        }
        ((*engine).exception, (*engine).opline_before_exception) = (pending, thrown_at);
        if let Some(position) = position {
            (*frame).opline = position;
        }
    }
}

/// Throws an exception of another module's.
pub fn throw_named(_: &Php, class: &str, message: &str) -> Thrown {
    // SAFETY: the table holds pointers to classes, and for null the engine takes Exception. The format takes one string.
    unsafe {
        let class = super::raw::find(super::raw::compiler_globals.class_table, &class.to_ascii_lowercase());
        let class = class.map_or(std::ptr::null_mut(), std::ptr::NonNull::as_ptr);
        ffi::zend_throw_exception_ex(class, 0, c"%s".as_ptr(), c_string(message).as_ptr());
    }
    Thrown
}

/// Raises a warning, which may go to an error handler.
pub fn warn(php: &mut Php, message: &str) {
    super::raw::report(php, ffi::E_WARNING, &c_string(message));
}

/// How many calls of set_error_handler() have yet to be undone.
pub fn handler_depth(_: &Php) -> i64 {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).user_error_handlers.top.into() }
}
