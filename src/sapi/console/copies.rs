//! What each copy has in the place of a process: its signals, and how it has ended. A page gets the same once it uses signals.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use crate::engine::{Php, unwind};
use crate::runtime::{library, state};
use crate::sapi::record::{self, Request};

#[derive(Default)]
pub struct Signals {
    arrived: Vec<i64>,
    pub pending: VecDeque<i64>,
    pub alarm: Option<Instant>,
    pub blocked: BTreeSet<i64>,
    pub is_async: bool,
    pub is_dispatching: bool,
}

impl Signals {
    /// Returns true if a handler should have run by now.
    pub fn is_overdue(&self) -> bool {
        self.is_async && !self.is_dispatching && !self.pending.is_empty()
    }

    /// Returns true if there is a signal to sort, or an asynchronous handler to run.
    pub fn needs_interrupt(&self) -> bool {
        self.is_async && !self.pending.is_empty()
            || self.arrived.iter().any(|signal| !self.blocked.contains(signal))
            || self.alarm.is_some_and(|alarm| alarm <= Instant::now())
    }

    /// As in the kernel, a signal that comes again while it is blocked is there only once.
    pub fn add(&mut self, signal: i64) {
        if !self.blocked.contains(&signal) || !self.arrived.contains(&signal) {
            self.arrived.push(signal);
        }
    }

    fn note_alarm(&mut self) {
        if self.alarm.take_if(|alarm| *alarm <= Instant::now()).is_some() {
            self.add(libc::SIGALRM.into());
        }
    }

    /// Takes those that are not blocked.
    pub fn take_arrived(&mut self) -> Vec<i64> {
        self.note_alarm();
        self.arrived.extract_if(.., |signal| !self.blocked.contains(signal)).collect()
    }

    /// Takes the first that is among `wanted`, blocked or not.
    pub fn take_one_of(&mut self, wanted: &BTreeSet<i64>) -> Option<i64> {
        self.note_alarm();
        self.arrived.extract_if(.., |signal| wanted.contains(signal)).next()
    }
}

#[derive(Default)]
pub struct Process {
    pub is_page: bool,
    pub signals: Signals,
    /// The signal that has ended it.
    pub killer: Option<i64>,
    pub exit_status: i64,
}

state! {
    /// By the number of its request, until a page ends, or the library has asked how a copy ended.
    #[until(ProcessEnd, Fork)]
    pub static COPIES: RefCell<BTreeMap<i64, Process>> = RefCell::new(BTreeMap::new());
}

pub fn with_copy<T>(php: &Php, number: i64, action: impl FnOnce(&mut Process) -> T) -> Option<T> {
    COPIES.borrow_mut(php).get_mut(&number).map(action)
}

/// The running copy or page, unless the innermost code is the library's, which means the process's own signals.
pub fn calling(php: &Php) -> Option<Rc<Request>> {
    let request = record::current(php).filter(|request| request.has_realm && !request.is_inherited.get())?;
    (!library::has_file(php, unwind::running_file(php))).then_some(request)
}

pub fn with_signals<T>(php: &Php, request: &Request, action: impl FnOnce(&mut Signals) -> T) -> T {
    let mut all = COPIES.borrow_mut(php);
    action(&mut all.entry(request.isolate as i64).or_insert(Process { is_page: true, ..Process::default() }).signals)
}
