//! The SAPI of a process of the pool: takes one request at a time through PHP's own cycle.
//!
//! PHP ends a request by a jump. The callbacks here start one only after the `Server` has returned.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;

use ext_php_rs::ffi::zend_file_handle;
use ext_php_rs::ffi::{self, core_globals, sapi_globals, sapi_module, sapi_module_struct};
use ext_php_rs::flags::DataType;
use ext_php_rs::types::Zval;
use ext_php_rs::zend::{ExecuteData, FunctionEntry};

use crate::engine::autoload::{self, Lookup};
use crate::engine::module::function;
use crate::engine::raw::{c_text, globals, zend_compile_file};
use crate::engine::{Call, Class, Global, Php, Result, bailout, exception, handler};
use crate::sapi::{Head, web_server};
use crate::sys::Errno;

type Import = unsafe extern "C" fn(*mut Zval);

unsafe extern "C" {
    static mut php_import_environment_variables: Import;
    fn phasync_pool_keep_patterns();
    fn php_request_startup() -> c_int;
    pub fn php_request_shutdown(nothing: *mut c_void);
    fn php_handle_aborted_connection();
    fn add_assoc_string_ex(array: *mut Zval, key: *const u8, length: usize, value: *const c_char);
    // The type of these two results differs between versions, and neither is needed.
    fn php_execute_script(file: *mut zend_file_handle);
    fn php_header();
}

/// What PHP calls during a request. `write` and `flush` return false once the client has left.
pub trait Server {
    fn configure(php: &mut Php, script: &[u8], root: &[u8], host: &[u8], settings: &[u8]);
    /// Less than a full buffer is the end of the body.
    fn read(php: &Php, buffer: &mut [u8]) -> usize;
    fn send_head(php: &Php, head: Head);
    fn write(php: &Php, data: &[u8]) -> bool;
    fn flush(php: &Php) -> bool;
    /// Returns false if the reply is complete already.
    fn finish(php: &Php) -> bool;
    fn log(php: &Php, message: &[u8]);
}

/// An entry of `$_SERVER`.
pub struct Variable<'a> {
    pub name: &'a CStr,
    pub value: &'a CStr,
    /// True if the value is as in the environment, where putenv() can change it.
    pub is_inherited: bool,
}

struct Request<'a> {
    variables: &'a [Variable<'a>],
    settings: &'a [u8],
}

/// The library's autoload.php, and the hooks of the engine that `install` has replaced.
#[derive(Clone, Copy)]
struct Installed {
    library: &'static CStr,
    /// The class that the library declares first, in lower case.
    first_class: &'static [u8],
    import: Import,
}

static INSTALLED: Global<Cell<Option<Installed>>> = Global::new(Cell::new(None));

/// None between requests.
fn request(_: &Php) -> Option<&Request<'_>> {
    // SAFETY: only `run_request` sets it, for as long as its record lasts.
    unsafe { sapi_globals.server_context.cast::<Request>().as_ref() }
}

fn variables(php: &Php) -> &[Variable<'_>] {
    request(php).map_or(&[], |request| request.variables)
}

/// Null if the request has no such variable.
fn value_of(php: &Php, name: &CStr) -> *mut c_char {
    variables(php).iter().find(|it| it.name == name).map_or(null_mut(), |it| it.value.as_ptr().cast_mut())
}

unsafe extern "C" fn get_variable(name: *const c_char, _: usize) -> *mut c_char {
    // SAFETY: PHP calls this on its thread, with a C string.
    let (php, name) = unsafe { (&Php::assume(), CStr::from_ptr(name)) };
    let found = variables(php).iter().find(|it| it.name == name).filter(|it| !it.is_inherited);
    found.map_or(null_mut(), |it| it.value.as_ptr().cast_mut())
}

unsafe extern "C" fn read_cookies() -> *mut c_char {
    // SAFETY: PHP calls this on its thread.
    value_of(&unsafe { Php::assume() }, c"HTTP_COOKIE")
}

unsafe extern "C" fn register_variables(array: *mut Zval) {
    // SAFETY: PHP calls this on its thread, with an array. Its filter is called as PHP-FPM calls it.
    unsafe {
        for Variable { name, value, .. } in variables(&Php::assume()) {
            let (mut text, mut length, filter) =
                (value.as_ptr().cast_mut(), value.count_bytes(), sapi_module.input_filter);
            if filter.is_none_or(|filter| {
                filter(ffi::PARSE_SERVER as c_int, name.as_ptr(), &mut text, length, &mut length) != 0
            }) {
                ffi::php_register_variable_safe(name.as_ptr(), text, length, array);
            }
        }
    }
}

