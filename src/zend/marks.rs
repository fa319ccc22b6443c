//! Lifts the engine's marks against recursion while the stack that set them is not running.
//!
//! Each stack lifts its own when it is left, so any that is found is the running one's.

use std::ffi::c_int;

use ext_php_rs::ffi::{zend_execute_data, zend_object};
use ext_php_rs::types::Zval;

use super::frame::Frame;
use super::locals;
use super::php::Php;
use super::record::View;
use super::value::Value;

#[repr(C)]
struct Collector<'a> {
    lifted: extern "C" fn(&mut Marks, *mut u32, u32, Option<&Zval>),
    marks: &'a mut Marks,
}

unsafe extern "C" {
    fn phasync_lift_marks(to: *mut std::ffi::c_void, value: *const Zval, leeway: c_int) -> bool;
    fn phasync_lift_operands(to: *mut std::ffi::c_void, frame: *mut zend_execute_data);
    fn phasync_lift_guards(to: *mut std::ffi::c_void, object: *mut zend_object);
    fn phasync_lift_constants(to: *mut std::ffi::c_void);
}

#[derive(Default)]
pub struct Marks {
    words: Vec<(*mut u32, u32)>,
    /// The arrays and objects that they are in, which C code is going through and does not hold.
    holders: Vec<Value>,
}

impl Marks {
    fn collect(&mut self, search: impl FnOnce(*mut std::ffi::c_void)) {
        #[allow(improper_ctypes_definitions)]
        extern "C" fn lifted(marks: &mut Marks, word: *mut u32, bits: u32, holder: Option<&Zval>) {
            marks.words.push((word, bits));
            marks.holders.extend(holder.map(Value::exact_copy));
        }
        search(std::ptr::from_mut(&mut Collector { lifted, marks: self }).cast());
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Those on `value`, and on what they lead to from there.
    pub fn lift(&mut self, _: &Php, value: View) {
        // SAFETY: the value is live.
        self.collect(|to| _ = unsafe { phasync_lift_marks(to, value.zval(), 0) });
    }

    /// Those on what `frame` is working on, which must be in the middle of an opcode or an internal function.
    pub fn lift_operands(&mut self, _: &Php, frame: Frame) {
        // SAFETY: the frame is live, and has yet to free them.
        self.collect(|to| unsafe { phasync_lift_operands(to, frame.as_ptr()) });
    }

    /// Those on the object of a method that the engine has called, and its guards.
    pub fn lift_object(&mut self, _: &Php, frame: Frame) {
        let this = &frame.data().This;
        if this.is_object() {
            // SAFETY: the frame holds the object.
            self.collect(|to| unsafe {
                phasync_lift_guards(to, this.value.obj);
                phasync_lift_marks(to, this, 0);
            });
        }
    }

    /// Those on what only a variable of C code holds, such as the result of a jsonSerialize().
    pub fn lift_locals(&mut self, php: &Php) {
        locals::each(php, |value| self.lift(php, value));
    }

    pub fn lift_constants(&mut self, _: &Php) {
        // SAFETY: it reads the table of classes, and they last as long as the request.
        self.collect(|to| unsafe { phasync_lift_constants(to) });
    }

    /// Sets them again. Returns what all others have let go of meanwhile: the C code may still be in it.
    pub fn restore(self, _: &Php) -> Vec<Value> {
        // SAFETY: each word is in a holder, in the guards of an object that the engine holds, or in a class.
        self.words.into_iter().for_each(|(word, bits)| unsafe { *word |= bits });
        self.holders.into_iter().filter_map(Value::unless_shared).collect()
    }
}
