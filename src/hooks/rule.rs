//! The rule for where a blocking call may park. Anywhere else it blocks.

use super::functions::{Role, role_of};
use crate::zend::frame::{Entry, Frame};
use crate::zend::{exception, fiber, output};

/// Functions that keep nothing in a global while their callback runs, unlike usort() or unserialize().
const PLAIN_CALLERS: [&[u8]; 17] = [
    b"phasync\\ext\\manage",
    b"call_user_func",
    b"call_user_func_array",
    b"forward_static_call",
    b"forward_static_call_array",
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

pub fn may_park(top: Frame) -> bool {
    !fiber::switch_is_forbidden()
        && !fiber::in_autoload()
        && exception::check().is_ok()
        && !output::has_open_buffer()
        && top.and_callers().all(|frame| allows(frame) && (frame == top || !is_serializing(frame)))
}

/// Apart from a subscriber, phpredis calls PHP code only through a serializer, whose state is global.
fn is_serializing(caller: Frame) -> bool {
    caller.as_call().and_then(role_of) == Some(Role::Redis) && !caller.name().ends_with(b"subscribe")
}

fn allows(frame: Frame) -> bool {
    match frame.entry() {
        Entry::Direct | Entry::Callback | Entry::Iteration => true,
        // It has the four arguments of an error handler, and so is taken for one.
        Entry::Engine if frame.name() == b"stream_open" => frame.caller().and_then(Frame::as_call).is_some(),
        Entry::IncludedOnce | Entry::Engine => false,
        Entry::Internal if frame.as_call().and_then(role_of).is_some() => true,
        Entry::Internal if frame.class_name().is_empty() => PLAIN_CALLERS.contains(&frame.name()),
        Entry::Internal => PLAIN_CLASSES.contains(&frame.class_name()),
    }
}
