//! The library's code, which every realm has, with one set of statics and run-time caches for all.
//!
//! A hit in a cache skips making the callee's own cache. So all of the library's are made beforehand, and each realm's
//! map starts with them. What one of them learns of an application's class is forgotten at each switch.

use std::ffi::c_void;

use ext_php_rs::ffi::{self, Bucket, zend_class_entry, zend_function, zend_string};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tables::{self, Base, CLASSES, Entry, FUNCTIONS, buckets, entry, pointer};
use crate::engine::raw::{bytes, globals, pointers};
use crate::engine::{Php, census, exception, unwind};

/// The library's files, each with whether it calls methods that an application may have written.
pub type Files = FxHashMap<Vec<u8>, bool>;

const USER: u8 = 2;

/// As in shared.c.
#[repr(C)]
struct Pinning<'a> {
    is_shared: extern "C" fn(&Pinning, *const zend_string) -> bool,
    add_cache: extern "C" fn(&mut Pinning, *mut usize, usize),
    add_site: extern "C" fn(&mut Pinning, *mut usize),
    names: &'a FxHashSet<&'a [u8]>,
    caches: Vec<*mut [usize]>,
    sites: Vec<*mut usize>,
}

unsafe extern "C" {
    fn phasync_pin_class(class: *mut zend_class_entry);
    fn phasync_pin_code(code: *mut zend_function, calls_application: bool, pinning: *mut c_void);
    fn phasync_begin_template();
    fn phasync_keep_class(class: *mut zend_class_entry);
    fn phasync_keep_code(code: *mut zend_function);
    fn phasync_class_has_values(class: *mut zend_class_entry) -> bool;
    fn phasync_hidden_key(key: *mut zend_string) -> *mut zend_string;
}

pub struct SharedCode {
    pub base: Base,
    /// The built-in and preloaded ones of which each realm has its own statics or constants.
    pub functions: Vec<*mut zend_function>,
    pub classes: Vec<*mut zend_class_entry>,
    files: FxHashSet<Vec<u8>>,
    /// Those of the library's functions and classes, in lower case.
    names: FxHashSet<Vec<u8>>,
    /// The library's, as the census numbers them.
    numbers: FxHashSet<u32>,
    caches: Vec<*mut [usize]>,
    /// The words of those caches that may have a class of an application.
    sites: Vec<*mut usize>,
}

/// # Safety
/// `bucket` is of the engine's table with that index.
unsafe fn file_of<'a>(table: usize, bucket: &Bucket) -> Option<&'a [u8]> {
    // SAFETY: the bucket holds a function or a class, whose type is checked first, and which owns the name.
    unsafe {
        match table {
            FUNCTIONS => pointer::<zend_function>(bucket)
                .filter(|it| (**it).type_ == USER)
                .map(|it| bytes((*it).op_array.filename)),
            CLASSES => pointer::<zend_class_entry>(bucket)
                .filter(|it| (**it).type_ as u8 == USER)
                .map(|it| bytes((*it).info.user.filename)),
            _ => None,
        }
    }
}

/// # Safety
/// `class` is live.
unsafe fn methods(class: *mut zend_class_entry) -> impl Iterator<Item = *mut zend_function> {
    // SAFETY: the table holds pointers to functions.
    unsafe { pointers(&raw const (*class).function_table) }.into_iter().map(|method| method.as_ptr())
}

