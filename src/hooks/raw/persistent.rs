//! PHP's list of persistent connections: those of PDO, and streams.

use std::ffi::{c_int, c_void};
use std::num::NonZeroUsize;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, HashTable, php_stream, zend_resource};
use ext_php_rs::types::{ZendStr, Zval};

use super::connection::{Driver, Pdo};
use crate::engine::data::Data;
use crate::engine::raw::{bytes, entries, globals, referent};
use crate::engine::record::View;
use crate::engine::stream::Stream;
use crate::engine::{Call, Php, value};
use crate::sys::descriptor;

unsafe extern "C" {
    fn _is_numeric_string_ex(
        text: *const u8,
        length: usize,
        int: *mut i64,
        float: *mut f64,
        allows_errors: bool,
        overflow: *mut c_int,
        has_more: *mut bool,
    ) -> u8;
}

const ATTR_PERSISTENT: i64 = 12;
const OPTIONS: u32 = 4;

/// Returns true if the option asks for a persistent connection, as PDO reads it.
fn is_persistent(option: &Zval) -> bool {
    // SAFETY: an engine string ends with a null, each result is optional, and a scalar converts without running anything.
    unsafe {
        let is_key = |text: &[u8]| {
            !text.is_empty()
                && _is_numeric_string_ex(
                    text.as_ptr(),
                    text.len(),
                    null_mut(),
                    null_mut(),
                    false,
                    null_mut(),
                    null_mut(),
                ) == 0
        };
        option.is_object()
            || option.zend_str().is_some_and(|text| is_key(text.as_bytes()))
            || ffi::zval_get_long_func(std::ptr::from_ref(option).cast_mut(), false) != 0
    }
}

/// The DSN, the credentials and the key, if `call` makes a PDO and asks for a persistent connection.
#[inline]
pub fn asked_for(call: Call) -> Option<Vec<u8>> {
    if call.count() < OPTIONS || !matches!(call.frame().name(), b"connect" | b"__construct") {
        return None;
    }
    let (argument, options) = (|number| View::argument(call, number), call.array(OPTIONS)?);
    let key = Some(referent(options.zval().array()?.get_index(ATTR_PERSISTENT)?)).filter(|key| is_persistent(key))?;
    let parts = [argument(1), argument(2), argument(3), View::new(key)].map(View::text);
    Some(parts.each_ref().map(|part| part.as_deref().unwrap_or_default()).join(&0))
}

/// Changes the call's own copy of its options, if it has any.
pub fn set_key(php: &mut Php, call: Call, key: &str) {
    let Some(mut options) = call.array(OPTIONS).and_then(|given| given.zval().array().map(ToOwned::to_owned)) else {
        return;
    };
    _ = options.insert_at_index(ATTR_PERSISTENT, value::text(key));
    let mut changed = Zval::new();
    changed.set_hashtable(options);
    call.replace_argument(php, OPTIONS, changed);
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

fn list(_: &Php) -> *mut HashTable {
    // SAFETY: the globals are this thread's.
    unsafe { &raw mut (*globals()).persistent_list }
}

/// None unless the list has an entry of that kind under `key`, with a connection.
fn entry(php: &Php, key: &[u8], kind: c_int) -> Option<*mut zend_resource> {
    // SAFETY: the list holds resources.
    unsafe {
        let entry = ffi::zend_hash_str_find(list(php), key.as_ptr().cast(), key.len()).as_ref()?.value.res;
        ((*entry).type_ == kind && !(*entry).ptr.is_null()).then_some(entry)
    }
}

/// # Safety
/// Nothing has the entry's connection, if it has one.
unsafe fn remove(php: &mut Php, key: &[u8]) {
    // SAFETY: the caller vouches for what the entry's destructor frees.
    unsafe { ffi::zend_hash_str_del(list(php), key.as_ptr().cast(), key.len()) };
}

pub struct ListedPdo<'a> {
    pub id: NonZeroUsize,
    /// An object has it.
    pub is_held: bool,
    pub driver: Option<Driver<'a>>,
}

fn pdo_entry(php: &Php, key: &[u8]) -> Option<(*mut zend_resource, Pdo)> {
    // SAFETY: the name is a C string, and an entry of that kind has a handle of PDO.
    unsafe {
        let entry = entry(php, key, ffi::zend_fetch_list_dtor_id(c"PDO persistent database".as_ptr()))?;
        Some((entry, Pdo::of_handle((*entry).ptr)?))
    }
}

