//! Each copy's and each page's own signal mask, and its waits for a signal. The process's mask would hold back the server's signals.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::copies::{calling, with_signals};
use super::signals::{self, LAST_SIGNAL};
use crate::engine::callable::Callable;
use crate::engine::data::Data;
use crate::engine::record::View;
use crate::engine::wrap::{Function, Wrapped, wrap_each};
use crate::engine::{Array, Call, Php, Result, value};
use crate::hooks;

/// Between two looks for a signal.
const PAUSE: Duration = Duration::from_millis(10);

pub fn install(php: &Php) {
    wrap_each(php, &[("pcntl_sigprocmask", change)]);
    for function in ["pcntl_sigwaitinfo", "pcntl_sigtimedwait"].into_iter().filter_map(|it| Function::named(php, it)) {
        function.rewrap(php, wait);
    }
}

/// None for an argument that PHP's own function is to refuse.
fn set_in(php: &Php, call: Call, number: u32) -> Option<BTreeSet<i64>> {
    let Data::Array(entries) = Data::argument(php, call, number) else { return None };
    let signal = |(_, entry)| match entry {
        Data::Int(signal) => Some(signal),
        Data::Float(signal) => Some(signal as i64),
        Data::Bytes(text) => str::from_utf8(text).ok()?.trim().parse().ok(),
        _ => None,
    };
    entries.map(|entry| signal(entry).filter(|signal| (1..=LAST_SIGNAL).contains(signal))).collect()
}

fn change(php: &mut Php, mut wrapped: Wrapped) {
    let call = wrapped.call;
    let (Some(request), Some(mut given)) = (calling(php), set_in(php, call, 2)) else { return wrapped.proceed(php) };
    let Ok(how) = call.int(php, 1) else { return };
    given.retain(|signal| ![libc::SIGKILL, libc::SIGSTOP].contains(&(*signal as i32)));
    let earlier = with_signals(php, &request, |signals| signals.blocked.clone());
    let blocked = match i32::try_from(how) {
        Ok(libc::SIG_BLOCK) => &earlier | &given,
        Ok(libc::SIG_UNBLOCK) => &earlier - &given,
        Ok(libc::SIG_SETMASK) => given,
        _ => return wrapped.proceed(php),
    };
    with_signals(php, &request, |signals| signals.blocked = blocked);
    wrapped.result().set_bool(true);
    if let Some(earlier) = Array::of(&value::list(earlier.into_iter().map(value::int))) {
        call.assign(php, 3, &earlier);
    }
    if signals::survives(php, &request) {
        signals::note_entry(php, request.isolate as i64);
    }
}

fn deadline(php: &mut Php, call: Call) -> Result<Option<Instant>> {
    if call.frame().name() == b"pcntl_sigwaitinfo" {
        return Ok(None);
    }
    let mut part =
        |number| if call.count() < number { Ok(0) } else { call.int(php, number).map(|it| it.max(0) as u64) };
    Ok(Instant::now().checked_add(Duration::from_secs(part(3)?) + Duration::from_nanos(part(4)?)))
}

fn wait(php: &mut Php, mut wrapped: Wrapped) {
    let call = wrapped.call;
    let (Some(request), Some(wanted)) = (calling(php), set_in(php, call, 1)) else {
        return hooks::around(php, wrapped);
    };
    let Ok(deadline) = deadline(php, call) else { return };
    // While it waits for them, they are not for a handler.
    let blocked = with_signals(php, &request, |signals| {
        let with_wanted = &signals.blocked | &wanted;
        std::mem::replace(&mut signals.blocked, with_wanted)
    });
    let pending = |php: &Php| with_signals(php, &request, |signals| signals.pending.len());
    let pending_before = pending(php);
    let taken = loop {
        if wanted.contains(&libc::SIGCHLD.into()) {
            signals::note_children(php, &request);
        }
        let taken = with_signals(php, &request, |signals| signals.take_one_of(&wanted));
        let is_over = taken.is_some()
            || !signals::survives(php, &request)
            || pending(php) > pending_before
            || deadline.is_some_and(|deadline| deadline <= Instant::now());
        if is_over || pause(php).is_err() {
            break taken;
        }
    };
    with_signals(php, &request, |signals| signals.blocked = blocked);
    match taken {
        Some(signal) => wrapped.result().set_long(signal),
        None if cfg!(php84) => wrapped.result().set_bool(false),
        None => wrapped.result().set_long(-1),
    }
    if let Some(info) = taken.and_then(|signal| Array::of(&signals::describe(signal))) {
        call.assign(php, 2, &info);
    }
    signals::note_entry(php, request.isolate as i64);
}

fn pause(php: &mut Php) -> Result {
    match Callable::resolve(php, View::new(&value::text("usleep"))) {
        Some(sleep) => sleep.call(php, &mut [value::int(PAUSE.as_micros() as i64)])?,
        None => std::thread::sleep(PAUSE),
    }
    Ok(())
}
