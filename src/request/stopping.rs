//! exit(), which ends the request and not the worker.
//!
//! In the application's frames it is PHP's own: no `catch` takes it, and no `finally` runs. In the library's, which must
//! give back what they hold, it is a CancelledException. The request's other coroutines are cancelled, and end likewise.

use super::record::{self, Request, Stop};
use super::{limits, setup};
use crate::state::isolate;
use crate::zend::fatal::{self, Error};
use crate::zend::record::View;
use crate::zend::unwind::{self, Observer, Step};
use crate::zend::wrap::{Wrapped, wrap_each};
use crate::zend::{Call, Object, Php, Result, exception, sapi};

pub const CANCELLED: &[u8] = b"phasync\\CancelledException";
/// The functions in which a request's code runs.
const BOUNDARIES: [&[u8]; 2] = [b"phasync\\ext\\request_run", b"phasync\\ext\\request_end"];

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
    running(php).inspect(|request| prepare(php, request));
    Ok(View::argument(call, 1).copy())
}

pub fn exit(php: &mut Php, request: &Request) {
    prepare(php, request);
    unwind::exit(php);
}

/// For just before the running code unwinds as for exit().
pub fn prepare(php: &mut Php, request: &Request) {
    if request.stop.get() < Stop::Exit {
        request.stop.set(Stop::Exit);
    }
    if mark_frames(php, true).is_some_and(|marks| marks > 0) {
        let cancelled = request.page.call(php, "cancel", []).ok().and_then(|it| View::new(&it).throwable());
        request.exceptions.borrow_mut().splice(..0, cancelled);
    }
}

/// Has the exception change its form wherever it goes from the application to the library, or back.
/// Gives the number of such places, or None if it has to change at once.
fn mark_frames(php: &Php, mut is_exit: bool) -> Option<usize> {
    let setup = setup::get(php)?;
    let (mut last, mut last_code, mut marks, mut is_late) = (None, None, 0, false);
    let mut change_to = |wanted: bool, after: Option<_>, is_exit: &mut bool| {
        if std::mem::replace(is_exit, wanted) != wanted {
            after.inspect(|frame| unwind::on_leave::<Exits>(php, *frame, wanted));
            (marks, is_late) = (marks + 1, is_late || after.is_none());
        }
    };
    let mut has_left = false;
    for step in unwind::path(php) {
        match step {
            Step::Internal(frame) if BOUNDARIES.contains(&frame.name()) => break,
            Step::Code(frame, _) if has_left && frame.class_name().starts_with(b"phasync\\Internal\\Driver\\") => break,
            // What has started a coroutine, or resumed it.
            Step::Internal(frame) => last = last.map(|_| frame),
            Step::CoroutineBottom => {
                change_to(false, last_code.take(), &mut is_exit);
                has_left = true;
            }
            Step::Code(frame, file) => {
                change_to(!file.starts_with(&setup.library), last_code.or(last), &mut is_exit);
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
        let Some(request) = running(php).filter(is_stopping).filter(|_| exception::is_pending(CANCELLED)) else {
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
        if if is_exit { !unwind::is_exiting(php) && !unwind::is_closing(php) } else { unwind::is_exiting(php) } {
            let replaced = unwind::replace_pending(php, cancelled.filter(|_| !is_exit));
            request.exceptions.borrow_mut().extend(replaced.filter(|_| is_exit));
        }
    }
}

fn report_timeout(php: &mut Php, request: &Request) {
    let seconds = limits::allowed_seconds(request);
    let text = format!("Maximum execution time of {seconds} second{} exceeded", if seconds == 1 { "" } else { "s" });
    let library = setup::get(php).map(|setup| setup.library.clone()).unwrap_or_default();
    sapi::note_timeout(php);
    Error::in_code(php, text.as_bytes(), |file| !file.starts_with(&library)).report(php, text.as_bytes());
    isolate::skip_destructors(php, request.isolate);
    // Its shutdown functions get as long again.
    request.usage.nanoseconds.set(0);
}
