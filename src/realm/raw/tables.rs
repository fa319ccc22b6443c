//! A realm's tables of functions, classes and constants.
//!
//! Each starts with the entries that all realms share, in the same places as in the worker's, since compiled code may
//! name a built-in function by its place. The realm's own follow, and can be moved to another such set of tables.

use std::cell::Cell;
use std::mem::{swap, zeroed};

use ext_php_rs::ffi::{self, Bucket, HashTable, compiler_globals, zend_class_entry};

use super::engine::Arena;
use crate::engine::Php;
use crate::engine::hash::{self, buckets, pointer};
use crate::engine::presence::{Presence, Seat};
use crate::engine::raw::globals;

pub const FUNCTIONS: usize = 0;
pub const CLASSES: usize = 1;
pub const CONSTANTS: usize = 2;

static SEAT: Seat = Seat::new(Cell::new(false));

/// The three that the engine has.
pub fn running(_: &Php) -> [*mut HashTable; 3] {
    // SAFETY: read on PHP's thread.
    unsafe { [(*globals()).function_table, (*globals()).class_table, (*globals()).zend_constants] }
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
        ffi::zend_hash_extend(table, table.nNumUsed + entries.len() as u32, false);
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
pub struct Storage([HashTable; 3]);

impl Drop for Storage {
    fn drop(&mut self) {
        for table in &mut self.0 {
            // SAFETY: it is not used again. Once it is empty, destroying it releases no entry.
            unsafe {
                (table.nNumUsed, table.nNumOfElements) = (0, 0);
                ffi::zend_hash_destroy(table);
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
            let entries = &self.0[index];
            let mut table = hash::new(entries.len() as u32 + 256, (*models[index]).pDestructor, true);
            ffi::zend_hash_real_init_mixed(&mut table);
            table.nNextFreeElement = 0;
            append(&mut table, entries);
            table
        }))
    }
}

pub struct Tables {
    /// They stay at one address, since C code that waits may have it.
    headers: Box<[HashTable; 3]>,
    /// The realm's own, while the headers have no content.
    entries: Option<[Vec<Entry>; 3]>,
    /// What the next exchange gives the engine: the headers, or else the worker's.
    next: [*mut HashTable; 3],
    presence: Presence,
}

impl Tables {
    pub fn new() -> Self {
        // SAFETY: a header is plain data, and these are not used until `take`.
        let mut headers: Box<[HashTable; 3]> = Box::new(unsafe { zeroed() });
        let next = headers.each_mut().map(std::ptr::from_mut);
        Self { headers, entries: Some(Default::default()), next, presence: Presence::default() }
    }

    #[inline]
    pub fn are_whole(&self) -> bool {
        self.entries.is_none()
    }

    /// For one that is whole.
    pub fn count_own(&self, base: &Base) -> usize {
        let own = |(index, table): (usize, &HashTable)| (table.nNumUsed as usize).saturating_sub(base.count(index));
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
        if !self.are_whole() || self.presence.is_in() {
            return None;
        }
        // SAFETY: each table starts with the shared entries, and the header that is left behind is not used.
        unsafe {
            self.entries = Some(std::array::from_fn(|index| {
                let table = &mut self.headers[index];
                let own = buckets(table)[base.count(index)..].iter().map(entry).collect();
                ffi::zend_hash_discard(table, base.count(index) as u32);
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
        self.presence.toggle(php, &SEAT);
        let [functions, classes, constants] = std::mem::replace(&mut self.next, running(php));
        // SAFETY: the tables are live until the next exchange, since these cannot be given up or dropped meanwhile.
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

impl Drop for Tables {
    fn drop(&mut self) {
        assert!(!self.presence.is_in());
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

    /// # Safety
    /// No object needs them, and the realm's values have been released. `arena` is that of the same realm.
    pub unsafe fn free(self, php: &mut Php, arena: Arena) {
        for (table, mut entries) in running(php).into_iter().zip(self.0) {
            for entry in entries.iter_mut().rev().filter(|entry| pointer::<()>(entry).is_some()) {
                // SAFETY: as the engine empties such a table. The realm's values are gone, so no PHP code runs.
                unsafe {
                    if let Some(destructor) = (*table).pDestructor {
                        destructor(&mut entry.val);
                    }
                    if !entry.key.is_null() {
                        ffi::ext_php_rs_zend_string_release(entry.key);
                    }
                }
            }
        }
        // SAFETY: the code in it has just been freed.
        unsafe { arena.free() };
    }
}
