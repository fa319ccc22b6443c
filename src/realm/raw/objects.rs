//! What the end of a realm asks about an object.

use std::mem::ManuallyDrop;

use ext_php_rs::ffi::{self, zend_object, zend_standard_class_def};
use ext_php_rs::types::Zval;

use super::code::{zend_ce_closure, zend_get_closure_method_def};
use crate::engine::census::{self, Handle};
use crate::engine::members::is_user_class;
use crate::engine::raw::{borrowed, bytes, c_text, phasync_is_instance};
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::engine::{Php, autoload};
use crate::isolate::{self, cycles};

/// Takes a class as the census numbers it.
pub fn is_fiber(class: u32) -> bool {
    // SAFETY: the engine sets it at start-up.
    class == census::class_number(unsafe { ffi::zend_ce_fiber })
}

/// That of the object, or for a closure that in which it was written, as the census numbers them.
#[inline]
pub fn class_of_code(_: &Php, handle: Handle) -> Option<u32> {
    // SAFETY: the object is live, and a closure has its function.
    census::object(handle).map(|object| unsafe {
        let is_closure = (*object).ce == zend_ce_closure;
        census::class_number(if is_closure {
            (*zend_get_closure_method_def(object)).common.scope
        } else {
            (*object).ce
        })
    })
}

/// None unless a live object has that handle.
pub fn value(php: &Php, object: Handle) -> Option<Value> {
    Held::new(php, [object].into_iter()).0.pop().map(Value::new)
}

/// A reference to each of some objects.
#[derive(Default)]
pub struct Held(Vec<Zval>);

/// Whether its class is built into one of those modules.
pub fn is_of_module(_: &Php, handle: Handle, modules: &[&[u8]]) -> bool {
    // SAFETY: the object is live, and a built-in class has a module. The class of an iterator's wrapper is of no type.
    census::object(handle).is_some_and(|object| unsafe {
        let class = &*(*object).ce;
        class.type_ as u32 == ffi::ZEND_INTERNAL_CLASS && modules.contains(&c_text((*class.info.internal.module).name))
    })
}

/// Returns true if the library makes or keeps objects of its kind: exceptions, and the engine's own.
pub fn may_be_librarys(php: &Php, handle: Handle) -> bool {
    // SAFETY: the object is live.
    let is_exception = |object| unsafe { phasync_is_instance(object, ffi::zend_ce_throwable) };
    is_of_module(php, handle, &[b"Core", b"SPL"]) || census::object(handle).is_some_and(is_exception)
}

impl Held {
    pub fn new(_: &Php, objects: impl Iterator<Item = Handle>) -> Self {
        // SAFETY: the object is live, and the value gets a reference of its own.
        let hold = |object: *mut zend_object| unsafe {
            (*object).gc.refcount += 1;
            ManuallyDrop::into_inner(borrowed(ffi::IS_OBJECT_EX, object))
        };
        Self(objects.filter_map(census::object).map(hold).collect())
    }

    /// Empties those that only this holds, with all that only they hold. Their destructors are not called.
    pub fn free_garbage(&self, php: &mut Php, id: isolate::Id) {
        let views = self.0.iter().map(View::new);
        if let Some(garbage) = isolate::with(php, |world| isolate::garbage_of(php, world, id, views)) {
            garbage.skip_destructors();
            // SAFETY: no PHP code has run since the search, and `Held` gives none of its references away.
            unsafe { garbage.free(php, || ()) };
        }
    }

    /// Whether nothing else holds any of them. One may be in it twice.
    pub fn has_all_references(&self) -> bool {
        // SAFETY: each is held.
        let mut shared: Vec<_> =
            unsafe { self.0.iter().map(|value| value.value.obj).filter(|it| (**it).gc.refcount > 1).collect() };
        shared.sort_unstable();
        // SAFETY: as above.
        shared.chunk_by(|one, other| one == other).all(|same| unsafe { (*same[0]).gc.refcount } as usize == same.len())
    }

    /// Frees the content of those that `is_meant` picks, the newest first, as PHP does at the end of a request.
    /// Whatever still holds one has a bare `stdClass`, which needs no code of the realm.
    ///
    /// # Safety
    /// No code uses one of those afterwards, but to release it.
    pub unsafe fn empty(&mut self, php: &mut Php, is_meant: impl Fn(&Php, Handle) -> bool) {
        // SAFETY: each is held. The engine frees an emptied object without a look at its class or its content.
        unsafe {
            let objects = || self.0.iter().map(|value| value.value.obj);
            for object in objects().rev() {
                if !cycles::is_emptied(&*object) && is_meant(php, (*object).handle) {
                    cycles::empty(object);
                }
            }
            for object in objects().filter(|object| cycles::is_emptied(&**object) && (**object).gc.refcount > 1) {
                ((*object).ce, (*object).properties) = (zend_standard_class_def, std::ptr::null_mut());
            }
        }
    }
}

/// Whether its class is one of PHP code, and is the one that has its name in the running realm.
pub fn is_of_declared_class(_: &Php, handle: Handle) -> bool {
    // SAFETY: the object is live, and so is its class.
    census::object(handle).is_some_and(|object| unsafe {
        let class = (*object).ce;
        is_user_class(&*class) && autoload::class(&bytes((*class).name).to_ascii_lowercase()) == class
    })
}

/// None unless a live object has that handle.
#[inline]
pub fn class_address(_: &Php, handle: Handle) -> Option<usize> {
    // SAFETY: the object is live.
    census::object(handle).map(|object| unsafe { (*object).ce }.addr())
}

/// An object that has outlived its realm. This does not hold it, so a later one may pass for it.
pub struct Survivor(Handle, *mut zend_object, usize);

impl Survivor {
    /// None for one that has been emptied, or is a plain `stdClass`.
    pub fn new(php: &Php, handle: Handle) -> Option<Self> {
        // SAFETY: the object is live.
        let object = census::object(handle).filter(|object| unsafe { (**object).ce != zend_standard_class_def })?;
        Some(Self(handle, object, class_address(php, handle)?))
    }

    pub fn is_alive(&self, php: &Php) -> bool {
        census::object(self.0) == Some(self.1) && class_address(php, self.0) == Some(self.2)
    }
}
