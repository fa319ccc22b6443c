//! The thread that says when a slice is over.
//!
//! A switch of Fibers must not read a clock or make a system call. So the thread counts ticks, ten
//! to an interval, and a slice is named by the tick in which it began. It is timed from the tick
//! after, so it is never cut short. Once the thread has fired it sleeps until PHP rearms it, and so
//! an idle process has no periodic wake-ups.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::sys::thread;

const TICKS_PER_INTERVAL: u32 = 10;
/// A slice is this fraction longer than the interval, for the time from the switch to the coroutine's own code.
const GRACE_DIVISOR: u32 = 100;
const MIN_TICK: Duration = Duration::from_micros(20);
/// How many ticks back the thread remembers the time of. More than an interval's worth.
const HISTORY: u64 = 64;
const NO_SLICE: u64 = u64::MAX;

static TICK: AtomicU64 = AtomicU64::new(0);
static SLICE: AtomicU64 = AtomicU64::new(0);
static OVERDUE: AtomicU64 = AtomicU64::new(NO_SLICE);

/// The tick in which a slice began.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slice(u64);

impl Slice {
    /// A slice that was cut short. Its tick could not say so, since later slices may begin in the same.
    pub const ENDED: Self = Self(NO_SLICE - 1);
    /// An ended slice, once an interrupt has found that it must go on.
    pub const OVERDUE: Self = Self(NO_SLICE - 2);

    /// Never 0.
    #[inline]
    pub fn to_word(self) -> usize {
        self.0 as usize + 1
    }

    #[inline]
    pub fn from_word(word: usize) -> Option<Self> {
        Some(Self(word.checked_sub(1)? as u64))
    }

    fn was_cut_short(self) -> bool {
        self == Self::ENDED || self == Self::OVERDUE
    }

    fn is_overdue(self) -> bool {
        self.was_cut_short() || self.0 == OVERDUE.load(Ordering::Acquire)
    }
}

#[inline]
pub fn present_slice() -> Slice {
    Slice(SLICE.load(Ordering::Relaxed))
}

#[inline]
pub fn set_slice(slice: Slice) {
    SLICE.store(slice.0, Ordering::Relaxed);
}

#[inline]
pub fn begin_slice() {
    set_slice(Slice(TICK.load(Ordering::Relaxed)));
}

pub fn is_overdue() -> bool {
    present_slice().is_overdue()
}

enum Phase {
    /// A provisional time gives way to that of the next `rearm`.
    Counting {
        not_before: Instant,
        is_provisional: bool,
    },
    Fired,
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
    /// `fire` is called on the timer's thread. A slice that is under way counts from now.
    pub fn start(interval: Duration, fire: fn()) -> io::Result<Self> {
        let control = Mutex::new(Control {
            phase: Phase::Counting { not_before: Instant::now(), is_provisional: false },
            interval,
        });
        let shared = Arc::new(Shared { control, changed: Condvar::new() });
        let theirs = Arc::clone(&shared);
        Ok(Self { shared, thread: Some(thread::spawn("phasync-timer", move || count(&theirs, fire))?) })
    }

    /// After it has fired. If the slice is still the overdue one, it fires again after `delay`.
    /// Interrupts from elsewhere do not put that off, however often they come.
    pub fn rearm(&self, delay: Duration) {
        let (mut control, not_before) = (self.shared.control.lock(), Instant::now() + delay);
        let must_wake = match control.phase {
            Phase::Counting { not_before: earlier, is_provisional: true } => Some(not_before < earlier),
            Phase::Fired => Some(true),
            _ => None,
        };
        if must_wake.is_some() {
            control.phase = Phase::Counting { not_before, is_provisional: false };
        }
        drop(control);
        // The thread may not have seen yet that a slice was cut short.
        if must_wake == Some(true) || (!delay.is_zero() && present_slice().was_cut_short()) {
            self.shared.changed.notify_one();
        }
    }

    /// Like `rearm`, but holds only until `rearm` is next called.
    pub fn rearm_for_now(&self, delay: Duration) {
        let mut control = self.shared.control.lock();
        if matches!(control.phase, Phase::Fired) {
            control.phase = Phase::Counting { not_before: Instant::now() + delay, is_provisional: true };
            drop(control);
            self.shared.changed.notify_one();
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.shared.control.lock().phase = Phase::Stopping;
        self.shared.changed.notify_one();
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

fn count(shared: &Shared, fire: fn()) {
    thread::give_up_descriptors();
    let mut times = [Instant::now(); HISTORY as usize];
    let mut control = shared.control.lock();
    loop {
        let not_before = match control.phase {
            Phase::Stopping => return,
            Phase::Fired => {
                shared.changed.wait(&mut control);
                continue;
            }
            Phase::Counting { not_before, .. } => not_before,
        };
        let slice = SLICE.load(Ordering::Relaxed);
        let tick = TICK.fetch_add(1, Ordering::SeqCst) + 1;
        let now = Instant::now();
        times[(tick % HISTORY) as usize] = now;
        // For a slice older than the history, the oldest time that is known is late enough.
        let began = times[((slice + 1).max(tick.saturating_sub(HISTORY - 1)) % HISTORY) as usize];
        let known_overdue = Slice(slice).is_overdue();
        let due = if known_overdue { not_before } else { began + control.interval + control.interval / GRACE_DIVISOR };
        if now >= due {
            OVERDUE.store(slice, Ordering::Release);
            control.phase = Phase::Fired;
            fire();
        } else {
            let next_tick = now + (control.interval / TICKS_PER_INTERVAL).max(MIN_TICK);
            shared.changed.wait_until(&mut control, due.min(next_tick));
        }
    }
}
