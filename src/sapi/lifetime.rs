//! Takes a request through the steps that PHP takes one through, in PHP's order.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ext_php_rs::types::Zval;

use super::config::PHP_VALUE;
use super::failure::Failures;
use super::output::{self, Pages};
use super::raw::fatal;
use super::raw::fatal::Observer;
use super::raw::overlay::{self, Overlay};
use super::raw::request::{self, Globals};
use super::record::{ALL, Body, Phase, Request, Site, Stop};
use super::setup::Setup;
use super::{console, current, failure, identity};
use crate::engine::record::Shared;
use crate::engine::table::Table;
use crate::engine::value::Value;
use crate::engine::{Php, exception, fiber, interrupt, unwind};
use crate::isolate::{self, Start};
use crate::runtime::library;
use crate::{coroutine, realm};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Fresh,
    /// The request is lent that realm.
    Kept(isolate::Id),
    /// One of `phasync run`.
    Copy,
}

/// `directory` is that of the script, if the request is for one.
pub fn begin(
    php: &Php,
    setup: &Setup,
    page: Shared,
    mut variables: Table,
    body: Value,
    directory: Option<&[u8]>,
    kind: Kind,
) -> Option<i64> {
    let is_copy = kind == Kind::Copy;
    let values = variables.take(PHP_VALUE.as_bytes());
    let variable = |name: &[u8]| variables.get(name).unwrap_or_default().to_vec();
    let site = directory.filter(|_| !is_copy).map(|_| Site {
        script: variable(b"SCRIPT_FILENAME"),
        root: variable(b"DOCUMENT_ROOT"),
        host: variable(b"SERVER_NAME"),
        values,
    });
    let outer = isolate::current(php);
    let isolate = match (directory, kind) {
        (Some(_), Kind::Kept(realm)) => realm::enter_kept(php, realm)?,
        (Some(_), _) => realm::enter_new(php)?,
        (None, _) => isolate::enter_for_request(php, Start::Settings, |_| ()),
    };
    let request = Rc::new(Request {
        isolate,
        page,
        globals: Globals::new::<Pages>(
            php,
            variables,
            setup.html_errors,
            setup.register_argc_argv && !is_copy,
            directory.is_some(),
        ),
        overlay: RefCell::new(Overlay::new(php, &setup.plan)),
        body: Body { source: body, offset: Cell::new(0) },
        output: RefCell::default(),
        usage: setup.limits.usage(),
        has_realm: directory.is_some(),
        site: Cell::new(site),
        directory: RefCell::new(directory.map(Rc::from)),
        environment: RefCell::new(None),
        outer: RefCell::new(None),
        phase: Cell::new(Phase::New),
        stop: Cell::default(),
        exceptions: RefCell::default(),
        catching_fiber: Cell::new(None),
        process_id: Cell::new(None),
        overflow: Cell::new(None),
        has_harmed_worker: Cell::new(false),
        has_failed: Cell::new(false),
        last_error: Cell::new(None),
        is_inherited: Cell::new(false),
    });
    let number = isolate as i64;
    if is_copy {
        console::begin(php, number);
    }
    ALL.borrow_mut(php).insert(number, request.clone());
    request.outer.replace(Some((outer, coroutine::enter_request(php, number, directory.is_none()))));
    Some(number)
}

/// Runs code of the application's, and deals with whatever ends it. Only a cancellation from outside stays pending.
pub fn step(php: &mut Php, request: &Request, action: impl FnOnce(&mut Php)) {
    let outer = request.catching_fiber.replace(Some(fiber::current()));
    let run = |php: &mut Php| {
        action(php);
        if request.phase.get() < Phase::Shutdown {
            fatal::raise_exhaustion(php);
        }
        // Some of PHP's own code stops the jump, as that which writes a session or reports a lack of memory does.
        if request.stop.get() == Stop::Fatal {
            fatal::pass_on(php);
        }
        fatal::end_exhaustion(php);
        let is_cancelled = library::is_cancellation_pending(php);
        let is_uncaught = !is_cancelled && !unwind::is_exiting(php) && !unwind::is_closing(php);
        if is_uncaught && exception::check().is_err() {
            request.stop.set(Stop::Exit);
            unwind::report_uncaught(php, request.has_realm && request.phase.get() >= Phase::Shutdown);
        }
        if !request.is_inherited.get() && (unwind::is_exiting(php) || is_cancelled && request.stop.get() != Stop::No) {
            unwind::clear(php);
        }
    };
    let has_returned = fatal::survive(php, request.has_realm, |php| match request.has_realm {
        true => unwind::without_callers(php, run),
        false => run(php),
    });
    request.catching_fiber.set(outer);
    if request.stop.get() != Stop::No {
        // A lack of memory takes the place of any other interrupt, and the slice timer waits for an answer to its own.
        interrupt::raise();
    }
    // Some of PHP's own code ends a request by the jump alone, as Phar::webPhar() does.
    if !has_returned
        && request.stop.get() != Stop::Fatal
        && coroutine::request(php) == request.isolate as i64
        && !request.is_inherited.get()
    {
        request.stop.set(Stop::Fatal);
    }
    if !has_returned && !failure::recover(php, request) {
        current::change(php, 0);
        fatal::pass_on(php);
    }
}

