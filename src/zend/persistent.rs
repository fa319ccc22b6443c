//! The persistent connections of PDO.

use std::ffi::c_void;
use std::num::NonZeroUsize;

use ext_php_rs::ffi::{HashTable, zend_resource};
use ext_php_rs::types::Zval;

use super::call::Call;
use super::php::Php;
use super::raw::{globals, slice, values};

unsafe extern "C" {
    fn phasync_persistence(options: *const Zval) -> *const Zval;
    fn phasync_set_persistence(options: *const Zval, key: *const u8, length: usize);
    fn phasync_held_pdo_key(entry: *mut zend_resource, length: *mut usize) -> *const u8;
}

const OPTIONS: u32 = 4;

/// The DSN, the user and the key, if `call` makes a PDO and asks for a persistent connection.
#[inline]
pub fn asked_for(call: Call) -> Option<Vec<u8>> {
    let options = call.value(OPTIONS).filter(|_| matches!(call.frame().name(), b"connect" | b"__construct"))?;
    // SAFETY: the argument is live, and the shim gives null or an element of it.
    let key = unsafe { phasync_persistence(options).as_ref() }?;
    let parts = [call.value(1), call.value(2), Some(key)];
    Some(parts.map(|part| part.and_then(Zval::zend_str).map_or(&b""[..], |text| text.as_bytes())).join(&0))
}

/// Changes the call's own copy of its options, if it has any. With no key, the connection is not persistent.
pub fn set_key(call: Call, key: Option<&str>) {
    let key = key.unwrap_or_default();
    // SAFETY: the frame owns its argument, and the shim copies the key.
    call.value(OPTIONS).inspect(|options| unsafe { phasync_set_persistence(*options, key.as_ptr(), key.len()) });
}

/// Shows `visit` the whole key and the id of each that an object holds.
pub fn each_held(_: &Php, mut visit: impl FnMut(&[u8], NonZeroUsize)) {
    // SAFETY: the table holds resources, the shim gives null or the key of one, and nothing here runs PHP code.
    unsafe {
        let table: *const HashTable = &raw const (*globals()).persistent_list;
        for entry in values(table).map(|entry| entry.value.res) {
            let mut length = 0;
            let (key, connection): (_, *mut c_void) = (phasync_held_pdo_key(entry, &mut length), (*entry).ptr);
            if let Some(id) = NonZeroUsize::new(connection.addr()).filter(|_| !key.is_null()) {
                visit(slice(key, length), id);
            }
        }
    }
}
