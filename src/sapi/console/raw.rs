//! What the command line's SAPI does for a script.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::mem::ManuallyDrop;

use ext_php_rs::ffi::{self, HashTable, core_globals, sapi_globals, sapi_module, sapi_module_struct};
use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::raw::{c_text, compiler_globals, globals};
use crate::engine::record::View;
use crate::runtime::state;
use crate::sapi::raw::request::{server_text, server_variable};

unsafe extern "C" {
    fn phasync_define_stream(name: *const c_char, url: *const c_char, mode: *const c_char);
    fn php_add_tick_function(tick: extern "C" fn(c_int, *mut c_void), argument: *mut c_void);
    fn zend_llist_clean(list: *mut ffi::zend_llist);
    fn zend_hash_str_update_ind(table: *mut HashTable, key: *const u8, length: usize, value: *const Zval) -> *mut Zval;
}

state! {
    #[until(ProcessEnd)]
    static TICK: Cell<Option<fn(&mut Php)>> = Cell::new(None);
    #[until(ProcessEnd)]
    static OF_PROCESS: Cell<Option<sapi_module_struct>> = Cell::new(None);
}

/// Call it at start-up.
pub fn remember_sapi(php: &Php) {
    // SAFETY: it is plain data, and start-up has one thread.
    OF_PROCESS.set(php, Some(unsafe { sapi_module }));
}

/// getenv() asks here first. The copy's number is the one variable that the process does not have.
unsafe extern "C" fn get_variable(name: *const c_char, _: usize) -> *mut c_char {
    // SAFETY: PHP calls this on its thread, with a C string.
    let (php, name) = unsafe { (&Php::assume(), c_text(name)) };
    if name == b"PHASYNC_COPY" { server_text(php, name) } else { std::ptr::null_mut() }
}

/// Turns the running request into one of the command line. `at_tick` is called for each tick of `declare(ticks)`.
pub fn start(php: &mut Php, at_tick: fn(&mut Php)) {
    extern "C" fn tick(_: c_int, _: *mut c_void) {
        // SAFETY: the engine calls this on its thread, between two statements.
        let php = &mut unsafe { Php::assume() };
        if let Some(at_tick) = TICK.get(php) {
            at_tick(php);
        }
    }
    TICK.set(php, Some(at_tick));
    let Some(own) = OF_PROCESS.get(php) else { return };
    let sapi_module_struct {
        name, ub_write, flush, send_headers, header_handler, phpinfo_as_text, log_message, ..
    } = own;
    // SAFETY: all that this changes leaves the engine with the request and its realm. The table takes over each copy.
    unsafe {
        sapi_module = sapi_module_struct {
            name,
            ub_write,
            flush,
            send_headers,
            header_handler,
            phpinfo_as_text,
            log_message,
            getenv: Some(get_variable),
            ..sapi_module
        };
        zend_llist_clean(&raw mut sapi_globals.sapi_headers.headers);
        sapi_globals.sapi_headers.http_response_code = 0;
        (core_globals.register_argc_argv, compiler_globals.skip_shebang) = (true, true);
        php_add_tick_function(tick, std::ptr::null_mut());
        for name in [b"argv", b"argc"] {
            if let Some(value) = server_variable(php, name) {
                let copy = ManuallyDrop::new(View::new(value).copy());
                zend_hash_str_update_ind(&raw mut (*globals()).symbol_table, name.as_ptr(), name.len(), &*copy);
            }
        }
        phasync_define_stream(c"STDIN".as_ptr(), c"php://stdin".as_ptr(), c"rb".as_ptr());
        phasync_define_stream(c"STDOUT".as_ptr(), c"php://stdout".as_ptr(), c"wb".as_ptr());
        phasync_define_stream(c"STDERR".as_ptr(), c"php://stderr".as_ptr(), c"wb".as_ptr());
    }
}

pub fn exit_status(_: &Php) -> i64 {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).exit_status }.into()
}

pub fn set_exit_status(_: &Php, status: i64) {
    // SAFETY: written on PHP's thread.
    unsafe { (*globals()).exit_status = status as c_int };
}