/// Runs a step of one of its tasks, on the Fiber that all tasks share. A fatal error ends it as a cancellation would.
pub fn guard(php: &mut Php, action: impl FnOnce(&mut Php)) {
    let run = |php: &mut Php| {
        action(php);
        if unwind::is_exiting(php) && Failures::has_taken(php) {
            fatal::pass_on(php);
        }
    };
    if !fatal::survive(php, false, run) {
        let cancelled = if Failures::has_taken(php) { Failures::end_coroutine(php) } else { None };
        match cancelled {
            Some(cancelled) => cancelled.make_pending(php),
            None => fatal::pass_on(php),
        }
    }
}

/// What PHP does before the first line.
pub fn start(php: &mut Php, request: &Request) {
    request.advance(Phase::Starting);
    request.globals.start(php);
    console::start(php, request);
    request.advance(Phase::Script);
    output::write_log(php, request);
    request::start_output(php, overlay::number(php, "output_buffering"), overlay::number(php, "implicit_flush") != 0);
    crate::hooks::as_session_start(php, |php| Overlay::start_modules(php, &request.overlay, !request.has_realm));
    if request.has_realm {
        realm::start_modules(php);
    }
}

/// The one that is asked for, between those of `auto_prepend_file` and `auto_append_file`.
pub fn run_scripts(php: &mut Php, path: &[u8]) {
    let [before, after] = realm::surrounding_scripts(php);
    realm::before_script(php);
    for script in [before.as_deref(), Some(path), after.as_deref()].into_iter().flatten() {
        if exception::check().is_ok() {
            realm::run_script(php, script, None);
        }
    }
}

pub fn call_shutdown_functions(php: &mut Php, request: &Request) {
    request.advance(Phase::Shutdown);
    if let Some(last_error) = request.last_error.take() {
        last_error.put(php);
    }
    request::call_shutdown_functions(php);
}

/// Ends the output, as fastcgi_finish_request() does. None if that has been done.
pub fn close_output(php: &mut Php, request: &Request) -> Option<[Zval; 2]> {
    request::send_headers(php);
    let was_closed = std::mem::replace(&mut request.output.borrow_mut().is_closed, true);
    (!was_closed).then(|| output::take(php, request, usize::MAX))
}

/// What PHP does after the shutdown functions. Gives what is left of the reply.
pub fn end(php: &mut Php, request: Rc<Request>) -> Option<[Zval; 2]> {
    let (outer_isolate, outer_state) = request.outer.take()?;
    request.advance(Phase::Shutdown);
    let step = |php: &mut Php, action: &mut dyn FnMut(&mut Php)| {
        request.stop.set(Stop::No);
        step(php, &request, action);
        unwind::clear(php);
    };
    step(php, &mut |php| match request.has_realm {
        true => realm::call_destructors(php),
        false => isolate::run_destructors(php, request.isolate),
    });
    if request.stop.get() != Stop::No {
        isolate::skip_destructors(php, request.isolate);
    }
    let close = |php: &mut Php| {
        step(php, &mut coroutine::output::end_own);
        step(php, &mut |php| {
            Overlay::stop_modules(php, &request.overlay);
            realm::stop_modules(php);
        });
        step(php, &mut |php| {
            match request.has_realm {
                true => request::send_headers(php),
                false => request::call_header_callback(php),
            }
            request::release_objects(php);
            coroutine::release_own(php);
            drop(request.exceptions.take());
        });
    };
    close(php);
    if request.has_realm {
        request.advance(Phase::Freeing);
        step(php, &mut |php| realm::free_values(php, request.has_failed.get()));
        request.advance(Phase::Closing);
        output::write_log(php, &request);
    } else {
        step(php, &mut |php| isolate::end_running(php, outer_isolate));
        // After a fatal error in a destructor.
        if isolate::current(php) != outer_isolate {
            isolate::end_running(php, outer_isolate);
        }
        // What only a handler held has been destructed just now, and may have opened a buffer or a session.
        close(php);
    }
    step(php, &mut crate::hooks::end_page);
    let rest = close_output(php, &request);
    console::end(php, &request);
    request.globals.stop(php);
    coroutine::leave_request(php, outer_state);
    identity::give_back(php, &request);
    ALL.borrow_mut(php).remove(&(request.isolate as i64));
    if request.has_realm {
        drop(request);
        realm::leave(php, outer_isolate);
    }
    rest
}
