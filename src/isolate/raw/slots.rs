//! One static property or static variable. Compiled code holds its address, so values are moved in and out of it.
//!
//! Nothing here runs PHP code, but for dropping a `Kept` or a `Value`.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use ext_php_rs::ffi::{self, HashTable, zend_op_array, zend_property_info, zend_reference, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::members::{is_typed, note_holder};
use crate::engine::raw::{bytes, kind};
use crate::engine::record::View;
use crate::engine::value::{self, Value};
use crate::engine::{Php, hash, quietly};

unsafe extern "C" {
    fn phasync_new_reference(reference: *mut Zval, value: *const Zval);
}

/// Where the engine keeps the address of a table: an odd offset into this request's map, or an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cell(pub usize);

impl Cell {
    /// # Safety
    /// `field` is a map pointer of a class or function that lasts as long as the request.
    pub(super) unsafe fn of<T>(field: *const *mut T) -> Self {
        // SAFETY: the caller vouches for the field.
        let content = unsafe { field.read() }.addr();
        Self(if content & 1 == 1 { content } else { field.expose_provenance() })
    }

    #[inline]
    pub fn table(self) -> *mut c_void {
        // SAFETY: `of` was given a field that is still there, and the map has each offset that a field has.
        unsafe {
            let base = if self.0 & 1 == 1 { ffi::compiler_globals.map_ptr_base.expose_provenance() } else { 0 };
            std::ptr::with_exposed_provenance::<*mut c_void>(base.wrapping_add(self.0)).read()
        }
    }
}

pub(super) struct Origin {
    /// Null for a variable.
    pub property: *mut zend_property_info,
    pub file: *mut zend_string,
    /// For a variable whose table the engine may free: where that is, whose it is, and the index in it.
    pub fragile: Option<(Cell, *mut zend_op_array, usize)>,
}

pub struct Slot {
    place: *mut Zval,
    /// What is in the place outside any isolate. Counting it makes a write to an array or string a change of address.
    base: Value,
    origin: Box<Origin>,
}

/// The value of a slot, while another is in it.
pub struct Kept(Value, *mut zend_property_info);

/// The copies that one isolate has got of references, so that statics which share one go on doing so.
#[derive(Default)]
pub struct Aliases(Vec<(*mut zend_reference, *mut zend_reference)>);

impl Slot {
    /// # Safety
    /// `place` lasts the request, or for as long as `origin` says. `default` is live.
    pub(super) unsafe fn new(place: *mut Zval, default: *const Zval, origin: Origin) -> Self {
        // SAFETY: the caller vouches for the default.
        Self { place, base: Value::exact_copy(unsafe { &*default }), origin: Box::new(origin) }
    }

    #[inline]
    pub fn has_changed(&self) -> bool {
        let base = self.base.zval();
        // SAFETY: the place is live, and every variant of the unions is plain data.
        unsafe {
            ((*self.place).value.lval ^ base.value.lval) | i64::from((*self.place).u1.type_info ^ base.u1.type_info)
                != 0
        }
    }

    /// A write through a reference does not show in the slot.
    pub fn has_reference_as_base(&self) -> bool {
        kind(self.base.zval()) == ffi::IS_REFERENCE
    }

    pub fn base_may_hold_objects(&self) -> bool {
        matches!(kind(self.base.zval()), ffi::IS_ARRAY..=ffi::IS_REFERENCE) && self.base.view().is_counted()
    }

    pub fn is_declared_in(&self, file: &[u8]) -> bool {
        // SAFETY: a class or function holds the name of its file.
        unsafe { bytes(self.origin.file) == file }
    }

    pub fn is_fragile(&self) -> bool {
        self.origin.fragile.is_some()
    }

    /// If the engine has freed its table, moves it to a place of its own, and returns where it was.
    pub(super) fn retire_if_freed(&mut self) -> Option<(Cell, *mut zend_op_array, usize)> {
        let (cell, _, index) = self.origin.fragile?;
        let table = cell.table().cast::<HashTable>();
        // SAFETY: the cell has null or the function's table, which has that many buckets.
        if !table.is_null() && unsafe { &raw mut (*(*table).__bindgen_anon_1.arData.add(index)).val } == self.place {
            return None;
        }
        self.forget_base().leak_in_request();
        self.place = Value::exact_copy(self.base.zval()).leak_in_request();
        self.origin.fragile.take()
    }

    #[inline]
    pub fn exchange(&self, kept: &mut Kept) {
        // SAFETY: the place is live.
        hash::swap_values(unsafe { &mut *self.place }, kept.0.zval_mut());
    }

