//! Counted references to PHP objects.

use std::num::NonZeroUsize;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_function, zend_object};
use ext_php_rs::types::Zval;

use super::exception::{self, Result};
use super::frame::Frame;
use super::php::Php;
use super::raw::{INTERNAL, bytes, globals, kind, phasync_is_instance, phasync_release};
use super::value;

unsafe extern "C" {
    static zend_ce_closure: *mut zend_class_entry;
    pub(super) fn zend_get_closure_method_def(closure: *mut zend_object) -> *const zend_function;
}

/// A class, which lives until the request ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(pub(super) NonNull<zend_class_entry>);

impl Class {
    pub fn as_ptr(self) -> *mut zend_class_entry {
        self.0.as_ptr()
    }

    /// Clears the pending exception if it is of this class, and says whether it did.
    pub fn catch(self, _: &mut Php) -> bool {
        // SAFETY: the pending exception is a live object, and a `Class` lives as long as the request.
        unsafe {
            let pending = (*globals()).exception;
            let caught = !pending.is_null() && phasync_is_instance(pending, self.0.as_ptr());
            if caught {
                ffi::zend_clear_exception();
            }
            caught
        }
    }
}

/// Must not outlive the request. Dropping it may run PHP destructors.
#[derive(PartialEq, Eq)]
pub struct Object(NonNull<zend_object>);

impl Object {
    /// # Safety
    /// `object` is live.
    pub unsafe fn share(object: NonNull<zend_object>) -> Self {
        // SAFETY: the caller vouches for the object.
        unsafe { (*object.as_ptr()).gc.refcount += 1 };
        Self(object)
    }

    /// # Safety
    /// The caller gives up a reference to `object`.
    pub unsafe fn adopt(object: NonNull<zend_object>) -> Self {
        Self(object)
    }

    /// None unless the value is an object.
    #[inline]
    pub fn of(value: &Zval) -> Option<Self> {
        // SAFETY: the value holds the object.
        value.is_object().then(|| unsafe { Self::share(NonNull::new_unchecked(value.value.obj)) })
    }

    /// The pending exception, which stays pending.
    pub fn pending(_: &Php) -> Option<Self> {
        // SAFETY: the pending exception is a live object.
        unsafe { NonNull::new((*globals()).exception).map(|pending| Self::share(pending)) }
    }

    /// Takes the pending exception, unless it is what unwinds the stack for exit().
    pub fn catch_throwable(php: &mut Php) -> Option<Self> {
        // SAFETY: the engine sets the class at start-up, and the exception is live.
        let pending = Self::pending(php)
            .filter(|pending| unsafe { phasync_is_instance(pending.as_ptr(), ffi::zend_ce_throwable) })?;
        // SAFETY: `pending` keeps it alive.
        unsafe { ffi::zend_clear_exception() };
        Some(pending)
    }

    /// Makes an exception that was pending in the running internal function take the place of any thrown since.
    pub fn make_pending(self, _: &mut Php) {
        // SAFETY: the engine takes over this reference, and gives up the one that it had.
        unsafe {
            let later = (&raw mut (*globals()).exception).replace(self.as_ptr());
            std::mem::forget(self);
            drop(NonNull::new(later).map(Self));
        }
    }

    /// Drops it without a word to the collector if others hold it too, and returns it otherwise. For one that is in no cycle.
    pub fn release_if_shared(self) -> Option<Self> {
        // SAFETY: this reference keeps the object alive, and is given up only if another is left.
        unsafe {
            let count = &raw mut (*self.as_ptr()).gc.refcount;
            if *count == 1 {
                return Some(self);
            }
            *count -= 1;
        }
        std::mem::forget(self);
        None
    }

    /// Differs from that of every other live object.
    pub fn id(&self) -> NonZeroUsize {
        self.0.addr()
    }

    #[inline]
    pub fn to_zval(&self) -> Zval {
        self.clone().into_zval()
    }

    #[inline]
    pub fn into_zval(self) -> Zval {
        let mut value = Zval::new();
        (value.value.obj, value.u1.type_info) = (std::mem::ManuallyDrop::new(self).as_ptr(), ffi::IS_OBJECT_EX);
        value
    }

    /// Where a module's own data for the object starts. None unless its class is the internal one of that name.
    pub fn data_if_of_class<T>(&self, name: &[u8]) -> Option<*mut T> {
        // SAFETY: a live object has a class with a name, and handlers, which give the offset.
        unsafe {
            let is_of_class = (*self.class()).type_ as u8 == INTERNAL && bytes((*self.class()).name) == name;
            is_of_class.then(|| self.as_ptr().byte_sub((*(*self.as_ptr()).handlers).offset as usize).cast())
        }
    }

    pub fn as_ptr(&self) -> *mut zend_object {
        self.0.as_ptr()
    }

    pub fn class(&self) -> *mut zend_class_entry {
        // SAFETY: this reference keeps the object alive.
        unsafe { (*self.as_ptr()).ce }
    }
}

impl Clone for Object {
    fn clone(&self) -> Self {
        // SAFETY: this reference keeps the object alive.
        unsafe { Self::share(self.0) }
    }
}

impl Drop for Object {
    #[inline]
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: gives up the reference that this has.
            unsafe { phasync_release(self.as_ptr()) };
        }
    }
}

#[derive(Clone)]
pub struct Closure(Object);

impl Closure {
    pub fn new(object: Object) -> Option<Self> {
        // SAFETY: the engine sets this at start-up and never changes it.
        (object.class() == unsafe { zend_ce_closure }).then_some(Self(object))
    }

    pub fn object(&self) -> &Object {
        &self.0
    }

    /// Fills in its function, its class and its object, which it holds.
    #[inline]
    pub(super) fn find_target(&self, target: &mut ffi::zend_fcall_info_cache) {
        let closure = self.0.as_ptr();
        // SAFETY: the object is a Closure, which has that handler.
        unsafe {
            let find = (*(*closure).handlers).get_closure.unwrap_unchecked();
            find(closure, &mut target.called_scope, &mut target.function_handler, &mut target.object, false);
        }
        target.calling_scope = target.called_scope;
    }

    pub fn call<const N: usize>(&self, _: &mut Php, mut arguments: [Zval; N]) -> Result<Zval> {
        let mut result = Zval::new();
        // SAFETY: the target is plain data, and the closure holds what it points to. The engine copies the arguments.
        unsafe {
            let mut target = std::mem::zeroed();
            self.find_target(&mut target);
            let ffi::zend_fcall_info_cache { function_handler: function, object, called_scope, .. } = target;
            let (arguments, named) = (arguments.as_mut_ptr(), std::ptr::null_mut());
            ffi::zend_call_known_function(function, object, called_scope, &mut result, N as u32, arguments, named);
        }
        if kind(&result) == ffi::IS_REFERENCE {
            result = result.dereference().shallow_clone();
        }
        exception::check().map(|()| result)
    }

    /// Returns true if `frame` is a call of this very closure.
    pub fn runs_in(&self, frame: Frame) -> bool {
        // SAFETY: the object is a Closure.
        std::ptr::eq(unsafe { zend_get_closure_method_def(self.0.as_ptr()) }, frame.function())
    }
}
