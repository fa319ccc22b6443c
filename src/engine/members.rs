//! The parts of declared functions and classes: their code, their typed properties, and what they keep for a request.

use ext_php_rs::ffi::{self, zend_class_entry, zend_function, zend_property_info};
use ext_php_rs::types::Zval;

use super::hash::each;
use super::raw::kind;

/// Returns true if the class is written in PHP.
#[inline]
pub fn is_user_class(class: &zend_class_entry) -> bool {
    class.type_ as u32 == ffi::ZEND_USER_CLASS
}

#[inline]
pub fn is_user_function(function: &zend_function) -> bool {
    // SAFETY: every variant starts with the type.
    u32::from(unsafe { function.type_ }) == ffi::ZEND_USER_FUNCTION
}

/// Returns true if the function declares static variables.
#[inline]
pub fn has_statics(function: &zend_function) -> bool {
    // SAFETY: the type is checked first.
    is_user_function(function) && !unsafe { function.op_array.static_variables }.is_null()
}

/// Its methods, and the hooks of its properties.
///
/// # Safety
/// `class` is live, and is not changed while the result is used.
#[inline]
pub unsafe fn methods(class: *const zend_class_entry) -> impl Iterator<Item = *mut zend_function> {
    // SAFETY: the caller vouches for the class. A property has no hooks, or a place for each kind.
    unsafe {
        let all = each(&raw const (*class).function_table);
        #[cfg(php84)]
        let all = {
            let hooks = each::<zend_property_info>(&raw const (*class).properties_info).map(|it| (*it).hooks);
            let of_one = |first: *mut _| super::raw::slice(first, ffi::ZEND_PROPERTY_HOOK_COUNT as usize);
            let hooks = hooks.filter(|first| !first.is_null()).flat_map(of_one).copied();
            all.chain(hooks.filter(|hook: &*mut zend_function| !hook.is_null()))
        };
        all
    }
}

/// Where a map pointer's value is: in the running request's map if the field has an odd offset, or else in the field.
///
/// # Safety
/// `field` is a map pointer of a live class or function.
#[inline]
pub unsafe fn mapped<T>(field: *const *mut T) -> *mut *mut T {
    // SAFETY: the caller vouches for the field, and the map has each offset that a field has.
    unsafe {
        let content = field.read().addr();
        if content & 1 == 1 {
            ffi::compiler_globals.map_ptr_base.wrapping_byte_add(content).cast()
        } else {
            field.cast_mut()
        }
    }
}

#[inline]
pub fn is_typed(property: &zend_property_info) -> bool {
    // The bits from that one up are flags.
    property.type_.type_mask & ((1 << ffi::_ZEND_SEND_MODE_SHIFT) - 1) != 0
}

/// If `value` is a reference, tells it whether `property` holds it. A reference knows each typed property that does.
///
/// # Safety
/// `property` is null or outlasts its hold. It can give up only a hold that has been noted.
#[inline]
pub unsafe fn note_holder(value: &Zval, property: *mut zend_property_info, holds: bool) {
    // SAFETY: the caller vouches for the property, and the value holds the reference.
    unsafe {
        if kind(value) == ffi::IS_REFERENCE && property.as_ref().is_some_and(is_typed) {
            let holders = &raw mut (*value.value.ref_).sources;
            if holds {
                ffi::zend_ref_add_type_source(holders, property);
            } else {
                ffi::zend_ref_del_type_source(holders, property);
            }
        }
    }
}
