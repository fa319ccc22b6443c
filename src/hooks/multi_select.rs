//! curl_multi_select() and mysqli_poll(), which wait between two runs of their C code.
//!
//! The function runs once without waiting, to show what it would wait for, and again after the wait.
//! So nothing is half done meanwhile, and several coroutines can drive one multi handle.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::num::NonZeroUsize;
use std::time::Duration;

use libc::pollfd;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::{WaitError, Waited};
use super::libc::roles::Role;
use super::wait::{self, Interest, deadline_after_milliseconds};
use crate::engine::frame::FrameId;
use crate::engine::wrap::Wrapped;
use crate::engine::{Call, Php};
use crate::reactor::Waker;
use crate::runtime::state;
use crate::sys::descriptor;

/// The calls that are parked on one multi handle, each with a number that gives their order.
type Waiters = FxHashMap<FrameId, (u64, Waker)>;

state! {
    /// What the running function has asked to wait for, and how many milliseconds.
    #[until(RequestEnd)]
    static ASKED: Cell<Option<(Vec<pollfd>, c_int)>> = Cell::new(None);
    /// By their multi handle.
    #[until(RequestEnd, Fork)]
    static WAITERS: RefCell<FxHashMap<NonZeroUsize, Waiters>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    #[until(RequestEnd)]
    static LAST_NUMBER: Cell<u64> = Cell::new(0);
}

pub fn forget(php: &Php) {
    WAITERS.take(php);
}

pub fn ask(php: &Php, fds: Vec<pollfd>, timeout: c_int) {
    ASKED.set(php, Some((fds, timeout)));
}

/// Wakes those who wait on the multi handle of `call`, if it adds or removes a transfer.
pub fn note_change(php: &Php, call: Call) {
    if matches!(call.frame().name(), b"curl_multi_add_handle" | b"curl_multi_remove_handle" | b"curl_multi_close")
        && let Some(waiters) = call.object(1).and_then(|multi| WAITERS.borrow_mut(php).remove(&multi.id()))
    {
        let mut waiters: Vec<_> = waiters.into_values().collect();
        waiters.sort_unstable_by_key(|waiter| waiter.0);
        for (_, waker) in waiters {
            waker.wake();
        }
    }
}

pub fn run(php: &mut Php, wrapped: &mut Wrapped) {
    let call = wrapped.call;
    // mysqli_poll() leaves in these only what is ready.
    let arrays = [1, 2].map(|number| call.array(number));
    wrapped.proceed(php);
    let Some((mut fds, timeout)) = ASKED.replace(php, None) else {
        // With no descriptor it returns at once, and its caller's loop would never let others run.
        let is_idle = |hooked: &Hooked| hooked.role == Role::CurlSelect && hooked.is_enabled(Family::Curl);
        if wrapped.result().long() == Some(0) {
            Hooked::on(php, |hooked| if is_idle(hooked) { wait::sleep(hooked, Duration::ZERO).ok() } else { None });
        }
        return;
    };
    match Hooked::on(php, |hooked| Some(park(hooked, &fds, timeout))) {
        None | Some(Err(WaitError::Abort)) => return,
        Some(Err(WaitError::Block)) => _ = descriptor::poll(&mut fds, timeout),
        Some(_) => {}
    }
    for (number, array) in (1..).zip(&arrays) {
        if let Some(array) = array {
            call.assign(php, number, array);
        }
    }
    wrapped.proceed(php);
    ASKED.set(php, None);
}

fn park(hooked: &mut Hooked, fds: &[pollfd], timeout: c_int) -> Waited {
    let (multi, frame) = (hooked.call.object(1).map(|multi| multi.id()), hooked.call.frame().id());
    let interests: Vec<Interest> = Interest::of_polled(hooked, fds).collect();
    let waited = wait::descriptors_or_waker(hooked, &interests, deadline_after_milliseconds(timeout), |php, waker| {
        let number = LAST_NUMBER.replace(php, LAST_NUMBER.get(php) + 1);

        if let Some(multi) = multi {
            WAITERS.borrow_mut(php).entry(multi).or_default().insert(frame, (number, waker));
        }
    });
    let mut all = WAITERS.borrow_mut(hooked.php);
    if let Some((multi, waiters)) = multi.and_then(|multi| Some((multi, all.get_mut(&multi)?))) {
        waiters.remove(&frame);
        if waiters.is_empty() {
            all.remove(&multi);
        }
    }
    waited
}
