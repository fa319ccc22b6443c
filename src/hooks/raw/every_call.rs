//! Puts a Rust function around all internal functions at once, at any time, whatever else is around them.
//!
//! Each keeps its handler in a reserved slot. OPcache may share a copy of it with other processes, in which that
//! address holds too.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_execute_data, zend_function};
use ext_php_rs::types::Zval;

use crate::engine::frame::Frame;
use crate::engine::raw::{INTERNAL, bytes, c_string, compiler_globals, pointers};
use crate::engine::{Global, Php};

pub type Around = fn(&mut Php, Frame, &mut dyn FnMut());
type Handler = unsafe extern "C" fn(*mut zend_execute_data, *mut Zval);

static SLOT: Global<Cell<Option<usize>>> = Global::new(Cell::new(None));
static AROUND: Global<Cell<Option<Around>>> = Global::new(Cell::new(None));

/// For module start-up.
pub fn reserve_slot(php: &Php) {
    // SAFETY: the name is static.
    SLOT.set(php, usize::try_from(unsafe { ffi::zend_get_resource_handle(c"phasync calls".as_ptr()) }).ok());
}

unsafe extern "C" fn enter(frame: *mut zend_execute_data, result: *mut Zval) {
    // SAFETY: the engine calls this on its thread with the running frame, whose function has its handler in the slot.
    unsafe {
        let php = &mut Php::assume();
        let Some((slot, around)) = SLOT.get(php).zip(AROUND.get(php)) else { return };
        let original = std::mem::transmute::<*mut c_void, Handler>((*(*frame).func).internal_function.reserved[slot]);
        around(php, Frame::new(NonNull::new_unchecked(frame)), &mut || original(frame, result));
    }
}

/// Leaves out the extension's own, and those that only run PHP code. False if other extensions have taken every slot.
/// Once all else is wrapped, and for the rest of the process; only the first call does anything.
pub fn wrap(php: &Php, around: Around) -> bool {
    let Some(slot) = SLOT.get(php) else { return false };
    if AROUND.replace(php, Some(around)).is_some() {
        return true;
    }
    // SAFETY: the tables hold pointers to classes and functions, and internal ones are this process's to write.
    // `enter` has a handler's signature.
    unsafe {
        let is_wanted =
            |name: &[u8]| !name.starts_with(b"phasync\\ext\\") && !matches!(name, b"Fiber" | b"Generator" | b"Closure");
        let classes =
            pointers::<zend_class_entry>(compiler_globals.class_table).into_iter().map(|class| class.as_ref());
        let classes = classes.filter(|class| class.type_ as u8 == INTERNAL && is_wanted(bytes(class.name)));
        let tables =
            classes.map(|class| &raw const class.function_table).chain([compiler_globals.function_table.cast_const()]);
        for function in
            tables.flat_map(|table| pointers::<zend_function>(table)).filter(|one| one.as_ref().type_ == INTERNAL)
        {
            let function = &mut (*function.as_ptr()).internal_function;
            let is_new = function.reserved[slot].is_null() && function.fn_flags & ffi::ZEND_ACC_ABSTRACT == 0;
            if let Some(original) = function.handler.filter(|_| is_new && is_wanted(bytes(function.function_name))) {
                function.reserved[slot] = original as *mut c_void;
                function.handler = Some(enter);
            }
        }
    }
    true
}

/// Writes to PHP's error log. No error handler hears of it.
pub fn log(_: &mut Php, message: &str) {
    // SAFETY: the message is a C string.
    unsafe { ffi::php_log_err_with_severity(c_string(message).as_ptr(), libc::LOG_WARNING) };
}
