//! PHP's side of one request to a web server: its superglobals, body, headers, uploads and shutdown functions.
//!
//! PHP's own code parses and keeps all of that, in globals. `Globals` is another set of those.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null};

use ext_php_rs::types::Zval;

use super::php::Php;
use super::raw::slice;
use super::table::Table;
use super::value;

const HEADERS_SENT: c_int = 1;

#[repr(C)]
struct Hooks {
    write: unsafe extern "C" fn(*const u8, usize) -> usize,
    flush: unsafe extern "C" fn(*mut c_void),
    read: unsafe extern "C" fn(*mut u8, usize) -> usize,
    send_headers: unsafe extern "C" fn(*mut c_void) -> c_int,
    log: unsafe extern "C" fn(*const c_char, c_int),
}

type Found = unsafe extern "C" fn(*mut c_void, *const u8, usize);

unsafe extern "C" {
    fn phasync_sapi_prepare();
    fn phasync_sapi_new(hooks: *const Hooks, variables: *const Zval, html: bool, argv: bool) -> NonNull<c_void>;
    fn phasync_sapi_exchange_superglobals(request: NonNull<c_void>);
    fn phasync_sapi_exchange(request: NonNull<c_void>);
    fn phasync_sapi_start(request: NonNull<c_void>);
    fn phasync_sapi_stop(request: NonNull<c_void>);
    fn phasync_sapi_free(request: NonNull<c_void>);
    fn phasync_sapi_remove_uploads(request: NonNull<c_void>);
    fn phasync_sapi_head(status_line: *mut *const c_char, found: Found, argument: *mut c_void) -> c_int;
    fn phasync_sapi_call_shutdown_functions();
    fn phasync_sapi_release_objects();
    fn phasync_sapi_call_header_callback();
    fn phasync_sapi_start_output(buffering: i64, implicit_flush: bool);
    fn phasync_sapi_abort() -> bool;
    fn phasync_sapi_time_out();
    fn phasync_sapi_rename();
    fn phasync_session_handler(result: *mut Zval);
    safe fn phasync_sapi_has_shutdown_functions() -> bool;
    fn sapi_send_headers() -> c_int;
}

/// The status line and the headers, as the script has given them.
#[derive(Default)]
pub struct Head {
    pub status: i64,
    pub status_line: Vec<u8>,
    /// Each ends with a line feed.
    pub lines: Vec<u8>,
}

/// What PHP calls while a request's globals are in the engine.
pub trait Server {
    /// A call into PHP may free `data`.
    fn write(php: &mut Php, data: &[u8]);
    fn flush(php: &mut Php);
    /// Less than a full buffer is the end of the body.
    fn read(php: &mut Php, buffer: &mut [u8]) -> usize;
    fn send_head(php: &Php, head: Head);
    /// An exception may be pending.
    fn log(php: &mut Php, message: &[u8]);
}

/// For start-up.
pub fn prepare(_: &Php) {
    // SAFETY: start-up has one thread, and every module has been loaded.
    unsafe { phasync_sapi_prepare() };
}

/// Makes `PHP_SAPI` say "phasync".
pub fn rename(_: &Php) {
    // SAFETY: the constant has a string that is never freed, before and after.
    unsafe { phasync_sapi_rename() };
}

/// While it is in the engine, it holds the process's own. It must not be dropped then.
pub struct Globals(NonNull<c_void>);

impl Globals {
    pub fn new<S: Server>(_: &Php, variables: Table, html_errors: bool, register_argc_argv: bool) -> Self {
        unsafe extern "C" fn write<S: Server>(data: *const u8, length: usize) -> usize {
            // SAFETY: PHP calls this on its thread, with that many bytes.
            unsafe { S::write(&mut Php::assume(), slice(data, length)) };
            length
        }
        unsafe extern "C" fn flush<S: Server>(_: *mut c_void) {
            // SAFETY: PHP calls this on its thread.
            S::flush(&mut unsafe { Php::assume() });
        }
        unsafe extern "C" fn read<S: Server>(buffer: *mut u8, length: usize) -> usize {
            // SAFETY: PHP calls this on its thread, with room for that many bytes.
            unsafe {
                buffer.write_bytes(0, length);
                S::read(&mut Php::assume(), std::slice::from_raw_parts_mut(buffer, length))
            }
        }
        unsafe extern "C" fn send_headers<S: Server>(_: *mut c_void) -> c_int {
            // SAFETY: PHP calls this on its thread.
            let php = &unsafe { Php::assume() };
            S::send_head(php, head(php));
            HEADERS_SENT
        }
        unsafe extern "C" fn log<S: Server>(message: *const c_char, _: c_int) {
            // SAFETY: PHP calls this on its thread, with a C string.
            unsafe { S::log(&mut Php::assume(), CStr::from_ptr(message).to_bytes()) };
        }
        let hooks = Hooks {
            log: log::<S>,
            write: write::<S>,
            flush: flush::<S>,
            read: read::<S>,
            send_headers: send_headers::<S>,
        };
        let variables = ManuallyDrop::new(variables.into_zval());
        // SAFETY: the shim copies the hooks, and takes over the array.
        Self(unsafe { phasync_sapi_new(&hooks, &*variables, html_errors, register_argc_argv) })
    }

