//! PHP's side of one request to a web server: its superglobals, body, headers, uploads and shutdown functions.
//!
//! PHP's own code parses and keeps all of that, in globals. `Globals` is another set of those.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char, c_int};
use std::mem::{ManuallyDrop, zeroed};
use std::ptr::null_mut;

use ext_php_rs::ffi::{
    self, basic_globals, core_globals, php_stream, sapi_globals, sapi_globals_struct, sapi_module_struct,
};
use ext_php_rs::types::Zval;

use super::server::{self, Server};
use super::superglobals::{self, Superglobals};
use crate::engine::presence::{Presence, Seat};
use crate::engine::raw::{self, c_text, globals, kind, slice};
use crate::engine::table::Table;
use crate::engine::{Global, Php, data, exception, hash, value};

unsafe extern "C" {
    fn phasync_sapi_new(
        module: &sapi_module_struct,
        html_errors: bool,
        register_argc_argv: bool,
    ) -> *mut sapi_globals_struct;
    fn phasync_sapi_exchange(request: *mut sapi_globals_struct);
    fn phasync_sapi_free(request: *mut sapi_globals_struct);
    fn phasync_call_shutdown_function(entry: *mut ffi::php_shutdown_function_entry, result: *mut Zval);
}

static SEAT: Seat = Seat::new(Cell::new(false));
/// The session module's switch for the progress of uploads.
static TRACKS_UPLOADS: Global<Cell<Option<*mut bool>>> = Global::new(Cell::new(None));

/// Call it at start-up, once every module has been loaded.
pub fn prepare(php: &Php) {
    superglobals::prepare(php);
    TRACKS_UPLOADS.set(php, raw::global_of_setting(php, "session.upload_progress.enabled"));
}

/// What `$_SERVER` starts as. PHP adds a few entries in place. A script's own change makes a copy, so the strings stay.
///
/// # Safety
/// The `Globals` that are in the engine outlast the result.
unsafe fn given<'a>() -> &'a Zval {
    // SAFETY: their context is their array.
    unsafe { &*sapi_globals.server_context.cast() }
}

/// Null if it is missing or empty.
fn text_of(variables: &Zval, name: &CStr) -> *mut c_char {
    // SAFETY: it is an array, and the name outlives the call.
    let found = unsafe { ffi::zend_hash_str_find(variables.value.arr, name.as_ptr(), name.count_bytes()).as_ref() };
    let text = found.and_then(Zval::zend_str).filter(|text| !text.is_empty());
    text.map_or(null_mut(), |text| text.as_bytes().as_ptr().cast_mut().cast())
}

unsafe extern "C" fn read_cookies() -> *mut c_char {
    // SAFETY: PHP has this callback only from `Globals` that are in the engine.
    text_of(unsafe { given() }, c"HTTP_COOKIE")
}

unsafe extern "C" fn register_variables(array: *mut Zval) {
    // SAFETY: as above, and PHP passes an array of its own.
    unsafe { *array = given().shallow_clone() };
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
    // SAFETY: the list holds resources, and the data of php://input starts with the body. A close may change the list.
    unsafe {
        let is_input = |resource: &*mut ffi::zend_resource| {
            let stream = (**resource).ptr.cast::<php_stream>();
            (**resource).type_ == ffi::php_file_le_stream()
                && c_text((*(*stream).ops).label) == b"Input"
                && *(*stream).abstract_.cast::<*mut php_stream>() == body
        };
        let next_input = || {
            let newest_first = raw::entries(&raw const (*globals()).regular_list).rev().map(|(_, it)| it.value.res);
            newest_first.take_while(|resource| (**resource).handle >= first_resource).find(is_input)
        };
        while let Some(input) = next_input() {
            ffi::zend_list_close(input);
        }
        ffi::_php_stream_free(body, ffi::PHP_STREAM_FREE_CLOSE as c_int);
    }
}

