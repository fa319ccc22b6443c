//! Deadlines that cost nothing to put off.
//!
//! An owner stays filed under the earliest deadline that it has asked for. When that comes, it checks what it
//! waits for now, and files itself again. So a busy connection touches the tree once in each timeout.

use std::collections::BTreeSet;

use super::table::Id;

/// A span, or a time since the server started.
pub type Micros = u64;

/// Later than any time. A sum of two does not overflow.
pub const NEVER: Micros = u64::MAX / 4;
pub const MILLISECOND: Micros = 1_000;
pub const SECOND: Micros = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Connection(Id),
    Exchange(Id),
}

/// When its owner is filed for.
pub struct Timer(Micros);

impl Default for Timer {
    fn default() -> Self {
        Self(NEVER)
    }
}

#[derive(Default)]
pub struct Timers(BTreeSet<(Micros, Owner)>);

impl Timers {
    /// Has `owner` come up at `deadline` or before.
    pub fn set(&mut self, owner: Owner, timer: &mut Timer, deadline: Micros) {
        if deadline < timer.0 {
            self.clear(owner, timer);
            self.0.insert((deadline, owner));
            timer.0 = deadline;
        }
    }

    pub fn clear(&mut self, owner: Owner, timer: &mut Timer) {
        if timer.0 != NEVER {
            self.0.remove(&(timer.0, owner));
            timer.0 = NEVER;
        }
    }

    pub fn earliest(&self) -> Micros {
        self.0.first().map_or(NEVER, |&(time, _)| time)
    }

    /// The owner must `clear()` its timer before it sets it again.
    pub fn pop_due(&mut self, now: Micros) -> Option<Owner> {
        if self.earliest() > now { None } else { self.0.pop_first().map(|(_, owner)| owner) }
    }
}

/// A timeout that only real progress restarts, so that a byte now and then keeps nothing alive.
pub struct ProgressTimer {
    since: Micros,
    mark: u64,
}

impl Default for ProgressTimer {
    fn default() -> Self {
        Self { since: NEVER, mark: 0 }
    }
}

impl ProgressTimer {
    pub const STEP: u64 = 16 * 1024;

    /// `total` counts the bytes that have moved, and never falls.
    pub fn watch(&mut self, waiting: bool, total: u64, now: Micros) {
        if !waiting {
            self.since = NEVER;
        } else if self.since == NEVER || total - self.mark >= Self::STEP {
            *self = Self { since: now, mark: total };
        }
    }

    pub fn deadline(&self, timeout: Micros) -> Micros {
        self.since + timeout
    }
}
