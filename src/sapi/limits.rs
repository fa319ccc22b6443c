//! `memory_limit` and `max_execution_time` for each request, by what it uses in its own turns.

use std::cell::Cell;

use super::raw::heap;
use super::raw::overlay::Limit;
use super::record::{self, ALL, Request, Stop, Usage};
use crate::engine::record::{Shared, View};
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, exception, switch};
use crate::runtime::state;

const SECOND: u64 = 1_000_000_000;
/// PHP's heap grows by this much at a time.
const CHUNK: usize = 2 << 20;

state! {
    /// The bytes that requests have lost to fatal errors. They do not count against the others.
    #[until(RequestEnd)]
    static LOST: Cell<usize> = Cell::new(0);
}

/// The limits as the settings give them: below 1 is no limit.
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
    heap::configured_limit(php).saturating_add(LOST.get(php))
}

/// The limit of the heap at which it has used all that it may.
fn ceiling(php: &Php, usage: &Usage) -> usize {
    let room = usage.max_bytes.get().saturating_sub(usage.bytes.get()).next_multiple_of(CHUNK);
    if usage.max_bytes.get() == 0 { usize::MAX } else { heap::held(php).saturating_add(room) }
}

#[inline]
pub fn begin_turn(php: &Php, request: &Request) {
    heap::reset_peak(php);
    request.usage.turn.set((heap::in_use(php), switch::now()));
    request.usage.ceiling.set(ceiling(php, &request.usage));
    heap::set_limit(php, of_worker(php).min(request.usage.ceiling.get()));
}

#[inline]
pub fn end_turn(php: &Php, request: &Request) {
    let (usage, (bytes, time)) = (&request.usage, request.usage.turn.get());
    usage.peak_bytes.set(usage.peak_bytes.get().max((usage.bytes.get() + heap::peak(php)).saturating_sub(bytes)));
    usage.bytes.set((usage.bytes.get() + heap::in_use(php)).saturating_sub(bytes));
    usage.nanoseconds.set(usage.nanoseconds.get() + (switch::now() - time));
    heap::set_limit(php, of_worker(php));
}

/// Gives the running request the room to end in, and returns how much it had used.
pub fn reset_memory_usage(php: &Php, request: &Request) -> usize {
    end_turn(php, request);
    let used = request.usage.bytes.take();
    begin_turn(php, request);
    used
}

/// Like `reset_memory_usage`, for a request that will never give its memory back.
pub fn exclude_leaked_memory(php: &Php, request: &Request) {
    let used = reset_memory_usage(php, request);
    LOST.update(php, |lost| lost + used);
    reset_memory_usage(php, request);
}

pub enum Exhausted {
    Own(usize),
    Workers(usize),
}

/// The limit that the running one has met, when the heap is full.
pub fn exhausted(php: &Php, request: &Request) -> Exhausted {
    match request.usage.ceiling.get() <= of_worker(php) {
        true => Exhausted::Own(request.usage.max_bytes.get()),
        false => Exhausted::Workers(of_worker(php)),
    }
}

pub fn install(php: &Php) {
    wrap_each(
        php,
        &[("memory_get_usage", report), ("memory_get_peak_usage", report), ("memory_reset_peak_usage", report)],
    );
}

/// A page compares these with its `memory_limit`, so they tell of the page.
fn report(php: &mut Php, mut wrapped: Wrapped) {
    let Some(request) = record::current(php) else { return wrapped.proceed(php) };
    end_turn(php, &request);
    begin_turn(php, &request);
    wrapped.proceed(php);
    let Usage { bytes, peak_bytes, .. } = &request.usage;
    let used = match wrapped.call.frame().name() {
        b"memory_get_usage" => bytes.get(),
        b"memory_get_peak_usage" => peak_bytes.get(),
        _ => return peak_bytes.set(bytes.get()),
    };
    if wrapped.result().is_long() {
        let is_real = View::argument(wrapped.call, 1).is_true() || View::argument(wrapped.call, 1).int() != 0;
        wrapped.result().set_long(if is_real { used.max(1).next_multiple_of(CHUNK) } else { used } as i64);
    }
}

pub struct MemoryLimit;

impl Limit for MemoryLimit {
    fn set(php: &mut Php, bytes: i64) -> bool {
        let Some(request) = record::current(php) else { return false };
        end_turn(php, &request);
        let bytes = usize::try_from(bytes).ok();
        let used = request.usage.bytes.get().max(CHUNK);
        let refused = bytes.filter(|bytes| *bytes < used);
        if refused.is_none() {
            request.usage.max_bytes.set(bytes.unwrap_or(0));
        }
        begin_turn(php, &request);
        drop(request);
        if let Some(bytes) = refused {
            let held = used.next_multiple_of(CHUNK);
            let text = format!("Failed to set memory limit to {bytes} bytes (Current memory usage is {held} bytes)");
            exception::warn(php, &text);
        }
        refused.is_none()
    }
}

pub struct TimeLimit;

impl Limit for TimeLimit {
    fn set(php: &mut Php, seconds: i64) -> bool {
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
pub fn overdue(php: &Php, only_running: bool) -> Vec<Shared> {
    let running = record::current(php);
    if let Some(request) = &running {
        end_turn(php, request);
        begin_turn(php, request);
    }
    let (all, mut pages) = (ALL.borrow(php), Vec::new());
    for request in running.iter().chain(all.values().take_while(|_| !only_running)) {
        let Usage { max_nanoseconds, nanoseconds, .. } = &request.usage;
        if request.stop.get() == Stop::No && (1..nanoseconds.get()).contains(&max_nanoseconds.get()) {
            request.stop.set(Stop::Overdue);
            pages.push(request.page.clone());
        }
    }
    pages
}