/// While they are in the engine, this holds the process's own, and a drop leaks them.
pub struct Globals {
    /// The start of the struct in request.c.
    kept: *mut sapi_globals_struct,
    superglobals: ManuallyDrop<UnsafeCell<Superglobals>>,
    /// The SAPI's context points to it.
    variables: ManuallyDrop<Box<Zval>>,
    presence: Presence,
    has_started: Cell<bool>,
    /// No resource of the request has a lower number.
    first_resource: i64,
}

impl Globals {
    pub fn new<S: Server>(
        php: &Php,
        variables: Table,
        html_errors: bool,
        register_argc_argv: bool,
        has_realm: bool,
    ) -> Self {
        let mut variables = ManuallyDrop::new(Box::new(variables.into_zval()));
        // SAFETY: a module of zeros has no callbacks, and the shim copies it.
        unsafe {
            let module = sapi_module_struct {
                getenv: Some(get_variable),
                read_cookies: Some(read_cookies),
                register_server_variables: Some(register_variables),
                ..server::with_callbacks::<S>(zeroed())
            };
            let kept = phasync_sapi_new(&module, html_errors, register_argc_argv);
            (*kept).server_context = (&raw mut **variables).cast();
            Self {
                kept,
                superglobals: ManuallyDrop::new(UnsafeCell::new(Superglobals::new(php, has_realm))),
                variables,
                presence: Presence::default(),
                has_started: Cell::new(false),
                first_resource: (*globals()).regular_list.nNextFreeElement,
            }
        }
    }

    #[inline]
    pub fn exchange_superglobals(&self, php: &Php) {
        // SAFETY: no borrow of them lasts while PHP code runs.
        unsafe { &mut *self.superglobals.get() }.exchange_variables(php);
    }

    /// All but the superglobals.
    #[inline]
    pub fn exchange(&self, php: &Php) {
        self.presence.toggle(php, &SEAT);
        // SAFETY: as above. Nothing points into what is moved but while PHP reads a form, where no switch comes.
        unsafe {
            phasync_sapi_exchange(self.kept);
            (*self.superglobals.get()).exchange_arrays(php);
        }
    }

    /// Once, in the engine. Reads the body if that is a form, and makes the superglobals.
    pub fn start(&self, php: &mut Php) {
        assert!(self.presence.is_in() && !self.has_started.replace(true));
        // SAFETY: these are PHP's own steps. The variables outlast the request, and the frame is put back.
        unsafe {
            // What PHP reports meanwhile is of no line of code.
            let frame = (&raw mut (*globals()).current_execute_data).replace(null_mut());
            core_globals.during_request_startup = true;
            // The body is whole by now, and a wait for the session's lock here would hold up the worker.
            if let Some(tracks_uploads) = TRACKS_UPLOADS.get(php) {
                *tracks_uploads = false;
            }
            server::describe_request(c"DOCUMENT_URI", |name| text_of(&self.variables, name));
            ffi::sapi_activate();
            if core_globals.expose_php && sapi_globals.headers_sent == 0 {
                let header = ffi::SAPI_PHP_VERSION_HEADER;
                ffi::sapi_add_header_ex(header.as_ptr().cast(), header.len() - 1, true, true);
            }
            superglobals::make(php, &self.variables, (*self.superglobals.get()).environment());
            core_globals.during_request_startup = false;
            (*globals()).current_execute_data = frame;
        }
    }

    /// In the engine, at the request's end. Removes the uploads.
    pub fn stop(&self, php: &mut Php) {
        assert!(self.presence.is_in());
        release_objects(php);
        // SAFETY: the body is null or the request's open stream. PHP forgets it as it deactivates the request.
        unsafe {
            let body = sapi_globals.request_info.request_body;
            if !body.is_null() {
                close_body(body, self.first_resource);
            }
            sapi_globals.post_read = 1;
            ffi::sapi_deactivate();
        }
    }

