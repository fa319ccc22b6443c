//! The rule for where preemption may switch. Nothing else decides that.

use crate::zend::frame::{Entry, Frame};
use crate::zend::{exception, fiber, output};

const UNINTERRUPTIBLE: &str = "phasync\\uninterruptible";
const LOOP_CODE: &str = "phasync\\ext\\loopcode";

pub enum Verdict {
    Allowed,
    /// Not in this frame, but in what it calls or returns to.
    LoopCode,
    /// Not until this frame has returned. Its callers are no obstacle.
    Under(Frame),
    /// Not now, for a reason that no frame stands for.
    NotNow,
}

/// Whether the running Fiber may be suspended between two iterations of a loop in `top`.
pub fn judge(top: Frame) -> Verdict {
    if let Some(obstacle) = top.and_callers().filter(|frame| forbids(*frame)).last() {
        Verdict::Under(obstacle)
    } else if fiber::switch_is_forbidden() || exception::check().is_err() || output::has_open_buffer() {
        Verdict::NotNow
    } else if is_loop_code(top) {
        Verdict::LoopCode
    } else {
        Verdict::Allowed
    }
}

pub fn is_loop_code(frame: Frame) -> bool {
    frame.class_has_attribute(LOOP_CODE)
}

fn forbids(frame: Frame) -> bool {
    match frame.entry() {
        // C code keeps its state where a switch would expose it. These two keep none.
        Entry::Internal => frame.class_name() != b"Generator" && frame.name() != b"phasync\\ext\\manage",
        // The function written in C below it speaks for it.
        Entry::Callback | Entry::Direct => is_magic_call(frame.name()) || frame.has_attribute(UNINTERRUPTIBLE),
        Entry::IncludedOnce | Entry::Iteration | Entry::Engine => true,
    }
}

/// The engine enters these, and the hooks of a property, as if PHP code had called them.
fn is_magic_call(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"__call") || name.eq_ignore_ascii_case(b"__callStatic") || name.starts_with(b"$")
}
