//! PHP's list of persistent connections: those of PDO, and streams.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use ext_php_rs::ffi::{php_stream, zend_string};
use ext_php_rs::types::Zval;

use super::connection::{self, Driver};
use crate::engine::data::Data;
use crate::engine::raw::bytes;
use crate::engine::record::View;
use crate::engine::stream::Stream;
use crate::engine::{Call, Php};
use crate::sys::descriptor;

// Each that takes a key does nothing, or gives null, unless the list has an entry of its kind under that.
unsafe extern "C" {
    fn phasync_persistence(options: *const Zval) -> *const Zval;
    fn phasync_set_persistence(options: *const Zval, key: *const u8, length: usize);
    fn phasync_listed_pdo(key: *const u8, length: usize, is_held: *mut bool) -> *mut c_void;
    fn phasync_unlist_pdo(key: *const u8, length: usize);
    fn phasync_listed_stream(key: *const u8, length: usize, is_held: *mut bool) -> *mut php_stream;
    fn phasync_unlist_stream(key: *const u8, length: usize);
    fn phasync_forget_context(key: *const u8, length: usize);
    fn phasync_key_of(entry: *const c_void) -> *const zend_string;
    fn phasync_key_ending_with(end: *const u8, length: usize) -> *const zend_string;
    fn phasync_rename_entry(from: *const u8, from_length: usize, to: *const u8, to_length: usize);
}

const OPTIONS: u32 = 4;

/// The DSN, the credentials and the key, if `call` makes a PDO and asks for a persistent connection.
#[inline]
pub fn asked_for(call: Call) -> Option<Vec<u8>> {
    if call.count() < OPTIONS || !matches!(call.frame().name(), b"connect" | b"__construct") {
        return None;
    }
    let argument = |number| View::argument(call, number);
    // SAFETY: nothing assigns to the argument meanwhile, and the shim gives null or an element of it.
    let key = View::new(unsafe { phasync_persistence(argument(OPTIONS).zval()).as_ref() }?);
    let parts = [argument(1), argument(2), argument(3), key].map(View::text);
    Some(parts.each_ref().map(|part| part.as_deref().unwrap_or_default()).join(&0))
}

/// Changes the call's own copy of its options, if it has any.
pub fn set_key(call: Call, key: &str) {
    // SAFETY: the frame owns its argument, the shim changes only an array, and it copies the key.
    unsafe { phasync_set_persistence(View::argument(call, OPTIONS).zval(), key.as_ptr(), key.len()) };
}

/// Returns true if `call` opens a persistent stream.
#[inline]
pub fn opens_stream(call: Call) -> bool {
    const STREAM_CLIENT_PERSISTENT: i64 = 1;
    match call.frame().name() {
        b"stream_socket_client" => call.as_int(5) & STREAM_CLIENT_PERSISTENT != 0,
        name => name == b"pfsockopen",
    }
}

/// The key under which such a call looks for its stream.
#[inline]
pub fn stream_asked_for(php: &Php, call: Call) -> Option<Vec<u8>> {
    let Data::Bytes(host) = (if opens_stream(call) { Data::argument(php, call, 1) } else { Data::Null }) else {
        return None;
    };
    let port = match call.frame().name() {
        b"pfsockopen" => format!(":{}", if call.count() < 2 { -1 } else { call.as_int(2) }),
        _ => String::new(),
    };
    Some([call.frame().name(), b"__", host, port.as_bytes()].concat())
}

/// Use it before the next call into PHP.
pub struct ListedPdo {
    pub id: NonZeroUsize,
    /// An object has it.
    pub is_held: bool,
    pub driver: Option<Driver>,
}

pub fn pdo(_: &Php, key: &[u8]) -> Option<ListedPdo> {
    let mut is_held = false;
    // SAFETY: the shim gives null or a live handle of PDO.
    unsafe {
        let handle = NonNull::new(phasync_listed_pdo(key.as_ptr(), key.len(), &mut is_held))?;
        Some(ListedPdo { id: handle.addr(), is_held, driver: connection::driver_of_handle(handle) })
    }
}

/// Closes the connection, or has the last object that holds it do that.
pub fn remove_pdo(_: &mut Php, key: &[u8]) {
    // SAFETY: the shim only reads the key.
    unsafe { phasync_unlist_pdo(key.as_ptr(), key.len()) };
}

pub struct ListedStream {
    /// PHP code has a resource of it.
    pub is_held: bool,
    pub has_input: bool,
}

pub fn stream(_: &Php, key: &[u8]) -> Option<ListedStream> {
    let mut is_held = false;
    // SAFETY: the shim gives null or an open stream, and nothing here runs PHP code.
    let stream = unsafe { Stream::new(NonNull::new(phasync_listed_stream(key.as_ptr(), key.len(), &mut is_held))?) };
    let is_readable = stream.socket().is_some_and(|fd| descriptor::is_ready(fd, libc::POLLIN));
    Some(ListedStream { is_held, has_input: is_readable || stream.has_buffered_data() })
}

/// Closes it, unless PHP code has a resource of it.
pub fn remove_stream(_: &mut Php, key: &[u8]) {
    // SAFETY: the shim only reads the key.
    unsafe { phasync_unlist_stream(key.as_ptr(), key.len()) };
}

/// Takes the stream's context from it, as the end of a request does.
pub fn forget_context(_: &mut Php, key: &[u8]) {
    // SAFETY: the shim only reads the key.
    unsafe { phasync_forget_context(key.as_ptr(), key.len()) };
}

pub fn key_of_stream(php: &Php, value: &Zval) -> Option<Vec<u8>> {
    let stream = Stream::of(php, value)?.pointer();
    // SAFETY: the shim gives null or a key of the list.
    unsafe { phasync_key_of(stream.as_ptr().cast()).as_ref().map(|key| bytes(key).to_vec()) }
}

pub fn key_ending_with(_: &Php, end: &[u8]) -> Option<Vec<u8>> {
    // SAFETY: the shim gives null or a key of the list.
    unsafe { phasync_key_ending_with(end.as_ptr(), end.len()).as_ref().map(|key| bytes(key).to_vec()) }
}

/// Does nothing if `to` is taken.
pub fn rename(_: &Php, from: &[u8], to: &[u8]) {
    // SAFETY: the shim only reads the keys.
    unsafe { phasync_rename_entry(from.as_ptr(), from.len(), to.as_ptr(), to.len()) };
}
