//! Takes a class out of sight and puts it back, while it keeps its place in the running realm's table.

use std::cell::Cell;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, Bucket, zend_class_entry, zend_string};

use crate::engine::hash::{buckets, pointer};
use crate::engine::members::is_user_class;
use crate::engine::raw::{globals, permanent_string, slice};
use crate::engine::{Global, Php, Text};
use crate::realm::raw::mentions::Mention;
use crate::realm::raw::tables::{self, CLASSES};

unsafe extern "C" {
    fn phasync_forget_class(name: *mut zend_string);
}

/// Calls the autoloaders if no class has this name.
pub fn load(_: &mut Php, name: &Text) {
    // SAFETY: the string is held.
    unsafe { ffi::zend_lookup_class(name.as_ptr()) };
}

pub fn mark_included(_: &Php, file: &Text) {
    // SAFETY: the table takes a reference to its key.
    unsafe { ffi::zend_hash_add_empty_element(&raw mut (*globals()).included_files, file.as_ptr()) };
}

/// No lookup has this string, and PHP's lists of classes skip a key that starts with NUL.
#[inline]
fn unfindable_key(php: &Php) -> *mut zend_string {
    static KEY: Global<Cell<*mut zend_string>> = Global::new(Cell::new(null_mut()));
    if KEY.get(php).is_null() {
        KEY.set(php, permanent_string(b"\0"));
    }
    KEY.get(php)
}

/// A place in the running realm's table of classes. Nothing is deleted from that, so it stays the same entry's.
#[derive(Clone, Copy, PartialEq)]
pub struct Place(pub usize);

impl Place {
    fn bucket(self, php: &Php) -> *mut Bucket {
        let table = tables::running(php)[CLASSES];
        // SAFETY: the engine's table is live, and has the bucket.
        unsafe {
            assert!(self.0 < buckets(table).len());
            (*table).__bindgen_anon_1.arData.add(self.0)
        }
    }

    /// None until it is linked.
    pub fn class(self, php: &Php) -> Option<Class<'_>> {
        // SAFETY: the table holds classes, and no PHP code runs while `php` is borrowed.
        let class = unsafe { &*pointer::<zend_class_entry>(&*self.bucket(php))? };
        (class.ce_flags & ffi::ZEND_ACC_LINKED != 0).then_some(Class(class))
    }
}

/// One that is linked.
#[derive(Clone, Copy)]
pub struct Class<'a>(&'a zend_class_entry);

impl Class<'_> {
    pub fn name(self) -> Text {
        // SAFETY: a class holds its name.
        unsafe { Text::share(self.0.name) }
    }

    /// None for a built-in one.
    pub fn file(self) -> Option<Text> {
        // SAFETY: a user's class holds the name of its file.
        is_user_class(self.0).then(|| unsafe { Text::share(self.0.info.user.filename) })
    }

    pub fn is_enum(self) -> bool {
        self.0.ce_flags & ffi::ZEND_ACC_ENUM != 0
    }

    /// Its parent, its traits and its interfaces.
    pub fn ancestors(self) -> Vec<Text> {
        let class = self.0;
        // SAFETY: a linked class points to its parent and to that many interfaces, and names that many traits.
        unsafe {
            let parent = class.__bindgen_anon_1.parent.as_ref().map(|parent| parent.name);
            let traits = slice(class.trait_names, class.num_traits as usize).iter().map(|one| one.name);
            let interfaces = slice(class.__bindgen_anon_3.interfaces, class.num_interfaces as usize);
            let all = parent.into_iter().chain(traits).chain(interfaces.iter().map(|one| (**one).name));
            all.map(|name| Text::share(name)).collect()
        }
    }
}

/// A class or an alias, with its name in lower case.
pub struct Entry {
    place: Place,
    pub key: Text,
}

impl Entry {
    pub fn new(php: &Php, place: Place) -> Self {
        // SAFETY: the table has string keys.
        Self { place, key: unsafe { Text::share((*place.bucket(php)).key) } }
    }

    /// Whether a class that is in sight has its name.
    pub fn is_taken(&self, php: &Php) -> bool {
        // SAFETY: the engine's table is live, and this holds the key.
        unsafe { !ffi::zend_hash_find(tables::running(php)[CLASSES], self.key.as_ptr()).is_null() }
    }

    /// Only the key changes. The bucket keeps its hash, and so its place in a chain.
    pub fn set_hidden(&self, php: &Php, is_hidden: bool) {
        let key = if is_hidden { unfindable_key(php) } else { self.key.as_ptr() };
        // SAFETY: the bucket gets a reference to its new key, and gives up that to its old one.
        unsafe {
            std::mem::forget(Text::share(key));
            ffi::ext_php_rs_zend_string_release((&raw mut (*self.place.bucket(php)).key).replace(key));
        }
    }
}

/// The places at which the engine may remember one class by its name.
#[derive(Default)]
pub struct Caches {
    words: Vec<*mut usize>,
    names: Vec<Text>,
}

/// A mention in code whose run-time cache lasts as long as the realm.
pub struct Lasting<'a>(&'a Mention);

impl<'a> Lasting<'a> {
    /// # Safety
    /// Its words outlast each use of the `Caches` that it is added to.
    pub unsafe fn new(mention: &'a Mention) -> Self {
        Self(mention)
    }

    pub fn name(&self) -> &[u8] {
        self.0.name()
    }
}

impl Caches {
    pub fn add(&mut self, Lasting(mention): Lasting) {
        self.words.extend(mention.words());
        // SAFETY: the code holds the name.
        self.add_name(&unsafe { Text::share(mention.string()) });
    }

    /// Each spelling of a name that is interned has a place of its own in the map of pointers.
    pub fn add_name(&mut self, name: &Text) {
        // SAFETY: `name` holds the string.
        unsafe {
            let has_cache = (*name.as_ptr()).gc.u.type_info & ffi::IS_STR_CLASS_NAME_MAP_PTR != 0;
            if has_cache && self.names.iter().all(|other| other.as_ptr() != name.as_ptr()) {
                self.names.push(Text::share(name.as_ptr()));
            }
        }
    }

    pub fn remove_duplicates(&mut self) {
        self.words.sort_unstable();
        self.words.dedup();
        self.words.shrink_to_fit();
    }

    /// For the realm that they are of.
    pub fn clear(&self, _: &Php) {
        // SAFETY: `Lasting` was promised that the words last, and each name has a cache.
        // An empty word is what a new cache has.
        unsafe {
            for word in &self.words {
                word.write(0);
            }
            for name in &self.names {
                phasync_forget_class(name.as_ptr());
            }
        }
    }
}
