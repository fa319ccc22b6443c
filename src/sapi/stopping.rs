//! exit(), which ends the request and not the worker.
//!
//! In the application's frames it is PHP's own: no `catch` takes it, and no `finally` runs. In the library's, which must
//! give back what they hold, it is a CancelledException. The request's other coroutines are cancelled, and end likewise.

use super::raw::fatal::{self, Error};
use super::raw::request;
use super::record::{self, ALL, Request, Stop};
use super::{limits, page};
use crate::engine::record::View;
use crate::engine::unwind::{self, Observer, Step};
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Call, Object, Php, Result, module};
use crate::runtime::library;
use crate::{coroutine, isolate};

/// Marks the classes that run the loop's rounds. What lies below them is not of the request.
const SCHEDULER: &str = "phasync\\ext\\scheduler";
/// The functions in which a request's code runs.
const BOUNDARIES: [&[u8]; 2] = [b"phasync\\ext\\request_run", b"phasync\\ext\\request_end"];

pub fn declare() -> ext_php_rs::error::Result<()> {
    module::declare_attribute::<true>("phasync\\ext\\Scheduler")
}

pub fn install(php: &Php) {
    wrap_each(php, &[("exit", around_exit), ("die", around_exit)]);
}

fn running(php: &Php) -> Option<std::rc::Rc<Request>> {
    record::current(php).filter(|request| !request.is_inherited.get())
}

/// From PHP 8.4.
fn around_exit(php: &mut Php, wrapped: Wrapped) {
    wrapped.proceed(php);
    if let Some(request) = running(php).filter(|_| unwind::is_exiting(php)) {
        unwind::clear(php);
        exit(php, &request);
    }
}

/// Until then, the argument of each exit() goes through this.
pub fn exiting(php: &mut Php, call: Call) -> Result<ext_php_rs::types::Zval> {
    if let Some(request) = running(php) {
        prepare(php, &request);
    }
    Ok(View::argument(call, 1).copy())
}

pub fn exit(php: &mut Php, request: &Request) {
    prepare(php, request);
    unwind::exit(php);
}

/// The client of a request that is waiting has left. Says whether the request is to end for that, as at a write.
pub fn note_abort(php: &mut Php, number: i64) -> bool {
    let request = ALL.borrow(php).get(&number).cloned().filter(|request| !request.output.borrow().is_closed);
    let Some(request) = request else { return false };
    let mut must_end = false;
    isolate::inside(php, request.isolate, |php| {
        coroutine::as_request(php, number, |php| must_end = request::note_abort(php))
    });
    request.output.borrow_mut().is_closed = true;
    if must_end {
        request.note_exit();
    }
    must_end
}

/// Call it just before the running code unwinds as for exit().
pub fn prepare(php: &mut Php, request: &Request) {
    request.note_exit();
    if mark_frames(php, true).is_some_and(|marks| marks > 0) {
        let cancelled = page::cancel(php, request);
        request.exceptions.borrow_mut().splice(..0, cancelled);
    }
}

/// True if the innermost code of the request is the library's, where exit() cannot begin.
pub fn is_in_library(php: &Php) -> bool {
    let is_library = |step| match step {
        Step::Internal(frame) => BOUNDARIES.contains(&frame.name()).then_some(false),
        Step::Code(_, file) => Some(library::get(php).is_some_and(|library| library.has_file(file))),
        Step::CoroutineBottom => Some(true),
    };
    unwind::path(php).find_map(is_library) == Some(true)
}

/// Has the exception change its form wherever it goes from the application to the library, or back.
/// Gives the number of such places, or None if it has to change at once.
fn mark_frames(php: &Php, mut is_exit: bool) -> Option<usize> {
    let library = library::get(php)?;
    let (mut last, mut last_code, mut marks, mut is_late) = (None, None, 0, false);
    let mut change_to = |wanted: bool, after: Option<_>, is_exit: &mut bool| {
        if std::mem::replace(is_exit, wanted) != wanted {
            if let Some(frame) = after {
                unwind::on_leave::<Exits>(php, frame, wanted);
            }
            (marks, is_late) = (marks + 1, is_late || after.is_none());
        }
    };
    let mut has_left = false;
    for step in unwind::path(php) {
        match step {
            Step::Internal(frame) if BOUNDARIES.contains(&frame.name()) => break,
            Step::Code(frame, _) if has_left && frame.class_has_attribute(SCHEDULER) => break,
            // What has started a coroutine, or resumed it.
            Step::Internal(frame) => last = last.map(|_| frame),
            Step::CoroutineBottom => {
                change_to(false, last_code.take(), &mut is_exit);
                has_left = true;
            }
            Step::Code(frame, file) => {
                change_to(!library.has_file(file), last_code.or(last), &mut is_exit);
                (last, last_code) = (Some(frame), Some(frame));
            }
        }
    }
    (!is_late).then_some(marks)
}

pub struct Exits;

impl Observer for Exits {
    fn thrown(php: &mut Php) {
        let is_stopping = |request: &std::rc::Rc<Request>| request.stop.get() != Stop::No;
        let Some(request) = running(php).filter(is_stopping).filter(|_| library::is_cancellation_pending(php)) else {
            return;
        };
        if request.stop.get() == Stop::Overdue {
            request.stop.set(Stop::Exit);
            report_timeout(php, &request);
        }
        // The engine's caller may go on using the object.
        request.exceptions.borrow_mut().extend(Object::pending(php));
        if mark_frames(php, false).is_none() {
            unwind::replace_pending(php, None);
        }
    }

    fn left(php: &mut Php, is_exit: bool) {
        let Some(request) = running(php).filter(|request| request.stop.get() != Stop::No) else { return };
        fatal::end_exhaustion(php);
        let cancelled = request.exceptions.borrow().first().cloned();
        let has_other_form =
            if is_exit { !unwind::is_exiting(php) && !unwind::is_closing(php) } else { unwind::is_exiting(php) };
        if has_other_form {
            let replaced = unwind::replace_pending(php, cancelled.filter(|_| !is_exit));
            request.exceptions.borrow_mut().extend(replaced.filter(|_| is_exit));
        }
    }
}

fn report_timeout(php: &mut Php, request: &Request) {
    let seconds = limits::allowed_seconds(request);
    let text = format!("Maximum execution time of {seconds} second{} exceeded", if seconds == 1 { "" } else { "s" });
    let library = library::get(php);
    request::note_timeout(php);
    Error::in_code(php, text.as_bytes(), |file| library.is_some_and(|library| !library.has_file(file)))
        .report(php, text.as_bytes());
    isolate::skip_destructors(php, request.isolate);
    // Its shutdown functions get as long again.
    request.usage.nanoseconds.set(0);
}
