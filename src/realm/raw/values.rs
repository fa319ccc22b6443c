//! The values that a realm's functions, classes and constants hold.

use std::ffi::c_void;

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_function};
use ext_php_rs::types::Zval;

use super::shared::SharedCode;
use super::tables::{self, CLASSES, CONSTANTS, FUNCTIONS, buckets, pointer};
use crate::engine::Php;
use crate::engine::raw::{slice, values};
use crate::engine::record::View;

type Found = extern "C" fn(*mut c_void, *mut HashTable);

unsafe extern "C" {
    fn phasync_function_statics(function: *mut zend_function, is_taking: bool, found: Found, argument: *mut c_void);
    fn phasync_method_statics(class: *mut zend_class_entry, is_taking: bool, found: Found, argument: *mut c_void);
    fn phasync_static_properties(class: *mut zend_class_entry) -> *const Zval;
    fn phasync_release_class_values(class: *mut zend_class_entry);
}

/// The running realm's own entries of a table, the newest first. An alias is another entry's.
///
/// # Safety
/// The table holds pointers to `T`, and is not changed while the result is used.
pub unsafe fn own<T>(php: &Php, code: &SharedCode, table: usize) -> impl Iterator<Item = *mut T> {
    // SAFETY: the caller vouches for the table.
    unsafe {
        let own = buckets(tables::running(php)[table]).get(code.base.count(table)..).unwrap_or_default();
        own.iter().rev().filter(|bucket| bucket.val.u1.type_info == ffi::IS_PTR).filter_map(pointer)
    }
}

fn classes(php: &Php, code: &SharedCode) -> Vec<*mut zend_class_entry> {
    // SAFETY: the table holds classes.
    unsafe { own(php, code, CLASSES) }.chain(code.classes.iter().copied()).collect()
}

/// Those of static variables. A copy of an inherited method can have the same as the original.
fn static_tables(
    php: &Php,
    code: &SharedCode,
    classes: &[*mut zend_class_entry],
    is_taking: bool,
) -> Vec<*mut HashTable> {
    extern "C" fn add(all: *mut c_void, table: *mut HashTable) {
        // SAFETY: the shim passes back the vector below.
        unsafe { (*all.cast::<Vec<*mut HashTable>>()).push(table) };
    }
    let mut all = Vec::new();
    // SAFETY: the functions and classes are live, and the realm's map is in the engine.
    unsafe {
        for function in own(php, code, FUNCTIONS).chain(code.functions.iter().copied()) {
            phasync_function_statics(function, is_taking, add, (&raw mut all).cast());
        }
        for class in classes {
            phasync_method_statics(*class, is_taking, add, (&raw mut all).cast());
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}

/// The running realm's static properties, static variables and constants.
pub fn statics<'a>(php: &'a Php, code: &SharedCode) -> impl Iterator<Item = View<'a>> {
    let classes = classes(php, code);
    // SAFETY: no PHP code runs while `php` is borrowed. A class has that many, and a constant starts with its value.
    unsafe {
        let variables = static_tables(php, code, &classes, false).into_iter().flat_map(|table| values(table));
        let properties = classes.into_iter().flat_map(|class| {
            let first = phasync_static_properties(class);
            slice(first, if first.is_null() { 0 } else { (*class).default_static_members_count as usize })
        });
        let constants: Vec<_> = own::<Zval>(php, code, CONSTANTS).map(|constant| &*constant).collect();
        variables.chain(properties).chain(constants).filter(|value| !value.is_indirect()).map(View::new)
    }
}

/// Those, and what else its classes hold. No PHP code may run in it, or in the realm afterwards.
pub fn release(php: &mut Php, code: &SharedCode) {
    let classes = classes(php, code);
    // SAFETY: as PHP does at the end of a request. Each table has been taken from its function.
    unsafe {
        for constant in
            own::<Zval>(php, code, CONSTANTS).filter(|constant| (**constant).u1.type_info != ffi::IS_STRING_EX)
        {
            // The rest of its last word has the constant's flags.
            let mut value = Zval::new();
            std::mem::swap(&mut value.value, &mut (*constant).value);
            std::mem::swap(&mut value.u1, &mut (*constant).u1);
        }
        for table in static_tables(php, code, &classes, true) {
            ffi::zend_array_destroy(table);
        }
        for class in classes {
            phasync_release_class_values(class);
        }
    }
}
