//! Lazy objects whose initializer is running, and the handlers that have a use of one wait. PHP 8.4 brought them.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, std_object_handlers, zend_object, zend_object_handlers, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::census::{self, Handle};
use crate::engine::exception::{self, Kind, throw};
use crate::engine::frame::Frame;
use crate::engine::raw::globals;
use crate::engine::{Global, Object, Php};

type BeforeUse = fn(&mut Php, Handle);
type Cache = *mut *mut c_void;

static BEFORE_USE: Global<Cell<BeforeUse>> = Global::new(Cell::new(|_, _| ()));
static mut DIVERTED: MaybeUninit<zend_object_handlers> = MaybeUninit::uninit();

fn diverted() -> *mut zend_object_handlers {
    (&raw mut DIVERTED).cast()
}

/// The lazy object whose initializer `frame` is.
#[cfg(php84)]
pub fn initialized_by(frame: Frame) -> Option<Handle> {
    use crate::engine::raw::{kind, referent};
    let code =
        crate::engine::code::Code::of(frame).filter(|_| frame.is_entered_from_c() && frame.argument_count() == 1)?;
    // SAFETY: an argument that no parameter takes lies after the frame's slots. The frame holds it.
    unsafe {
        let index = if frame.function().common.num_args > 0 { 0 } else { code.slot_count() };
        let argument = referent(&*frame.as_ptr().add(1).cast::<Zval>().add(index));
        let object = (kind(argument) == ffi::IS_OBJECT).then(|| &*argument.value.obj)?;
        // Meanwhile it has lost its flags, and is still on record.
        let is_lazy = object.extra_flags & (ffi::IS_OBJ_LAZY_UNINITIALIZED | ffi::IS_OBJ_LAZY_PROXY) != 0;
        let record = ffi::zend_hash_index_find(&raw const (*globals()).lazy_objects_store.infos, object.handle.into());
        (!is_lazy && !record.is_null()).then_some(object.handle)
    }
}

#[cfg(not(php84))]
pub fn initialized_by(_: Frame) -> Option<Handle> {
    None
}

/// Has `before_use`, which may wait, called before a diverted object is used. For start-up.
pub fn observe(php: &Php, before_use: BeforeUse) {
    BEFORE_USE.set(php, before_use);
    // SAFETY: start-up has one thread, and no object has these handlers yet.
    unsafe {
        diverted().write(zend_object_handlers {
            read_property: Some(read_property),
            write_property: Some(write_property),
            get_property_ptr_ptr: Some(find_property),
            has_property: Some(has_property),
            unset_property: Some(unset_property),
            get_properties_for: Some(properties_for),
            get_properties: Some(properties),
            clone_obj: Some(clone),
            get_gc: Some(held_values),
            ..(&raw const std_object_handlers).read()
        });
    }
}

/// Each use of a property that a diverted object does not have yet goes through `before_use`.
pub fn set_diverted(_: &Php, handle: Handle, is_diverted: bool) {
    // Only an object with the standard handlers can be lazy.
    let (standard, diverted) = (&raw const std_object_handlers, diverted().cast_const());
    let (from, to) = if is_diverted { (standard, diverted) } else { (diverted, standard) };
    // SAFETY: the object is live, and `observe` has filled in the handlers.
    unsafe {
        if let Some(object) = census::object(handle).filter(|object| (**object).handlers == from) {
            (*object).handlers = to;
        }
    }
}

/// Waits for the initializer, and then runs `action`. None if the wait has ended with an exception.
///
/// # Safety
/// The engine has called a handler of `object`.
unsafe fn after_wait<T>(object: *mut zend_object, action: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: the caller vouches for the object, and a handler may run PHP code.
    unsafe {
        // The wait may outlast the last other reference to the object.
        let (php, held) = (&mut Php::assume(), Object::share(NonNull::new(object)?));
        BEFORE_USE.get(php)(php, (*object).handle);
        if (*object).gc.refcount == 1 {
            throw(php, Kind::Error, "Lazy object was released during initialization");
        }
        let is_usable = exception::check().is_ok();
        drop(held);
        is_usable.then(action)
    }
}

/// Declares a handler that waits, and then is the standard one. `otherwise` is what it gives after an exception.
macro_rules! waiting {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $standard:ident, $otherwise:expr) => {
        unsafe extern "C" fn $name(object: *mut zend_object, $($argument: $type),*) -> $result {
            // SAFETY: the standard handler is called as the engine would have called it.
            unsafe { after_wait(object, || ffi::$standard(object, $($argument),*)).unwrap_or_else(|| $otherwise) }
        }
    };
}

waiting! {
    read_property(name: *mut zend_string, mode: c_int, cache: Cache, result: *mut Zval) -> *mut Zval
        = zend_std_read_property, &raw mut (*globals()).uninitialized_zval
}
waiting! {
    write_property(name: *mut zend_string, value: *mut Zval, cache: Cache) -> *mut Zval
        = zend_std_write_property, &raw mut (*globals()).error_zval
}
waiting! {
    find_property(name: *mut zend_string, mode: c_int, cache: Cache) -> *mut Zval
        = zend_std_get_property_ptr_ptr, &raw mut (*globals()).error_zval
}
waiting! { has_property(name: *mut zend_string, check: c_int, cache: Cache) -> c_int = zend_std_has_property, 0 }
waiting! { unset_property(name: *mut zend_string, cache: Cache) -> () = zend_std_unset_property, () }
waiting! {
    properties_for(purpose: ffi::zend_prop_purpose) -> *mut HashTable = zend_std_get_properties_for, ffi::_zend_new_array(0)
}
waiting! { properties() -> *mut HashTable = zend_std_get_properties, (&raw const ffi::zend_empty_array).cast_mut() }
waiting! { clone() -> *mut zend_object = zend_objects_clone_obj, ffi::zend_objects_new(ffi::zend_standard_class_def) }

/// The engine's own would ask `properties`.
unsafe extern "C" fn held_values(
    object: *mut zend_object,
    values: *mut *mut Zval,
    count: *mut c_int,
) -> *mut HashTable {
    // SAFETY: the standard handler is called as the engine would have called it, and runs no PHP code.
    unsafe {
        (*object).handlers = &raw const std_object_handlers;
        let held = ffi::zend_std_get_gc(object, values, count);
        (*object).handlers = diverted();
        held
    }
}
