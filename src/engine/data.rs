//! Strings, numbers and arrays as plain data: a look at those that PHP passes, and new ones to pass back.

use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_object};
use ext_php_rs::types::Zval;

use super::call::Call;
use super::exception::{Result, Thrown};
use super::object::Object;
use super::php::Php;
use super::raw::{bytes, entry, kind, referent};
use super::record::Shared;

unsafe extern "C" {
    fn phasync_new_string(length: usize, result: *mut Zval) -> *mut u8;
    fn phasync_declared_property(class: *mut zend_class_entry, name: *const u8, length: usize) -> *const Property;
    fn phasync_instantiate(
        class: *mut zend_class_entry,
        properties: *const *const Property,
        values: *mut Zval,
        count: u32,
    ) -> *mut zend_object;
    fn phasync_stream_of(fd: i32, result: *mut Zval);
}

/// A value as plain data. It borrows `Php`, so no PHP code can change or free it meanwhile. A reference is looked through.
#[derive(Clone, Copy)]
pub enum Data<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Bytes(&'a [u8]),
    Array(Entries<'a>),
    Other,
}

impl<'a> Data<'a> {
    /// Null if it was not passed.
    #[inline]
    pub fn argument(_: &'a Php, call: Call<'a>, number: u32) -> Self {
        // SAFETY: the frame holds the argument.
        call.value(number).map_or(Self::Null, |value| unsafe { Self::of(value) })
    }

    /// # Safety
    /// What `value` points to stays as it is for `'a`.
    #[inline]
    unsafe fn of(value: &Zval) -> Self {
        // SAFETY: the type names the variant of the union.
        unsafe {
            match kind(value) {
                ffi::IS_NULL => Self::Null,
                kind @ (ffi::IS_FALSE | ffi::IS_TRUE) => Self::Bool(kind == ffi::IS_TRUE),
                ffi::IS_LONG => Self::Int(value.value.lval),
                ffi::IS_DOUBLE => Self::Float(value.value.dval),
                ffi::IS_STRING => Self::Bytes(bytes(value.value.str_)),
                ffi::IS_ARRAY => Self::Array(Entries { table: &*value.value.arr, position: 0 }),
                _ => Self::Other,
            }
        }
    }
}

/// The keys and values of an array, in order.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    table: &'a HashTable,
    position: u32,
}

impl<'a> Iterator for Entries<'a> {
    type Item = (Data<'a>, Data<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while self.position < self.table.nNumUsed {
            self.position += 1;
            // SAFETY: the table has used that index, and holds the key and the value.
            unsafe {
                let (key, value) = entry(self.table, self.position - 1);
                if kind(value) != ffi::IS_UNDEF {
                    let key =
                        if key.name.is_null() { Data::Int(key.number as i64) } else { Data::Bytes(bytes(key.name)) };
                    return Some((key, Data::of(referent(value))));
                }
            }
        }
        None
    }
}

impl<'a> Entries<'a> {
    /// Null if there is none.
    pub fn get(mut self, name: &str) -> Data<'a> {
        self.find(|(key, _)| matches!(key, Data::Bytes(key) if *key == name.as_bytes()))
            .map_or(Data::Null, |entry| entry.1)
    }
}

/// The parts, joined.
#[inline]
pub fn string<const N: usize>(_: &Php, parts: [&[u8]; N]) -> Zval {
    let mut result = Zval::new();
    // SAFETY: the shim gives room for the sum of the lengths.
    unsafe {
        let mut at = phasync_new_string(parts.iter().map(|part| part.len()).sum(), &mut result);
        for part in parts {
            at.copy_from_nonoverlapping(part.as_ptr(), part.len());
            at = at.add(part.len());
        }
    }
    result
}

/// A stream that owns the descriptor, and serves only to wait on it.
pub fn stream(_: &Php, fd: impl std::os::fd::IntoRawFd) -> Zval {
    let mut result = Zval::new();
    // SAFETY: the descriptor is given away.
    unsafe { phasync_stream_of(fd.into_raw_fd(), &mut result) };
    result
}

enum Property {}

/// Makes objects of a class that is written in PHP, without its constructor. It lasts as long as the request.
pub struct Template<const N: usize> {
    class: *mut zend_class_entry,
    properties: [*const Property; N],
}

impl<const N: usize> Template<N> {
    /// None unless the class of `sample` declares each, with no default. They may be private or read-only.
    pub fn of(sample: &Object, names: [&str; N]) -> Option<Self> {
        let class = sample.class();
        // SAFETY: the class is live, and each name outlives the call.
        let properties = names.map(|name| unsafe { phasync_declared_property(class, name.as_ptr(), name.len()) });
        properties.iter().all(|property| !property.is_null()).then_some(Self { class, properties })
    }

    /// A value of a type that its property does not take is a TypeError.
    #[inline]
    pub fn instantiate(&self, _: &Php, values: [Zval; N]) -> Result<Zval> {
        let mut values = std::mem::ManuallyDrop::new(values);
        // SAFETY: the properties are the class's. The shim takes over the values, and gives a reference or null.
        unsafe {
            let object = phasync_instantiate(self.class, self.properties.as_ptr(), values.as_mut_ptr(), N as u32);
            NonNull::new(object).map(|object| Shared::adopt(object).into_zval()).ok_or(Thrown)
        }
    }
}
