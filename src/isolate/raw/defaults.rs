//! What a function of PHP sets for the rest of the request: the exception handler, the time zone, the locale, the
//! stream contexts, wrappers and filters, mbstring's and mysqli's defaults, and the generator behind mt_rand().

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::{ManuallyDrop, zeroed};
use std::ptr::{null, null_mut, swap};
use std::rc::Rc;

use ext_php_rs::alloc::efree;
use ext_php_rs::ffi::{self, HashTable, basic_globals, file_globals, zend_resource};
use ext_php_rs::types::Zval;

use crate::engine::raw::{self, c_text, globals, kind, slice};
use crate::engine::record::View;
use crate::engine::{Php, Text, foreign, hash, value};

unsafe extern "C" {
    fn phasync_defaults_move(
        kept: *mut OfModules,
        saving: bool,
        xml_context: *mut ffi::zval,
        regex_encodings: *mut [usize; 3],
        regex_options: *mut [usize; 2],
    );
    fn phasync_generator(size: *mut usize, is_seeded: *mut *mut bool) -> *mut u8;
}

/// As in isolate.c.
#[repr(C)]
struct OfModules {
    time_zone: *mut c_char,
    xml_context: ManuallyDrop<Zval>,
    detect_order: *mut usize,
    detect_order_size: usize,
    plain: [usize; 8],
}

/// PHP keeps this struct to itself.
#[repr(C)]
struct UserWrapper {
    wrapper: ffi::php_stream_wrapper,
    protocol: *mut c_char,
    class: *mut c_void,
    resource: *mut zend_resource,
}

/// The record is empty while its content is in the engine, and the methods then do nothing.
pub struct Defaults {
    is_saved: bool,
    exception_handler: ManuallyDrop<Zval>,
    exception_handlers: ffi::zend_stack,
    locale: Option<Rc<CString>>,
    ctype: *mut ffi::zend_string,
    stream_context: *mut ffi::php_stream_context,
    wrappers: *mut HashTable,
    filters: *mut HashTable,
    user_filters: *mut HashTable,
    /// So many of those belong to the record that this is a copy of. None can be unregistered, so they stay the first.
    inherited_filters: usize,
    of_modules: OfModules,
}

impl Defaults {
    /// Returns a record that stands for what the engine has now.
    pub fn live(_: &Php) -> Self {
        // SAFETY: each field is valid as zeros, and then holds nothing.
        unsafe { zeroed() }
    }

    #[inline]
    fn exchange(&mut self, php: &Php) {
        self.is_saved = !self.is_saved;
        let (basic, files) = (&raw mut basic_globals, &raw mut file_globals);
        // SAFETY: each field moves with what it owns, and nothing points into one.
        unsafe {
            swap(&raw mut (*globals()).user_exception_handler, &mut *self.exception_handler);
            swap(&raw mut (*globals()).user_exception_handlers, &mut self.exception_handlers);
            swap(&raw mut (*basic).ctype_string, &mut self.ctype);
            swap(&raw mut (*basic).user_filter_map, &mut self.user_filters);
            swap(&raw mut (*files).default_context, &mut self.stream_context);
            swap(&raw mut (*files).stream_wrappers, &mut self.wrappers);
            swap(&raw mut (*files).stream_filters, &mut self.filters);
            let foreign::Modules { libxml, mb_regex, .. } = foreign::modules(php);
            let (encodings, options) = (&raw mut (*mb_regex).encodings, &raw mut (*mb_regex).options);
            phasync_defaults_move(&mut self.of_modules, self.is_saved, &raw mut (*libxml).context, encodings, options);
        }
    }

    /// Leaves the engine without any, until `load`.
    #[inline]
    pub fn save(&mut self, php: &Php) {
        if self.is_saved {
            return;
        }
        self.exchange(php);
        // SAFETY: read on PHP's thread. With null, setlocale() only returns the name of the locale.
        unsafe {
            if basic_globals.locale_changed || self.locale.is_none() {
                let locale = CStr::from_ptr(libc::setlocale(libc::LC_ALL, null()));
                if self.locale.as_ref().is_none_or(|known| ***known != *locale) {
                    self.locale = Some(Rc::new(locale.into()));
                }
            }
        }
    }

    /// After `save` of another, or of this one.
    #[inline]
    pub fn load(&mut self, php: &Php, previous: Option<&Self>) {
        if !self.is_saved {
            return;
        }
        if previous.is_some_and(|previous| previous.is_saved && previous.locale != self.locale)
            && let Some(locale) = &self.locale
        {
            // SAFETY: as PHP's setlocale() does, on its thread.
            unsafe {
                libc::setlocale(libc::LC_ALL, locale.as_ptr());
                ffi::zend_update_current_locale();
            }
        }
        self.exchange(php);
    }