    #[inline]
    pub fn exchange_superglobals(&self, _: &Php) {
        // SAFETY: it moves values, and releases none.
        unsafe { phasync_sapi_exchange_superglobals(self.0) };
    }

    /// All but the superglobals.
    #[inline]
    pub fn exchange(&self, _: &Php) {
        // SAFETY: nothing points into what is moved but while PHP reads a form, where no switch comes.
        unsafe { phasync_sapi_exchange(self.0) };
    }

    /// Once, in the engine. Reads the body if that is a form, and makes the superglobals.
    pub fn start(&self, _: &mut Php) {
        // SAFETY: it is in the engine.
        unsafe { phasync_sapi_start(self.0) };
    }

    /// Once, in the engine, after `start`. Removes the uploads.
    pub fn stop(&self, _: &mut Php) {
        // SAFETY: it is in the engine, and has been started.
        unsafe { phasync_sapi_stop(self.0) };
    }

    /// For one that is out of the engine, and will never be stopped.
    pub fn remove_uploads(&self, _: &Php) {
        // SAFETY: it only reads the list.
        unsafe { phasync_sapi_remove_uploads(self.0) };
    }
}

impl Drop for Globals {
    fn drop(&mut self) {
        // SAFETY: it is out of the engine, and is not used again.
        value::may_release().then(|| unsafe { phasync_sapi_free(self.0) });
    }
}

fn head(_: &Php) -> Head {
    unsafe extern "C" fn add(lines: *mut c_void, line: *const u8, length: usize) {
        // SAFETY: the shim passes back the vector below, and a header of that length.
        let (lines, line) = unsafe { (&mut *lines.cast::<Vec<u8>>(), slice(line, length)) };
        lines.extend_from_slice(line);
        lines.push(b'\n');
    }
    let (mut lines, mut line) = (Vec::with_capacity(256), null());
    // SAFETY: `add` takes the vector, and the status line is null or a C string.
    unsafe {
        let status = phasync_sapi_head(&mut line, add, (&raw mut lines).cast()).into();
        Head {
            status,
            lines,
            status_line: if line.is_null() { Vec::new() } else { CStr::from_ptr(line).to_bytes().into() },
        }
    }
}

/// Unless they have been sent. May run the callback of header_register_callback().
pub fn send_headers(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { sapi_send_headers() };
}

/// Sends the headers, if header_register_callback() has given a function to be called first.
pub fn call_header_callback(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_sapi_call_header_callback() };
}

pub fn is_buffering(_: &Php) -> bool {
    !super::raw::output().active.is_null()
}

/// As PHP does with those settings, and with `output_handler`.
pub fn start_output(_: &mut Php, buffering: i64, implicit_flush: bool) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_sapi_start_output(buffering, implicit_flush) };
}

/// The client has left: nothing more is written. Says whether the script is to end for that.
pub fn note_abort(_: &Php) -> bool {
    // SAFETY: sets plain fields, on PHP's thread.
    unsafe { phasync_sapi_abort() }
}

pub fn note_timeout(_: &Php) {
    // SAFETY: sets a plain field, on PHP's thread.
    unsafe { phasync_sapi_time_out() };
}

pub fn has_shutdown_functions(_: &Php) -> bool {
    phasync_sapi_has_shutdown_functions()
}

/// Until one throws.
pub fn call_shutdown_functions(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_sapi_call_shutdown_functions() };
}

/// Drops the shutdown functions and `$_SESSION`.
pub fn release_objects(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_sapi_release_objects() };
}

/// Differs between the sessions of two requests, and from the address of anything else.
pub fn session_id(_: &Php) -> std::num::NonZeroUsize {
    unsafe extern "C" {
        static sapi_globals: ext_php_rs::ffi::sapi_globals_struct;
    }
    // SAFETY: read on PHP's thread.
    std::num::NonZeroUsize::MIN.saturating_add(unsafe { sapi_globals.server_context.addr() } + 1)
}

/// The object that session_set_save_handler() was given, or null.
pub fn session_handler(_: &Php) -> Zval {
    let mut handler = Zval::new();
    // SAFETY: the shim stores a counted copy, or nothing.
    unsafe { phasync_session_handler(&mut handler) };
    handler
}

/// The second in which the running request began, or outside one that of the process's own.
pub fn request_time(_: &Php) -> i64 {
    unsafe extern "C" {
        fn sapi_get_request_time() -> f64;
    }
    // SAFETY: called on PHP's thread.
    unsafe { sapi_get_request_time() as i64 }
}
