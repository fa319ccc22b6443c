//! Lifts the engine's marks against recursion while the stack that set them is not running.
//!
//! Each stack lifts its own when it is left, so any that is found is the running one's.

use std::ffi::c_int;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, GC_PROTECTED, HashTable, zend_object, zend_std_get_gc};
use ext_php_rs::types::Zval;

use super::locals;
use crate::engine::Php;
use crate::engine::frame::Frame;
use crate::engine::raw::{USER, borrowed, direct, globals, kind, referent, values};
use crate::engine::record::View;
use crate::engine::value::Value;

/// The guards against recursion in __get() and its kin.
const PROPERTY_GUARDS: u32 = 0xf;
/// On a constant whose expression is being evaluated.
const VISITED: u32 = 0x80;
/// From PHP 8.3, the bits of an object's guard that are marks.
#[cfg(php83)]
const MARKS_IN_GUARD: u32 = !ffi::ZEND_GUARD_PROPERTY_MASK;
#[cfg(not(php83))]
const MARKS_IN_GUARD: u32 = 0;

unsafe extern "C" {
    fn phasync_changed_class_data(class: *mut ffi::zend_class_entry) -> *mut ffi::zend_class_mutable_data;
}

/// Returns true for the opcodes that may compare their operands.
fn compares(opcode: u8) -> bool {
    match opcode.into() {
        ffi::ZEND_IS_EQUAL | ffi::ZEND_IS_NOT_EQUAL | ffi::ZEND_CASE => true,
        ffi::ZEND_IS_SMALLER | ffi::ZEND_IS_SMALLER_OR_EQUAL | ffi::ZEND_SPACESHIP => true,
        #[cfg(php84)]
        ffi::ZEND_FRAMELESS_ICALL_2 | ffi::ZEND_FRAMELESS_ICALL_3 => true,
        _ => false,
    }
}

/// The slot after an object's properties, if its class has guards.
///
/// # Safety
/// `object` is live.
unsafe fn guard_slot(object: *mut zend_object) -> Option<*mut Zval> {
    // SAFETY: the caller vouches for the object.
    let (flags, count) = unsafe { ((*(*object).ce).ce_flags, (*(*object).ce).default_properties_count) };
    (flags & ffi::ZEND_ACC_USE_GUARDS != 0).then(|| property(object, count))
}

fn property(object: *mut zend_object, index: c_int) -> *mut Zval {
    let first = object.wrapping_byte_add(std::mem::offset_of!(zend_object, properties_table)).cast::<Zval>();
    first.wrapping_add(index as usize)
}

/// Returns true if the object shows a table that is not its own, as an ArrayObject does.
///
/// # Safety
/// `object` is live.
unsafe fn has_storage(object: *mut zend_object) -> bool {
    // SAFETY: the caller vouches for the object.
    let handlers = unsafe { &*(*object).handlers };
    handlers.get_gc.map(|get| get as *const ()) != Some(zend_std_get_gc as *const ())
        && (handlers.get_properties_for.is_some()
            || handlers.get_properties.map(|get| get as *const ()) != Some(ffi::zend_std_get_properties as *const ()))
}

#[derive(Default)]
pub struct Marks {
    words: Vec<(*mut u32, u32)>,
    /// The arrays and objects that they are in, which C code is going through and does not hold.
    holders: Vec<Value>,
}

impl Marks {
    /// Clears the bits of `mask`. Returns true if any was set.
    ///
    /// # Safety
    /// `word` is in `holder`, or without one lasts until `restore`.
    unsafe fn lift_bits(&mut self, word: *mut u32, mask: u32, holder: Option<&Zval>) -> bool {
        // SAFETY: the caller vouches for the word.
        unsafe {
            let bits = *word & mask;
            if bits != 0 {
                *word &= !bits;
                self.words.push((word, bits));
                self.holders.extend(holder.map(Value::exact_copy));
            }
            bits != 0
        }
    }

    /// # Safety
    /// `array` is null or live.
    unsafe fn lift_array(&mut self, array: *mut HashTable) -> bool {
        // SAFETY: the caller vouches for the array. An immutable one is never marked, nor written to.
        unsafe {
            !array.is_null()
                && (*array).gc.u.type_info & ffi::GC_IMMUTABLE == 0
                && self.lift_bits(
                    &raw mut (*array).gc.u.type_info,
                    GC_PROTECTED,
                    Some(&borrowed(ffi::IS_ARRAY_EX, array)),
                )
        }
    }

    /// # Safety
    /// `object` is live.
    unsafe fn lift_storage(&mut self, object: *mut zend_object) {
        let (mut held, mut count, mut index) = (null_mut(), 0, 0);
        // SAFETY: the caller vouches for the object, whose handler gives that many values.
        unsafe {
            let Some(list) = (*(*object).handlers).get_gc else { return };
            list(object, &mut held, &mut count);
            while index < count {
                // All objects share one place for such a list.
                if self.follow(&*held.add(index as usize), -1) {
                    list(object, &mut held, &mut count);
                }
                index += 1;
            }
        }
    }

