//! `memory_limit` and `max_execution_time` for each request, by what it uses in its own turns.

use std::cell::Cell;

use super::record::{self, ALL, Request, Stop, Usage};
use crate::runtime::state;
use crate::zend::overlay::Limit;
use crate::zend::record::Shared;
use crate::zend::{Php, fatal, switch};

const SECOND: u64 = 1_000_000_000;
/// PHP's heap grows by this much at a time.
const CHUNK: usize = 2 << 20;

state! {
    /// The bytes that requests have lost to fatal errors. They do not count against the others.
    #[until(RequestEnd)]
    static LOST: Cell<usize> = Cell::new(0);
}

/// As the settings give them: below 1 is no limit.
#[derive(Clone, Copy)]
pub struct Start {
    pub bytes: i64,
    pub seconds: i64,
}

impl Start {
    pub fn usage(self) -> Usage {
        let usage = Usage::default();
        usage.max_bytes.set(self.bytes.try_into().unwrap_or(0));
        usage.max_nanoseconds.set(nanoseconds(self.seconds));
        usage
    }
}

fn nanoseconds(seconds: i64) -> u64 {
    u64::try_from(seconds).unwrap_or(0).saturating_mul(SECOND)
}

fn of_worker(php: &Php) -> usize {
    fatal::configured_memory_limit(php).saturating_add(LOST.get(php))
}

/// The limit of the heap at which it has used all that it may.
fn ceiling(php: &Php, usage: &Usage) -> usize {
    let room = usage.max_bytes.get().saturating_sub(usage.bytes.get()).next_multiple_of(CHUNK);
    if usage.max_bytes.get() == 0 { usize::MAX } else { fatal::memory_held(php).saturating_add(room) }
}

#[inline]
pub fn begin_turn(php: &Php, request: &Request) {
    request.usage.turn.set((fatal::memory_in_use(php), switch::now()));
    fatal::set_memory_limit(php, of_worker(php).min(ceiling(php, &request.usage)));
}

#[inline]
pub fn end_turn(php: &Php, request: &Request) {
    let (usage, (bytes, time)) = (&request.usage, request.usage.turn.get());
    usage.bytes.set((usage.bytes.get() + fatal::memory_in_use(php)).saturating_sub(bytes));
    usage.nanoseconds.set(usage.nanoseconds.get() + (switch::now() - time));
    fatal::set_memory_limit(php, of_worker(php));
}

/// Gives the running one the room to end in, and says how much it had used.
pub fn forgive(php: &Php, request: &Request) -> usize {
    end_turn(php, request);
    let used = request.usage.bytes.take();
    begin_turn(php, request);
    used
}

/// The same, for one that will never give its memory back.
pub fn write_off(php: &Php, request: &Request) {
    let used = forgive(php, request);
    LOST.update(php, |lost| lost + used);
    forgive(php, request);
}

/// The limit that the running one has met, when the heap is full.
pub fn exhausted(php: &Php, request: &Request) -> usize {
    Some(request.usage.max_bytes.get()).filter(|own| (1..of_worker(php)).contains(own)).unwrap_or(of_worker(php))
}

pub struct MemoryLimit;

impl Limit for MemoryLimit {
    fn set(php: &Php, bytes: i64) -> bool {
        let Some(request) = record::current(php) else { return false };
        end_turn(php, &request);
        let bytes = usize::try_from(bytes).ok();
        let is_enough = bytes.is_none_or(|bytes| bytes >= request.usage.bytes.get().max(CHUNK));
        if is_enough {
            request.usage.max_bytes.set(bytes.unwrap_or(0));
        }
        begin_turn(php, &request);
        is_enough
    }
}

pub struct TimeLimit;

impl Limit for TimeLimit {
    fn set(php: &Php, seconds: i64) -> bool {
        let Some(request) = record::current(php) else { return false };
        end_turn(php, &request);
        request.usage.nanoseconds.set(0);
        request.usage.max_nanoseconds.set(nanoseconds(seconds));
        begin_turn(php, &request);
        true
    }
}

pub fn allowed_seconds(request: &Request) -> u64 {
    request.usage.max_nanoseconds.get() / SECOND
}

/// The pages of the requests whose time has run out since the last call. Each is to be cancelled.
pub fn overdue(php: &Php) -> Vec<Shared> {
    let is_overdue = |request: &&std::rc::Rc<Request>| {
        let Usage { max_nanoseconds, nanoseconds, .. } = &request.usage;
        request.stop.get() == Stop::No && (1..nanoseconds.get()).contains(&max_nanoseconds.get())
    };
    let all = ALL.borrow(php);
    let overdue = all.values().filter(is_overdue).inspect(|request| request.stop.set(Stop::Overdue));
    overdue.map(|request| request.page.clone()).collect()
}
