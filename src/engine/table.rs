//! An array of strings under names, while it is being filled.

use ext_php_rs::ffi::{self, zend_array_dup};
use ext_php_rs::types::Zval;

use super::data::string;
use super::php::Php;
use super::raw::bytes;
use super::record::View;

pub struct Table(Zval);

impl Table {
    /// Empty if the value is no array.
    pub fn copy_of(_: &Php, source: View) -> Self {
        if !source.is_array() {
            return Self(Zval::new_array());
        }
        let mut copy = Zval::new();
        // SAFETY: the value holds an array, and the copy is new.
        (copy.value.arr, copy.u1.type_info) = (unsafe { zend_array_dup(source.zval().value.arr) }, ffi::IS_ARRAY_EX);
        Self(copy)
    }

    /// `name` must be no number.
    pub fn set(&mut self, php: &Php, name: &[u8], value: &[u8]) {
        let mut value = std::mem::ManuallyDrop::new(string(php, [value]));
        // SAFETY: the array is this one's alone, and takes over the value.
        unsafe { ffi::zend_hash_str_update(self.0.value.arr, name.as_ptr().cast(), name.len(), &mut *value) };
    }

    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        // SAFETY: the array holds the value, and the name outlives the call.
        unsafe {
            let found = ffi::zend_hash_str_find(self.0.value.arr, name.as_ptr().cast(), name.len()).as_ref()?;
            found.is_string().then(|| bytes(found.value.str_))
        }
    }

    /// Empty if it has no such entry.
    pub fn take(&mut self, name: &[u8]) -> Vec<u8> {
        let value = self.get(name).map(<[u8]>::to_vec);
        if value.is_some() {
            // SAFETY: the array is this one's alone, and the value is a string.
            unsafe { ffi::zend_hash_str_del(self.0.value.arr, name.as_ptr().cast(), name.len()) };
        }
        value.unwrap_or_default()
    }

    pub fn into_zval(self) -> Zval {
        self.0
    }
}