    /// Takes out what is in it, and puts the base back. That must be no reference.
    pub fn restore(&mut self) -> Kept {
        self.evaluate_base();
        let mut kept = Kept(Value::exact_copy(self.base.zval()), self.origin.property);
        self.exchange(&mut kept);
        kept
    }

    /// Like `restore`, for a base that may be a reference, which the slot then shares again.
    pub fn roll_back(&mut self) -> Kept {
        // SAFETY: the base is about to be in the property.
        unsafe { note_holder(self.base.zval(), self.origin.property, true) };
        self.restore()
    }

    /// Makes what is in it the base, and returns the last.
    pub fn rebase(&mut self) -> Value {
        // SAFETY: the place is live.
        std::mem::replace(&mut self.base, Value::exact_copy(unsafe { &*self.place }))
    }

    /// Takes the base out. The slot then counts as changed, until `rebase`.
    pub fn forget_base(&mut self) -> Value {
        let mut never_there = Zval::new();
        (never_there.value.lval, never_there.u1.type_info) = (-1, ffi::IS_NULL);
        std::mem::replace(&mut self.base, Value::new(never_there))
    }

    /// Copies the base for an isolate, in a reference of its own if it is in one.
    pub fn copy_base(&mut self, aliases: &mut Aliases) -> Kept {
        self.evaluate_base();
        self.copy_of(&self.base, aliases)
    }

    pub fn copy(&self, kept: &Kept) -> Kept {
        self.copy_of(&kept.0, &mut Aliases::default())
    }

    fn copy_of(&self, value: &Value, aliases: &mut Aliases) -> Kept {
        let (value, property) = (value.zval(), self.origin.property);
        if kind(value) != ffi::IS_REFERENCE {
            return Kept(Value::exact_copy(value), property);
        }
        let mut copy = Zval::new();
        // SAFETY: the value is a reference, and each copy in `aliases` is held by a `Kept` of the same isolate.
        unsafe {
            match aliases.0.iter().find(|alias| alias.0 == value.value.ref_) {
                Some(&(_, made)) => {
                    (*made).gc.refcount += 1;
                    (copy.value.ref_, copy.u1) = (made, value.u1);
                }
                None => {
                    phasync_new_reference(&mut copy, &(*value.value.ref_).val);
                    aliases.0.push((value.value.ref_, copy.value.ref_));
                }
            }
            note_holder(&copy, property, true);
        }
        Kept(Value::new(copy), property)
    }

    /// The engine evaluates the default of a property once for the process, in whichever isolate comes first.
    fn evaluate_base(&mut self) {
        let property = self.origin.property;
        // SAFETY: the place is live, the base is the slot's own, and a slot cannot leave PHP's thread.
        unsafe {
            let is_due = kind(self.base.zval()) == ffi::IS_CONSTANT_AST && kind(&*self.place) != ffi::IS_CONSTANT_AST;
            if is_due && !property.is_null() {
                quietly(&Php::assume(), || evaluate(&mut self.base, property));
            }
        }
    }
}

/// Evaluates the default of a property as the engine does. If that fails, the property is left without a value.
///
/// # Safety
/// `property` is live.
unsafe fn evaluate(default: &mut Value, property: *mut zend_property_info) {
    // SAFETY: the caller vouches for the property. The engine replaces the value in place.
    unsafe {
        let is_typed = is_typed(&*property);
        if ffi::zval_update_constant_ex(default.zval_mut(), (*property).ce) != ffi::ZEND_RESULT_CODE_SUCCESS
            || is_typed && !ffi::zend_verify_property_type(property, default.zval_mut(), true)
        {
            let mut nothing = Zval::new();
            nothing.u1.type_info = if is_typed { ffi::IS_UNDEF } else { ffi::IS_NULL };
            drop(std::mem::replace(default, Value::new(nothing)).unless_shared());
        }
    }
}

impl Kept {
    pub fn view(&self) -> View<'_> {
        self.0.view()
    }

    /// Returns a copy for the same slot of another isolate.
    pub fn share(&self) -> Self {
        // SAFETY: dropping the copy takes the holder out again.
        unsafe { note_holder(self.0.zval(), self.1, true) };
        Self(Value::exact_copy(self.0.zval()), self.1)
    }

    pub fn into_value(self) -> Value {
        let kept = ManuallyDrop::new(self);
        kept.leave_reference();
        // SAFETY: `kept` is not used or dropped afterwards.
        unsafe { (&raw const kept.0).read() }
    }

    fn leave_reference(&self) {
        if kind(self.0.zval()) == ffi::IS_REFERENCE && value::may_release() {
            // SAFETY: a reference that has been in the property, or was made for it, has it as a holder.
            unsafe { note_holder(self.0.zval(), self.1, false) };
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.leave_reference();
    }
}
