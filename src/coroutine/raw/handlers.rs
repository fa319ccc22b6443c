//! What PHP has no function for on its output handlers: to copy one, to add to one, to hide some and to give all up.

use std::ffi::{c_int, c_void};
use std::mem::forget;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, php_output_context, php_output_handler_user_func_t, zend_stack_init, zend_stack_push};

use crate::engine::output::{Handler, engines_handlers};
use crate::engine::raw::{allocate, output_globals, zend_empty_string};
use crate::engine::record::View;
use crate::engine::{Php, Text, bailout};

const USER: c_int = ffi::PHP_OUTPUT_HANDLER_USER as c_int;
const STARTED: c_int = ffi::PHP_OUTPUT_HANDLER_STARTED as c_int;
const DISABLED: c_int = ffi::PHP_OUTPUT_HANDLER_DISABLED as c_int;
pub const ACTIVATED: c_int = ffi::PHP_OUTPUT_ACTIVATED as c_int;

unsafe extern "C" fn pass_on(_: *mut *mut c_void, context: *mut php_output_context) -> c_int {
    // SAFETY: the engine passes a live context, whose buffers are plain data.
    unsafe { (*context).out = (&raw mut (*context).in_).replace(std::mem::zeroed()) };
    ffi::ZEND_RESULT_CODE_SUCCESS
}

/// An empty handler with the same callback. One that is written in C has state of its own, so its copy only collects.
///
/// # Safety
/// `source` is null or live.
pub unsafe fn copy(php: &Php, source: Handler) -> Handler {
    let copy: Handler = allocate(php, 1);
    // SAFETY: the copy is new, and gets a reference of its own to the name and to the callback.
    unsafe {
        ((*copy).name, (*copy).flags) = (zend_empty_string, DISABLED);
        (*copy).func.internal = Some(pass_on);
        let Some(source) = source.as_ref() else { return copy };
        forget(Text::share(source.name));
        ((*copy).name, (*copy).flags) = (source.name, source.flags | STARTED);
        if source.flags & USER != 0 {
            let callback = allocate::<php_output_handler_user_func_t>(php, 1);
            callback.copy_from(source.func.user, 1);
            ((*callback).fci.params, (*callback).fci.param_count) = (null_mut(), 0);
            forget(View::new(&(*callback).zoh).copy());
            ((*copy).func.user, (*copy).size) = (callback, source.size);
        }
    }
    copy
}

/// Puts `data` into what the handler holds, and runs no callback.
///
/// # Safety
/// `handler` is live and is not running, and holds at least `offset` bytes.
pub unsafe fn insert(php: &Php, handler: Handler, offset: usize, data: &[u8]) {
    // SAFETY: the caller vouches for the handler, whose buffer is null or on PHP's heap, and gets the room first.
    unsafe {
        let buffer = &raw mut (*handler).buffer;
        let (used, size) = ((*buffer).used, (*buffer).size);
        if size - used <= data.len() {
            let old = (&raw mut (*buffer).data).replace(allocate(php, size + data.len() + 1));
            (*buffer).size += data.len() + 1;
            if !old.is_null() {
                (*buffer).data.copy_from(old, used);
                ext_php_rs::alloc::efree(old.cast());
            }
        }
        let place = (*buffer).data.cast::<u8>().add(offset);
        place.add(data.len()).copy_from(place, used - offset);
        place.copy_from(data.as_ptr(), data.len());
        (*buffer).used += data.len();
    }
}

/// Runs `action`, which must open no buffer and write to none, as if the lowest `count` handlers were not there.
pub fn without_lowest(php: &mut Php, count: usize, action: impl FnOnce(&mut Php)) {
    let engine = &raw mut output_globals;
    // SAFETY: the stack holds `top` live handlers. It is whole again before a write can make it grow.
    unsafe {
        let (all, active) = ((*engine).handlers.elements.cast::<Handler>(), (*engine).active);
        let count = count.min((*engine).handlers.top as usize);
        let show = move |first: *mut Handler, change: c_int| {
            (*engine).handlers.elements = first.cast();
            (*engine).handlers.top += change;
            for level in 0..(*engine).handlers.top {
                (**first.add(level as usize)).level = level;
            }
        };
        show(all.add(count), -(count as c_int));
        if (*engine).handlers.top == 0 {
            (*engine).active = null_mut();
        }
        // When memory runs out, the engine discards those that it sees.
        bailout::guard(php, action, |_| {
            show(all, count as c_int);
            (*engine).active = ((*engine).handlers.top as usize).checked_sub(1).map_or(null_mut(), |top| *all.add(top));
        });
        show(all, count as c_int);
        (*engine).active = active;
    }
}

/// After a fatal error, drops what the buffers hold, if a callback of one was running or PHP has given them up.
pub fn abandon(php: &Php) {
    let engine = &raw mut output_globals;
    // SAFETY: the callback will never return, and no handler is freed. PHP has destroyed the stack that it gave up.
    unsafe {
        if (*engine).flags & ACTIVATED == 0 {
            zend_stack_init(&raw mut (*engine).handlers, size_of::<Handler>() as c_int);
            (*engine).flags |= ACTIVATED;
        }
        let flushed = engines_handlers(php).1;
        if let Some(handler) = flushed {
            zend_stack_push(&raw mut (*engine).handlers, (&raw const handler).cast());
        }
        if flushed.is_some() || !(*engine).running.is_null() {
            disable(php);
        }
        (*engine).running = null_mut();
    }
}

/// Drops what the buffers hold. Their callbacks are not called again.
fn disable(php: &Php) {
    // SAFETY: the handlers are live, and none is freed.
    unsafe {
        for handler in engines_handlers(php).0 {
            (**handler).flags |= DISABLED;
            (**handler).buffer.used = 0;
        }
    }
}

/// Runs the report of a lack of memory, after which the stack unwinds as for exit().
///
/// The report discards the buffers that it sees. It must call none of their callbacks, and free none that is to be returned to.
pub fn around_exhaustion(php: &mut Php, report: impl FnOnce(&mut Php)) {
    disable(php);
    // SAFETY: read on PHP's thread.
    let is_in_callback = unsafe { !output_globals.running.is_null() };
    if is_in_callback { without_lowest(php, usize::MAX, report) } else { report(php) }
}
