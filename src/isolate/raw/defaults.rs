//! What a function of PHP sets for the rest of the request: the exception handler, the time zone, the locale, the
//! stream contexts, wrappers and filters, mbstring's and mysqli's defaults, and the generator behind mt_rand().

use std::ffi::c_void;
use std::ptr::NonNull;

use ext_php_rs::types::Zval;

use crate::engine::record::View;
use crate::engine::{Php, value};

unsafe extern "C" {
    safe fn phasync_defaults_new() -> NonNull<c_void>;
    fn phasync_defaults_move(kept: NonNull<c_void>, saving: bool);
    fn phasync_defaults_change_locale(from: NonNull<c_void>, to: NonNull<c_void>);
    fn phasync_defaults_copy(source: NonNull<c_void>, is_plain: bool) -> NonNull<c_void>;
    fn phasync_defaults_each_value(
        kept: NonNull<c_void>,
        found: extern "C" fn(*mut c_void, *const Zval),
        argument: *mut c_void,
    );
    fn phasync_defaults_free(kept: NonNull<c_void>);
    fn phasync_generator(size: *mut usize, is_seeded: *mut *mut bool) -> *mut u8;
}

/// The record is empty while its content is in the engine, and the methods then do nothing.
pub struct Defaults {
    kept: NonNull<c_void>,
    is_saved: bool,
}

impl Defaults {
    /// Returns a record that stands for what the engine has now.
    pub fn live(_: &Php) -> Self {
        Self { kept: phasync_defaults_new(), is_saved: false }
    }

    /// Leaves the engine without any, until `load`.
    #[inline]
    pub fn save(&mut self, _: &Php) {
        if !std::mem::replace(&mut self.is_saved, true) {
            // SAFETY: it is empty.
            unsafe { phasync_defaults_move(self.kept, true) };
        }
    }

    /// After `save` of another, or of this one.
    #[inline]
    pub fn load(&mut self, _: &Php, previous: Option<&Self>) {
        if std::mem::replace(&mut self.is_saved, false) {
            // SAFETY: both have been saved, and so have a locale.
            unsafe {
                if let Some(from) = previous.filter(|from| from.is_saved) {
                    phasync_defaults_change_locale(from.kept, self.kept);
                }
                phasync_defaults_move(self.kept, false);
            }
        }
    }

    pub fn copy(&self) -> Option<Self> {
        // SAFETY: it is saved.
        self.is_saved.then(|| Self { kept: unsafe { phasync_defaults_copy(self.kept, false) }, is_saved: true })
    }

    /// Without the exception handler, the contexts, and the wrappers and filters that PHP code has registered.
    pub fn copy_plain(&self) -> Option<Self> {
        // SAFETY: it is saved.
        self.is_saved.then(|| Self { kept: unsafe { phasync_defaults_copy(self.kept, true) }, is_saved: true })
    }

    /// The exception handlers.
    pub fn values(&self) -> Vec<View<'_>> {
        extern "C" fn collect(all: *mut c_void, value: *const Zval) {
            // SAFETY: the shim passes back the vector below, and a value that `self` holds.
            unsafe {
                if (*value).u1.type_info != 0 {
                    (*all.cast::<Vec<View>>()).push(View::new(&*value));
                }
            }
        }
        let mut all = Vec::new();
        // SAFETY: `collect` takes the vector.
        unsafe { phasync_defaults_each_value(self.kept, collect, (&raw mut all).cast()) };
        all
    }
}

impl Drop for Defaults {
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: it is not used again.
            unsafe { phasync_defaults_free(self.kept) };
        }
    }
}

/// A copy of the generator behind mt_rand().
pub struct Generator(Box<[u8]>, bool);

/// Shows `action` its bytes, and whether it is seeded.
fn with_generator<T>(_: &Php, action: impl FnOnce(&mut [u8], &mut bool) -> T) -> T {
    let (mut size, mut is_seeded) = (0, std::ptr::null_mut());
    // SAFETY: the state is plain data that lasts as long as the process, and no action calls PHP.
    unsafe {
        let state = phasync_generator(&mut size, &mut is_seeded);
        action(std::slice::from_raw_parts_mut(state, size), &mut *is_seeded)
    }
}

impl Generator {
    pub fn save(php: &Php) -> Self {
        with_generator(php, |state, is_seeded| Self((&*state).into(), *is_seeded))
    }

    /// Puts a generator in the engine. With None, the engine seeds it afresh when it is next used.
    pub fn load(php: &Php, saved: Option<Self>) {
        with_generator(php, |state, is_seeded| {
            *is_seeded = false;
            if let Some(Self(bytes, was_seeded)) = saved {
                state.copy_from_slice(&bytes);
                *is_seeded = was_seeded;
            }
        });
    }
}
