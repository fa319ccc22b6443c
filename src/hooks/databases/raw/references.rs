//! PHP references whose values can be exchanged in a switch, where no PHP code may run.

use ext_php_rs::types::Zval;

use crate::engine::value::Value;
use crate::engine::{Array, Php};

/// A counted PHP reference.
pub struct Reference(Value);

impl Reference {
    /// Returns the elements of `list` in twos. None unless all are references.
    pub fn pairs(list: &Array) -> Option<Vec<[Self; 2]>> {
        let mut references = Vec::new();
        for element in list.zval().array()?.values() {
            if !element.is_reference() {
                return None;
            }
            let mut copy = Zval::new();
            // SAFETY: the element is a reference, and the copy owns the count that is added.
            unsafe {
                (*element.value.ref_).gc.refcount += 1;
                (copy.value, copy.u1) = (element.value, element.u1);
            }
            references.push(Self(Value::new(copy)));
        }
        let mut references = references.into_iter();
        Some(std::iter::from_fn(|| Some([references.next()?, references.next()?])).collect())
    }

    fn target(&self) -> *mut Zval {
        // SAFETY: it is a reference, and this keeps it alive.
        unsafe { &raw mut (*self.0.zval().value.ref_).val }
    }

    pub fn swap(&self, _: &Php, other: &Self) {
        // SAFETY: both values are live, and each keeps one owner. The library pairs only values of one declared type.
        unsafe { std::ptr::swap(self.target(), other.target()) };
    }

    pub fn int(&self, _: &Php) -> Option<i64> {
        // SAFETY: the value is live.
        unsafe { (*self.target()).long() }
    }

    /// Does nothing unless it holds an integer.
    pub fn set_int(&self, php: &Php, value: i64) {
        if self.int(php).is_some() {
            // SAFETY: the value is live, and an integer.
            unsafe { (*self.target()).value.lval = value };
        }
    }
}
