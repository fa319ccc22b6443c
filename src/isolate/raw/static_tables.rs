//! Finds the tables that hold static properties and static variables, as classes and functions are declared.
//!
//! The engine makes each table on first use and tells nobody, so those that it has yet to make are polled.

use ext_php_rs::ffi::{self, Bucket, HashTable, zend_class_entry, zend_function, zend_op_array, zend_property_info};
use ext_php_rs::types::Zval;
use rustc_hash::FxHashSet;

use super::slots::{Cell, Origin, Slot};
use crate::engine::Php;
use crate::engine::hash::{self, pointer};
use crate::engine::members::{has_statics, is_user_class, methods};
use crate::engine::raw::{bytes, globals};
use crate::runtime::library;

unsafe extern "C" {
    fn phasync_has_attribute(attributes: *mut HashTable, lowercase: *const u8, length: usize) -> bool;
}

#[derive(Clone, Copy)]
enum Owner {
    Class(*mut zend_class_entry),
    Function(*mut zend_op_array),
}

/// How far one of the engine's tables has been read. It is read again from the start if its entries have moved.
#[derive(Default)]
struct Cursor {
    count: u32,
    last_hash: u64,
}

impl Cursor {
    /// # Safety
    /// `table` is live.
    #[inline]
    unsafe fn advance<'a>(&mut self, table: *const HashTable) -> (usize, &'a [Bucket]) {
        // SAFETY: the caller vouches for the table.
        let buckets = unsafe { hash::buckets(table) };
        let last = (self.count as usize).checked_sub(1).and_then(|index| buckets.get(index));
        let start = if last.is_some_and(|last| last.h == self.last_hash) { self.count as usize } else { 0 };
        *self = Self { count: buckets.len() as u32, last_hash: buckets.last().map_or(0, |last| last.h) };
        (start, buckets)
    }
}

#[derive(Default)]
pub struct Finder {
    classes: Cursor,
    functions: Cursor,
    /// The places in the class table of those that are compiled and not yet declared.
    unlinked: Vec<usize>,
    /// Apart from `owners`, to keep the poll short.
    unmade: Vec<Cell>,
    owners: Vec<Owner>,
    seen: FxHashSet<Cell>,
    /// If there is one, it alone says which classes are shared.
    spares: Option<Box<dyn Fn(u32) -> bool>>,
}

/// # Safety
/// `attributes` is null or live, and this is PHP's thread.
pub unsafe fn is_shared(attributes: *mut HashTable) -> bool {
    // SAFETY: the caller vouches for the table and the thread.
    unsafe {
        !attributes.is_null()
            && library::get(&Php::assume())
                .is_some_and(|library| phasync_has_attribute(attributes, library.shared.as_ptr(), library.shared.len()))
    }
}

/// Returns true if `class` is the library's, or has the attribute.
///
/// # Safety
/// `class` is live, and this is PHP's thread.
pub unsafe fn is_shared_class(class: *const zend_class_entry) -> bool {
    // SAFETY: the caller vouches for the class.
    unsafe {
        is_user_class(&*class) && library::has_file(&Php::assume(), bytes((*class).info.user.filename))
            || is_shared((*class).attributes)
    }
}

impl Finder {
    /// One that pays no heed to the attribute `Shared`. `spares` gets a class as the census numbers it.
    pub fn sparing(spares: impl Fn(u32) -> bool + 'static) -> Self {
        Self { spares: Some(Box::new(spares)), ..Self::default() }
    }

    /// # Safety
    /// Each is null or live.
    unsafe fn spares(&self, class: *mut zend_class_entry, attributes: *mut HashTable) -> bool {
        match &self.spares {
            Some(spares) => spares(crate::engine::census::class_number(class)),
            // SAFETY: the caller vouches for both.
            None => unsafe { is_shared(attributes) || !class.is_null() && is_shared_class(class) },
        }
    }

    /// Shows `found` each slot of the tables that have been made since the last call, but for the shared ones.
    #[inline]
    pub fn poll(&mut self, _: &Php, found: impl FnMut(Slot)) {
        // SAFETY: the engine's tables hold classes and functions, and those that are declared last the request.
        unsafe {
            let (start, classes) = self.classes.advance((*globals()).class_table);
            let is_linked = |class: *mut zend_class_entry| (*class).ce_flags & ffi::ZEND_ACC_LINKED != 0;
            let has_changed = |at: &usize| classes.get(*at).and_then(pointer).is_none_or(is_linked);
            if start < classes.len() || self.unlinked.iter().any(has_changed) {
                self.read_classes(start, classes);
            }
            let (start, functions) = self.functions.advance((*globals()).function_table);
            for function in functions[start..].iter().filter_map(pointer) {
                self.add_function(function);
            }
            if self.unmade.iter().fold(0, |all, cell| all | cell.table().addr()) != 0 {
                self.take_made(found);
            }
        }
    }

