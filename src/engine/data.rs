//! Strings, numbers and arrays as plain data: a look at those that PHP passes, and new ones to pass back.

use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_object, zend_property_info};
use ext_php_rs::types::Zval;

use super::call::Call;
use super::exception::{Result, Thrown};
use super::members::is_typed;
use super::object::Object;
use super::php::Php;
use super::raw::{bytes, entry, kind, referent, release_acyclic};
use super::record::{Shared, property};

unsafe extern "C" {
    fn phasync_new_string(length: usize) -> *mut ffi::zend_string;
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
    let (length, mut result) = (parts.iter().map(|part| part.len()).sum(), Zval::new());
    // SAFETY: the engine's empty string lasts, and a new one has room for that length and a null byte.
    unsafe {
        if length == 0 {
            (result.value.str_, result.u1.type_info) = (ffi::zend_empty_string, ffi::IS_STRING);
            return result;
        }
        let string = phasync_new_string(length);
        let mut at = (&raw mut (*string).val).cast::<u8>();
        for part in parts {
            at.copy_from_nonoverlapping(part.as_ptr(), part.len());
            at = at.add(part.len());
        }
        at.write(0);
        (result.value.str_, result.u1.type_info) = (string, ffi::IS_STRING_EX);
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

/// Makes objects of a class that is written in PHP, without its constructor. It lasts as long as the request.
pub struct Template<const N: usize> {
    class: *mut zend_class_entry,
    properties: [*mut zend_property_info; N],
}

impl<const N: usize> Template<N> {
    /// None unless the class of `sample` declares each, with a type and no default. They may be private or read-only.
    pub fn of(sample: &Object, names: [&str; N]) -> Option<Self> {
        let (class, mut properties) = (sample.class(), [std::ptr::null_mut(); N]);
        // SAFETY: the class is live, and has a default, or an undefined value, for each property of its objects.
        unsafe {
            for (place, name) in properties.iter_mut().zip(names) {
                *place = property(class, name).filter(|it| is_typed(it.as_ref()))?.as_ptr();
                let offset = (**place).offset as usize - std::mem::offset_of!(zend_object, properties_table);
                if kind(&*(*class).default_properties_table.byte_add(offset)) != ffi::IS_UNDEF {
                    return None;
                }
            }
            (*class).__bindgen_anon_2.create_object.is_none().then_some(Self { class, properties })
        }
    }

    /// A value of a type that its property does not take is a TypeError.
    #[inline]
    pub fn instantiate(&self, _: &Php, values: [Zval; N]) -> Result<Zval> {
        let mut values = std::mem::ManuallyDrop::new(values);
        // SAFETY: the class has had an object before, so it can have another. Each slot is undefined, and takes over
        // its value.
        unsafe {
            let object = Shared::adopt(NonNull::new_unchecked(ffi::zend_objects_new(self.class)));
            ffi::object_properties_init(object.as_ptr(), self.class);
            for (index, &property) in self.properties.iter().enumerate() {
                let value = &mut values[index];
                if (*property).type_.type_mask & 1 << kind(value) == 0
                    && !ffi::zend_verify_property_type(property, value, true)
                {
                    for value in &values[index..] {
                        release_acyclic(value);
                    }
                    (*object.as_ptr()).gc.u.type_info |= ffi::IS_OBJ_DESTRUCTOR_CALLED;
                    return Err(Thrown);
                }
                let slot = object.as_ptr().byte_add((*property).offset as usize).cast::<Zval>();
                ((*slot).value, (*slot).u1, (*slot).u2.extra) = (value.value, value.u1, 0);
            }
            Ok(object.into_zval())
        }
    }
}
