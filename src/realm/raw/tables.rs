//! A realm's tables of functions, classes and constants.
//!
//! Each starts with the entries that all realms share, in the same places as in the worker's, since compiled code may
//! name a built-in function by its place. The realm's own follow, and can be moved to another such set of tables.

use std::ffi::c_void;
use std::mem::{swap, zeroed};
use std::ptr::null;

use ext_php_rs::ffi::{self, Bucket, HashTable, zend_class_entry, zend_string};

use super::engine::Arena;
use crate::engine::Php;
use crate::engine::raw::{compiler_globals, globals, slice};

pub const FUNCTIONS: usize = 0;
pub const CLASSES: usize = 1;
pub const CONSTANTS: usize = 2;

unsafe extern "C" {
    fn _zend_hash_init(table: *mut HashTable, size: u32, destructor: *const c_void, persistent: bool);
    fn zend_hash_real_init_mixed(table: *mut HashTable);
    fn zend_hash_extend(table: *mut HashTable, size: u32, is_packed: bool);
    fn zend_hash_discard(table: *mut HashTable, count: u32);
    fn zend_hash_destroy(table: *mut HashTable);
    fn phasync_release_string(string: *mut zend_string);
}

/// The three that the engine has.
pub fn running(_: &Php) -> [*mut HashTable; 3] {
    // SAFETY: read on PHP's thread.
    unsafe { [(*globals()).function_table, (*globals()).class_table, (*globals()).zend_constants] }
}

/// With its holes.
///
/// # Safety
/// `table` is live and not packed, and is not changed while the result is used.
pub unsafe fn buckets<'a>(table: *const HashTable) -> &'a [Bucket] {
    // SAFETY: the table has that many buckets.
    unsafe { slice((*table).__bindgen_anon_1.arData, (*table).nNumUsed as usize) }
}

/// None for a hole.
pub fn pointer<T>(bucket: &Bucket) -> Option<*mut T> {
    // SAFETY: a bucket of these tables is undefined or a pointer.
    unsafe { (bucket.val.u1.type_info != ffi::IS_UNDEF).then(|| bucket.val.value.ptr.cast()) }
}

/// A bucket whose key and value are only borrowed, or only moved. `Bucket` itself would release its value.
pub type Entry = std::mem::ManuallyDrop<Bucket>;

pub fn entry(bucket: &Bucket) -> Entry {
    // SAFETY: the copy is never dropped.
    Entry::new(unsafe { std::ptr::read(bucket) })
}

/// Adds them as they are, holes too, and takes no reference.
///
/// # Safety
/// `table` is live, initialised and not packed, and has none of these keys.
unsafe fn append(table: &mut HashTable, entries: &[Entry]) {
    // SAFETY: the table has room once it is extended. Its hash lies below its buckets, where the mask's sign leads.
    unsafe {
        zend_hash_extend(table, table.nNumUsed + entries.len() as u32, false);
        let first = table.__bindgen_anon_1.arData;
        for entry in entries {
            let bucket = first.add(table.nNumUsed as usize);
            bucket.copy_from_nonoverlapping(&raw const **entry, 1);
            if pointer::<()>(entry).is_some() {
                let head = first.cast::<u32>().offset((entry.h as u32 | table.nTableMask) as i32 as isize);
                (*bucket).val.u2.next = head.replace(table.nNumUsed);
                table.nNumOfElements += 1;
            }
            table.nNumUsed += 1;
        }
    }
}

/// Tables that have only the shared entries.
pub struct Storage([Table; 3]);

type Table = std::mem::ManuallyDrop<HashTable>;

impl Drop for Storage {
    fn drop(&mut self) {
        for table in &mut self.0 {
            // SAFETY: it is not used again. Once it is empty, destroying it releases no entry.
            unsafe {
                (table.nNumUsed, table.nNumOfElements) = (0, 0);
                zend_hash_destroy(&mut **table);
            }
        }
    }
}

/// The entries that all realms share. The worker's tables hold their keys and values.
pub struct Base([Vec<Entry>; 3]);

impl Base {
    /// # Safety
    /// Each entry outlasts this, is no hole, and has a key that no other of its table has.
    pub unsafe fn new(entries: [Vec<Entry>; 3]) -> Self {
        Self(entries)
    }

    pub fn count(&self, table: usize) -> usize {
        self.0[table].len()
    }

