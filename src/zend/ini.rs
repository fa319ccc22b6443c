//! The INI settings that have been changed at run time, as a set that can be put in the place of another.

use std::ffi::c_int;
use std::rc::Rc;

use ext_php_rs::ffi::{zend_ini_entry, zend_string};

use super::php::Php;
use super::raw::{bytes, globals, quietly, values};
use super::value::Value;

/// The stage at which the engine puts settings back, and at which they take any value that they have had.
const DEACTIVATE: c_int = 1 << 3;
const SYSTEM: c_int = 1 << 2;

unsafe extern "C" {
    fn zend_alter_ini_entry_ex(
        name: *mut zend_string,
        value: *mut zend_string,
        by: c_int,
        stage: c_int,
        force: bool,
    ) -> c_int;
    fn zend_restore_ini_entry(name: *mut zend_string, stage: c_int) -> c_int;
}

#[derive(Clone, Default)]
pub struct Changes(Option<Rc<[(*mut zend_ini_entry, Value)]>>);

impl Changes {
    fn all(&self) -> &[(*mut zend_ini_entry, Value)] {
        self.0.as_deref().unwrap_or_default()
    }

    /// Whether it has `entry` with the value that is in force.
    ///
    /// # Safety
    /// `entry` is live.
    unsafe fn agrees_with(&self, entry: *mut zend_ini_entry) -> bool {
        // SAFETY: the caller vouches for the entry, and each value is a string.
        unsafe {
            let is_same = |kept: *mut zend_string| kept == (*entry).value || bytes(kept) == bytes((*entry).value);
            (*entry).value != (*entry).orig_value
                && (*entry).modified != 0
                && self.all().iter().any(|(kept, value)| *kept == entry && is_same(value.zval().value.str_))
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
                self.0 = Some(entries().map(|entry| (entry, Value::string((*entry).value))).collect());
            }
        }
    }

    /// Puts it in force, in the place of `previous`.
    #[inline]
    pub fn apply(&self, _: &Php, previous: &Self) {
        if std::ptr::eq(self.all(), previous.all()) {
            return;
        }
        // SAFETY: entries last as long as the process, and each value is a string.
        quietly(|| unsafe {
            for (entry, _) in previous.all().iter().filter(|old| self.all().iter().all(|new| new.0 != old.0)) {
                zend_restore_ini_entry((**entry).name, DEACTIVATE);
            }
            for (entry, value) in self.all().iter().filter(|new| !self.agrees_with(new.0)) {
                zend_alter_ini_entry_ex((**entry).name, value.zval().value.str_, SYSTEM, DEACTIVATE, true);
            }
        });
    }
}
