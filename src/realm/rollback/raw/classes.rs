//! Takes a class out of sight and puts it back, while it keeps its place in the running realm's table.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, Bucket, zend_class_entry, zend_op_array, zend_string};

use super::code::Code;
use crate::engine::Global;
use crate::engine::Php;
use crate::engine::autoload::{self, Native, zend_autoload};
use crate::engine::raw::{bytes, globals, slice};
use crate::engine::value::Value;
use crate::realm::raw::tables::{self, CLASSES, buckets, pointer};

type Found = unsafe extern "C" fn(*mut c_void, *mut zend_string, *mut usize, u32);

unsafe extern "C" {
    fn phasync_each_class_cache(code: *const zend_op_array, found: Found, argument: *mut c_void);
    fn phasync_name_has_cache(name: *mut zend_string) -> bool;
    fn phasync_forget_class(name: *mut zend_string);
    safe fn phasync_unfindable_key() -> *mut zend_string;
    fn phasync_arena_top() -> *mut c_void;
    fn phasync_release_string(string: *mut zend_string);
    fn zend_lookup_class(name: *mut zend_string) -> *mut zend_class_entry;
    fn zend_hash_find(table: *const ffi::HashTable, key: *mut zend_string) -> *mut c_void;
    fn zend_hash_add_empty_element(table: *mut ffi::HashTable, key: *mut zend_string) -> *mut c_void;
}

/// A string of the engine's.
pub struct Name(Value);

impl Name {
    /// # Safety
    /// `string` is live.
    unsafe fn new(string: *mut zend_string) -> Self {
        // SAFETY: the caller vouches for it.
        Self(unsafe { Value::string(string) })
    }

    fn as_ptr(&self) -> *mut zend_string {
        // SAFETY: it is a string.
        unsafe { self.0.zval().value.str_ }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: this holds the string.
        unsafe { bytes(self.as_ptr()) }
    }

    /// Calls the autoloaders if no class has this name.
    pub fn load(&self, _: &mut Php) {
        // SAFETY: this holds the string.
        unsafe { zend_lookup_class(self.as_ptr()) };
    }

    /// For the path of a file.
    pub fn mark_included(&self, _: &Php) {
        // SAFETY: the table takes a reference to its key.
        unsafe { zend_hash_add_empty_element(&raw mut (*globals()).included_files, self.as_ptr()) };
    }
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
    pub fn name(self) -> Name {
        // SAFETY: a class holds its name.
        unsafe { Name::new(self.0.name) }
    }

    /// None for a built-in one.
    pub fn file(self) -> Option<Name> {
        // SAFETY: a user's class holds the name of its file.
        (self.0.type_ as u8 == super::code::USER).then(|| unsafe { Name::new(self.0.info.user.filename) })
    }

    pub fn is_enum(self) -> bool {
        self.0.ce_flags & ffi::ZEND_ACC_ENUM != 0
    }

    /// Its parent, its traits and its interfaces.
    pub fn ancestors(self) -> Vec<Name> {
        let class = self.0;
        // SAFETY: a linked class points to its parent and to that many interfaces, and names that many traits.
        unsafe {
            let parent = class.__bindgen_anon_1.parent.as_ref().map(|parent| parent.name);
            let traits = slice(class.trait_names, class.num_traits as usize).iter().map(|one| one.name);
            let interfaces = slice(class.__bindgen_anon_3.interfaces, class.num_interfaces as usize);
            let all = parent.into_iter().chain(traits).chain(interfaces.iter().map(|one| (**one).name));
            all.map(|name| Name::new(name)).collect()
        }
    }
}

/// A class or an alias, with its name in lower case.
pub struct Entry {
    place: Place,
    pub key: Name,
}

impl Entry {
    pub fn new(php: &Php, place: Place) -> Self {
        // SAFETY: the table has string keys.
        Self { place, key: unsafe { Name::new((*place.bucket(php)).key) } }
    }

