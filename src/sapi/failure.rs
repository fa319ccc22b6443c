//! Fatal errors, which cost the request alone where the engine can go on after them.

use super::limits::Exhausted;
use super::raw::fatal::{self, Error, Observer};
use super::record::{self, Overflow, Phase, Request, Stop};
use super::{current, limits, output, page, stopping};
use crate::coroutine::cursors::Cursors;
use crate::engine::frame::Frame;
use crate::engine::{Object, Php, exception, fiber, running, unwind};
use crate::runtime::{library, released};
use crate::{coroutine, isolate, preempt, stacks};

const WORKERS_LIMIT: &str = "That is the limit of the worker, for all its requests together: lower --max-concurrency";

const STACK_OVERFLOW: &[u8] = b"Maximum call stack size reached. Infinite recursion?";
/// `explain` puts the limit in.
const HARD_LIMIT: &[u8] = b"Allowed memory size of 0 bytes exhausted";

pub struct Failures;

impl Observer for Failures {
    fn take(php: &mut Php, error: &Error) -> bool {
        let Some(request) = record::current(php).filter(|request| !request.is_inherited.get()) else { return false };
        if error.is_users() {
            error.report(php, error.message);
            isolate::skip_destructors(php, request.isolate);
            stopping::exit(php, &request);
            return true;
        }
        let is_unwinding = fatal::end_exhaustion(php) && unwind::is_exiting(php);
        let is_in_library = is_unwinding && stopping::is_in_library(php);
        // The first safe point after the page's allocation can be in the loop, which the page has just called or returned to.
        let is_late = is_in_library && library::get(php).is_some_and(|library| !library.has_file(error.file()));
        if is_late && can_catch(&request) {
            request.has_harmed_worker.set(is_in_loop(php));
        } else if !can_go_on(php, &request) {
            // The shutdown functions that answer the other requests are the process's.
            current::change(php, 0);
            return false;
        }
        let text = explain(php, &request, error.message);
        if is_unwinding {
            limits::reset_memory_usage(php, &request);
            coroutine::around_exhaustion(php, |php| error.report(php, &text));
            isolate::skip_destructors(php, request.isolate);
            if is_in_library {
                request.stop.set(Stop::Fatal);
            } else {
                exception::aside(php, |php| {
                    stopping::prepare(php, &request);
                    Ok(())
                });
            }
            return true;
        }
        coroutine::abandon_output(php);
        request.stop.set(Stop::Fatal);
        if request.has_realm {
            limits::reset_memory_usage(php, &request);
        } else {
            limits::exclude_leaked_memory(php, &request);
        }
        error.report(php, &text);
        if request.has_realm {
            for value in fatal::take_locals(php) {
                released::later(php, value);
            }
        }
        drop((text, request));
        fatal::leave(php)
    }

    fn end_coroutine(php: &mut Php) -> Option<Object> {
        let request = record::current(php)?;
        recover(php, &request);
        request.last_error.set(Cursors::take(php));
        page::cancel(php, &request)
    }

    /// Returns unless the fault is a page's stack overflow.
    fn invalid_access(php: &mut Php, address: usize) {
        if fatal::is_overflow(php, address, stacks::WIDE_GUARD) {
            leave_overflow(php, STACK_OVERFLOW);
        }
    }

    fn hard_limit(php: &mut Php) {
        leave_overflow(php, HARD_LIMIT);
    }

    fn has_taken(php: &Php) -> bool {
        record::current(php).is_some_and(|request| request.stop.get() == Stop::Fatal)
    }
}

/// Jumps out of C code that is half way, if that is a request's and the engine can go on. It allocates nothing.
fn leave_overflow(php: &mut Php, text: &'static [u8]) {
    let request = if isolate::is_collecting(php) { None } else { record::current(php) };
    if let Some(request) = request.filter(|request| !request.is_inherited.get() && can_go_on(php, request)) {
        request.stop.set(Stop::Fatal);
        request.overflow.set(Some(Overflow { text, place: Error::in_code(php, b"", |_| true).place() }));
        request.has_harmed_worker.set(true);
        drop(request);
        fatal::leave(php);
    }
}

/// Not if the loop's own structures may be half way through a change.
fn can_go_on(php: &mut Php, request: &Request) -> bool {
    can_catch(request) && !is_in_loop(php)
}

fn can_catch(request: &Request) -> bool {
    request.catching_fiber.get() == Some(fiber::current()) || running::is_under_coroutine()
}

fn is_in_loop(php: &mut Php) -> bool {
    let is_loop = |top: Frame| top.and_callers().find(|frame| !frame.is_internal()).is_some_and(preempt::is_loop_code);
    Frame::with_current(php, |_, top| is_loop(top)) == Some(true)
}

/// Recovers where the jump has come down. Returns false unless it was for an error that `Failures` has taken.
pub fn recover(php: &mut Php, request: &Request) -> bool {
    if request.stop.get() != Stop::Fatal {
        return false;
    }
    request.stop.set(Stop::Exit);
    // The step that the error has left is over.
    match request.phase.get() {
        Phase::Starting => request.advance(Phase::Script),
        Phase::Freeing => request.advance(Phase::Closing),
        _ => {}
    }
    isolate::enter(php, request.isolate);
    isolate::skip_destructors(php, request.isolate);
    request.has_failed.set(true);
    if let Some(Overflow { text, place }) = request.overflow.take() {
        let text = explain(php, request, text);
        limits::exclude_leaked_memory(php, request);
        Error::at(place.as_ref(), &text).report(php, &text);
    }
    output::write_log_now(php, request);
    // A collection that was left half way never ends.
    let is_harmed = request.has_harmed_worker.get() || !request.has_realm || isolate::has_collection_failed(php);
    page::recover(php, request, is_harmed);
    true
}

fn explain(php: &Php, request: &Request, message: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(message);
    match text.strip_prefix("Allowed memory size of ").and_then(|rest| rest.split_once(' ')) {
        // PHP knows only the limit of the whole heap.
        Some((_, rest)) => match limits::exhausted(php, request) {
            Exhausted::Own(bytes) => format!("Allowed memory size of {bytes} {rest}").into(),
            Exhausted::Workers(bytes) => format!("Allowed memory size of {bytes} {rest}. {WORKERS_LIMIT}").into(),
        },
        None => message.into(),
    }
}