/// Under PHP-FPM, `$_ENV` and getenv() have the request's variables too.
unsafe extern "C" fn import_variables(array: *mut Zval) {
    // SAFETY: PHP calls this on its thread with an array, and the function that it replaces as PHP would have.
    unsafe {
        let php = &Php::assume();
        if let Some(installed) = INSTALLED.get(php) {
            (installed.import)(array);
        }
        for variable in variables(php).iter().filter(|variable| !variable.is_inherited) {
            ffi::php_register_variable(variable.name.as_ptr(), variable.value.as_ptr(), array);
        }
    }
}

/// Keeps PHP's calls between requests from `S`, and ends a request whose client has left.
struct DuringRequests<S>(PhantomData<S>);

impl<S: Server> web_server::Server for DuringRequests<S> {
    fn activate(php: &mut Php) {
        // SAFETY: the texts are null or the request's, which outlives the call.
        let [script, root, host] =
            [c"SCRIPT_FILENAME", c"DOCUMENT_ROOT", c"SERVER_NAME"].map(|it| unsafe { c_text(value_of(php, it)) });
        let settings = request(php).map_or_else(Vec::new, |request| request.settings.to_vec());
        S::configure(php, script, root, host, &settings);
    }

    fn read(php: &mut Php, buffer: &mut [u8]) -> usize {
        S::read(php, buffer)
    }

    fn send_head(php: &Php, head: Head) {
        if request(php).is_some() {
            S::send_head(php, head);
        }
    }

    fn write(php: &mut Php, data: &[u8]) {
        if request(php).is_some() && !S::write(php, data) {
            // SAFETY: a request is running. The jump leaves nothing to drop.
            unsafe { php_handle_aborted_connection() };
        }
    }

    fn flush(php: &mut Php) {
        if request(php).is_some() && !S::flush(php) {
            // SAFETY: as above.
            unsafe { php_handle_aborted_connection() };
        }
    }

    fn log(php: &mut Php, message: &[u8]) {
        match request(php) {
            Some(_) => S::log(php, message),
            None => _ = std::io::Write::write_all(&mut std::io::stderr(), &[message, b"\n"].concat()),
        }
    }
}

extern "C" fn finish_request<S: Server>(frame: &mut ExecuteData, result: &mut Zval) {
    Call::serve(frame, result, false, |php, _| {
        if request(php).is_none() {
            return Ok(false);
        }
        // SAFETY: a request is running.
        unsafe {
            ffi::php_output_end_all();
            php_header();
        }
        Ok(S::finish(php))
    });
}

fn all_headers(php: &mut Php, _: Call) -> Result<Zval> {
    let mut all = Zval::new_array();
    for variable in variables(php) {
        let Some(name) = variable.name.to_bytes().strip_prefix(b"HTTP_") else { continue };
        let mut key: Vec<u8> = Vec::with_capacity(name.len());
        for byte in name {
            key.push(match key.last() {
                _ if *byte == b'_' => b'-',
                None | Some(b'-') => *byte,
                Some(_) => byte.to_ascii_lowercase(),
            });
        }
        // The engine reads a key up to a null byte to see whether it is a number.
        key.push(0);
        // SAFETY: it is an array, and the engine copies the key and the value.
        unsafe { add_assoc_string_ex(&mut all, key.as_ptr(), name.len(), variable.value.as_ptr()) };
    }
    Ok(all)
}

/// Call it at module start-up: gives PHP a web server's functions, and its cache of patterns.
pub fn prepare<S: Server>(_: &mut Php) {
    let functions = [
        function("fastcgi_finish_request", finish_request::<S>, &[], DataType::Bool),
        function("getallheaders", handler!(all_headers), &[], DataType::Array),
        function("apache_request_headers", handler!(all_headers), &[], DataType::Array),
    ];
    let mut entries = Vec::new();
    for (entry, parameters) in functions.into_iter().filter_map(|function| function.build().ok()) {
        std::mem::forget(parameters);
        entries.push(entry);
    }
    entries.push(FunctionEntry::end());
    // SAFETY: the entries are never freed. No request has started, so no pattern has been cached.
    unsafe {
        sapi_module.additional_functions = entries.leak().as_ptr();
        phasync_pool_keep_patterns();
    }
}

fn top_namespace(class: &[u8]) -> Option<&[u8]> {
    class.split(|&byte| byte == b'\\').next()
}