    /// Whether a class that is in sight has its name.
    pub fn is_taken(&self, php: &Php) -> bool {
        // SAFETY: the engine's table is live, and this holds the key.
        unsafe { !zend_hash_find(tables::running(php)[CLASSES], self.key.as_ptr()).is_null() }
    }

    /// Only the key changes. The bucket keeps its hash, and so its place in a chain.
    pub fn set_hidden(&self, php: &Php, is_hidden: bool) {
        let key = if is_hidden { phasync_unfindable_key() } else { self.key.as_ptr() };
        // SAFETY: the bucket gets a reference to its new key, and gives up that to its old one.
        unsafe {
            std::mem::forget(Value::string(key));
            phasync_release_string((&raw mut (*self.place.bucket(php)).key).replace(key));
        }
    }
}

/// The places at which the engine may remember one class by its name.
#[derive(Default)]
pub struct Caches {
    words: Vec<*mut usize>,
    names: Vec<Name>,
}

/// A use of a class's name in compiled code.
pub struct Mention {
    name: *mut zend_string,
    words: *mut usize,
    count: usize,
}

impl Mention {
    pub fn name(&self) -> &[u8] {
        // SAFETY: the code holds the name for as long as `each_mention` shows this.
        unsafe { bytes(self.name) }
    }
}

/// # Safety
/// The run-time cache of `code` outlasts each use of the `Caches` that `found` adds a mention to.
pub unsafe fn each_mention(code: Code, mut found: &mut dyn FnMut(&Mention)) {
    unsafe extern "C" fn show(found: *mut c_void, name: *mut zend_string, words: *mut usize, count: u32) {
        // SAFETY: the shim passes back the closure below.
        unsafe { (*found.cast::<&mut dyn FnMut(&Mention)>())(&Mention { name, words, count: count as usize }) }
    }
    if code.has_run() {
        // SAFETY: it has a run-time cache.
        unsafe { phasync_each_class_cache(code.as_ptr(), show, (&raw mut found).cast()) };
    }
}

impl Caches {
    pub fn add(&mut self, mention: &Mention) {
        self.words.extend((0..mention.count).map(|index| mention.words.wrapping_add(index)));
        // SAFETY: the code holds the name.
        self.add_name(&unsafe { Name::new(mention.name) });
    }

    /// Each spelling of a name has a cache of its own.
    pub fn add_name(&mut self, name: &Name) {
        // SAFETY: `name` holds the string.
        unsafe {
            if phasync_name_has_cache(name.as_ptr()) && self.names.iter().all(|other| other.as_ptr() != name.as_ptr()) {
                self.names.push(Name::new(name.as_ptr()));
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
        // SAFETY: `each_mention` was promised that the words last. An empty word is what a new cache has.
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

/// It changes when a function runs for the first time, since that gets its run-time cache there.
pub fn arena_top(_: &Php) -> usize {
    // SAFETY: a realm has an arena.
    unsafe { phasync_arena_top() }.addr()
}

/// Gets a name as it was asked for, and in lower case. True keeps the autoloaders from being called.
pub type Reveal = fn(&mut Php, &Name, &[u8]) -> bool;

static HOOK: Global<Cell<Option<(Reveal, Native)>>> = Global::new(Cell::new(None));

/// For start-up.
pub fn before_autoloaders(php: &Php, reveal: Reveal) {
    unsafe extern "C" fn load(name: *mut zend_string, lowercase: *mut zend_string) -> *mut zend_class_entry {
        // SAFETY: the engine calls this on its thread with two live strings, and the previous one as it would have.
        unsafe {
            let php = &mut Php::assume();
            match HOOK.get(php) {
                Some((reveal, _)) if reveal(php, &Name::new(name), bytes(lowercase)) => {
                    autoload::class(bytes(lowercase))
                }
                Some((_, previous)) => previous(name, lowercase),
                None => null_mut(),
            }
        }
    }
    // SAFETY: start-up has one thread, and `load` calls the function that it replaces.
    HOOK.set(php, unsafe { (&raw mut zend_autoload).replace(Some(load)) }.map(|previous| (reveal, previous)));
}