pub fn pdo<'a>(php: &'a Php, key: &[u8]) -> Option<ListedPdo<'a>> {
    let (entry, pdo) = pdo_entry(php, key)?;
    // SAFETY: the list holds the entry and its handle, until a call into PHP.
    unsafe {
        Some(ListedPdo { id: NonNull::new((*entry).ptr)?.addr(), is_held: *pdo.references > 1, driver: pdo.driver() })
    }
}

/// Closes the connection, or has the last object that holds it do that.
pub fn remove_pdo(php: &mut Php, key: &[u8]) {
    let Some((entry, pdo)) = pdo_entry(php, key) else { return };
    // SAFETY: the entry's destructor would close the handle whatever holds it, so one that is held is taken out first.
    unsafe {
        if *pdo.references > 1 {
            *pdo.references -= 1;
            (*entry).ptr = null_mut();
        }
        remove(php, key);
    }
}

pub struct ListedStream {
    /// PHP code has a resource of it.
    pub is_held: bool,
    pub has_input: bool,
}

fn stream_entry(php: &Php, key: &[u8]) -> Option<NonNull<php_stream>> {
    // SAFETY: the list holds the entry.
    NonNull::new(unsafe { (*entry(php, key, ffi::php_file_le_pstream())?).ptr }.cast())
}

pub fn stream(php: &Php, key: &[u8]) -> Option<ListedStream> {
    let listed = stream_entry(php, key)?;
    // SAFETY: the stream is open, the table holds resources, and nothing here runs PHP code.
    let (stream, is_held) = unsafe {
        let mut resources = entries(&raw const (*globals()).regular_list).rev();
        let is_held = resources.any(|(_, resource)| (*resource.value.res).ptr == listed.as_ptr().cast());
        if !is_held {
            // The stream's own pointer to its resource is left dangling when that is freed.
            (*listed.as_ptr()).res = null_mut();
        }
        (Stream::new(listed), is_held)
    };
    let is_readable = stream.socket().is_some_and(|fd| descriptor::is_ready(fd, libc::POLLIN));
    Some(ListedStream { is_held, has_input: is_readable || stream.has_buffered_data() })
}

/// Closes it, unless PHP code has a resource of it.
pub fn remove_stream(php: &mut Php, key: &[u8]) {
    if stream(php, key).is_some_and(|stream| !stream.is_held) {
        // SAFETY: nothing holds it.
        unsafe { remove(php, key) };
    }
}

/// Takes the stream's context from it, as the end of a request does.
pub fn forget_context(php: &mut Php, key: &[u8]) {
    // SAFETY: the stream is open, and has null or a reference to its context.
    unsafe {
        if let Some(context) =
            stream_entry(php, key).and_then(|it| NonNull::new(std::mem::take(&mut (*it.as_ptr()).ctx)))
        {
            ffi::zend_list_delete(context.as_ptr());
        }
    }
}

/// Looks from the end, where a new entry is. `is_it` gets an entry's key and its connection.
fn find_key(php: &Php, is_it: impl Fn(&[u8], *mut c_void) -> bool) -> Option<Vec<u8>> {
    // SAFETY: the list holds resources, and nothing here changes it.
    let mut all = unsafe { entries(list(php)).rev().map(|(key, entry)| (bytes(key.name), (*entry.value.res).ptr)) };
    all.find(|(key, connection)| is_it(key, *connection)).map(|(key, _)| key.to_vec())
}

pub fn key_of_stream(php: &Php, value: &Zval) -> Option<Vec<u8>> {
    let stream = Stream::of(php, value)?.id();
    find_key(php, |_, connection| connection.addr() == stream.get())
}

pub fn key_ending_with(php: &Php, end: &[u8]) -> Option<Vec<u8>> {
    find_key(php, |key, _| key.ends_with(end))
}

/// Does nothing if `to` is taken.
pub fn rename(php: &Php, from: &[u8], to: &[u8]) {
    // SAFETY: a value of the list is the start of its bucket, which takes a reference of its own to the persistent key.
    unsafe {
        let bucket = ffi::zend_hash_str_find(list(php), from.as_ptr().cast(), from.len());
        if !bucket.is_null() {
            ffi::zend_hash_set_bucket_key(list(php), bucket.cast(), &mut *ZendStr::new(to, true));
        }
    }
}
