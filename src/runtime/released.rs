//! Values that were let go of where no destructor may run. The loop's next round drops them.

use std::cell::RefCell;

use super::state::state;
use crate::zend::Php;
use crate::zend::value::Value;

state! {
    #[until(RequestEnd)]
    static VALUES: RefCell<Vec<Value>> = RefCell::new(Vec::new());
}

#[inline]
pub fn later(php: &Php, value: Value) {
    VALUES.borrow_mut(php).extend(value.release_quietly());
}

#[inline]
pub fn drop_all(php: &mut Php) {
    if !VALUES.borrow(php).is_empty() {
        drop(VALUES.take(php));
    }
}
