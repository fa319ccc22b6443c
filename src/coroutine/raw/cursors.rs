//! Each "last error" and cursor that C keeps between two calls.

use std::ffi::{c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null};

use ext_php_rs::ffi::{self, HashTable, basic_globals, core_globals, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::foreign::{self, IntlError, MbSearch, XmlError, modules, phasync_json_error, phasync_pcre_error};
use crate::engine::hash;
use crate::engine::raw::{allocate, exchange, free, release_acyclic};
use crate::engine::value::{self, Value};

#[repr(C)]
#[derive(Default)]
struct DateMessages {
    items: *mut c_void,
    count: usize,
    item_size: usize,
    text_offset: usize,
}

unsafe extern "C" {
    fn phasync_date_messages(errors: *mut c_void, lists: &mut [DateMessages; 2]);
}

/// All zeros is none.
struct Kept {
    error_type: c_int,
    error_line: c_int,
    error_message: *mut zend_string,
    error_file: *mut zend_string,
    json: c_int,
    pcre: c_int,
    sockets: c_int,
    posix: c_int,
    pcntl: c_int,
    strtok_string: *mut zend_string,
    strtok_last: *mut c_char,
    strtok_length: usize,
    http_headers: Zval,
    date: *mut c_void,
    openssl: *mut c_void,
    intl: IntlError,
    mysqli_number: i64,
    mysqli_message: *mut c_char,
    xml: XmlError,
    xml_message: ffi::smart_str,
    xml_errors: ffi::zend_llist,
    mb_search: MbSearch,
    mb_patterns: *mut HashTable,
}

impl Kept {
    fn exchange(&mut self, php: &Php) {
        let of = modules(php);
        // SAFETY: plain fields, on PHP's thread. libxml's list is null or live.
        unsafe {
            exchange! {
                core_globals.last_error_type, self.error_type;
                core_globals.last_error_lineno, self.error_line;
                core_globals.last_error_message, self.error_message;
                core_globals.last_error_file, self.error_file;
                *phasync_json_error, self.json;
                *phasync_pcre_error, self.pcre;
                basic_globals.strtok_string, self.strtok_string;
                basic_globals.strtok_last, self.strtok_last;
                basic_globals.strtok_len, self.strtok_length;
                *of.sockets_error, self.sockets;
                *of.posix_error, self.posix;
                (*of.pcntl).last_error, self.pcntl;
                *of.date_errors, self.date;
                *of.openssl_errors, self.openssl;
                (*of.intl).error, self.intl;
                *of.mysqli_number, self.mysqli_number;
                *of.mysqli_message, self.mysqli_message;
                (*of.mb_regex).search, self.mb_search;
                (*of.libxml).unfinished_message, self.xml_message;
            }
            #[cfg(php84)]
            exchange! { basic_globals.last_http_headers, self.http_headers; }
            if let Some(last_error) = of.xml_last_error {
                last_error().swap(&mut self.xml);
            }
            if let Some(errors) = (*of.libxml).errors.as_mut() {
                exchange! {
                    errors.head, self.xml_errors.head;
                    errors.tail, self.xml_errors.tail;
                    errors.count, self.xml_errors.count;
                }
                self.xml_errors.dtor = errors.dtor;
            }
        }
    }

    /// # Safety
    /// `kept` is on PHP's heap, owns what it points to, and is not used again.
    unsafe fn free(php: &Php, kept: NonNull<Self>) {
        // SAFETY: the caller vouches for it. Each part is freed as its own module would free it.
        unsafe {
            let (of, kept) = (modules(php), &mut *kept.as_ptr());
            for string in [kept.error_message, kept.error_file, kept.strtok_string, kept.xml_message.s] {
                release_string(string);
            }
            release_acyclic(&kept.http_headers);
            if !kept.date.is_null() {
                free_date_errors(kept.date);
            }
            libc::free(kept.openssl);
            #[cfg(not(php85))]
            if kept.intl.owns_message != 0 {
                free(kept.intl.message);
            }
            #[cfg(php85)]
            release_string(kept.intl.message);
            free(kept.mysqli_message);
            release_acyclic(&kept.mb_search.subject);
            if let Some(free_groups) = of.mb_free_groups.filter(|_| !kept.mb_search.groups.is_null()) {
                free_groups(kept.mb_search.groups, 1);
            }
            hash::free(kept.mb_patterns);
            ffi::zend_llist_destroy(&mut kept.xml_errors);
            if let Some(reset) = of.xml_reset_error.filter(|_| kept.xml.code != 0) {
                reset(&mut kept.xml);
            }
            free(kept);
        }
    }
}

/// # Safety
/// `string` is null, or the caller gives up a reference to it.
unsafe fn release_string(string: *mut zend_string) {
    if !string.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { ffi::ext_php_rs_zend_string_release(string) };
    }
}

