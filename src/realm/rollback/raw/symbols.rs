//! What the running realm has declared and included since some moment.

use ext_php_rs::ffi::{self, zend_class_entry};
use ext_php_rs::types::Zval;

use super::classes::Place;
use crate::engine::Php;
use crate::engine::hash::{buckets, pointer};
use crate::engine::members::{is_user_class, is_user_function};
use crate::engine::raw::{bytes, globals};
use crate::engine::record::View;
use crate::realm::raw::tables::{self, CLASSES, CONSTANTS, FUNCTIONS};

pub enum Declaration<'a> {
    Function {
        name: &'a [u8],
        file: &'a [u8],
    },
    Class {
        name: &'a [u8],
        file: &'a [u8],
        place: Place,
    },
    Alias {
        name: &'a [u8],
        place: Place,
    },
    /// An anonymous class, or one that is compiled and not declared.
    Unnamed {
        key: &'a [u8],
        file: &'a [u8],
        place: Place,
    },
    Constant {
        name: &'a [u8],
        value: View<'a>,
    },
}

/// The ends of the three tables.
#[derive(Clone, Copy, PartialEq)]
pub struct Mark([usize; 3]);

impl Mark {
    pub const START: Self = Self([0; 3]);

    pub fn now(php: &Php) -> Self {
        // SAFETY: the engine's tables are live.
        Self(tables::running(php).map(|table| unsafe { (*table).nNumUsed } as usize))
    }

    pub fn last_class(self) -> Place {
        Place(self.0[CLASSES] - 1)
    }

    pub fn since(self, php: &Php) -> Vec<Declaration<'_>> {
        let mut all = Vec::new();
        // SAFETY: each table holds pointers of its kind under string keys, and a constant starts with its value. No PHP
        // code runs while `php` is borrowed.
        unsafe {
            let new = |table: usize| buckets(tables::running(php)[table]).iter().skip(self.0[table]);
            for function in new(FUNCTIONS).filter_map(pointer::<ffi::zend_function>) {
                let file = if is_user_function(&*function) { bytes((*function).op_array.filename) } else { b"" };
                all.push(Declaration::Function { name: bytes((*function).common.function_name), file });
            }
            for (bucket, place) in new(CLASSES).zip((self.0[CLASSES]..).map(Place)) {
                let is_users =
                    |class: &*mut zend_class_entry| is_user_class(&**class) || bucket.val.u1.type_info != ffi::IS_PTR;
                let Some(class) = pointer::<zend_class_entry>(bucket).filter(is_users) else { continue };
                let (key, flags) = (bytes(bucket.key), (*class).ce_flags);
                all.push(match bucket.val.u1.type_info {
                    ffi::IS_PTR if key.starts_with(b"\0") || flags & ffi::ZEND_ACC_ANON_CLASS != 0 => {
                        Declaration::Unnamed { key, file: bytes((*class).info.user.filename), place }
                    }
                    ffi::IS_PTR => Declaration::Class {
                        name: bytes((*class).name),
                        file: bytes((*class).info.user.filename),
                        place,
                    },
                    _ => Declaration::Alias { name: key, place },
                });
            }
            for bucket in new(CONSTANTS) {
                let Some(value) = pointer::<Zval>(bucket) else { continue };
                all.push(Declaration::Constant { name: bytes(bucket.key), value: View::new(&*value) });
            }
        }
        all
    }
}

pub fn has_class_key(php: &Php, key: &[u8]) -> bool {
    // SAFETY: the engine's table is live.
    unsafe { !ffi::zend_hash_str_find(tables::running(php)[CLASSES], key.as_ptr().cast(), key.len()).is_null() }
}

/// The newest first.
pub fn included(_: &Php) -> impl Iterator<Item = &[u8]> {
    // SAFETY: the table has string keys, and no PHP code runs while `Php` is borrowed.
    unsafe {
        let all = buckets(&raw const (*globals()).included_files).iter().rev();
        all.filter(|bucket| pointer::<()>(bucket).is_some()).map(|bucket| bytes(bucket.key))
    }
}

pub fn count_included(_: &Php) -> usize {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).included_files.nNumOfElements as usize }
}

pub fn forget_included(_: &mut Php, file: &[u8]) {
    // SAFETY: the table has no destructor.
    unsafe { ffi::zend_hash_str_del(&raw mut (*globals()).included_files, file.as_ptr().cast(), file.len()) };
}

/// Keeps the oldest `count`.
pub fn forget_included_after(php: &mut Php, count: usize) {
    while count_included(php) > count {
        // SAFETY: the table has no destructor. A deletion leaves no hole at its end, so the last bucket is the newest.
        unsafe {
            let table = &raw mut (*globals()).included_files;
            ffi::zend_hash_del_bucket(table, (*table).__bindgen_anon_1.arData.add((*table).nNumUsed as usize - 1));
        }
    }
}

pub fn mark_included(_: &Php, file: &[u8]) {
    // SAFETY: the table copies the key.
    unsafe {
        ffi::zend_hash_str_add_empty_element(&raw mut (*globals()).included_files, file.as_ptr().cast(), file.len())
    };
}

/// Gives a constant that is a float another. Code that has cached the constant sees that too.
pub fn redefine(php: &Php, name: &[u8], value: View) -> bool {
    // SAFETY: the table holds pointers to constants, each of which starts with its value. A float holds nothing.
    unsafe {
        let found = ffi::zend_hash_str_find(tables::running(php)[CONSTANTS], name.as_ptr().cast(), name.len());
        let constant = found.as_ref().map(|found| found.value.zv).filter(|constant| (**constant).is_double());
        let (Some(constant), true) = (constant, value.zval().is_double()) else { return false };
        (*constant).value = value.zval().value;
    }
    true
}
