//! PHP's side of one request to a web server: its superglobals, body, headers, uploads and shutdown functions.
//!
//! PHP's own code parses and keeps all of that, in globals. `Globals` is another set of those.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null, null_mut};

use ext_php_rs::ffi::{self, core_globals, php_stream, sapi_globals};
use ext_php_rs::types::Zval;

use crate::engine::raw::{self, c_text, globals, list_items, output_globals, slice};
use crate::engine::table::Table;
use crate::engine::{Global, Php, data, module, value};

const HEADERS_SENT: c_int = 1;

#[repr(C)]
struct Hooks {
    write: unsafe extern "C" fn(*const u8, usize) -> usize,
    flush: unsafe extern "C" fn(*mut c_void),
    read: unsafe extern "C" fn(*mut u8, usize) -> usize,
    send_headers: unsafe extern "C" fn(*mut c_void) -> c_int,
    log: unsafe extern "C" fn(*const c_char, c_int),
    activate: unsafe extern "C" fn() -> c_int,
    getenv: unsafe extern "C" fn(*const c_char, usize) -> *mut c_char,
}

unsafe extern "C" {
    fn phasync_sapi_prepare();
    fn phasync_sapi_new(
        hooks: *const Hooks,
        variables: *const Zval,
        html: bool,
        argv: bool,
        realm: bool,
    ) -> NonNull<c_void>;
    fn phasync_sapi_exchange_superglobals(request: NonNull<c_void>);
    fn phasync_sapi_exchange(request: NonNull<c_void>);
    fn phasync_sapi_start(request: NonNull<c_void>);
    fn phasync_sapi_free(request: NonNull<c_void>);
    fn phasync_sapi_remove_uploads(request: NonNull<c_void>);
    fn phasync_sapi_call_shutdown_functions();
    fn phasync_sapi_release_objects();
    safe fn phasync_sapi_has_shutdown_functions() -> bool;
    fn sapi_send_headers() -> c_int;
    fn sapi_deactivate();
    fn php_output_start_user(handler: *const Zval, chunk_size: usize, flags: c_int) -> c_int;
    fn php_output_set_implicit_flush(flush: c_int);
    safe fn php_file_le_stream() -> c_int;
    fn zend_list_close(resource: *mut ffi::zend_resource);
    fn _php_stream_free(stream: *mut php_stream, options: c_int) -> c_int;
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
    /// Before a form is read.
    fn activate(php: &mut Php);
    /// A call into PHP may free `data`.
    fn write(php: &mut Php, data: &[u8]);
    fn flush(php: &mut Php);
    /// Less than a full buffer is the end of the body.
    fn read(php: &mut Php, buffer: &mut [u8]) -> usize;
    fn send_head(php: &Php, head: Head);
    /// An exception may be pending.
    fn log(php: &mut Php, message: &[u8]);
}

/// Call it at start-up.
pub fn prepare(_: &Php) {
    // SAFETY: start-up has one thread, and every module has been loaded.
    unsafe { phasync_sapi_prepare() };
}

/// Makes `PHP_SAPI` say "phasync".
pub fn rename(php: &Php) {
    static NAME: Global<Cell<*mut ffi::zend_string>> = Global::new(Cell::new(null_mut()));
    if NAME.get(php).is_null() {
        NAME.set(php, raw::permanent_string(module::NAME.as_bytes()));
    }
    let constant = raw::constant(php, "PHP_SAPI").as_ptr();
    // SAFETY: the constant has a string that is never freed, before and after.
    unsafe { ((*constant).value.str_, (*constant).u1.type_info) = (NAME.get(php), ffi::IS_INTERNED_STRING_EX) };
}

/// An entry of `$_SERVER` as the request began with it, or as PHP has completed it.
pub fn server_variable<'a>(_: &'a Php, name: &[u8]) -> Option<&'a Zval> {
    let core = &raw const core_globals;
    // SAFETY: the array holds the value, and a script's own change makes a copy of it.
    unsafe {
        let server = &(*core).http_globals[ffi::TRACK_VARS_SERVER as usize];
        ffi::zend_hash_str_find(server.array()?, name.as_ptr().cast(), name.len()).as_ref()
    }
}