/// # Safety
/// `errors` is what date's globals had, and is not used again.
unsafe fn free_date_errors(errors: *mut c_void) {
    let mut lists = Default::default();
    // SAFETY: the caller vouches for it. It owns both lists, and each item owns its text.
    unsafe {
        phasync_date_messages(errors, &mut lists);
        for DateMessages { items, count, item_size, text_offset } in lists {
            for index in 0..count {
                free(*items.byte_add(index * item_size + text_offset).cast::<*mut c_char>());
            }
            free(items);
        }
        free(errors);
    }
}

/// Dropping it runs no PHP code.
pub struct Cursors(NonNull<Kept>);

impl Cursors {
    pub fn are_set(php: &Php) -> bool {
        let of = modules(php);
        // SAFETY: plain fields, read on PHP's thread. libxml's list is null or live.
        unsafe {
            #[cfg(php84)]
            if basic_globals.last_http_headers.u1.v.type_ != ffi::IS_UNDEF as u8 {
                return true;
            }
            let (intl, search, libxml) = (&(*of.intl).error, &(*of.mb_regex).search, &*of.libxml);
            !core_globals.last_error_message.is_null()
                || !basic_globals.strtok_string.is_null()
                || *phasync_json_error | *phasync_pcre_error != 0
                || *of.sockets_error | *of.posix_error | (*of.pcntl).last_error != 0
                || !(*of.date_errors).is_null()
                || !(*of.openssl_errors).is_null()
                || (intl.code != 0 || !intl.message.is_null())
                || (*of.mysqli_number != 0 || !(*of.mysqli_message).is_null())
                || (search.subject.u1.v.type_ != ffi::IS_UNDEF as u8
                    || !search.pattern.is_null()
                    || search.position != 0)
                || !libxml.unfinished_message.s.is_null()
                || libxml.errors.as_ref().is_some_and(|errors| errors.count > 0)
                || of.xml_last_error.is_some_and(|last_error| (*last_error()).code != 0)
        }
    }

    /// Leaves the engine with none. The result of the last stat() is only a cache, and is dropped.
    pub fn take(php: &Php) -> Option<Self> {
        // SAFETY: they move, on PHP's thread, to a block that is new and zeroed.
        unsafe {
            if !basic_globals.CurrentStatFile.is_null() || !basic_globals.CurrentLStatFile.is_null() {
                ffi::php_clear_stat_cache(false, null(), 0);
            }
            if !Self::are_set(php) {
                return None;
            }
            let kept = &mut *allocate::<Kept>(php, 1);
            if !(*modules(php).mb_regex).search.pattern.is_null() {
                kept.mb_patterns = foreign::take_mb_patterns(php);
            }
            kept.exchange(php);
            Some(Self(NonNull::from(kept)))
        }
    }

    /// Puts the cursors back in the engine, and frees any that it has.
    pub fn put(self, php: &Php) {
        let mut kept = ManuallyDrop::new(self).0;
        // SAFETY: it is this one's alone, and is not used again.
        unsafe {
            kept.as_mut().exchange(php);
            foreign::put_mb_patterns(php, std::mem::take(&mut kept.as_mut().mb_patterns));
            Kept::free(php, kept);
        }
    }
}

impl Drop for Cursors {
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: it is not used again, and cannot be sent to another thread.
            unsafe { Kept::free(&Php::assume(), self.0) };
        }
    }
}

/// The handle of a directory.
pub struct Directory(Value);

impl Directory {
    /// From the result of opendir(), or of dir().
    pub fn opened(result: &Zval) -> Option<Self> {
        // SAFETY: the object's class has at least two properties. The second of a Directory is its handle.
        let handle = unsafe {
            let object = result.object().filter(|object| (*object.ce).default_properties_count > 1);
            object.map_or(result, |object| &*object.properties_table.as_ptr().add(1))
        };
        handle.is_resource().then(|| Self(Value::copy(handle)))
    }

    pub fn into_value(self) -> Value {
        self.0
    }

    pub fn is_closed(&self) -> bool {
        // SAFETY: it holds the resource.
        unsafe { (*self.0.zval().value.res).type_ < 0 }
    }

    pub fn handle(&self) -> Zval {
        self.0.view().copy()
    }
}
