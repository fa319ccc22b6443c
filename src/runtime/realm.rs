//! The number of the realm whose functions, classes and files the engine has. 0 for the process's own.

use std::cell::Cell;

use super::state::state;
use crate::engine::Php;

state! {
    #[until(ProcessEnd)]
    static RUNNING: Cell<u64> = Cell::new(0);
}

#[inline]
pub fn running(php: &Php) -> u64 {
    RUNNING.get(php)
}

#[inline]
pub fn set_running(php: &Php, realm: u64) {
    RUNNING.set(php, realm);
}
