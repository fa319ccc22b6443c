//! The rule for where a blocking call may park. Anywhere else it blocks.
//!
//! A coroutine has the state of the C code that it is in, so it parks wherever PHP permits a switch. The Fibers of
//! another loop share that state, and park only under C code that is known to keep none.

use super::roles::{Role, role_of};
use crate::preempt;
use crate::zend::code::Code;
use crate::zend::entry::{self, Entry};
use crate::zend::frame::Frame;
use crate::zend::{Call, Php, exception, fiber, loading, output, running};

/// Functions that keep nothing in a global while their callback runs, unlike usort() or unserialize().
const PLAIN_CALLERS: [&[u8]; 13] = [
    b"phasync\\ext\\manage",
    b"array_map",
    b"array_filter",
    b"array_reduce",
    b"array_walk",
    b"array_walk_recursive",
    b"array_all",
    b"array_any",
    b"array_find",
    b"array_find_key",
    b"iterator_apply",
    b"iterator_count",
    b"iterator_to_array",
];
const PLAIN_CLASSES: [&[u8]; 5] =
    [b"Generator", b"Closure", b"ReflectionClass", b"ReflectionFunction", b"ReflectionMethod"];

pub fn may_park(php: &Php, top: Frame) -> bool {
    if fiber::switch_is_forbidden() || exception::check().is_err() {
        return false;
    }
    if running::is_coroutine() {
        let mut from_c = top.and_callers().filter(|frame| frame.is_entered_from_c());
        return !running::is_nested() || !from_c.any(|frame| interrupts_a_step(php, frame));
    }
    !fiber::in_autoload() && !output::would_mix(php) && top.and_callers().all(|frame| allows(php, frame, frame == top))
}

/// Whether the engine has called it in the middle of a step of the loop, or of one that others cannot wait for.
fn interrupts_a_step(php: &Php, frame: Frame) -> bool {
    let Some(site) = frame.and_callers().skip(1).find_map(Code::of) else { return false };
    let is_handler = || Entry::of(frame) == Entry::Engine && !preempt::is_preempt_function(php, frame);
    loading::cannot_be_awaited(site, frame) || preempt::is_loop_code(site.frame()) && is_handler()
}

fn allows(php: &Php, frame: Frame, is_top: bool) -> bool {
    match Entry::of(frame) {
        Entry::Direct | Entry::Callback | Entry::Iteration => true,
        // After a warning it is taken for the error handler, whose four arguments it has.
        Entry::Engine if frame.name() == b"stream_open" => frame.caller().is_some_and(Frame::is_internal),
        // It is called only where a switch is safe.
        Entry::Engine => preempt::is_preempt_function(php, frame),
        Entry::IncludedOnce => false,
        Entry::Internal => match Call::of(frame).and_then(|call| role_of(php, call)) {
            // Apart from a subscriber, phpredis calls PHP code only through a serializer, whose state is global.
            Some(role) => is_top || role != Role::Redis || frame.name().ends_with(b"subscribe"),
            None if frame.class_name().is_empty() => {
                PLAIN_CALLERS.contains(&frame.name()) || entry::only_forwards(frame)
            }
            None => PLAIN_CLASSES.contains(&frame.class_name()),
        },
    }
}
