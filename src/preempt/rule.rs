//! The rules for where preemption may switch, and where a loop may be stopped. Nothing else decides that.

use super::exempt;
use crate::engine::entry::{self, Entry};
use crate::engine::frame::Frame;
use crate::engine::{Php, exception, fiber, output};
use crate::runtime::realm;

const UNINTERRUPTIBLE: &str = "phasync\\uninterruptible";
const LOOP_CODE: &str = "phasync\\ext\\loopcode";

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict<'a> {
    Allowed,
    /// Not in this frame, but in what it calls or returns to.
    LoopCode,
    /// Not until this frame has returned. Its callers are no obstacle.
    Under(Frame<'a>),
    /// Not now, for a reason that no frame of this Fiber stands for.
    NotNow,
}

impl Verdict<'_> {
    /// Returns true if more is in the way than the innermost frame.
    pub fn is_blocked(self) -> bool {
        matches!(self, Self::Under(_) | Self::NotNow)
    }
}

/// Returns true if the running Fiber may be suspended between two iterations of a loop in `top`.
pub fn judge_switch<'a>(php: &Php, top: Frame<'a>) -> Verdict<'a> {
    judge(
        top,
        |frame| forbids_switch(php, frame),
        || fiber::switch_is_forbidden() || exception::check().is_err() || output::would_mix(php),
    )
}

/// Returns true if preemption could suspend it in `top`.
pub fn may_switch(php: &Php, top: Frame) -> bool {
    matches!(judge_switch(php, top), Verdict::Allowed)
}

/// Returns true if an exception may be thrown between two iterations of a loop in `top`. That takes no switch.
pub fn judge_stop<'a>(php: &Php, top: Frame<'a>) -> Verdict<'a> {
    let forbids = |frame: Frame| is_uninterruptible(php, frame);
    judge(top, forbids, || Frame::of_resumers(php).any(forbids))
}

fn judge<'a>(top: Frame<'a>, forbids: impl Fn(Frame) -> bool, must_wait: impl FnOnce() -> bool) -> Verdict<'a> {
    match top.and_callers().filter(|frame| forbids(*frame)).last() {
        Some(obstacle) => Verdict::Under(obstacle),
        None if must_wait() => Verdict::NotNow,
        None if is_loop_code(top) => Verdict::LoopCode,
        None => Verdict::Allowed,
    }
}

pub fn is_loop_code(frame: Frame) -> bool {
    frame.class_has_attribute(LOOP_CODE)
}

pub fn is_uninterruptible(php: &Php, frame: Frame) -> bool {
    frame.has_attribute(UNINTERRUPTIBLE) || exempt::covers(php, frame)
}

fn forbids_switch(php: &Php, frame: Frame) -> bool {
    match Entry::of(frame) {
        // Such a function also runs the autoloader, for the class of what it is to call.
        Entry::Internal if entry::only_forwards(frame) => fiber::in_autoload(),
        // A page's shutdown functions lie on a frame of no function.
        Entry::Internal if frame.name().is_empty() && frame.caller().is_none() => false,
        // C code keeps its state where a switch would expose it. These keep none.
        Entry::Internal => {
            !matches!(frame.class_name(), b"Generator" | b"phasync\\ext\\Spawner")
                && !matches!(
                    frame.name(),
                    b"phasync\\ext\\manage" | b"phasync\\ext\\request_run" | b"phasync\\ext\\request_guard"
                )
        }
        // The function written in C below it speaks for it.
        Entry::Callback | Entry::Direct => is_magic_call(frame.name()) || is_uninterruptible(php, frame),
        // Each realm counts such a file as loaded for itself, so no other request is misled while it is half way.
        Entry::IncludedOnce => realm::running(php) == 0,
        Entry::Iteration | Entry::Engine => true,
    }
}

/// The engine enters these, and the hooks of a property, as if PHP code had called them.
fn is_magic_call(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"__call") || name.eq_ignore_ascii_case(b"__callStatic") || name.starts_with(b"$")
}
