//! What PHP needs of a web server, for a page in a worker and for one in a process of the pool.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, sapi_globals, sapi_module_struct};

use crate::engine::raw::{self, c_text, list_items, slice};
use crate::engine::{Global, Php, module};

unsafe extern "C" {
    fn php_handle_auth_data(header: *const c_char) -> c_int;
}

/// The status line and the headers, as the script has given them.
#[derive(Default)]
pub struct Head {
    pub status: i64,
    pub status_line: Vec<u8>,
    /// Each ends with a line feed.
    pub lines: Vec<u8>,
}

/// What PHP calls during a request.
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

/// Returns `base` with the server's name and callbacks.
pub fn with_callbacks<S: Server>(base: sapi_module_struct) -> sapi_module_struct {
    unsafe extern "C" fn write<S: Server>(data: *const c_char, length: usize) -> usize {
        // SAFETY: PHP calls this on its thread, with that many bytes.
        unsafe { S::write(&mut Php::assume(), slice(data.cast(), length)) };
        length
    }
    unsafe extern "C" fn flush<S: Server>(_: *mut c_void) {
        // SAFETY: PHP calls this on its thread.
        S::flush(&mut unsafe { Php::assume() });
    }
    unsafe extern "C" fn read<S: Server>(buffer: *mut c_char, length: usize) -> usize {
        // SAFETY: PHP calls this on its thread, with room for that many bytes.
        unsafe {
            buffer.write_bytes(0, length);
            S::read(&mut Php::assume(), std::slice::from_raw_parts_mut(buffer.cast(), length))
        }
    }
    unsafe extern "C" fn send_headers<S: Server>(_: *mut ffi::sapi_headers_struct) -> c_int {
        // SAFETY: PHP calls this on its thread.
        let php = &unsafe { Php::assume() };
        S::send_head(php, head(php));
        ffi::SAPI_HEADER_SENT_SUCCESSFULLY as c_int
    }
    unsafe extern "C" fn log<S: Server>(message: *const c_char, _: c_int) {
        // SAFETY: PHP calls this on its thread, with a C string.
        unsafe { S::log(&mut Php::assume(), c_text(message)) };
    }
    unsafe extern "C" fn activate<S: Server>() -> c_int {
        // SAFETY: PHP calls this on its thread.
        S::activate(&mut unsafe { Php::assume() });
        0
    }
    sapi_module_struct {
        name: c"phasync".as_ptr().cast_mut(),
        phpinfo_as_text: 0,
        activate: Some(activate::<S>),
        deactivate: None,
        ub_write: Some(write::<S>),
        flush: Some(flush::<S>),
        header_handler: None,
        send_headers: Some(send_headers::<S>),
        read_post: Some(read::<S>),
        log_message: Some(log::<S>),
        ..base
    }
}

/// Tells PHP of the request, from its variables. `uri` names the one in which Phar::webPhar() is to find its path.
///
/// # Safety
/// `value_of` returns null or a C string, which lasts until PHP has deactivated the request.
pub unsafe fn describe_request(uri: &CStr, value_of: impl Fn(&CStr) -> *mut c_char) {
    // SAFETY: the caller vouches for the texts.
    unsafe {
        let info = &raw mut sapi_globals.request_info;
        (*info).request_method = value_of(c"REQUEST_METHOD");
        (*info).query_string = value_of(c"QUERY_STRING");
        (*info).request_uri = value_of(uri);
        (*info).path_translated = value_of(c"SCRIPT_FILENAME");
        (*info).content_type = value_of(c"CONTENT_TYPE");
        let length = str::from_utf8(c_text(value_of(c"CONTENT_LENGTH"))).ok().and_then(|text| text.parse().ok());
        (*info).content_length = length.unwrap_or(0);
        sapi_globals.sapi_headers.http_response_code = 200;
        php_handle_auth_data(value_of(c"HTTP_AUTHORIZATION"));
    }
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

/// The status and the headers that PHP has for the running request.
fn head(_: &Php) -> Head {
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
