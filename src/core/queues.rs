//! Where the Core keeps coroutines: the ready queue, the timers and the slots. Nothing here switches or calls PHP.
//!
//! Freeing a value can run a destructor, which may come back here. So what a method takes out, its caller drops.

use std::collections::VecDeque;

use ext_php_rs::types::Zval;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::layout::{Coroutine, Fields};
use super::timers::Timers;
use crate::engine::switch::{self, Fiber};

const MAX_BEYOND_ROUND: usize = 32;
/// A century: longer would overflow nanoseconds.
const MAX_SECONDS: f64 = 3.2e9;
/// With fewer in the ready queue, their memory is likely still in the processor's cache.
const MIN_TO_PREFETCH: usize = 128;

pub struct Queues {
    pub ready: VecDeque<Coroutine>,
    in_round: usize,
    beyond_round: usize,
    /// The number of coroutines that rounds have resumed, plus `in_round`.
    turns: usize,
    /// An entry is never later than its owner's deadline, and is corrected when it comes first.
    pub timers: Timers<Coroutine>,
    /// Each waiter, and whether the poller can end its wait.
    pub slots: FxHashMap<i64, (Coroutine, bool)>,
    pub polled: usize,
}

impl Queues {
    pub const fn new() -> Self {
        let slots = FxHashMap::with_hasher(FxBuildHasher);
        Self { ready: VecDeque::new(), in_round: 0, beyond_round: 0, turns: 0, timers: Timers::new(), slots, polled: 0 }
    }

    /// `waiter` must be waiting. Returns the value that it had.
    #[inline]
    pub fn wake(&mut self, fields: &Fields, waiter: Coroutine, value: Zval) -> Zval {
        waiter.set_int(fields.wait, 0);
        waiter.set_int(fields.deadline, 0);
        let previous = waiter.replace(fields.value, value);
        self.ready.push_back(waiter);
        previous
    }

    pub fn begin_round(&mut self) {
        self.turns = self.turns() + self.ready.len();
        (self.in_round, self.beyond_round) = (self.ready.len(), MAX_BEYOND_ROUND);
    }

    pub fn end_round(&mut self) {
        self.turns = self.turns();
        (self.in_round, self.beyond_round) = (0, 0);
    }

    pub fn turns(&self) -> usize {
        self.turns - self.in_round
    }

    /// Returns the coroutine that `advance` would take.
    #[inline]
    pub fn next_in_round(&mut self) -> Option<&Coroutine> {
        if self.in_round == 0 && self.ready.len() <= self.beyond_round && self.timers.len() + self.polled == 0 {
            self.in_round = self.ready.len();
            self.beyond_round -= self.in_round;
            self.turns += self.in_round;
        }
        self.ready.front().filter(|_| self.in_round > 0)
    }

    #[inline]
    pub fn advance(&mut self, fields: &Fields) -> Option<Coroutine> {
        self.next_in_round()?;
        self.in_round -= 1;
        if self.ready.len() >= MIN_TO_PREFETCH {
            self.prefetch(fields);
        }
        self.ready.pop_front()
    }

    /// Each step needs what the one before it has loaded, so they are spread over three turns.
    #[inline(never)]
    fn prefetch(&self, fields: &Fields) {
        self.ready[3].prefetch(256);
        self.ready[2].get(fields.fiber).prefetch_object(384);
        if let Some(fiber) = Fiber::of(self.ready[1].get(fields.fiber)) {
            fiber.prefetch_stacks();
        }
    }

    pub fn set_timer(&mut self, fields: &Fields, owner: &Coroutine, seconds: f64) {
        let deadline = switch::now() + (seconds.min(MAX_SECONDS) * 1e9) as u64 + 1;
        owner.set_int(fields.deadline, deadline as i64);
        if self.timer_of(fields, owner).is_none_or(|(_, time)| deadline < time) {
            drop(self.remove_timer(fields, owner)); // The caller holds it too.
            self.insert_timer(fields, owner.clone(), deadline);
        }
    }

    /// Returns the key and the time of the timer of `owner`. A key from before a reset is nobody's, or another's.
    fn timer_of(&self, fields: &Fields, owner: &Coroutine) -> Option<(usize, u64)> {
        let key = usize::try_from(owner.get(fields.timer).int()).ok()?.checked_sub(1)?;
        self.timers.get(key).filter(|entry| entry.1 == owner).map(|entry| (key, entry.0))
    }

    fn insert_timer(&mut self, fields: &Fields, owner: Coroutine, time: u64) {
        let key = self.timers.insert(time, owner.clone());
        owner.set_int(fields.timer, key as i64 + 1);
    }

    pub fn remove_timer(&mut self, fields: &Fields, owner: &Coroutine) -> Option<Coroutine> {
        let key = self.timer_of(fields, owner);
        owner.set_int(fields.timer, 0);
        self.timers.remove(key?.0)
    }

    /// Takes out the first entry, and says whether that was its owner's deadline. An owner with another gets a new one.
    pub fn take_first_timer(&mut self, fields: &Fields) -> Option<(Coroutine, bool)> {
        let (time, owner) = self.timers.pop()?;
        if let Some((_, next)) = self.timers.first() {
            next.prefetch(192);
        }
        let deadline = owner.get(fields.deadline).int() as u64;
        owner.set_int(fields.timer, 0);
        if deadline != time && deadline != 0 {
            self.insert_timer(fields, owner.clone(), deadline);
        }
        Some((owner, deadline == time))
    }

    /// Returns the coroutine that had the slot.
    pub fn park(&mut self, slot: i64, waiter: Coroutine, polled: bool) -> Option<Coroutine> {
        let previous = self.slots.insert(slot, (waiter, polled));
        self.polled += usize::from(polled);
        self.polled -= usize::from(previous.as_ref().is_some_and(|previous| previous.1));
        previous.map(|previous| previous.0)
    }

    pub fn vacate(&mut self, slot: i64) -> Option<Coroutine> {
        let (waiter, polled) = self.slots.remove(&slot)?;
        self.polled -= usize::from(polled);
        Some(waiter)
    }

    /// Empties the polled slots, and returns their waiters in the order of the slots.
    pub fn vacate_polled(&mut self) -> Vec<Coroutine> {
        let mut polled: Vec<_> = self.slots.extract_if(|_, (_, polled)| *polled).collect();
        polled.sort_unstable_by_key(|(slot, _)| *slot);
        self.polled = 0;
        polled.into_iter().map(|(_, (waiter, _))| waiter).collect()
    }
}