    /// Removes the uploads of a request that is out of the engine, and will never be stopped.
    pub fn remove_uploads(&self, _: &Php) {
        // SAFETY: the table is null, or has paths as its keys.
        unsafe {
            for (path, _) in (*self.kept).rfc1867_uploaded_files.as_ref().into_iter().flat_map(|all| raw::entries(all))
            {
                libc::unlink((&raw const (*path.name).val).cast());
            }
        }
    }
}

impl Drop for Globals {
    fn drop(&mut self) {
        if value::may_release() && !self.presence.is_in() {
            // SAFETY: it is out of the engine, and is not used again.
            unsafe {
                ManuallyDrop::drop(&mut self.superglobals);
                phasync_sapi_free(self.kept);
                ManuallyDrop::drop(&mut self.variables);
            }
        }
    }
}

/// Unless they have been sent. May run the callback of header_register_callback().
pub fn send_headers(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { ffi::sapi_send_headers() };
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
    const STANDARD_FLAGS: c_int = ffi::PHP_OUTPUT_HANDLER_STDFLAGS as c_int;
    // SAFETY: the setting is null or a C string. A new handler is the active one, and its buffer is empty.
    unsafe {
        let handler = c_text(core_globals.output_handler);
        if !handler.is_empty() {
            ffi::php_output_start_user(&mut data::string(php, [handler]), 0, STANDARD_FLAGS);
        } else if buffering <= 0 {
            ffi::php_output_set_implicit_flush(implicit_flush.into());
        } else if ffi::php_output_start_user(
            null_mut(),
            if buffering > 1 { buffering as usize } else { 0 },
            STANDARD_FLAGS,
        ) == 0
        {
            // A request that waits has mostly yet to write. PHP makes room when it does.
            let buffer = &raw mut (*ffi::output_globals.active).buffer;
            ext_php_rs::alloc::efree((&raw mut (*buffer).data).replace(raw::allocate(php, 1)).cast());
            (*buffer).size = 0;
        }
    }
}

/// The client has left: nothing more is written. Says whether the script is to end for that.
pub fn note_abort(_: &Php) -> bool {
    // SAFETY: sets plain fields, on PHP's thread. The first is PHP's `CONNECTION_ABORTED`.
    unsafe {
        core_globals.connection_status |= 1;
        ffi::output_globals.flags |= ffi::PHP_OUTPUT_DISABLED as c_int;
        core_globals.ignore_user_abort as u8 == 0
    }
}

pub fn note_timeout(_: &Php) {
    // SAFETY: sets PHP's `CONNECTION_TIMEOUT` in a plain field, on PHP's thread.
    unsafe { core_globals.connection_status |= 2 };
}

pub fn has_shutdown_functions(_: &Php) -> bool {
    // SAFETY: the table is null or live.
    unsafe { basic_globals.user_shutdown_function_names.as_ref() }.is_some_and(|all| all.nNumOfElements > 0)
}

/// Until one throws. One may register more. PHP's own loop would take a fatal error for the end of the list.
pub fn call_shutdown_functions(_: &mut Php) {
    // SAFETY: the table is null or holds pointers to entries, and stays until `release_objects`.
    unsafe {
        let (all, mut index) = (basic_globals.user_shutdown_function_names, 0);
        while !all.is_null() && index < (*all).nNumUsed && exception::check().is_ok() {
            let (_, entry) = raw::entry(all, index);
            if kind(entry) != ffi::IS_UNDEF {
                phasync_call_shutdown_function(entry.value.ptr.cast(), &mut Zval::new());
            }
            index += 1;
        }
    }
}

/// Drops the shutdown functions and `$_SESSION`.
pub fn release_objects(php: &mut Php) {
    // SAFETY: the table is null or the request's, and no shutdown function is running.
    unsafe { hash::free((&raw mut basic_globals.user_shutdown_function_names).replace(null_mut())) };
    superglobals::unset_session(php);
}
