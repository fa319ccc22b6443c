//! The values that a realm's functions, classes and constants hold.

use std::ptr::null_mut;

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_function};
use ext_php_rs::types::Zval;

use super::code::Code;
use super::shared::SharedCode;
use super::tables::{self, CLASSES, CONSTANTS, FUNCTIONS};
use crate::engine::Php;
use crate::engine::hash::{self, buckets, pointer};
use crate::engine::members::{has_statics, is_user_class, mapped, methods};
use crate::engine::raw::{slice, values};
use crate::engine::record::View;

unsafe extern "C" {
    fn phasync_release_table(table: *mut HashTable);
}

/// The running realm's own entries of a table, the newest first. An alias is another entry's.
///
/// # Safety
/// The table holds pointers to `T`, and is not changed while the result is used.
unsafe fn own<T>(php: &Php, code: &SharedCode, table: usize) -> impl Iterator<Item = *mut T> {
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

fn functions(php: &Php, code: &SharedCode) -> impl Iterator<Item = *mut zend_function> {
    // SAFETY: the table holds functions, and no PHP code runs while `php` is borrowed.
    unsafe { own(php, code, FUNCTIONS) }.chain(code.functions.iter().copied())
}

/// The running realm's functions and methods that have been called.
pub fn all_run<'a>(php: &'a Php, code: &SharedCode) -> Vec<Code<'a>> {
    // SAFETY: the classes and functions are live, and no PHP code runs while `php` is borrowed.
    unsafe {
        let all = functions(php, code).chain(classes(php, code).into_iter().flat_map(|class| methods(class)));
        all.filter_map(|function| Code::of(function)).filter(|code| code.has_run()).collect()
    }
}

/// Those of static variables, as `take` gets each from its place. A copy of an inherited method can have the original's.
///
/// # Safety
/// `classes` are live.
unsafe fn static_tables(
    php: &Php,
    code: &SharedCode,
    classes: &[*mut zend_class_entry],
    take: impl Fn(*mut *mut HashTable) -> *mut HashTable,
) -> Vec<*mut HashTable> {
    let mut all = Vec::new();
    // SAFETY: the functions and classes are live, and the realm's map is in the engine.
    unsafe {
        let mut add = |function: *mut zend_function| {
            if has_statics(&*function) {
                let place = mapped(&raw mut (*function).op_array.static_variables_ptr__ptr);
                all.extend((!(*place).is_null()).then(|| take(place)));
            }
        };
        for function in functions(php, code) {
            add(function);
        }
        for class in classes.iter().filter(|class| (***class).ce_flags & ffi::ZEND_HAS_STATIC_IN_METHODS != 0) {
            for method in methods(*class) {
                add(method);
            }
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
        let variables = static_tables(php, code, &classes, |place| *place).into_iter().flat_map(|table| values(table));
        let properties = classes.into_iter().flat_map(|class| {
            let first = *mapped(&raw const (*class).static_members_table__ptr);
            slice(first, if first.is_null() { 0 } else { (*class).default_static_members_count as usize })
        });
        let constants: Vec<_> = own::<Zval>(php, code, CONSTANTS).map(|constant| &*constant).collect();
        variables.chain(properties).chain(constants).filter(|value| !value.is_indirect()).map(View::new)
    }
}

/// Those, and what else its classes hold.
///
/// # Safety
/// No PHP code runs in it, or in the realm afterwards.
pub unsafe fn release(php: &mut Php, code: &SharedCode) {
    let classes = classes(php, code);
    // SAFETY: as PHP does at the end of a request. Each table has been taken from its function.
    unsafe {
        for constant in own::<Zval>(php, code, CONSTANTS).filter(|it| (**it).u1.type_info != ffi::IS_STRING_EX) {
            hash::swap_values(&mut Zval::new(), &mut *constant);
        }
        for table in static_tables(php, code, &classes, |place| place.replace(null_mut())) {
            ffi::zend_array_destroy(table);
        }
        for class in classes {
            release_class(class);
        }
    }
}

/// Its static properties, and the constants and defaults that may have become objects.
///
/// # Safety
/// `class` is live, and none of its code runs again in this realm.
unsafe fn release_class(class: *mut zend_class_entry) {
    // SAFETY: as PHP does at the end of a request. A class that is not OPcache's has these values in itself.
    unsafe {
        if (*class).default_static_members_count > 0 {
            ffi::zend_cleanup_internal_class_data(class);
        }
        if !(*class).mutable_data__ptr.is_null() {
            ffi::zend_cleanup_mutable_class_data(class);
        } else if is_user_class(&*class) && (*class).ce_flags & ffi::ZEND_ACC_IMMUTABLE == 0 {
            let constants = hash::each::<ffi::zend_class_constant>(&raw const (*class).constants_table);
            for constant in constants.filter(|constant| (**constant).ce == class) {
                hash::release(&raw mut (*constant).value);
            }
            let defaults = (*class).default_properties_table;
            for index in 0..if defaults.is_null() { 0 } else { (*class).default_properties_count } {
                hash::release(defaults.add(index as usize));
            }
        }
        if is_user_class(&*class) && !(*class).backed_enum_table.is_null() {
            phasync_release_table((&raw mut (*class).backed_enum_table).replace(null_mut()));
        }
    }
}
