//! Which Fiber opened each output buffer. The buffers are one stack for the whole process.

use std::cell::{Cell, RefCell};

use super::state;
use crate::zend::Php;
use crate::zend::fiber::{self, Context, Switch};

state! {
    /// From the bottom of the stack. None for a buffer that is nobody's concern.
    #[until(RequestEnd)]
    static OWNERS: RefCell<Vec<Option<Context>>> = RefCell::new(Vec::new());
    /// How many there are of those.
    #[until(RequestEnd)]
    static LEVEL: Cell<usize> = Cell::new(0);
}

/// Buffers that have appeared since the last look belong to `owner`.
#[inline]
fn settle(php: &Php, owner: Option<Context>) -> usize {
    let level = fiber::output_level();
    if LEVEL.get(php) != level {
        LEVEL.set(php, level);
        OWNERS.borrow_mut(php).resize(level, owner);
    }
    level
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    #[inline(never)]
    fn leave(php: &Php, from: Context, has_ended: bool) {
        if settle(php, Some(from)) > 0 && has_ended {
            OWNERS.borrow_mut(php).iter_mut().for_each(|owner| _ = owner.take_if(|owner| *owner == from));
        }
    }
    if fiber::output_level() | LEVEL.get(php) != 0 {
        leave(php, switch.from, switch.from_has_ended);
    }
}

/// Call after a buffer was closed, so that the next one at its level does not pass for it.
pub fn note_close(php: &Php) {
    settle(php, Some(fiber::current()));
}

/// The buffers that the main stack has open now, such as that of `output_buffering`, are no obstacle.
pub fn overlook_present(php: &Php) {
    if !fiber::is_inside() {
        settle(php, None);
    }
}

/// Whether output of other Fibers would land in a buffer that the running one opened.
pub fn has_open_buffer(php: &Php) -> bool {
    let running = Some(fiber::current());
    settle(php, running) > 0 && OWNERS.borrow(php).contains(&running)
}
