//! What each copy has in the place of a process: its signals, and how it has ended.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use crate::engine::Php;
use crate::runtime::state;

#[derive(Default)]
pub struct Signals {
    arrived: Vec<i64>,
    pub pending: VecDeque<i64>,
    pub alarm: Option<Instant>,
    pub is_async: bool,
    pub is_dispatching: bool,
}

impl Signals {
    /// Returns true if a handler should have run by now.
    pub fn is_overdue(&self) -> bool {
        self.is_async && !self.is_dispatching && !self.pending.is_empty()
    }

    pub fn add(&mut self, signal: i64) {
        self.arrived.push(signal);
    }

    pub fn take_arrived(&mut self) -> Vec<i64> {
        if self.alarm.take_if(|alarm| *alarm <= Instant::now()).is_some() {
            self.add(libc::SIGALRM.into());
        }
        std::mem::take(&mut self.arrived)
    }
}

#[derive(Default)]
pub struct Process {
    pub signals: Signals,
    /// The signal that has ended it.
    pub killer: Option<i64>,
    pub exit_status: i64,
}

state! {
    /// By the number of its request, from its start until the library has asked how it ended.
    #[until(ProcessEnd, Fork)]
    pub static COPIES: RefCell<BTreeMap<i64, Process>> = RefCell::new(BTreeMap::new());
}

pub fn with_copy<T>(php: &Php, number: i64, action: impl FnOnce(&mut Process) -> T) -> Option<T> {
    COPIES.borrow_mut(php).get_mut(&number).map(action)
}