/// A page in a worker sees the library without loading it, so one here does too. Its own autoloaders come first.
fn load_library(php: &mut Php, lookup: &Lookup) -> Option<Class> {
    let Installed { library, first_class, .. } = INSTALLED.get(php)?;
    let (found, key) = (lookup.proceed(php), lookup.lowercase());
    // SAFETY: the engine has its table of autoloads during one. The script is compiled, run and freed as `require`
    // does that.
    unsafe {
        if found.is_some()
            || top_namespace(key) != top_namespace(first_class)
            || exception::check().is_err()
            || autoload::is_declared(first_class)
            || ffi::php_check_open_basedir_ex(library.as_ptr(), 0) != 0
        {
            return found;
        }
        // The library asks for its own classes as it loads, and PHP refuses one that is being autoloaded already.
        ffi::zend_hash_str_del((*globals()).in_autoload, key.as_ptr().cast(), key.len());
        let mut file: zend_file_handle = std::mem::zeroed();
        ffi::zend_stream_init_filename(&mut file, library.as_ptr());
        let script = zend_compile_file(&mut file, ffi::ZEND_REQUIRE as c_int);
        ffi::zend_destroy_file_handle(&mut file);
        if !script.is_null() {
            ffi::zend_execute(script, null_mut());
            ffi::destroy_op_array(script);
            ext_php_rs::alloc::efree(script.cast());
        }
    }
    exception::check().ok()?;
    lookup.declared().or_else(|| lookup.proceed(php))
}

/// Replaces the command line's SAPI. For between requests, once.
pub fn install<S: Server>(php: &mut Php, library: CString, first_class: Vec<u8>) {
    web_server::rename(php);
    // SAFETY: no request is running, and each hook calls the one that it replaces. The names are never freed.
    unsafe {
        let installed = Installed {
            library: Box::leak(library.into_boxed_c_str()),
            first_class: first_class.leak(),
            import: (&raw mut php_import_environment_variables).replace(import_variables),
        };
        INSTALLED.set(php, Some(installed));
        autoload::wrap(php, load_library);
        sapi_module = sapi_module_struct {
            pretty_name: c"phasync".as_ptr().cast_mut(),
            getenv: Some(get_variable),
            send_header: None,
            read_cookies: Some(read_cookies),
            register_server_variables: Some(register_variables),
            ..web_server::with_callbacks::<DuringRequests<S>>(sapi_module)
        };
        sapi_globals.options &= !(ffi::SAPI_OPTION_NO_CHDIR as c_int);
        (sapi_globals.request_info.argc, sapi_globals.request_info.argv) = (0, null_mut());
    }
}

/// The worker has found the script, so `doc_root` and `user_dir` have no say.
fn run_script(_: &mut Php) {
    // SAFETY: a request is running, and has a path. The engine closes a file that it has listed.
    unsafe {
        let mut file: zend_file_handle = std::mem::zeroed();
        ffi::zend_stream_init_filename(&mut file, sapi_globals.request_info.path_translated);
        file.primary_script = true;
        let display_errors = (&raw mut core_globals.display_errors).replace(0);
        let error = (ffi::zend_stream_open(&mut file) != 0).then(Errno::last);
        core_globals.display_errors = display_errors;
        if let Some(Errno(error)) = error {
            let (status, text) = match error {
                libc::EACCES => (403, "Access denied.\n"),
                _ => (404, "No input file specified.\n"),
            };
            sapi_globals.sapi_headers.http_response_code = status;
            ffi::php_output_write(text.as_ptr().cast(), text.len());
        } else {
            php_execute_script(&mut file);
        }
        if !file.in_list {
            ffi::zend_destroy_file_handle(&mut file);
        }
    }
}

/// Runs one whole request. Returns false if PHP could not start it, and is unfit for another.
pub fn run_request(php: &mut Php, variables: &[Variable], settings: &[u8]) -> bool {
    let request = Request { variables, settings };
    // SAFETY: no request is running in a process of the pool. Every jump ends here, and the record is forgotten after.
    unsafe {
        sapi_globals.server_context = (&raw const request).cast_mut().cast();
        // The place that the command line has set is of a request that has ended.
        (*globals()).bailout = null_mut();
        let has_ended = bailout::attempt(php, |php| {
            // With PATH_INFO, which is where Phar::webPhar() looks for it.
            web_server::describe_request(c"PHP_SELF", |name| value_of(php, name));
            if sapi_globals.request_info.path_translated.is_null()
                || php_request_startup() != ffi::ZEND_RESULT_CODE_SUCCESS
            {
                return false;
            }
            (*globals()).exit_status = 0;
            bailout::attempt(php, run_script);
            php_request_shutdown(null_mut());
            true
        });
        (sapi_globals.server_context, sapi_globals.request_info.path_translated) = (null_mut(), null_mut());
        has_ended == Some(true)
    }
}
