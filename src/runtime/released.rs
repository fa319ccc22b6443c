//! The values that were let go of where no destructor may run, until a place where one may.
//!
//! The newest are the running coroutine's, which drops them itself if it gets to such a place before its next switch.
//! The loop's next round drops the others, or else the end of their realm.

use std::cell::{Cell, RefCell};

use super::state::state;
use crate::engine::Php;
use crate::engine::value::Value;

state! {
    #[until(RequestEnd)]
    static VALUES: RefCell<Vec<Value>> = RefCell::new(Vec::new());
    /// How many of them, at the end, are the running coroutine's.
    #[until(RequestEnd)]
    static OWN: Cell<usize> = Cell::new(0);
}

fn first_own(php: &Php) -> usize {
    VALUES.borrow(php).len().saturating_sub(OWN.get(php))
}

/// Leaves `value` to the loop, unless dropping it now can run nothing.
#[inline]
pub fn later(php: &Php, value: Value) {
    if let Some(value) = value.release_quietly() {
        let index = first_own(php);
        VALUES.borrow_mut(php).insert(index, value);
    }
}

/// Leaves `values` to the running coroutine.
#[inline]
pub fn add_own(php: &Php, values: impl IntoIterator<Item = Value>) {
    for value in values {
        VALUES.borrow_mut(php).push(value);
        OWN.update(php, |count| count + 1);
    }
}

fn take_own(php: &Php) -> Vec<Value> {
    let first = first_own(php);
    OWN.set(php, 0);
    VALUES.borrow_mut(php).split_off(first)
}

#[inline]
pub fn drop_own(php: &mut Php) {
    if OWN.get(php) > 0 {
        drop(take_own(php));
    }
}

/// Leaves the running coroutine's to the loop. For a switch.
#[inline]
pub fn disown(php: &Php) {
    if OWN.get(php) > 0 {
        for value in take_own(php) {
            later(php, value);
        }
    }
}

/// Drops those that were left to the loop.
#[inline]
pub fn drop_all(php: &mut Php) {
    if first_own(php) > 0 {
        drop(exchange(php, Vec::new()));
    }
}

/// Replaces those that were left to the loop. Each realm has its own.
#[inline]
pub fn exchange(php: &Php, mut values: Vec<Value>) -> Vec<Value> {
    let first = first_own(php);
    values.extend(VALUES.borrow_mut(php).drain(first..));
    VALUES.replace(php, values)
}
