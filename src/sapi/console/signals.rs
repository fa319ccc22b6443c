//! Each copy's and each page's own signals and alarm. None of them reaches the kernel, where it would end them all.
//!
//! A signal arrives, and is then sorted by the copy's handler for it: it is ignored, ends the copy, or becomes pending.
//! The copy sorts its own while it runs, and the library has those of waiting copies sorted. A pending one is
//! dispatched as pcntl does it: at an interrupt of the VM, at a tick, or in `pcntl_signal_dispatch()`.

use std::time::{Duration, Instant};

use ext_php_rs::types::Zval;

use super::copies::{COPIES, Signals, calling, with_copy, with_signals};
use crate::engine::callable::Callable;
use crate::engine::frame::Frame;
use crate::engine::record::View;
use crate::engine::unwind::{self, Step};
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Call, Php, Result, exception, fiber, interrupt, value};
use crate::runtime::library;
use crate::sapi::raw::fatal::Error;
use crate::sapi::record::{self, ALL, Request};
use crate::sapi::stopping;
use crate::{hooks, isolate, preempt, realm};

const SIG_IGN: i64 = 1;
pub const LAST_SIGNAL: i64 = 64;

/// By default these are ignored, or stop a process, which a copy cannot be. PHP ignores SIGPIPE.
const HARMLESS: [i32; 9] = [
    libc::SIGCHLD,
    libc::SIGCONT,
    libc::SIGURG,
    libc::SIGWINCH,
    libc::SIGPIPE,
    libc::SIGSTOP,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
];

pub fn install(php: &Php) {
    interrupt::after_others(php, at_interrupt);
    wrap_each(
        php,
        &[
            ("pcntl_alarm", alarm),
            ("pcntl_async_signals", async_signals),
            ("pcntl_signal_dispatch", signal_dispatch),
            ("posix_kill", kill),
        ],
    );
}

enum Sorted {
    Nothing,
    Pending,
    Killed,
}

/// Sends the request SIGCHLD if a child of its has ended. It takes a system call for each, so call it only if that is awaited.
pub fn note_children(php: &Php, request: &Request) {
    if hooks::take_ending_of_child(php, request.isolate as i64) {
        with_signals(php, request, |signals| signals.add(libc::SIGCHLD.into()));
    }
}

fn sort_arrived(php: &Php, request: &Request) -> Sorted {
    if realm::signal_handler(php, request.isolate, libc::SIGCHLD.into()).is_some() {
        note_children(php, request);
    }
    let mut sorted = Sorted::Nothing;
    for signal in with_signals(php, request, Signals::take_arrived) {
        let handler =
            realm::signal_handler(php, request.isolate, signal).filter(|_| signal != i64::from(libc::SIGKILL));
        match handler.map_or(Some(0), |handler| handler.long()) {
            None => {
                with_signals(php, request, |signals| signals.pending.push_back(signal));
                sorted = Sorted::Pending;
            }
            Some(SIG_IGN) => {}
            Some(_) if HARMLESS.contains(&(signal as i32)) => {}
            Some(_) => {
                with_copy(php, request.isolate as i64, |copy| copy.killer = copy.killer.or(Some(signal)));
                isolate::skip_destructors(php, request.isolate);
                return Sorted::Killed;
            }
        }
    }
    sorted
}

/// Gives the number of each copy that has got a signal or has yet to handle one, and true if that has killed it. For outside any copy.
pub fn interrupt_waiting(php: &Php) -> Vec<(i64, bool)> {
    let requests: Vec<_> = ALL.borrow(php).values().cloned().collect();
    let mut interrupted = Vec::new();
    for request in requests {
        match sort_arrived(php, &request) {
            // The interrupt for an earlier signal may have been served in the library's frames, where no handler runs.
            Sorted::Nothing if !with_signals(php, &request, |signals| signals.is_overdue()) => {}
            Sorted::Nothing | Sorted::Pending => interrupted.push((request.isolate as i64, false)),
            Sorted::Killed => {
                request.note_exit();
                interrupted.push((request.isolate as i64, true));
            }
        }
    }
    interrupted
}

/// Call it when the request with that number enters the engine.
#[inline]
pub fn note_entry(php: &Php, number: i64) {
    if with_copy(php, number, |copy| copy.signals.needs_interrupt()) == Some(true) {
        interrupt::raise();
    }
}

/// Sorts the running request's signals. Returns false if one has killed it.
pub fn survives(php: &mut Php, request: &Request) -> bool {
    if !matches!(sort_arrived(php, request), Sorted::Killed) {
        return true;
    }
    // Nobody asks how a page has ended, so its client and the log are told here.
    if let Some(signal) = with_copy(php, request.isolate as i64, |it| it.killer.filter(|_| it.is_page)).flatten() {
        let text = format!("The request was killed by signal {signal}");
        Error::in_code(php, text.as_bytes(), |file| !library::has_file(php, file)).report(php, text.as_bytes());
    }
    stopping::exit(php, request);
    false
}

/// The slice timer interrupts a copy that computes, so its alarm is heard even where it cannot be preempted.
fn at_interrupt(php: &mut Php) {
    let has_signals = |request: &Request| COPIES.borrow(php).contains_key(&(request.isolate as i64));
    if exception::check().is_err() || !record::current(php).is_some_and(|request| has_signals(&request)) {
        return;
    }
    let Some(request) = calling(php) else { return interrupt_after_library(php) };
    // From PHP 8.4 the interrupt that follows an internal function is served in that function's frame.
    let is_in_script = Frame::with_current(php, |_, top| {
        top.and_callers().find(|frame| !frame.is_internal()).is_some_and(|frame| !preempt::is_loop_code(frame))
    });
    if is_in_script == Some(true) && survives(php, &request) && with_signals(php, &request, |signals| signals.is_async)
    {
        dispatch(php, &request);
    }
}

