//! Counted references to PHP objects.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_class_entry, zend_function, zend_object};
use ext_php_rs::types::Zval;

use super::exception::{self, Result};
use super::frame::Frame;
use super::php::Php;
use super::raw::{globals, phasync_is_instance, phasync_release};
use super::value;

unsafe extern "C" {
    static zend_ce_closure: *mut zend_class_entry;
    fn zend_get_closure_method_def(closure: *mut zend_object) -> *const zend_function;
    fn phasync_call(closure: *mut zend_object, result: *mut Zval, count: u32, arguments: *mut Zval);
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
    pub(super) unsafe fn share(object: NonNull<zend_object>) -> Self {
        // SAFETY: the caller vouches for the object.
        unsafe { (*object.as_ptr()).gc.refcount += 1 };
        Self(object)
    }

    /// # Safety
    /// The caller gives up a reference to `object`.
    pub(super) unsafe fn adopt(object: NonNull<zend_object>) -> Self {
        Self(object)
    }

    /// None unless the value is an object.
    #[inline]
    pub(super) fn of(value: &Zval) -> Option<Self> {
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

    /// Differs from that of every other live object.
    pub fn id(&self) -> NonZeroUsize {
        self.0.addr()
    }

    pub fn to_zval(&self) -> Zval {
        let mut zval = Zval::new();
        // SAFETY: the object is live, and `set_object` takes a reference of its own.
        zval.set_object(unsafe { &mut *self.as_ptr() });
        zval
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
    pub(super) fn new(object: Object) -> Option<Self> {
        // SAFETY: the engine sets this at start-up and never changes it.
        (object.class() == unsafe { zend_ce_closure }).then_some(Self(object))
    }

    pub fn object(&self) -> &Object {
        &self.0
    }

    pub fn call<const N: usize>(&self, _: &mut Php, mut arguments: [Zval; N]) -> Result<Zval> {
        let mut result = Zval::new();
        // SAFETY: the object is a Closure, and the engine copies the arguments.
        unsafe { phasync_call(self.0.as_ptr(), &mut result, N as u32, arguments.as_mut_ptr()) };
        exception::check().map(|()| result)
    }

    /// Whether `frame` is a call of this very closure.
    pub fn runs_in(&self, frame: Frame) -> bool {
        // SAFETY: the object is a Closure.
        std::ptr::eq(unsafe { zend_get_closure_method_def(self.0.as_ptr()) }, frame.function())
    }
}

/// An object of a native class, with its Rust state and up to three closures.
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
    pub fn attach<const N: usize>(this: &Object, state: T, closures: [&Closure; N]) {
        let closures: [_; 3] = std::array::from_fn(|index| closures.get(index).map_or(null_mut(), |it| it.0.as_ptr()));
        let state = Box::into_raw(Box::new(Boxed(Box::new(state))));
        // SAFETY: a method's `$this` is of its final class, and the shim takes its own references.
        unsafe { phasync_native_init(this.as_ptr(), state.cast(), free_state, closures.as_ptr()) };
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
        // SAFETY: the object holds the closure, if it was given one.
        Closure(unsafe {
            Object::share(
                NonNull::new(phasync_native_closure(self.object.as_ptr(), index as u32)).expect("it was attached"),
            )
        })
    }
}