/// Like `server_variable`, for the SAPI's `getenv`. Null unless it is a string.
pub fn server_text(php: &Php, name: &[u8]) -> *mut c_char {
    let text = server_variable(php, name).and_then(Zval::zend_str);
    text.map_or(null_mut(), |text| text.as_bytes().as_ptr().cast_mut().cast())
}

/// getenv() asks here first. The rest of `$_SERVER` is the environment, which putenv() may have changed since.
unsafe extern "C" fn get_variable(name: *const c_char, length: usize) -> *mut c_char {
    const PREFIXES: [&str; 12] = [
        "HTTP_",
        "HTTPS",
        "REQUEST_",
        "SERVER_",
        "REMOTE_",
        "SCRIPT_",
        "DOCUMENT_",
        "CONTENT_",
        "QUERY_STRING",
        "PATH_INFO",
        "GATEWAY_INTERFACE",
        "REDIRECT_STATUS",
    ];
    // SAFETY: PHP calls this on its thread, with that many bytes.
    let (php, name) = unsafe { (&Php::assume(), slice(name.cast::<u8>(), length)) };
    if PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes())) { server_text(php, name) } else { null_mut() }
}

/// Closes each php://input first. Such a stream points to the body, and does not count as a reference to it.
///
/// # Safety
/// `body` is open, and is not used again.
unsafe fn close_body(body: *mut php_stream, first_resource: i64) {
    const FREE_CLOSE: c_int = 3;
    // SAFETY: the list holds resources, and the data of php://input starts with the body. A close may change the list.
    unsafe {
        let is_input = |resource: &*mut ffi::zend_resource| {
            let stream = (**resource).ptr.cast::<php_stream>();
            (**resource).type_ == php_file_le_stream()
                && c_text((*(*stream).ops).label) == b"Input"
                && *(*stream).abstract_.cast::<*mut php_stream>() == body
        };
        let next_input = || {
            let newest_first = raw::entries(&raw const (*globals()).regular_list).rev().map(|(_, it)| it.value.res);
            newest_first.take_while(|resource| (**resource).handle >= first_resource).find(is_input)
        };
        while let Some(input) = next_input() {
            zend_list_close(input);
        }
        _php_stream_free(body, FREE_CLOSE);
    }
}

/// While they are in the engine, this holds the process's own, and a drop leaks them.
pub struct Globals {
    kept: NonNull<c_void>,
    is_in_engine: Cell<bool>,
    /// No resource of the request has a lower number.
    first_resource: i64,
}

impl Globals {
    pub fn new<S: Server>(
        _: &Php,
        variables: Table,
        html_errors: bool,
        register_argc_argv: bool,
        has_realm: bool,
    ) -> Self {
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
        unsafe extern "C" fn activate<S: Server>() -> c_int {
            // SAFETY: PHP calls this on its thread.
            S::activate(&mut unsafe { Php::assume() });
            0
        }
        let hooks = Hooks {
            activate: activate::<S>,
            getenv: get_variable,
            log: log::<S>,
            write: write::<S>,
            flush: flush::<S>,
            read: read::<S>,
            send_headers: send_headers::<S>,
        };
        let variables = ManuallyDrop::new(variables.into_zval());
        // SAFETY: the shim copies the hooks, and takes over the array.
        let kept = unsafe { phasync_sapi_new(&hooks, &*variables, html_errors, register_argc_argv, has_realm) };
        // SAFETY: read on PHP's thread.
        let first_resource = unsafe { (*globals()).regular_list.nNextFreeElement };
        Self { kept, is_in_engine: Cell::new(false), first_resource }
    }

    #[inline]
    pub fn exchange_superglobals(&self, _: &Php) {
        // SAFETY: it moves values, and releases none.
        unsafe { phasync_sapi_exchange_superglobals(self.kept) };
    }

    /// All but the superglobals.
    #[inline]
    pub fn exchange(&self, _: &Php) {
        // SAFETY: nothing points into what is moved but while PHP reads a form, where no switch comes.
        unsafe { phasync_sapi_exchange(self.kept) };
        self.is_in_engine.set(!self.is_in_engine.get());
    }

