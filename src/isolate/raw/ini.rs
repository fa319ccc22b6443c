//! The INI settings that have been changed at run time, as a set that can be put in the place of another.

use std::cell::RefCell;
use std::ffi::c_int;
use std::rc::Rc;

use ext_php_rs::ffi::{self, zend_alter_ini_entry_ex, zend_ini_entry, zend_restore_ini_entry, zend_string};

use crate::engine::raw::{bytes, globals, values};
use crate::engine::value::Value;
use crate::engine::{Global, Php, quietly};

/// The stage at which the engine puts settings back, and at which they take any value that they have had.
const DEACTIVATE: c_int = ffi::ZEND_INI_STAGE_DEACTIVATE as c_int;
const SYSTEM: c_int = ffi::ZEND_INI_SYSTEM as c_int;

/// The numbers of the modules whose globals each realm has for itself.
pub static MODULES_OF_REALMS: Global<RefCell<Vec<c_int>>> = Global::new(RefCell::new(Vec::new()));

/// A setting, its value, and who may change it: a section of php.ini locks what it sets.
type Change = (*mut zend_ini_entry, Value, u8);

#[derive(Clone, Default)]
pub struct Changes(Option<Rc<[Change]>>);

impl Changes {
    fn all(&self) -> &[Change] {
        self.0.as_deref().unwrap_or_default()
    }

    /// Returns true if it has `entry` with the value that is in force.
    ///
    /// # Safety
    /// `entry` is live.
    unsafe fn agrees_with(&self, entry: *mut zend_ini_entry) -> bool {
        // SAFETY: the caller vouches for the entry, and each value is a string.
        unsafe {
            let is_same = |kept: *mut zend_string| kept == (*entry).value || bytes(kept) == bytes((*entry).value);
            (*entry).value != (*entry).orig_value
                && (*entry).modified != 0
                && self.all().iter().any(|(kept, value, by)| {
                    *kept == entry && *by == (*entry).modifiable && is_same(value.zval().value.str_)
                })
        }
    }

    /// Makes it the changes that are in force, of the settings whose names `is_swapped` picks.
    #[inline]
    pub fn capture(&mut self, _: &Php, is_swapped: fn(&[u8]) -> bool) {
        // SAFETY: the table is null, or holds the entries that are modified.
        unsafe {
            let table = (*globals()).modified_ini_directives;
            let entries = || {
                let all = table.as_ref().into_iter().flat_map(|table| values(table));
                all.map(|entry| entry.value.ptr.cast::<zend_ini_entry>())
                    .filter(|entry| (**entry).value != (**entry).orig_value && is_swapped(bytes((**entry).name)))
            };
            let agreeing = entries().try_fold(0, |count, entry| self.agrees_with(entry).then_some(count + 1));
            if agreeing != Some(self.all().len()) {
                self.0 =
                    Some(entries().map(|entry| (entry, Value::string((*entry).value), (*entry).modifiable)).collect());
            }
        }
    }

    /// Undoes the settings in force that write to the globals of a realm's module, which are about to move.
    #[inline]
    pub fn withdraw(&self, php: &Php) {
        for (entry, ..) in self.all() {
            // SAFETY: entries last as long as the process.
            unsafe {
                if MODULES_OF_REALMS.borrow(php).contains(&(**entry).module_number) {
                    quietly(php, || _ = zend_restore_ini_entry((**entry).name, DEACTIVATE));
                }
            }
        }
    }

    /// Puts it in force, in the place of `previous`.
    #[inline]
    pub fn apply(&self, php: &Php, previous: &Self) {
        // SAFETY: entries last as long as the process, and each value is a string.
        unsafe {
            if std::ptr::eq(self.all(), previous.all()) && self.all().iter().all(|kept| (*kept.0).modified != 0) {
                return;
            }
            quietly(php, || {
                for (entry, ..) in previous.all().iter().filter(|old| self.all().iter().all(|new| new.0 != old.0)) {
                    zend_restore_ini_entry((**entry).name, DEACTIVATE);
                }
                for (entry, value, by) in self.all().iter().filter(|new| !self.agrees_with(new.0)) {
                    zend_alter_ini_entry_ex((**entry).name, value.zval().value.str_, SYSTEM, DEACTIVATE, true);
                    (**entry).modifiable = *by;
                }
            });
        }
    }
}