    /// Without the exception handler, the contexts, and the wrappers and filters that PHP code has registered.
    pub fn copy_plain(&self, php: &Php) -> Option<Self> {
        if !self.is_saved {
            return None;
        }
        let (mut copy, own) = (Self::live(php), &self.of_modules);
        (copy.is_saved, copy.locale, copy.of_modules.plain) = (true, self.locale.clone(), own.plain);
        copy.exception_handlers.size = size_of::<Zval>() as i32;
        // SAFETY: each is null or live, and the copy gets its own, or a reference.
        unsafe {
            if !self.ctype.is_null() {
                copy.ctype = ManuallyDrop::new(Text::share(self.ctype)).as_ptr();
            }
            if !own.time_zone.is_null() {
                copy.of_modules.time_zone = duplicate(php, CStr::from_ptr(own.time_zone).to_bytes_with_nul()).cast();
            }
            if !own.detect_order.is_null() {
                copy.of_modules.detect_order = duplicate(php, slice(own.detect_order, own.detect_order_size));
                copy.of_modules.detect_order_size = own.detect_order_size;
            }
        }
        Some(copy)
    }

    pub fn copy(&self, php: &Php) -> Option<Self> {
        let mut copy = self.copy_plain(php)?;
        *copy.exception_handler = self.exception_handler.shallow_clone();
        *copy.of_modules.xml_context = self.of_modules.xml_context.shallow_clone();
        // SAFETY: each is null or live. The tables only point to their entries, but each counts its users' wrappers.
        unsafe {
            if let Some(context) = self.stream_context.as_ref() {
                copy.stream_context = ffi::php_stream_context_alloc();
                let options = (*copy.stream_context).options.value.arr;
                ffi::zend_hash_copy(options, context.options.value.arr, Some(ffi::zval_add_ref));
            }
            copy.wrappers = copy_table(php, self.wrappers);
            copy.filters = copy_table(php, self.filters);
            copy.user_filters = copy_table(php, self.user_filters);
            copy.inherited_filters = copy.user_filters.as_ref().map_or(0, |all| all.nNumOfElements as usize);
            each_user_wrapper(copy.wrappers, |resource| (*resource).gc.refcount += 1);
        }
        Some(copy)
    }

    /// The exception handlers.
    pub fn values(&self) -> impl Iterator<Item = View<'_>> {
        // SAFETY: the stack has that many values.
        let earlier = unsafe { slice(self.exception_handlers.elements.cast(), self.exception_handlers.top as usize) };
        [&*self.exception_handler].into_iter().chain(earlier).filter(|it| kind(it) != ffi::IS_UNDEF).map(View::new)
    }
}

impl Drop for Defaults {
    fn drop(&mut self) {
        unsafe extern "C" fn release(handler: *mut c_void) {
            // SAFETY: the stack holds values.
            unsafe { hash::release(handler.cast()) };
        }
        if !value::may_release() {
            return;
        }
        // SAFETY: each is null or its own, but for the inherited filters, which are left alone.
        unsafe {
            hash::release(&mut *self.exception_handler);
            hash::release(&mut *self.of_modules.xml_context);
            ffi::zend_stack_clean(&mut self.exception_handlers, Some(release), true);
            for block in [self.of_modules.time_zone.cast::<u8>(), self.of_modules.detect_order.cast()] {
                if !block.is_null() {
                    efree(block);
                }
            }
            if !self.ctype.is_null() {
                ffi::ext_php_rs_zend_string_release(self.ctype);
            }
            if let Some(context) = self.stream_context.as_ref() {
                ffi::zend_list_delete(context.res);
            }
            each_user_wrapper(self.wrappers, |resource| _ = ffi::zend_list_delete(resource));
            if let Some(free) = self.user_filters.as_mut().and_then(|all| all.pDestructor.take()) {
                for filter in raw::values(self.user_filters).skip(self.inherited_filters) {
                    free(std::ptr::from_ref(filter).cast_mut());
                }
            }
            for table in [self.wrappers, self.filters, self.user_filters] {
                hash::free(table);
            }
        }
    }
}

/// A copy on PHP's heap.
fn duplicate<T: Copy>(php: &Php, items: &[T]) -> *mut T {
    let copy = raw::allocate::<T>(php, items.len());
    // SAFETY: the block is new, and has room for them.
    unsafe { copy.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    copy
}

/// # Safety
/// `source` is null or a live table of pointers.
unsafe fn copy_table(php: &Php, source: *mut HashTable) -> *mut HashTable {
    if source.is_null() {
        return null_mut();
    }
    let copy = raw::allocate::<HashTable>(php, 1);
    // SAFETY: the caller vouches for the source, and the copy is new.
    unsafe {
        copy.write(hash::new((*source).nNumOfElements, (*source).pDestructor, false));
        ffi::zend_hash_copy(copy, source, None);
    }
    copy
}

/// Shows `found` the resource of each wrapper that PHP code has registered.
///
/// # Safety
/// `wrappers` is null or a live table of wrappers.
unsafe fn each_user_wrapper(wrappers: *mut HashTable, found: impl Fn(*mut zend_resource)) {
    if wrappers.is_null() {
        return;
    }
    // SAFETY: the caller vouches for the table. Only a user's wrapper has that label, and itself as its data.
    unsafe {
        for wrapper in hash::each::<ffi::php_stream_wrapper>(wrappers) {
            if (*wrapper).abstract_ == wrapper.cast() && c_text((*(*wrapper).wops).label) == b"user-space" {
                found((*wrapper.cast::<UserWrapper>()).resource);
            }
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