    pub fn copy(&self, php: &Php) -> Storage {
        let models = running(php);
        // SAFETY: the engine initialises each table, and `new` was promised what `append` needs.
        Storage(std::array::from_fn(|index| unsafe {
            let (mut table, entries) = (Table::new(zeroed()), &self.0[index]);
            let destructor = (*models[index]).pDestructor.map_or(null(), |destructor| destructor as *const c_void);
            _zend_hash_init(&mut *table, entries.len() as u32 + 256, destructor, true);
            zend_hash_real_init_mixed(&mut *table);
            table.nNextFreeElement = 0;
            append(&mut table, entries);
            table
        }))
    }
}

pub struct Tables {
    /// They stay at one address, since C code that waits may have it.
    headers: Box<[Table; 3]>,
    /// The realm's own, while the headers have no content.
    entries: Option<[Vec<Entry>; 3]>,
    /// The worker's, while these are in the engine.
    displaced: Option<[*mut HashTable; 3]>,
}

impl Tables {
    pub fn new() -> Self {
        // SAFETY: a header is plain data, and these are not used until `take`.
        Self { headers: Box::new(unsafe { zeroed() }), entries: Some(Default::default()), displaced: None }
    }

    #[inline]
    pub fn are_whole(&self) -> bool {
        self.entries.is_none()
    }

    /// For one that is whole.
    pub fn count_own(&self, base: &Base) -> usize {
        let own = |(index, table): (usize, &Table)| (table.nNumUsed as usize).saturating_sub(base.count(index));
        self.headers.iter().enumerate().map(own).sum()
    }

    /// For one that is not whole.
    pub fn take(&mut self, _: &Php, storage: Storage) {
        let Some(entries) = self.entries.take() else { return };
        let mut storage = std::mem::ManuallyDrop::new(storage);
        swap(&mut *self.headers, &mut storage.0);
        for (table, entries) in self.headers.iter_mut().zip(entries) {
            // SAFETY: the entries come from a table that had the same shared ones.
            unsafe { append(table, &entries) };
        }
    }

    /// None while they are in the engine, or are not whole.
    pub fn give_up(&mut self, _: &Php, base: &Base) -> Option<Storage> {
        if !self.are_whole() || self.displaced.is_some() {
            return None;
        }
        // SAFETY: each table starts with the shared entries, and the header that is left behind is not used.
        unsafe {
            self.entries = Some(std::array::from_fn(|index| {
                let table = &mut *self.headers[index];
                let own = buckets(table)[base.count(index)..].iter().map(entry).collect();
                zend_hash_discard(table, base.count(index) as u32);
                own
            }));
            let mut tables = zeroed();
            swap(&mut *self.headers, &mut tables);
            Some(Storage(tables))
        }
    }

    /// Only whole ones enter the engine.
    #[inline]
    pub fn exchange(&mut self, php: &Php) {
        assert!(self.are_whole());
        let [functions, classes, constants] = self.displaced.take().unwrap_or_else(|| {
            self.displaced = Some(running(php));
            self.headers.each_mut().map(|table| &raw mut **table)
        });
        // SAFETY: the tables are live until the next exchange, since these cannot be given up meanwhile.
        unsafe {
            ((*globals()).function_table, compiler_globals.function_table) = (functions, functions);
            ((*globals()).class_table, compiler_globals.class_table) = (classes, classes);
            (*globals()).zend_constants = constants;
        }
    }

    /// After `give_up`, for a realm that has ended.
    pub fn take_entries(&mut self) -> Entries {
        Entries(self.entries.take().unwrap_or_default())
    }
}

/// What a realm has declared. Dropping it leaks that.
pub struct Entries([Vec<Entry>; 3]);

impl Entries {
    /// Whether a class is not OPcache's.
    pub fn has_own_classes(&self) -> bool {
        let mut classes = self.0[CLASSES].iter().filter_map(|entry| pointer::<zend_class_entry>(entry));
        // SAFETY: the entries hold their classes.
        classes.any(|class| unsafe { (*class).ce_flags } & ffi::ZEND_ACC_IMMUTABLE == 0)
    }

    /// No object may need them. `arena` is that of the same realm.
    pub fn free(self, php: &mut Php, arena: Arena) {
        for (table, mut entries) in running(php).into_iter().zip(self.0) {
            for entry in entries.iter_mut().rev().filter(|entry| pointer::<()>(entry).is_some()) {
                // SAFETY: as the engine empties such a table. The realm's values are gone, so no PHP code runs.
                unsafe {
                    if let Some(destructor) = (*table).pDestructor {
                        destructor(&mut entry.val);
                    }
                    if !entry.key.is_null() {
                        phasync_release_string(entry.key);
                    }
                }
            }
        }
        arena.free(php);
    }
}