impl SharedCode {
    /// Outside any realm. `disabled` names the built-in functions that no realm has.
    pub fn new(php: &mut Php, files: &Files, disabled: &[&str]) -> Self {
        // SAFETY: the engine's tables hold these, and what is declared there lasts as long as PHP's request.
        unsafe {
            let state = &*globals();
            let counts =
                [state.persistent_functions_count, state.persistent_classes_count, state.persistent_constants_count];
            let is_librarys =
                |table, bucket: &Bucket| file_of(table, bucket).is_some_and(|file| files.contains_key(file));
            let mut entries: [Vec<Entry>; 3] = std::array::from_fn(|table| {
                let all = buckets(tables::running(php)[table]).iter().enumerate();
                let shared = all.filter(|(at, bucket)| *at < counts[table] as usize || is_librarys(table, bucket));
                shared.filter(|(_, bucket)| pointer::<()>(bucket).is_some()).map(|(_, bucket)| entry(bucket)).collect()
            });
            let split = |table: usize| -> (Vec<&Entry>, Vec<&Entry>) {
                entries[table].iter().partition(|entry| is_librarys(table, entry))
            };
            let ((own_functions, other_functions), (own_classes, other_classes)) = (split(FUNCTIONS), split(CLASSES));
            let own_names = own_functions.iter().chain(&own_classes).map(|entry| bytes(entry.key).to_vec()).collect();
            let [mut own_classes, mut other_classes] = [own_classes, other_classes].map(|entries| {
                entries.iter().filter_map(|entry| pointer::<zend_class_entry>(entry)).collect::<Vec<_>>()
            });
            for classes in [&mut own_classes, &mut other_classes] {
                classes.sort_unstable();
                classes.dedup();
            }
            let [own_functions, mut other_functions] = [own_functions, other_functions]
                .map(|entries| entries.iter().filter_map(|entry| pointer::<zend_function>(entry)).collect::<Vec<_>>());
            let mut code: Vec<_> = own_classes.iter().flat_map(|class| methods(*class)).chain(own_functions).collect();
            code.sort_unstable();
            code.dedup();

            let names = entries[CLASSES].iter().map(|entry| bytes(entry.key)).collect();
            let (caches, sites) = pin(php, &own_classes, &code, files, &names);
            phasync_begin_template();
            for class in &own_classes {
                phasync_keep_class(*class);
            }
            // An observer has a cache for each built-in function too.
            let others = other_classes.iter().flat_map(|class| methods(*class)).chain(other_functions.iter().copied());
            for function in others.filter(|function| (**function).type_ != USER).chain(code) {
                phasync_keep_code(function);
            }

            other_functions
                .retain(|function| (**function).type_ == USER && !(**function).op_array.static_variables.is_null());
            other_classes.retain(|class| phasync_class_has_values(*class));
            for entry in &mut entries[FUNCTIONS] {
                if file_of(FUNCTIONS, entry).is_none()
                    && disabled.iter().any(|name| name.as_bytes() == bytes(entry.key))
                {
                    entry.key = phasync_hidden_key(entry.key);
                    entry.h = (*entry.key).h;
                }
            }
            Self {
                base: Base::new(entries),
                functions: other_functions,
                classes: other_classes,
                files: files.keys().cloned().collect(),
                names: own_names,
                numbers: own_classes.into_iter().map(census::class_number).collect(),
                caches,
                sites,
            }
        }
    }

    /// Takes a class as the census numbers it.
    pub fn has_class(&self, class: u32) -> bool {
        self.numbers.contains(&class)
    }

    /// Whether the library has a function or a class of that name.
    pub fn has_name(&self, name: &[u8]) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
    }

    /// Whether the innermost PHP code is the library's.
    pub fn is_calling(&self, php: &Php) -> bool {
        self.files.contains(unwind::running_file(php))
    }

    #[inline]
    pub fn forget_application(&self, _: &Php) {
        for site in &self.sites {
            // SAFETY: it is a word of a cache that lasts, and null is a miss.
            unsafe { site.write(0) };
        }
    }

    /// Has every cache forget the classes at the addresses that `is_gone` picks.
    pub fn forget_classes(&self, _: &Php, is_gone: impl Fn(usize) -> bool) {
        for cache in &self.caches {
            // SAFETY: the cache lasts, no PHP code is running, and null is a miss.
            for word in unsafe { &mut **cache }.iter_mut().filter(|word| **word != 0 && is_gone(**word)) {
                *word = 0;
            }
        }
    }
}

/// Makes their statics, constants and caches. Gives the caches, and the sites in those.
///
/// # Safety
/// The classes and functions last as long as PHP's request.
unsafe fn pin(
    php: &mut Php,
    classes: &[*mut zend_class_entry],
    code: &[*mut zend_function],
    files: &Files,
    names: &FxHashSet<&[u8]>,
) -> (Vec<*mut [usize]>, Vec<*mut usize>) {
    extern "C" fn is_shared(pinning: &Pinning, name: *const zend_string) -> bool {
        // SAFETY: the code that is being pinned owns the name.
        pinning.names.contains(unsafe { bytes(name) })
    }
    extern "C" fn add_cache(pinning: &mut Pinning, first: *mut usize, count: usize) {
        pinning.caches.push(std::ptr::slice_from_raw_parts_mut(first, count));
    }
    extern "C" fn add_site(pinning: &mut Pinning, site: *mut usize) {
        pinning.sites.push(site);
    }
    let mut pinning = Pinning { is_shared, add_cache, add_site, names, caches: Vec::new(), sites: Vec::new() };
    // SAFETY: the caller vouches for them, and the shim passes `pinning` back.
    unsafe {
        for class in classes.iter().filter(|class| (***class).ce_flags & ffi::ZEND_ACC_LINKED != 0) {
            // A constant of an extension that is not loaded fails here, and again wherever it is used.
            exception::aside(php, |_| {
                phasync_pin_class(*class);
                Ok(())
            });
        }
        for function in code.iter().filter(|function| (***function).type_ == USER) {
            let calls_application = files.get(bytes((**function).op_array.filename)) == Some(&true);
            phasync_pin_code(*function, calls_application, (&raw mut pinning).cast());
        }
    }
    pinning.sites.sort_unstable();
    pinning.sites.dedup();
    (pinning.caches, pinning.sites)
}
