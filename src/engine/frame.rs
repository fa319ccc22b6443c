//! The frames on the running Fiber's stack.

use std::marker::PhantomData;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, HashTable, zend_execute_data, zend_function};
use ext_php_rs::types::Zval;

use super::context;
use super::php::Php;
use super::raw::{INTERNAL, borrowed, bytes, globals};

unsafe extern "C" {
    fn phasync_has_attribute(attributes: *mut HashTable, lowercase: *const u8, length: usize) -> bool;
}

/// A frame below the running callback. It stays while that callback does, also across a suspension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a>(NonNull<zend_execute_data>, PhantomData<&'a ()>);

/// Differs from that of every other live frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameId(usize);

impl<'a> Frame<'a> {
    /// Shows `action` the innermost frame. None if there is none.
    #[inline]
    pub fn with_current<T>(php: &mut Php, action: impl FnOnce(&mut Php, Frame) -> T) -> Option<T> {
        // SAFETY: the frame is below `action`, which cannot keep it.
        unsafe { Self::current() }.map(|frame| action(php, frame))
    }

    /// The innermost frame, which stays for as long as no PHP code runs.
    #[inline]
    pub fn innermost(_: &'a Php) -> Option<Self> {
        // SAFETY: only PHP code ends a frame, and the borrow keeps that from running.
        unsafe { Self::current() }
    }

    /// # Safety
    /// This is PHP's thread, and `'a` ends before the running callback does.
    #[inline]
    pub unsafe fn current() -> Option<Self> {
        // SAFETY: the caller vouches for the thread and the lifetime.
        unsafe { Self::first_real((*globals()).current_execute_data) }
    }

    /// # Safety
    /// `frame` has a function, and is live for `'a`.
    #[inline]
    pub unsafe fn new(frame: NonNull<zend_execute_data>) -> Self {
        Self(frame, PhantomData)
    }

    /// Skips the placeholders that `yield from` leaves, which have no function.
    ///
    /// # Safety
    /// `frame` is null or live for `'a`.
    #[inline]
    unsafe fn first_real(mut frame: *mut zend_execute_data) -> Option<Self> {
        // SAFETY: the frames below a live frame are live.
        unsafe {
            while !frame.is_null() && (*frame).func.is_null() {
                frame = (*frame).prev_execute_data;
            }
            NonNull::new(frame).map(|frame| Self::new(frame))
        }
    }

    #[inline]
    pub fn id(self) -> FrameId {
        FrameId(self.0.addr().get())
    }

    #[inline]
    pub fn as_ptr(self) -> *mut zend_execute_data {
        self.0.as_ptr()
    }

    #[inline]
    pub fn data(&self) -> &zend_execute_data {
        // SAFETY: the frame is live.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn function(self) -> &'a zend_function {
        // SAFETY: a real frame has a function, which outlives it.
        unsafe { &*self.data().func }
    }

    pub fn has_flag(self, flag: u32) -> bool {
        // SAFETY: a frame keeps its flags in the type word of `This`.
        unsafe { self.data().This.u1.type_info & flag != 0 }
    }

    #[inline]
    pub fn argument_count(self) -> u32 {
        // SAFETY: a frame keeps the count in the spare word of `This`.
        unsafe { self.data().This.u2.num_args }
    }

    /// None at the bottom of the running Fiber.
    pub fn caller(self) -> Option<Self> {
        // SAFETY: a frame's caller outlives it.
        unsafe { Self::first_real(self.data().prev_execute_data).filter(|caller| caller.as_ptr() != context::bottom()) }
    }

    /// This frame and those below it, down to the bottom of the running Fiber.
    pub fn and_callers(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |frame| frame.caller())
    }

    /// The frames of the stacks that wait for the running Fiber. Another may resume it next time, so they borrow `php`.
    pub fn of_resumers(_: &'a Php) -> impl Iterator<Item = Self> {
        // SAFETY: the bottom of a running Fiber leads to its resumer, which stays until a call into PHP switches.
        unsafe {
            let first = context::bottom().as_ref().and_then(|bottom| Self::first_real(bottom.prev_execute_data));
            std::iter::successors(first, |frame| Self::first_real(frame.data().prev_execute_data))
        }
    }

    /// Returns true if the frame's function is written in C.
    #[inline]
    pub fn is_internal(self) -> bool {
        // SAFETY: every variant of the union starts with the type.
        unsafe { self.function().type_ == INTERNAL }
    }

    pub fn name(self) -> &'a [u8] {
        // SAFETY: every variant has the common part, and a function owns its name.
        unsafe { bytes(self.function().common.function_name) }
    }

    pub fn class_name(self) -> &'a [u8] {
        // SAFETY: every variant has the common part, and a class outlives its methods.
        unsafe { self.function().common.scope.as_ref().map_or(b"", |class| bytes(class.name)) }
    }

    pub fn is_generator(self) -> bool {
        self.has_flag(ffi::ZEND_CALL_GENERATOR)
    }

    /// Returns true if C code entered it, so that no trace of the JIT can have inlined it.
    pub fn is_entered_from_c(self) -> bool {
        self.has_flag(ffi::ZEND_CALL_TOP) && !self.is_generator()
    }

    /// Returns true if the frame is the body of a file or of eval().
    pub fn is_script(self) -> bool {
        self.has_flag(ffi::ZEND_CALL_CODE)
    }

    /// Has the engine call `freed` as it frees the frame, with a bucket that has `number` for its key, and the frame's
    /// table of extra named arguments, or null, for its pointer.
    ///
    /// Every way out of a frame frees that table, so this puts another in its place. Its one bucket is undefined, so
    /// backtraces and the collector pass over it. But it counts as an element, so the table's destructor is called for it.
    ///
    /// # Safety
    /// The frame is a function's, and will not read its named arguments again.
    pub(super) unsafe fn on_free(self, number: u64, freed: unsafe extern "C" fn(*mut Zval)) {
        const HAS_NAMED: u32 = ffi::ZEND_CALL_HAS_EXTRA_NAMED_PARAMS;
        let named = if self.has_flag(HAS_NAMED) { self.data().extra_named_params } else { std::ptr::null_mut() };
        // SAFETY: the table is new, and the frame takes it over.
        unsafe {
            let table = ffi::_zend_new_array(1);
            ffi::zend_hash_real_init_mixed(table);
            (*ffi::zend_hash_index_add_new(table, number, &mut *borrowed(ffi::IS_PTR, named))).u1.type_info =
                ffi::IS_UNDEF;
            (*table).pDestructor = Some(freed);
            (*self.as_ptr()).extra_named_params = table;
            (*self.as_ptr()).This.u1.type_info |= HAS_NAMED;
        }
    }

    pub fn has_attribute(self, lowercase: &str) -> bool {
        // SAFETY: every variant has the common part, and a function owns its attributes.
        unsafe { has_attribute(self.function().common.attributes, lowercase) }
    }

    pub fn class_has_attribute(self, lowercase: &str) -> bool {
        // SAFETY: every variant has the common part, and a class owns its attributes.
        unsafe { self.function().common.scope.as_ref().is_some_and(|class| has_attribute(class.attributes, lowercase)) }
    }
}

/// # Safety
/// `attributes` is null or a live table of attributes.
unsafe fn has_attribute(attributes: *mut HashTable, lowercase: &str) -> bool {
    // SAFETY: the caller vouches for the table.
    !attributes.is_null() && unsafe { phasync_has_attribute(attributes, lowercase.as_ptr(), lowercase.len()) }
}
