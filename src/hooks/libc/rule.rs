//! The rule for where a blocking call may park. Anywhere else it blocks.

use super::roles::{Role, role_of};
use crate::preempt;
use crate::runtime::output;
use crate::zend::entry::{self, Entry};
use crate::zend::frame::Frame;
use crate::zend::{Call, Php, exception, fiber};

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
    !fiber::switch_is_forbidden()
        && !fiber::in_autoload()
        && exception::check().is_ok()
        && !output::has_open_buffer(php)
        && top.and_callers().all(|frame| allows(php, frame, frame == top))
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
