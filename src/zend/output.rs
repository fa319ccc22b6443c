//! Which Fiber opened each output buffer. The buffers are one stack for the whole process.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::fiber::{self, Context, Switch};

thread_local! {
    /// From the bottom of the stack. None for a buffer that is nobody's concern.
    static OWNERS: RefCell<Vec<Option<Context>>> = const { RefCell::new(Vec::new()) };
}

/// Read on every switch, and cheaper than a thread-local.
static LEVEL: AtomicUsize = AtomicUsize::new(0);

/// Buffers that have appeared since the last look belong to `owner`.
#[inline]
fn settle(owner: Option<Context>) -> usize {
    let level = fiber::output_level();
    if LEVEL.load(Relaxed) != level {
        LEVEL.store(level, Relaxed);
        OWNERS.with_borrow_mut(|owners| owners.resize(level, owner));
    }
    level
}

pub fn note_switch(switch: &Switch) {
    if settle(Some(switch.from)) > 0 && switch.from_has_ended {
        OWNERS.with_borrow_mut(|owners| {
            owners.iter_mut().for_each(|owner| _ = owner.take_if(|owner| *owner == switch.from))
        });
    }
}

/// Call after a buffer was closed, so that the next one at its level does not pass for it.
pub fn note_close() {
    settle(Some(fiber::current()));
}

/// The buffers that the main stack has open now, such as that of `output_buffering`, are no obstacle.
pub fn overlook_present() {
    if !fiber::is_inside() {
        settle(None);
    }
}

/// Whether output of other Fibers would land in a buffer that the running one opened.
pub fn has_open_buffer() -> bool {
    let running = Some(fiber::current());
    settle(running) > 0 && OWNERS.with_borrow(|owners| owners.contains(&running))
}

pub fn forget_request() {
    OWNERS.take();
    LEVEL.store(0, Relaxed);
}