    /// Follows the marks from `value` down, and returns true if it had one. It also looks into what has none, `depth`
    /// levels deep. Below 0 it does not look into an object's storage either.
    fn follow(&mut self, value: &Zval, depth: i32) -> bool {
        let value = referent(direct(value));
        // SAFETY: the value holds what it points to, and no PHP code runs here.
        unsafe {
            let (was_marked, table, object) = match kind(value) {
                ffi::IS_ARRAY => (self.lift_array(value.value.arr), value.value.arr, None),
                ffi::IS_OBJECT => {
                    let object = value.value.obj;
                    let mut was_marked = self.lift_bits(&raw mut (*object).gc.u.type_info, GC_PROTECTED, Some(value));
                    if let Some(slot) = guard_slot(object) {
                        was_marked |= self.lift_bits(&raw mut (*slot).u2.extra, MARKS_IN_GUARD, Some(value));
                    }
                    was_marked |= self.lift_array((*object).properties);
                    if depth >= 0 && has_storage(object) {
                        self.lift_storage(object);
                    }
                    (was_marked, (*object).properties, Some(object))
                }
                _ => return false,
            };
            if !was_marked && depth <= 0 {
                return false;
            }
            let depth = if was_marked { 0 } else { depth - 1 };
            if let Some(object) = object {
                for index in 0..(*(*object).ce).default_properties_count {
                    self.follow(&*property(object, index), depth);
                }
            }
            if !table.is_null() {
                for element in values(table).filter(|element| View::new(element).is_counted()) {
                    self.follow(element, depth);
                }
            }
            was_marked
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Lifts the marks on the arguments of an internal function, or on the operands of an opcode that compares.
    pub fn lift_operands(&mut self, _: &Php, frame: Frame) {
        // SAFETY: the frame is in the middle of that call or opcode, and has yet to free them.
        unsafe {
            if frame.is_internal() {
                for index in 0..frame.argument_count() as usize {
                    self.follow(&*frame.as_ptr().add(1).cast::<Zval>().add(index), 1);
                }
                return;
            }
            let op = &*frame.data().opline;
            for (operand_type, offset) in [(op.op1_type, op.op1.var), (op.op2_type, op.op2.var)] {
                if compares(op.opcode) && u32::from(operand_type) != ffi::IS_CONST {
                    self.follow(&*frame.as_ptr().byte_add(offset as usize).cast(), 1);
                }
            }
        }
    }

    /// Lifts the marks on the object of a method that the engine has called, and its guards.
    pub fn lift_object(&mut self, _: &Php, frame: Frame) {
        let this = &frame.data().This;
        if kind(this) != ffi::IS_OBJECT {
            return;
        }
        // SAFETY: the frame holds the object, and the engine does so for as long as a guard is set.
        unsafe {
            if let Some(slot) = guard_slot(this.value.obj) {
                // The slot has room for one name, and would go to another as soon as it is clear. A table is for good.
                for name in [ffi::zend_one_char_string[0], ffi::zend_one_char_string[1]] {
                    if kind(&*slot) == ffi::IS_STRING && (*slot).u2.extra & PROPERTY_GUARDS != 0 {
                        ffi::zend_get_property_guard(this.value.obj, name);
                    }
                }
                if kind(&*slot) == ffi::IS_ARRAY {
                    for guard in values((*slot).value.arr) {
                        self.lift_bits(guard.value.ptr.map_addr(|address| address & !1).cast(), PROPERTY_GUARDS, None);
                    }
                }
            }
        }
        self.follow(this, 0);
    }

    /// Lifts the marks on what only a variable of C code holds, such as the result of a jsonSerialize().
    pub fn lift_locals(&mut self, php: &Php) {
        // SAFETY: no PHP code runs meanwhile.
        locals::each(php, |value| _ = self.follow(unsafe { value.zval() }, 0));
    }

    pub fn lift_constants(&mut self, _: &Php) {
        // SAFETY: the tables hold pointers to classes and to their constants, which last as long as the request.
        unsafe {
            for class in values((*globals()).class_table).map(|class| class.value.ce) {
                if (*class).type_ as u8 == USER && (*class).ce_flags & ffi::ZEND_ACC_HAS_AST_CONSTANTS != 0 {
                    let changed = phasync_changed_class_data(class).as_ref().map(|data| data.constants_table);
                    let constants =
                        changed.filter(|table| !table.is_null()).unwrap_or(&raw mut (*class).constants_table);
                    for constant in values(constants).map(|it| it.value.ptr.cast::<ffi::zend_class_constant>()) {
                        self.lift_bits(&raw mut (*constant).value.u2.constant_flags, VISITED, None);
                    }
                }
            }
        }
    }

    /// Sets them again. Returns what all others have let go of meanwhile: the C code may still be in it.
    pub fn restore(self, _: &Php) -> Vec<Value> {
        for (word, bits) in self.words {
            // SAFETY: each word is in a holder, in the guards of an object that the engine holds, or in a class.
            unsafe { *word |= bits };
        }
        self.holders.into_iter().filter_map(Value::unless_shared).collect()
    }
}
