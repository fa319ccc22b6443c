//! Ways to copy and release a value where no PHP code may run, as in the middle of a switch of Fibers.

use std::mem::ManuallyDrop;
use std::ops::Deref;

use ext_php_rs::ffi::{self, zend_refcounted};
use ext_php_rs::types::Zval;

use super::object::Object;
use super::raw::{bytes, kind, phasync_is_instance};
use super::record::View;
use super::value::Value;

const COUNTED: u32 = ffi::IS_TYPE_REFCOUNTED << ffi::Z_TYPE_FLAGS_SHIFT;
const COLLECTABLE: u32 = ffi::IS_TYPE_COLLECTABLE << ffi::Z_TYPE_FLAGS_SHIFT;

impl Value {
    pub fn of(view: View) -> Self {
        Self::new(view.copy())
    }

    /// Copies the value as `exact_copy` does.
    pub fn exact(view: View) -> Self {
        // SAFETY: the borrow ends here.
        Self::exact_copy(unsafe { view.zval() })
    }

    /// A reference stays one, and a value that is undefined or a constant expression stays that.
    #[inline]
    pub fn exact_copy(value: &Zval) -> Self {
        let mut copy = View::new(value).copy();
        (copy.value, copy.u1) = (value.value, value.u1);
        Self::new(copy)
    }

    /// # Safety
    /// `string` is live.
    pub unsafe fn string(string: *mut ffi::zend_string) -> Self {
        let mut value = ManuallyDrop::new(Zval::new());
        // SAFETY: the caller vouches for the string.
        let is_counted = unsafe { (*string).gc.u.type_info } & ffi::IS_STR_INTERNED == 0;
        (value.value.str_, value.u1.type_info) = (string, if is_counted { ffi::IS_STRING_EX } else { ffi::IS_STRING });
        Self::exact_copy(&value)
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        View::new(self.zval())
    }

    /// None unless it is a string.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.zval().zend_str().map(|text| text.as_bytes())
    }

    /// Drops it if that can run no PHP code, and returns it otherwise.
    #[inline]
    pub fn release_quietly(self) -> Option<Self> {
        let counted = self.view().with_flags(COUNTED)?;
        // SAFETY: it holds what it points to.
        unsafe {
            if (*counted).gc.refcount > 1 && self.view().collectable().is_none() {
                (*counted).gc.refcount -= 1;
                std::mem::forget(self);
                return None;
            }
        }
        (!self.zval().is_string()).then_some(self)
    }

    /// Drops it without a word to the collector if others hold it too, and returns it otherwise.
    pub fn unless_shared(self) -> Option<Self> {
        let counted = self.view().with_flags(COUNTED)?;
        // SAFETY: it holds what it points to.
        let count = unsafe { &mut (*counted).gc.refcount };
        if *count == 1 {
            return Some(self);
        }
        *count -= 1;
        std::mem::forget(self);
        None
    }

    /// A place for it that lasts until the engine frees the request's memory.
    pub fn leak_in_request(self) -> *mut Zval {
        let place = ext_php_rs::alloc::emalloc(std::alloc::Layout::new::<Zval>()).cast::<Zval>();
        // SAFETY: the block is new, and takes over the reference.
        unsafe { place.copy_from(ManuallyDrop::new(self).zval(), 1) };
        place
    }
}

/// A counted reference to a string. Dropping it runs no PHP code.
pub struct Text(Value);

impl Text {
    /// # Safety
    /// `string` is live.
    pub unsafe fn share(string: *mut ffi::zend_string) -> Self {
        // SAFETY: the caller vouches for the string.
        Self(unsafe { Value::string(string) })
    }

    pub fn as_ptr(&self) -> *mut ffi::zend_string {
        // SAFETY: it is a string.
        unsafe { self.0.zval().value.str_ }
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        text.0
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: it holds the string, and PHP changes none that another holds.
        unsafe { bytes(self.as_ptr()) }
    }
}

impl View<'_> {
    #[inline]
    fn with_flags(self, flags: u32) -> Option<*mut zend_refcounted> {
        // SAFETY: a value with either flag points to its count.
        unsafe { (self.zval().u1.type_info & flags != 0).then(|| self.zval().value.counted) }
    }

    pub fn is_counted(self) -> bool {
        self.with_flags(COUNTED).is_some()
    }

    /// None unless it can be part of a cycle.
    #[inline]
    pub fn collectable(self) -> Option<*mut zend_refcounted> {
        // SAFETY: the borrow ends here.
        self.with_flags(if kind(unsafe { self.zval() }) == ffi::IS_REFERENCE { COUNTED } else { COLLECTABLE })
    }

    /// Returns true if giving it up could free an object or a resource.
    #[inline]
    pub fn is_sole_holder(self) -> bool {
        // SAFETY: the value holds what it points to, and the borrows end here.
        unsafe {
            let is_last = |value: View| value.with_flags(COUNTED).is_some_and(|counted| (*counted).gc.refcount == 1);
            let inner = self.zval().dereference();
            is_last(self) && is_last(View::new(inner)) && !inner.is_string()
        }
    }

    /// None unless it is a string.
    #[inline]
    pub fn text(self) -> Option<Text> {
        // SAFETY: the borrow ends here.
        unsafe { self.zval() }.is_string().then(|| Text(Value::of(self)))
    }

    /// None unless it is an object that can be thrown.
    pub fn throwable(self) -> Option<Object> {
        // SAFETY: the object is live, and the engine sets the class at start-up.
        unsafe { Object::of(self.zval()).filter(|object| phasync_is_instance(object.as_ptr(), ffi::zend_ce_throwable)) }
    }
}
