//! The thread that says when a slice is over.
//!
//! A switch of Fibers must not read a clock or make a system call. So the thread counts ticks, ten
//! to an interval, and a slice is named by the tick in which it began. It is timed from the tick
//! after, so it is never cut short. Once the thread has rung it sleeps until PHP answers, and so
//! an idle process has no periodic wake-ups.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::reactor::threads;

const TICKS_PER_INTERVAL: u32 = 10;
/// A slice is this fraction longer than the interval, for the time from the switch to the coroutine's own code.
const GRACE_DIVISOR: u32 = 100;
const SHORTEST_TICK: Duration = Duration::from_micros(20);
/// How many ticks back the thread remembers the time of. More than an interval's worth.
const HISTORY: u64 = 64;
const NO_SLICE: u64 = u64::MAX;

static TICK: AtomicU64 = AtomicU64::new(0);
static SLICE: AtomicU64 = AtomicU64::new(0);
static OVERDUE: AtomicU64 = AtomicU64::new(NO_SLICE);

/// The tick in which a slice began.
#[derive(Clone, Copy)]
pub struct Slice(u64);

/// Starts a new slice, and returns the one that it follows.
pub fn begin_slice() -> Slice {
    let previous = Slice(SLICE.load(Ordering::Relaxed));
    SLICE.store(TICK.load(Ordering::Relaxed), Ordering::Relaxed);
    previous
}

pub fn continue_slice(slice: Slice) {
    SLICE.store(slice.0, Ordering::Relaxed);
}

pub fn is_overdue() -> bool {
    OVERDUE.load(Ordering::Acquire) == SLICE.load(Ordering::Relaxed)
}

enum Phase {
    Counting { not_before: Instant },
    Rung,
    Stopping,
}

struct Control {
    phase: Phase,
    interval: Duration,
}

struct Shared {
    control: Mutex<Control>,
    changed: Condvar,
}

pub struct Timer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Timer {
    /// `ring` is called on the timer's thread. A slice that is under way counts from now.
    pub fn start(interval: Duration, ring: fn()) -> io::Result<Self> {
        let control = Mutex::new(Control { phase: Phase::Counting { not_before: Instant::now() }, interval });
        let shared = Arc::new(Shared { control, changed: Condvar::new() });
        let theirs = Arc::clone(&shared);
        Ok(Self { shared, thread: Some(threads::spawn("phasync-timer", move || count(&theirs, ring))?) })
    }

    /// Answers a ring. If the slice is still the overdue one, the next ring comes after `delay`.
    pub fn answer(&self, delay: Duration) {
        let mut control = self.shared.control.lock();
        if matches!(control.phase, Phase::Rung) {
            control.phase = Phase::Counting { not_before: Instant::now() + delay };
            drop(control);
            self.shared.changed.notify_one();
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.shared.control.lock().phase = Phase::Stopping;
        self.shared.changed.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}

fn count(shared: &Shared, ring: fn()) {
    let mut times = [Instant::now(); HISTORY as usize];
    let mut control = shared.control.lock();
    loop {
        let not_before = match control.phase {
            Phase::Stopping => return,
            Phase::Rung => {
                shared.changed.wait(&mut control);
                continue;
            }
            Phase::Counting { not_before } => not_before,
        };
        let slice = SLICE.load(Ordering::Relaxed);
        let tick = TICK.fetch_add(1, Ordering::SeqCst) + 1;
        let now = Instant::now();
        times[(tick % HISTORY) as usize] = now;
        // For a slice older than the history, the oldest time that is known is late enough.
        let began = times[((slice + 1).max(tick.saturating_sub(HISTORY - 1)) % HISTORY) as usize];
        let known_overdue = OVERDUE.load(Ordering::Relaxed) == slice;
        let due = if known_overdue { not_before } else { began + control.interval + control.interval / GRACE_DIVISOR };
        if now >= due {
            OVERDUE.store(slice, Ordering::Release);
            control.phase = Phase::Rung;
            ring();
        } else {
            let next_tick = now + (control.interval / TICKS_PER_INTERVAL).max(SHORTEST_TICK);
            shared.changed.wait_until(&mut control, due.min(next_tick));
        }
    }
}
