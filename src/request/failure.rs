//! Fatal errors, which cost the request alone where the engine can go on after them.

use super::record::{self, Request, Stop};
use super::script::CURE;
use super::{current, limits, output, stopping};
use crate::preempt;
use crate::state::isolate;
use crate::zend::fatal::{self, Error, Observer};
use crate::zend::frame::Frame;
use crate::zend::record::View;
use crate::zend::{Object, Php, exception, fiber, running, unwind};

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
        let can_go_on = (request.survivor.get() == Some(fiber::current()) || running::is_coroutine())
            && fatal::is_output_usable(php)
            && Frame::with_current(php, |_, top| is_in_loop(top)) != Some(true);
        if !can_go_on {
            // The shutdown functions that answer the other requests are the process's.
            current::change(php, 0);
            return false;
        }
        let text = explain(php, &request, error.message);
        if fatal::end_exhaustion(php) && unwind::is_exiting(php) {
            limits::forgive(php, &request);
            error.report(php, &text);
            isolate::skip_destructors(php, request.isolate);
            exception::aside(php, |php| {
                stopping::prepare(php, &request);
                Ok(())
            });
            return true;
        }
        request.stop.set(Stop::Fatal);
        limits::write_off(php, &request);
        request.can_call_page.set(false);
        error.report(php, &text);
        drop((text, request));
        error.leave(php)
    }

    fn end_coroutine(php: &mut Php) -> Option<Object> {
        let request = record::current(php)?;
        recover(php, &request);
        View::new(&request.page.call(php, "cancel", []).ok()?).throwable()
    }

    fn has_taken(php: &Php) -> bool {
        record::current(php).is_some_and(|request| request.stop.get() == Stop::Fatal)
    }
}

/// Whether the loop's own structures may be half way through a change. All tasks share one Fiber.
fn is_in_loop(top: Frame) -> bool {
    top.and_callers().find(|frame| !frame.is_internal()).is_some_and(preempt::is_loop_code)
        || top.and_callers().any(|frame| frame.class_name().starts_with(b"phasync\\Internal\\Task\\"))
}

/// For where the jump has come down. False if it was not that of an error which `Failures` has taken.
pub fn recover(php: &mut Php, request: &Request) -> bool {
    if request.stop.get() != Stop::Fatal {
        return false;
    }
    request.stop.set(Stop::Exit);
    request.can_call_page.set(true);
    isolate::enter(php, request.isolate);
    isolate::skip_destructors(php, request.isolate);
    output::write_log(php, request);
    drop(request.page.call(php, "recover", []));
    true
}

fn explain(php: &Php, request: &Request, message: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(message);
    match text.strip_prefix("Allowed memory size of ").and_then(|rest| rest.split_once(' ')) {
        // PHP knows only the limit of the whole heap.
        Some((_, rest)) => format!("Allowed memory size of {} {rest}", limits::exhausted(php, request)).into(),
        None if request.script.is_some() && is_second_declaration(&text) => {
            format!("{text}. If another request has declared it: a worker keeps one for each name. {CURE}").into()
        }
        None => message.into(),
    }
}

fn is_second_declaration(text: &str) -> bool {
    text.starts_with("Cannot redeclare ") && !text.contains("::") || text.ends_with("the name is already in use")
}
