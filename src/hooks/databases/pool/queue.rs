//! The connections of one account in this process, and the requests that wait for one. Nothing here does I/O.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::os::fd::RawFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::hooks::databases::usage::{Account, Counts, Room};
use crate::reactor::Waker;

/// A burst waits here for the first connections to come back, and does not have the database make thousands.
const MAX_CONNECTING: u64 = 32;
/// PostgreSQL waits 5 s for others to leave a database that is being dropped.
const MAX_IDLE: Duration = Duration::from_secs(2);

/// What a driver keeps of a connection. Dropping it closes one that is idle.
pub trait Session: Any {
    fn descriptor(&self) -> RawFd;
}

pub struct Kept {
    pub session: Box<dyn Session>,
    /// The address, the credentials and the options.
    pub key: Rc<[u8]>,
    pub made_at: Instant,
}

pub enum Grant {
    Kept(Kept),
    /// A connect. If it is the last, a refusal is the caller's answer.
    New {
        is_last: bool,
    },
}

pub struct Waiter {
    pub key: Rc<[u8]>,
    pub owner: u64,
    /// The order of the waiters. Those that have a connection already go first.
    pub place: (bool, Instant, u64),
    pub grant: RefCell<Option<Grant>>,
    pub waker: RefCell<Option<Waker>>,
}

impl Waiter {
    fn has_one(&self) -> bool {
        !self.place.0
    }
}

pub struct Queue {
    pub account: Account,
    counts: Counts,
    waiters: BTreeMap<(bool, Instant, u64), Rc<Waiter>>,
    /// The oldest first.
    idle: VecDeque<(Instant, Kept)>,
    /// How many each owner has.
    pub held: FxHashMap<u64, u64>,
    /// They close once nothing is borrowed.
    pub closing: Vec<Kept>,
    /// A new connection would differ from one that has been reset.
    pub is_unsuitable: bool,
}

impl Queue {
    pub fn new(account: Account) -> Self {
        Self {
            account,
            counts: Counts::default(),
            waiters: BTreeMap::new(),
            idle: VecDeque::new(),
            held: FxHashMap::default(),
            closing: Vec::new(),
            is_unsuitable: false,
        }
    }

    pub fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    pub fn has_idle(&self) -> bool {
        !self.idle.is_empty()
    }

    pub fn join(&mut self, waiter: &Rc<Waiter>) {
        self.waiters.insert(waiter.place, Rc::clone(waiter));
    }

    /// For one that stops waiting. It has a grant afterwards.
    pub fn force(&mut self, waiter: &Waiter) {
        if self.waiters.contains_key(&waiter.place) {
            let grant = self.take_idle(&waiter.key).unwrap_or_else(|| self.begin_connect(true));
            self.grant(waiter.place, grant);
        }
    }

    /// For one that no longer wants a connection.
    pub fn leave(&mut self, waiter: &Waiter) {
        self.waiters.remove(&waiter.place);
        match waiter.grant.take() {
            Some(Grant::Kept(kept)) => self.keep(kept),
            Some(Grant::New { .. }) => self.end_connect(false),
            None => {}
        }
    }

    fn begin_connect(&mut self, is_last: bool) -> Grant {
        self.counts.open += 1;
        self.counts.connecting += 1;
        Grant::New { is_last }
    }

    pub fn end_connect(&mut self, has_succeeded: bool) {
        self.counts.connecting -= 1;
        self.counts.open -= u64::from(!has_succeeded);
        self.publish();
    }

    pub fn note_closed(&mut self) {
        self.counts.open -= 1;
    }

    /// Returns true if a connection that comes back should close, and not be kept.
    pub fn needs_room(&self) -> bool {
        self.account.needs_room(self.counts.waiting_since)
    }

    pub fn keep(&mut self, kept: Kept) {
        self.idle.push_back((Instant::now(), kept));
    }

    /// The newest, so that those which are not needed grow old.
    fn take_idle(&mut self, key: &[u8]) -> Option<Grant> {
        let index = self.idle.iter().rposition(|(_, kept)| *kept.key == *key)?;
        self.idle.remove(index).map(|(_, kept)| Grant::Kept(kept))
    }

    fn close_oldest(&mut self) -> bool {
        let Some((_, kept)) = self.idle.pop_front() else { return false };
        self.closing.push(kept);
        self.note_closed();
        self.publish();
        true
    }

    pub fn close_idle(&mut self, closes_all: bool) {
        while self.idle.front().is_some_and(|(since, _)| closes_all || since.elapsed() >= MAX_IDLE || self.needs_room())
        {
            self.close_oldest();
        }
    }

    fn grant(&mut self, place: (bool, Instant, u64), grant: Grant) {
        let Some(waiter) = self.waiters.remove(&place) else { return };
        waiter.grant.replace(Some(grant));
        if let Some(waker) = waiter.waker.take() {
            waker.wake();
        }
    }

    fn publish(&mut self) {
        let holders = || self.waiters.values().take_while(|waiter| waiter.has_one());
        self.counts.stalled = holders().filter_map(|waiter| self.held.get(&waiter.owner)).sum();
        let firsts = self.waiters.keys().take(1).chain(self.waiters.keys().nth(holders().count()));
        self.counts.waiting_since = firsts.map(|place| place.1).min();
        self.account.publish(self.counts);
    }

    /// Serves the waiters in order, as far as that goes. For after any change.
    pub fn dispatch(&mut self) {
        loop {
            self.publish();
            let Some(first) = self.waiters.values().next().cloned() else { return };
            if first.has_one() {
                self.account.note_second();
            }
            if (first.has_one() || !self.account.is_reserved(self.idle.len()))
                && let Some(kept) = self.take_idle(&first.key)
            {
                self.grant(first.place, kept);
                continue;
            }
            let room = self.account.room(first.place.1, first.has_one());
            if room != Room::None {
                if self.counts.connecting >= if room == Room::Plenty { MAX_CONNECTING } else { 1 } {
                    return;
                }
                let grant = self.begin_connect(false);
                self.grant(first.place, grant);
            } else if !self.close_oldest() {
                self.account.note_wanted();
                let youngest = self.waiters.values().take_while(|waiter| waiter.has_one()).last().cloned();
                match youngest.filter(|_| self.account.is_deadlocked()) {
                    Some(youngest) => self.force(&youngest),
                    None => return,
                }
            }
        }
    }

    /// For when nobody will look for room any more.
    pub fn force_all(&mut self) {
        while let Some(first) = self.waiters.values().next().cloned() {
            self.force(&first);
        }
    }
}
