//! Counted references to PHP objects.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use ext_php_rs::ffi::{zend_class_entry, zend_object};
use ext_php_rs::types::Zval;

use super::{Result, exception};

unsafe extern "C" {
    static zend_ce_closure: *mut zend_class_entry;
    fn phasync_release(object: *mut zend_object);
    fn phasync_call(closure: *mut zend_object, result: *mut Zval, count: u32, arguments: *mut Zval);
    fn phasync_call_guarded(closure: *mut zend_object, result: *mut Zval) -> bool;
    fn phasync_bail_out() -> !;
    fn phasync_native_state(object: *mut zend_object) -> *mut c_void;
    fn phasync_native_init(
        object: *mut zend_object,
        state: *mut c_void,
        free: extern "C" fn(*mut c_void),
        closures: *const *mut zend_object,
    );
    fn phasync_native_closure(object: *mut zend_object, index: u32) -> *mut zend_object;
}

/// A class, which lives until the request ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(pub(super) NonNull<zend_class_entry>);

impl Class {
    pub(super) fn as_ptr(self) -> *mut zend_class_entry {
        self.0.as_ptr()
    }
}

/// Must be dropped before the request ends. Dropping it may run PHP destructors.
#[derive(PartialEq, Eq)]
pub struct Object(NonNull<zend_object>);

impl Object {
    /// # Safety
    /// `object` is live.
    pub(super) unsafe fn share(object: NonNull<zend_object>) -> Self {
        // SAFETY: the caller vouches for the object.
        unsafe { (*object.as_ptr()).gc.refcount += 1 };
        Self(object)
    }

    pub(super) fn as_ptr(&self) -> *mut zend_object {
        self.0.as_ptr()
    }

    pub(super) fn class(&self) -> *mut zend_class_entry {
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
    fn drop(&mut self) {
        // SAFETY: gives up the reference that `share` took.
        unsafe { phasync_release(self.as_ptr()) };
    }
}

#[derive(Clone)]
pub struct Closure(Object);

impl Closure {
    pub(super) fn new(object: Object) -> Option<Self> {
        // SAFETY: the engine sets this at start-up and never changes it.
        (object.class() == unsafe { zend_ce_closure }).then_some(Self(object))
    }

    pub fn object(&self) -> &Object {
        &self.0
    }

    pub fn call<const N: usize>(&self, mut arguments: [Zval; N]) -> Result<Zval> {
        let mut result = Zval::new();
        // SAFETY: the object is a Closure, and the engine copies the arguments.
        unsafe { phasync_call(self.0.as_ptr(), &mut result, N as u32, arguments.as_mut_ptr()) };
        exception::check().map(|()| result)
    }

    /// Calls it, and calls `on_fatal_error` if one passes through.
    pub fn call_guarded(&self, on_fatal_error: impl FnOnce()) -> Result<Zval> {
        let mut result = Zval::new();
        // SAFETY: the object is a Closure.
        if !unsafe { phasync_call_guarded(self.0.as_ptr(), &mut result) } {
            on_fatal_error();
            // SAFETY: goes on with the `longjmp` that was under way. What it skips belongs to the request.
            unsafe { phasync_bail_out() };
        }
        exception::check().map(|()| result)
    }
}

/// An object of the extension's one native class, with its Rust state and its three closures.
pub struct Native<T> {
    object: Object,
    state: PhantomData<T>,
}

impl<T> Clone for Native<T> {
    fn clone(&self) -> Self {
        Self { object: self.object.clone(), state: PhantomData }
    }
}

/// What `Native::attach` leaves in the object.
struct Boxed(Box<dyn std::any::Any>);

extern "C" fn free_state(state: *mut c_void) {
    // SAFETY: the shim hands back, once, the pointer that `attach` made.
    drop(unsafe { Box::from_raw(state.cast::<Boxed>()) });
}

impl<T: 'static> Native<T> {
    /// None unless `object` has been given a `T`.
    pub fn new(object: Object) -> Option<Self> {
        // SAFETY: the shim gives null, or what `attach` made.
        let boxed = unsafe { phasync_native_state(object.as_ptr()).cast::<Boxed>().as_ref()? };
        boxed.0.is::<T>().then_some(Self { object, state: PhantomData })
    }

    /// For the constructor of the native class, whose object has no state yet.
    pub fn attach(this: &Object, state: T, closures: [&Closure; 3]) {
        let state = Box::into_raw(Box::new(Boxed(Box::new(state))));
        // SAFETY: a method's `$this` is of its final class, and the shim takes its own references.
        unsafe {
            phasync_native_init(this.as_ptr(), state.cast(), free_state, closures.map(|c| c.0.as_ptr()).as_ptr())
        };
    }

    pub fn state(&self) -> &T {
        // SAFETY: `new` saw a `T` there, and it stays until the object, which `self` holds, is freed.
        unsafe {
            let boxed = &*phasync_native_state(self.object.as_ptr()).cast::<Boxed>();
            &*std::ptr::from_ref(&*boxed.0).cast::<T>()
        }
    }

    pub fn closure(&self, index: usize) -> Closure {
        assert!(index < 3);
        // SAFETY: an object with state holds three closures.
        Closure(unsafe {
            Object::share(NonNull::new_unchecked(phasync_native_closure(self.object.as_ptr(), index as u32)))
        })
    }
}
