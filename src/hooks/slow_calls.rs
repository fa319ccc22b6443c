//! The setting `phasync.warn_blocking`: logs each place from which an internal function has held up the loop.
//!
//! No call is timed until it is first turned on.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::guard;
use super::libc::manager;
use super::libc::obstacle::Obstacle;
use super::libc::roles::{Role, role_of};
use super::raw::every_call;
use crate::engine::frame::Frame;
use crate::engine::{Call, Php, fiber, settings, trace};
use crate::runtime::state;

/// What `On` stands for.
const USUAL_LIMIT: Duration = Duration::from_millis(100);

state! {
    /// The engine restores a setting itself.
    #[until(ProcessEnd)]
    static LIMIT: Cell<Option<Duration>> = Cell::new(None);
    #[until(ProcessEnd)]
    static HAS_STARTED: Cell<bool> = Cell::new(false);
    /// The time of the last switch, or of the end of the last slow call: no time before it counts against a call.
    #[until(RequestEnd)]
    static ACCOUNTED_UNTIL: Cell<Option<Instant>> = Cell::new(None);
    /// Each function and place that has been logged.
    #[until(ProcessEnd)]
    static LOGGED: RefCell<FxHashSet<(String, String)>> = RefCell::new(FxHashSet::with_hasher(FxBuildHasher));
}

pub fn configure(php: &Php, value: &str) -> Result<(), String> {
    let limit = match (value.parse().map(Duration::try_from_secs_f64), settings::as_switch(value)) {
        (Ok(Ok(limit)), _) => Some(limit).filter(|limit| !limit.is_zero()),
        (_, Some(is_on)) => is_on.then_some(USUAL_LIMIT),
        _ => return Err(format!("must be a number of seconds such as 0.1, or Off, not \"{value}\"")),
    };
    if limit.is_some() && HAS_STARTED.get(php) && !every_call::wrap(php, time) {
        return Err("cannot work: other extensions have taken every reserved slot of the engine".into());
    }
    LIMIT.set(php, limit);
    Ok(())
}

/// By now all other wrapping is done.
pub fn start_request(php: &Php) {
    if !HAS_STARTED.replace(php, true) && LIMIT.get(php).is_some() {
        every_call::wrap(php, time);
    }
}

#[inline]
pub fn note_switch(php: &Php) {
    if LIMIT.get(php).is_some() {
        ACCOUNTED_UNTIL.set(php, Some(Instant::now()));
    }
}

fn time(php: &mut Php, frame: Frame, proceed: &mut dyn FnMut()) {
    let Some(limit) = LIMIT.get(php).filter(|_| fiber::is_inside() && manager::any(php)) else { return proceed() };
    Obstacle::take(php);
    let start = Instant::now();
    proceed();
    let held = ACCOUNTED_UNTIL.get(php).map_or(start, |until| until.max(start)).elapsed();
    if held > limit {
        report(php, frame, held);
        ACCOUNTED_UNTIL.set(php, Some(Instant::now()));
    }
}

#[cold]
fn report(php: &mut Php, frame: Frame, held: Duration) {
    let function = guard::name_of(frame);
    let place = frame.and_callers().find_map(trace::place_of);
    let place = place.map_or("no file".into(), |(file, line)| format!("{}:{line}", String::from_utf8_lossy(file)));
    if !LOGGED.borrow_mut(php).insert((function.clone(), place.clone())) {
        return;
    }
    let reason = match (Call::of(frame).and_then(|call| role_of(php, call)), Obstacle::take(php)) {
        (None, _) => "it has no hook: it computes, or waits where phasync cannot see",
        (_, Some(obstacle)) => obstacle.explain(),
        (Some(Role::Fetches), None) => "it computes or uses the disk, and parks only on a URL",
        (_, None) => "it computed, or waited for what has no hook, such as a write to a disk",
    };
    let (seconds, place) = (held.as_secs_f64(), place.replace(char::is_control, "?"));
    every_call::log(php, &format!("phasync: {function}() held up the loop for {seconds:.3} s in {place}: {reason}"));
}
