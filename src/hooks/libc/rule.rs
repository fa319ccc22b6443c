//! The rule for where a blocking call may park. Anywhere else it blocks.
//!
//! A coroutine has the state of the C code that it is in, so it parks wherever PHP permits a switch. The Fibers of
//! another loop share that state, and park only under C code that is known to keep none.

use super::roles::{Role, role_of};
use crate::engine::code::Code;
use crate::engine::entry::{self, Entry};
use crate::engine::frame::Frame;
use crate::engine::{Call, Php, code, exception, fiber, output, running};
use crate::preempt;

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
        return !is_in_step(php, top);
    }
    !fiber::in_autoload() && !output::would_mix(php) && top.and_callers().all(|frame| allows(php, frame, frame == top))
}

/// As `may_park`, for a wait that `fiber::despite_destructors` will make.
pub fn may_park_call(php: &Php, top: Frame) -> bool {
    if !fiber::switch_is_forbidden() {
        return may_park(php, top);
    }
    is_only_in_destructors(php, top) && exception::check().is_ok() && !is_in_step(php, top)
}

/// Returns true if nothing but a destructor forbids a switch. One that blocked could wait for ever, for the lock of a
/// coroutine that cannot run.
fn is_only_in_destructors(php: &Php, top: Frame) -> bool {
    let is_destructor = |frame: Frame| frame.name().eq_ignore_ascii_case(b"__destruct");
    // A signal handler and a tick function forbid it too.
    let may_forbid = |frame: Frame| Entry::of(frame) == Entry::Engine || frame.name() == b"pcntl_signal_dispatch";
    fiber::BLOCKS_IN_DESTRUCTORS
        && running::is_coroutine()
        && !fiber::is_closing()
        && !fiber::is_forbidden_by_us(php)
        && top.and_callers().any(is_destructor)
        && top.and_callers().all(|frame| is_destructor(frame) || !may_forbid(frame))
}

fn is_in_step(php: &Php, top: Frame) -> bool {
    let mut from_c = top.and_callers().filter(|frame| frame.is_entered_from_c());
    running::is_nested() && from_c.any(|frame| interrupts_a_step(php, frame))
}

/// Returns true if the engine has called `frame` in the middle of a step of the loop, or of one that others cannot wait
/// for.
fn interrupts_a_step(php: &Php, frame: Frame) -> bool {
    let Some(site) = frame.and_callers().skip(1).find_map(Code::of) else { return false };
    let is_handler = || Entry::of(frame) == Entry::Engine && !preempt::is_preempt_function(php, frame);
    code::cannot_be_awaited(site, frame) || preempt::is_loop_code(site.frame()) && is_handler()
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
