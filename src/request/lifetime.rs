//! Takes a request through the steps that PHP takes one through, in PHP's order.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ext_php_rs::types::Zval;

use super::output::{self, Pages};
use super::record::{ALL, Body, Request, Stop};
use super::setup::{self, Setup};
use super::{current, failure, script, stopping};
use crate::state::coroutine;
use crate::state::isolate::{self, Start};
use crate::zend::overlay::Overlay;
use crate::zend::record::Shared;
use crate::zend::sapi::{self, Globals};
use crate::zend::table::Table;
use crate::zend::value::Value;
use crate::zend::{self, Php, exception, fatal, fiber, scripts, unwind};

/// `directory` is that of the script, if the request is for one.
pub fn begin(php: &Php, setup: &Setup, page: Shared, variables: Table, body: Value, directory: Option<&[u8]>) -> i64 {
    let outer = isolate::current(php);
    let isolate = isolate::enter_for_request(php, if directory.is_some() { Start::NoGlobals } else { Start::Settings });
    let request = Rc::new(Request {
        isolate,
        page,
        globals: Globals::new::<Pages>(php, variables, setup.html_errors, setup.register_argc_argv),
        overlay: RefCell::new(Overlay::new(php, &setup.plan)),
        body: Body { source: body, offset: Cell::new(0) },
        output: RefCell::default(),
        usage: setup.limits.usage(),
        script: directory.map(|_| RefCell::new(script::new(php))),
        directory: RefCell::new(directory.map(Rc::from)),
        environment: RefCell::new(None),
        outer: RefCell::new(None),
        stop: Cell::default(),
        exceptions: RefCell::default(),
        survivor: Cell::new(None),
        has_reserve: Cell::new(false),
        is_started: Cell::new(false),
        can_call_page: Cell::new(false),
        is_inherited: Cell::new(false),
    });
    let number = isolate as i64;
    ALL.borrow_mut(php).insert(number, request.clone());
    request.outer.replace(Some((outer, coroutine::enter_request(php, number, directory.is_none()))));
    number
}

/// Runs code of the application's, and deals with whatever ends it. Only a cancellation from outside stays pending.
pub fn step(php: &mut Php, request: &Request, action: impl FnOnce(&mut Php)) {
    let outer = request.survivor.replace(Some(fiber::current()));
    let has_returned = fatal::survive(php, request.script.is_some(), |php| {
        action(php);
        // Some of PHP's own code stops the jump, as that which writes a session does.
        if request.stop.get() == Stop::Fatal {
            fatal::pass_on(php);
        }
        fatal::end_exhaustion(php);
        let is_cancelled = exception::is_pending(stopping::CANCELLED);
        let is_uncaught = !is_cancelled && !unwind::is_exiting(php) && !unwind::is_closing(php);
        if is_uncaught && exception::check().is_err() {
            request.stop.set(Stop::Exit);
            unwind::report_uncaught(php);
        }
        if !request.is_inherited.get() && (unwind::is_exiting(php) || is_cancelled && request.stop.get() != Stop::No) {
            unwind::clear(php);
        }
    });
    request.survivor.set(outer);
    if !has_returned && !failure::recover(php, request) {
        current::change(php, 0);
        fatal::pass_on(php);
    }
}

/// What PHP does before the first line.
pub fn start(php: &mut Php, request: &Request, setup: &Setup) {
    request.is_started.set(true);
    request.globals.start(php);
    request.can_call_page.set(true);
    output::write_log(php, request);
    sapi::start_output(php, setup.output_buffering, setup.implicit_flush);
    Overlay::start_modules(php, &setup.plan);
}

/// Ends the output, as fastcgi_finish_request() does. None if that has been done.
pub fn close_output(php: &mut Php, request: &Request) -> Option<[Zval; 2]> {
    sapi::send_headers(php);
    let was_closed = std::mem::replace(&mut request.output.borrow_mut().is_closed, true);
    (!was_closed).then(|| output::take(php, request, usize::MAX))
}

/// What PHP does after the shutdown functions. Gives what is left of the reply.
pub fn end(php: &mut Php, request: Rc<Request>) -> Option<[Zval; 2]> {
    let (outer_isolate, outer_state) = request.outer.take()?;
    let step = |php: &mut Php, action: &mut dyn FnMut(&mut Php)| {
        request.stop.set(Stop::No);
        step(php, &request, action);
        unwind::clear(php);
    };
    step(php, &mut |php| {
        if request.script.is_some() {
            scripts::release_lone_globals(php);
        }
        isolate::run_destructors(php, request.isolate);
    });
    if request.stop.get() != Stop::No {
        isolate::skip_destructors(php, request.isolate);
    }
    let close = |php: &mut Php| {
        step(php, &mut zend::output::end_own);
        step(php, &mut |php| {
            setup::get(php)
                .filter(|_| request.is_started.get())
                .inspect(|setup| Overlay::stop_modules(php, &setup.plan));
            sapi::call_header_callback(php);
            sapi::release_objects(php);
            coroutine::release_own(php);
        });
    };
    close(php);
    step(php, &mut |php| {
        drop(request.exceptions.take());
        isolate::end_running(php, outer_isolate);
    });
    // After a fatal error in a destructor.
    if isolate::current(php) != outer_isolate {
        isolate::end_running(php, outer_isolate);
    }
    // What only a handler held has been destructed just now, and may have opened a buffer or a session.
    close(php);
    let rest = close_output(php, &request);
    request.globals.stop(php);
    coroutine::leave_request(php, outer_state);
    ALL.borrow_mut(php).remove(&(request.isolate as i64));
    rest
}
