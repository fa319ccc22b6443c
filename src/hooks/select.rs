//! stream_select() and socket_select(), done again on poll(), since select() ends at descriptor 1023.
//!
//! Arguments that PHP would complain of go to PHP's own function, which then does.

use std::cell::Cell;
use std::time::{Duration, Instant};

use libc::pollfd;

use super::guard;
use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::{WaitError, Waited};
use super::libc::roles::Role;
use super::wait::{self, Interest};
use crate::engine::wrap::Wrapped;
use crate::engine::{Array, Call, Php, Selectable, exception};
use crate::reactor::{Events, READ, URGENT, WRITE};
use crate::runtime::state;
use crate::sys::descriptor;

const SECONDS: u32 = 4;
const MICROSECONDS: u32 = 5;
/// A loop around a select that is always ready, as on a regular file, lets others run once in this many calls.
const MAX_CALLS_WITHOUT_WAIT: u32 = 64;

state! {
    /// Counts the selects that have a timeout other than 0.
    #[until(RequestEnd)]
    static CALLS_WITHOUT_WAIT: Cell<u32> = Cell::new(0);
}

type ElementsOf = fn(&Array, &mut Php) -> Option<Vec<Selectable>>;

/// For each of the three arrays: what to ask of poll(), what counts as ready, and the same for the reactor.
const SETS: [(i16, i16, Events); 3] = [
    (libc::POLLIN, libc::POLLIN | libc::POLLHUP | libc::POLLERR, READ),
    (libc::POLLOUT, libc::POLLOUT | libc::POLLHUP | libc::POLLERR, WRITE),
    (libc::POLLPRI, libc::POLLPRI, URGENT),
];

pub fn streams(php: &mut Php, wrapped: Wrapped) {
    select(php, wrapped, Array::streams);
}

pub fn sockets(php: &mut Php, wrapped: Wrapped) {
    select(php, wrapped, Array::sockets);
}

fn select(php: &mut Php, mut wrapped: Wrapped, elements_of: ElementsOf) {
    let waited =
        Hooked::on(php, |hooked| hooked.is_enabled(Family::Select).then(|| parked_select(hooked, elements_of)));
    guard::end_call(php, wrapped.call, Role::Awaits);
    match waited {
        Some(Ok(count)) => wrapped.result().set_long(count as i64),
        _ if exception::check().is_err() => {}
        _ => wrapped.proceed(php),
    }
}

/// Before the arrays are read, so that the result is not stale.
fn yield_if_due(hooked: &mut Hooked) -> Waited {
    let calls = (CALLS_WITHOUT_WAIT.get(hooked.php) + 1) % MAX_CALLS_WITHOUT_WAIT;
    CALLS_WITHOUT_WAIT.set(hooked.php, calls);
    if calls == 0 && wait::sleep(hooked, Duration::ZERO) == Err(WaitError::Abort) {
        Err(WaitError::Abort)
    } else {
        Ok(())
    }
}

/// The inner None is no timeout.
fn timeout_of(php: &mut Php, call: Call) -> Option<Option<Duration>> {
    let has_arrays = (1..=3).all(|number| call.is_null(number) || call.array(number).is_some());

    if !has_arrays || !(SECONDS..=MICROSECONDS).contains(&call.count()) {
        return None;
    }
    let seconds = if call.is_null(SECONDS) { None } else { Some(call.coerce_int(php, SECONDS)?) };
    let is_of_streams = call.frame().name() == b"stream_select";
    let is_missing = call.count() < MICROSECONDS || (is_of_streams && call.is_null(MICROSECONDS));
    let microseconds = if is_missing { 0 } else { call.coerce_int(php, MICROSECONDS)? };
    let Some(seconds) = seconds else { return (microseconds == 0 || !is_of_streams).then_some(None) };
    Some(
        Duration::from_secs(seconds.try_into().ok()?).checked_add(Duration::from_micros(microseconds.try_into().ok()?)),
    )
}

fn parked_select(hooked: &mut Hooked, elements_of: ElementsOf) -> Waited<usize> {
    let call = hooked.call;
    let timeout = timeout_of(hooked.php, call).ok_or(WaitError::Block)?;
    if timeout != Some(Duration::ZERO) {
        yield_if_due(hooked)?;
    }
    let arrays = [1, 2, 3].map(|number| call.array(number));
    let mut elements: [Vec<Selectable>; 3] = Default::default();
    for (number, (array, elements)) in (1..).zip(arrays.iter().zip(&mut elements)) {
        match array {
            Some(array) => *elements = elements_of(array, hooked.php).ok_or(WaitError::Block)?,
            None if call.is_null(number) => {}
            None => return Err(WaitError::Block),
        }
    }
    if elements.iter().all(Vec::is_empty) {
        return Err(WaitError::Block);
    }

    let mut ready = elements.each_ref().map(|elements| vec![false; elements.len()]);

    for (ready, element) in ready[0].iter_mut().zip(&elements[0]) {
        *ready = element.has_buffered_data;
    }
    let mut count = ready[0].iter().filter(|ready| **ready).count();
    if count == 0 {
        let mut polled = wait_for_any(hooked, &elements, timeout)?.into_iter();
        for (set, ready) in SETS.iter().zip(&mut ready) {
            let mut fds = Vec::new();
            for (ready, entry) in ready.iter_mut().zip(polled.by_ref()) {
                *ready = entry.revents & set.1 != 0;
                if *ready {
                    fds.push(entry.fd);
                }
            }
            // select() counts a descriptor once, however often it is listed.
            fds.sort_unstable();
            fds.dedup();
            count += fds.len();
        }
    }
    for (number, (array, ready)) in (1..).zip(arrays.iter().zip(&ready)) {
        if let Some(array) = array {
            call.assign(hooked.php, number, &array.filter(ready));
        }
    }
    Ok(count)
}

/// The state of each element, in order, once one is ready or the time is up.
fn wait_for_any(
    hooked: &mut Hooked,
    elements: &[Vec<Selectable>; 3],
    timeout: Option<Duration>,
) -> Waited<Vec<pollfd>> {
    let all =
        || elements.iter().zip(&SETS).flat_map(|(elements, set)| elements.iter().map(move |element| (element, set)));
    let mut polled: Vec<pollfd> =
        all().map(|(element, set)| pollfd { fd: element.fd, events: set.0, revents: 0 }).collect();
    let mut deadline: Option<Option<Instant>> = None;
    loop {
        if descriptor::probe(&mut polled).is_err() || polled.iter().any(|entry| entry.revents & libc::POLLNVAL != 0) {
            return Err(WaitError::Block);
        }
        if timeout == Some(Duration::ZERO) || all().zip(&polled).any(|((_, set), entry)| entry.revents & set.1 != 0) {
            return Ok(polled);
        }
        // One that has hung up and is listed for urgent data alone would end every wait.
        let quiet = all().zip(&polled).filter(|(_, entry)| entry.revents == 0);
        let interests: Vec<Interest> = quiet
            .map(|((element, set), _)| Interest { fd: element.fd, events: set.2, owner: element.stream })
            .collect();
        CALLS_WITHOUT_WAIT.set(hooked.php, 0);
        match wait::descriptors(
            hooked,
            &interests,
            *deadline.get_or_insert_with(|| timeout.and_then(wait::deadline_after)),
            None,
        ) {
            Err(WaitError::TimedOut) => return Ok(polled),
            other => other?,
        }
    }
}