/// No handler runs in the library's frames, and a script may spend nearly all its time in those.
fn interrupt_after_library(php: &Php) {
    let Some(request) = record::current(php) else { return };
    if !with_signals(php, &request, |signals| signals.needs_interrupt() && !signals.is_dispatching) {
        return;
    }
    let mut outermost = None;
    for step in unwind::path(php) {
        match (step, outermost) {
            (Step::Code(frame, file), _) if library::has_file(php, file) => outermost = Some(frame),
            (Step::Code(..), Some(frame)) => return preempt::interrupt_on_return(php, frame),
            (Step::Internal(_), _) => {}
            _ => return,
        }
    }
}

/// `phasync\ext\copy_dispatch()`: the library calls it after its own sleep, where a handler may run as after PHP's.
pub fn dispatch_overdue(php: &mut Php, _: Call) -> Result {
    if let Some(request) = record::current(php)
        && with_copy(php, request.isolate as i64, |copy| copy.signals.is_overdue()) == Some(true)
    {
        dispatch(php, &request);
    }
    exception::check()
}

pub fn dispatch_at_tick(php: &mut Php) {
    if let Some(request) = calling(php)
        && survives(php, &request)
    {
        dispatch(php, &request);
    }
}

fn dispatch(php: &mut Php, request: &Request) {
    if with_signals(php, request, |signals| std::mem::replace(&mut signals.is_dispatching, true)) {
        return;
    }
    while exception::check().is_ok()
        && let Some(signal) = with_signals(php, request, |signals| signals.pending.pop_front())
    {
        let Some(handler) = realm::signal_handler(php, request.isolate, signal) else { continue };
        if let Some(handler) = Callable::resolve(php, View::new(&handler)) {
            let mut arguments = [value::int(signal), describe(signal)];
            // As in pcntl: the interrupted code may be anywhere.
            _ = fiber::without_switches(php, |php| handler.call(php, &mut arguments));
        }
    }
    with_signals(php, request, |signals| signals.is_dispatching = false);
}

/// The second argument of a handler.
pub fn describe(signal: i64) -> Zval {
    let mut info = Zval::new_array();
    if let Some(entries) = info.array_mut() {
        for (name, number) in [("signo", signal), ("errno", 0), ("code", 0)] {
            _ = entries.insert(name, number);
        }
    }
    info
}

fn signal_dispatch(php: &mut Php, mut wrapped: Wrapped) {
    if calling(php).is_none() {
        return wrapped.proceed(php);
    }
    dispatch_at_tick(php);
    wrapped.result().set_bool(true);
}

fn async_signals(php: &mut Php, mut wrapped: Wrapped) {
    let Some(request) = calling(php) else { return wrapped.proceed(php) };
    let was_async = with_signals(php, &request, |signals| signals.is_async);
    if !wrapped.call.is_null(1) {
        let enable = View::argument(wrapped.call, 1);
        let is_async = enable.is_true() || enable.copy().long().is_some_and(|number| number != 0);
        with_signals(php, &request, |signals| signals.is_async = is_async);
    }
    wrapped.result().set_bool(was_async);
}

fn alarm(php: &mut Php, mut wrapped: Wrapped) {
    let Some(request) = calling(php).filter(|_| wrapped.call.count() == 1) else { return wrapped.proceed(php) };
    let Ok(seconds) = wrapped.call.int(php, 1) else { return };
    let (now, seconds) = (Instant::now(), u64::from(seconds as u32));
    let alarm = (seconds > 0).then(|| now + Duration::from_secs(seconds));
    let earlier = with_signals(php, &request, |signals| std::mem::replace(&mut signals.alarm, alarm));
    // Linux rounds what was left, but never to 0.
    let left = earlier.map_or(0.0, |earlier| earlier.saturating_duration_since(now).as_secs_f64().round().max(1.0));
    wrapped.result().set_long(left as i64);
}

/// The id of a request is that of the process or of one of its threads, so the kernel would signal all the requests.
fn kill(php: &mut Php, mut wrapped: Wrapped) {
    let Some(request) = calling(php).filter(|_| wrapped.call.count() == 2) else { return wrapped.proceed(php) };
    let Ok(id) = wrapped.call.int(php, 1) else { return };
    let Ok(signal) = wrapped.call.int(php, 2) else { return };
    let target = ALL.borrow(php).iter().find(|(_, it)| it.process_id.get() == Some(id)).map(|(_, it)| it.clone());
    let is_page = with_copy(php, request.isolate as i64, |it| it.is_page).unwrap_or(true);
    if is_page && signal == 0 || target.is_none() && !std::fs::exists(format!("/proc/self/task/{id}")).unwrap_or(false)
    {
        return wrapped.proceed(php);
    }
    let target = target.filter(|_| (0..=LAST_SIGNAL).contains(&signal));
    wrapped.result().set_bool(target.is_some());
    if let Some(target) = target.filter(|_| signal != 0) {
        with_signals(php, &target, |signals| signals.add(signal));
    }
    if survives(php, &request) {
        note_entry(php, request.isolate as i64);
    }
}