    /// # Safety
    /// `classes` are the buckets of the class table.
    #[cold]
    unsafe fn read_classes(&mut self, start: usize, classes: &[Bucket]) {
        let earlier = std::mem::take(&mut self.unlinked).into_iter().filter(|at| *at < start);
        for at in earlier.chain(start..classes.len()) {
            let Some(class) = pointer::<zend_class_entry>(&classes[at]) else { continue };
            // SAFETY: the table holds the class, and one that is linked lasts the request.
            unsafe {
                if !is_user_class(&*class) {
                    continue;
                }
                let has_own = (*class).default_static_members_count > 0;
                if (*class).ce_flags & ffi::ZEND_ACC_LINKED == 0 {
                    if has_own || methods(class).any(|method| has_statics(&*method)) || (*class).num_traits > 0 {
                        self.unlinked.push(at);
                    }
                    continue;
                }
                if has_own && !self.spares(class, std::ptr::null_mut()) {
                    self.add(Cell::of(&raw const (*class).static_members_table__ptr), Owner::Class(class));
                }
                for function in methods(class) {
                    self.add_function(function);
                }
            }
        }
    }

    /// # Safety
    /// `function` lasts the request.
    unsafe fn add_function(&mut self, function: *mut zend_function) {
        // SAFETY: the caller vouches for the function, and its type is checked first.
        unsafe {
            let code = &raw mut (*function).op_array;
            if has_statics(&*function) && !self.spares((*code).scope, (*code).attributes) {
                self.add(Cell::of(&raw const (*code).static_variables_ptr__ptr), Owner::Function(code));
            }
        }
    }

    fn add(&mut self, cell: Cell, owner: Owner) {
        if self.seen.insert(cell) {
            self.unmade.push(cell);
            self.owners.push(owner);
        }
    }

    /// Call this for each fragile slot before any use of it, whenever PHP code has run. If the engine has freed its
    /// table, it becomes a slot that nothing uses, and this looks out for the next table.
    pub fn check(&mut self, slot: &mut Slot) {
        if let Some((cell, function, 0)) = slot.retire_if_freed() {
            self.seen.remove(&cell);
            self.add(cell, Owner::Function(function));
        }
    }

    #[cold]
    fn take_made(&mut self, mut found: impl FnMut(Slot)) {
        let mut index = 0;
        while let Some(&cell) = self.unmade.get(index) {
            if cell.table().is_null() {
                index += 1;
                continue;
            }
            self.unmade.swap_remove(index);
            // SAFETY: the owner lasts the request, and the table is its own.
            unsafe {
                match self.owners.swap_remove(index) {
                    Owner::Class(class) => properties(self, class, cell.table().cast(), &mut found),
                    // A copy of an inherited method can have a cell of its own for the same table.
                    Owner::Function(code) if self.seen.insert(Cell(cell.table().addr())) || is_fragile(code) => {
                        variables(code, cell, &mut found);
                    }
                    Owner::Function(_) => {}
                }
            }
        }
    }
}

/// The engine frees the table of a function that is declared under a condition, when the file or function around it ends.
///
/// # Safety
/// `code` is live.
unsafe fn is_fragile(code: *mut zend_op_array) -> bool {
    // SAFETY: the caller vouches for the function.
    unsafe { (*code).scope.is_null() && (*code).fn_flags & ffi::ZEND_ACC_TOP_LEVEL == 0 }
}

/// # Safety
/// `table` is that of the static properties of `class`.
unsafe fn properties(finder: &Finder, class: *mut zend_class_entry, table: *mut Zval, found: &mut impl FnMut(Slot)) {
    // SAFETY: a static property has its index in both tables as its offset.
    unsafe {
        for property in hash::each::<zend_property_info>(&raw const (*class).properties_info) {
            let index = (*property).offset as usize;
            let is_static = (*property).flags & ffi::ZEND_ACC_STATIC != 0;
            if is_static
                && !(*table.add(index)).is_indirect()
                && !finder.spares(std::ptr::null_mut(), (*property).attributes)
            {
                let origin = Origin { property, file: (*class).info.user.filename, fragile: None };
                found(Slot::new(table.add(index), (*class).default_static_members_table.add(index), origin));
            }
        }
    }
}

/// # Safety
/// `cell` has the table of `code`.
unsafe fn variables(code: *mut zend_op_array, cell: Cell, found: &mut impl FnMut(Slot)) {
    // SAFETY: the table is a copy of the defaults, bucket for bucket, and never grows.
    unsafe {
        let (table, defaults) = (cell.table().cast::<HashTable>(), (*code).static_variables);
        for index in 0..(*table).nNumUsed.min((*defaults).nNumUsed) as usize {
            let [place, default] = [table, defaults].map(|of| &raw mut (*(*of).__bindgen_anon_1.arData.add(index)).val);
            let fragile = is_fragile(code).then_some((cell, code, index));
            found(Slot::new(
                place,
                default,
                Origin { property: std::ptr::null_mut(), file: (*code).filename, fragile },
            ));
        }
    }
}