    /// Once, in the engine. Reads the body if that is a form, and makes the superglobals.
    pub fn start(&self, _: &mut Php) {
        // SAFETY: it is in the engine.
        unsafe { phasync_sapi_start(self.kept) };
    }

    /// Once, in the engine, after `start`. Removes the uploads.
    pub fn stop(&self, php: &mut Php) {
        release_objects(php);
        // SAFETY: the body is null or the request's open stream. PHP forgets it as it deactivates the request.
        unsafe {
            let body = sapi_globals.request_info.request_body;
            if !body.is_null() {
                close_body(body, self.first_resource);
            }
            sapi_globals.post_read = 1;
            sapi_deactivate();
        }
    }

    /// Removes the uploads of a request that is out of the engine, and will never be stopped.
    pub fn remove_uploads(&self, _: &Php) {
        // SAFETY: it only reads the list.
        unsafe { phasync_sapi_remove_uploads(self.kept) };
    }
}

impl Drop for Globals {
    fn drop(&mut self) {
        if value::may_release() && !self.is_in_engine.get() {
            // SAFETY: it is out of the engine, and is not used again.
            unsafe { phasync_sapi_free(self.kept) };
        }
    }
}

/// The status and the headers that PHP has for the running request.
pub fn head(_: &Php) -> Head {
    let mut lines = Vec::with_capacity(256);
    // SAFETY: the list holds headers, each of its length. The status line is null or a C string.
    unsafe {
        let all = &raw const sapi_globals.sapi_headers;
        for header in list_items::<ffi::sapi_header_struct>(&raw const (*all).headers) {
            lines.extend_from_slice(slice((*header).header.cast(), (*header).header_len));
            lines.push(b'\n');
        }
        Head { status: (*all).http_response_code.into(), status_line: c_text((*all).http_status_line).into(), lines }
    }
}

/// Unless they have been sent. May run the callback of header_register_callback().
pub fn send_headers(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { sapi_send_headers() };
}

/// Sends the headers, if header_register_callback() has given a function to be called first.
pub fn call_header_callback(php: &mut Php) {
    // SAFETY: read on PHP's thread.
    if unsafe { sapi_globals.callback_func.u1.type_info } != ffi::IS_UNDEF {
        send_headers(php);
    }
}

pub fn is_buffering(_: &Php) -> bool {
    !raw::output().active.is_null()
}

/// Follows the first that is set of `output_handler`, `output_buffering` and `implicit_flush`, as PHP does.
pub fn start_output(php: &mut Php, buffering: i64, implicit_flush: bool) {
    const STANDARD_FLAGS: c_int = 0x70;
    // SAFETY: the setting is null or a C string. A new handler is the active one, and its buffer is empty.
    unsafe {
        let handler = c_text(core_globals.output_handler);
        if !handler.is_empty() {
            php_output_start_user(&data::string(php, [handler]), 0, STANDARD_FLAGS);
        } else if buffering <= 0 {
            php_output_set_implicit_flush(implicit_flush.into());
        } else if php_output_start_user(null(), if buffering > 1 { buffering as usize } else { 0 }, STANDARD_FLAGS) == 0
        {
            // A request that waits has mostly yet to write. PHP makes room when it does.
            let buffer = &raw mut (*output_globals.active).buffer;
            ext_php_rs::alloc::efree((&raw mut (*buffer).data).replace(raw::allocate(php, 1)).cast());
            (*buffer).size = 0;
        }
    }
}

/// The client has left: nothing more is written. Says whether the script is to end for that.
pub fn note_abort(_: &Php) -> bool {
    const OUTPUT_DISABLED: c_int = 2;
    // SAFETY: sets plain fields, on PHP's thread. The first is PHP's `CONNECTION_ABORTED`.
    unsafe {
        core_globals.connection_status |= 1;
        output_globals.flags |= OUTPUT_DISABLED;
        core_globals.ignore_user_abort as u8 == 0
    }
}

pub fn note_timeout(_: &Php) {
    // SAFETY: sets PHP's `CONNECTION_TIMEOUT` in a plain field, on PHP's thread.
    unsafe { core_globals.connection_status |= 2 };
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
