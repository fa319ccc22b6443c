//! Runs the engine's code where it must run no PHP code and report nothing, as in the middle of a switch of Fibers.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::{ManuallyDrop, zeroed};
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, gc_protect, zend_autoload, zend_execute_data, zend_function, zend_string};

use super::php::{Global, Php};
use super::raw::{INTERNAL, globals, zend_empty_string};

type Report = unsafe extern "C" fn(c_int, *mut zend_string, u32, *mut zend_string);

unsafe extern "C" {
    static mut zend_error_cb: Report;
}

static REPORT: Global<Cell<Option<Report>>> = Global::new(Cell::new(None));

/// An internal function whose name is empty. A warning reads the name of the running frame's function.
pub(super) fn nameless_function() -> *mut zend_function {
    // SAFETY: a function is plain data.
    static mut NAMELESS: zend_function = unsafe { zeroed() };
    &raw mut NAMELESS
}

/// A frame of that function, with no caller. With no frame at all, the engine would take any exception for fatal.
pub(super) fn nameless_frame(_: &Php) -> ManuallyDrop<zend_execute_data> {
    let function = nameless_function();
    // SAFETY: only PHP's thread uses the function, and a frame is plain data.
    unsafe {
        (*function).type_ = INTERNAL;
        (*function).common.function_name = zend_empty_string;
        let mut frame = ManuallyDrop::<zend_execute_data>::new(zeroed());
        frame.func = function;
        frame
    }
}

/// Drops all other errors, since a warning would become the last error of whichever coroutine is running.
unsafe extern "C" fn report_if_fatal(level: c_int, file: *mut zend_string, line: u32, message: *mut zend_string) {
    // SAFETY: the engine calls this on its thread, and the function that it replaces as it would have.
    unsafe {
        if let Some(report) = REPORT.get(&Php::assume()).filter(|_| level & ffi::E_FATAL_ERRORS as c_int != 0) {
            zend_error_cb = report;
            report(level, file, line, message);
        }
    }
}

/// Runs `action` with no handler, autoloader or collector, and drops what it throws.
pub fn quietly(php: &Php, action: impl FnOnce()) {
    let (engine, mut frame) = (globals(), nameless_frame(php));
    // SAFETY: each of these globals is put back, unless a fatal error ends the request. The frame outlives its turn.
    unsafe {
        let was_protected = gc_protect(true);
        let exception = (&raw mut (*engine).exception).replace(null_mut());
        let thrown_at = (*engine).opline_before_exception;
        let caller = (&raw mut (*engine).current_execute_data).replace(&raw mut *frame);
        let levels = (&raw mut (*engine).error_reporting).replace(0);
        let handled_levels = (&raw mut (*engine).user_error_handler_error_reporting).replace(0);
        let autoload = (&raw mut zend_autoload).replace(None);
        let report = (&raw mut zend_error_cb).replace(report_if_fatal);
        if !std::ptr::fn_addr_eq(report, report_if_fatal as Report) {
            REPORT.set(php, Some(report));
        }
        action();
        ffi::zend_clear_exception();
        (zend_error_cb, zend_autoload) = (report, autoload);
        ((*engine).error_reporting, (*engine).user_error_handler_error_reporting) = (levels, handled_levels);
        (*engine).current_execute_data = caller;
        ((*engine).exception, (*engine).opline_before_exception) = (exception, thrown_at);
        gc_protect(was_protected);
    }
}
