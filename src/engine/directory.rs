//! Changes the working directory through PHP's chdir(), which OPcache and the cache of stat() listen to.

use std::cell::Cell;
use std::ptr::NonNull;

use ext_php_rs::ffi::{core_globals, zend_execute_data, zend_function};
use ext_php_rs::types::Zval;

use super::data;
use super::php::{Global, Php};
use super::quiet::quietly;
use super::raw::{INTERNAL, find, globals};

static IS_CHANGING: Global<Cell<bool>> = Global::new(Cell::new(false));
/// It is kept, so that a page's `disable_functions` does not bind the switch.
static CHDIR: Global<Cell<Option<NonNull<zend_function>>>> = Global::new(Cell::new(None));

/// Changes the working directory, whatever `open_basedir` says. It runs no PHP code, and reports nothing.
pub fn change(php: &Php, path: &[u8]) {
    // SAFETY: the table holds pointers to functions, and each starts with its type.
    let look_up = || unsafe {
        find::<zend_function>((*globals()).function_table, "chdir").filter(|it| it.as_ref().type_ == INTERNAL)
    };
    let Some(function) = CHDIR.get(php).or_else(look_up) else { return };
    CHDIR.set(php, Some(function));
    IS_CHANGING.set(php, true);
    // SAFETY: the function is internal, and lasts as long as the process.
    quietly(php, || unsafe { call(function.as_ptr(), data::string(php, [path])) });
    IS_CHANGING.set(php, false);
}

/// Calls the handler itself: zend_call_function() would go on to a pending interrupt, and needs a stack of frames.
///
/// # Safety
/// `function` is internal and no method, and this is PHP's thread.
unsafe fn call(function: *mut zend_function, argument: Zval) {
    #[repr(C)]
    struct WithArgument(zend_execute_data, Zval);
    // SAFETY: a frame is plain data, and its arguments follow it. It outlives its turn.
    unsafe {
        let Some(handler) = (*function).internal_function.handler else { return };
        let mut call = WithArgument(std::mem::zeroed(), argument);
        let frame = (&raw mut call).cast::<zend_execute_data>();
        ((*frame).func, (*frame).This.u2.num_args) = (function, 1);
        (*frame).prev_execute_data = (&raw mut (*globals()).current_execute_data).replace(frame);
        let limit = (&raw mut core_globals.open_basedir).replace(std::ptr::null_mut());
        handler(frame, &mut Zval::new());
        (core_globals.open_basedir, (*globals()).current_execute_data) = (limit, (*frame).prev_execute_data);
    }
}

/// Returns true if the running chdir() is that of `change`.
pub fn is_changing(php: &Php) -> bool {
    IS_CHANGING.get(php)
}
