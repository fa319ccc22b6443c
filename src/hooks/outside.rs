//! curl_multi_select() and mysqli_poll(), which wait outside their C code.
//!
//! The function runs once without waiting, to show what it would wait for, and again after the wait.
//! So nothing is half done meanwhile, and several coroutines can drive one multi handle.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::num::NonZeroUsize;
use std::time::Duration;

use libc::{fd_set, pollfd};

use super::functions::Role;
use super::wait::{Hooked, Stop, deadline_after};
use super::{Family, sockets};
use crate::reactor::Remote;
use crate::zend::Call;
use crate::zend::patch::{self, redirects};
use crate::zend::wrap::Wrapped;

thread_local! {
    /// What the running function has asked to wait for, and how many milliseconds.
    static ASKED: Cell<Option<(Vec<pollfd>, c_int)>> = const { Cell::new(None) };
    /// The parked calls, by their multi handle and their own number.
    static SELECTING: RefCell<Vec<(NonZeroUsize, u64, Remote)>> = const { RefCell::new(Vec::new()) };
    static LAST_NUMBER: Cell<u64> = const { Cell::new(0) };
}

pub fn install() {
    let redirects = redirects!["select" => select];
    patch::redirect_in_engine(&redirects);
    patch::redirect_in_libraries(&["mysqlnd.so"], &redirects);
}

pub fn forget() {
    SELECTING.take();
}

pub fn ask(fds: &[pollfd], timeout: c_int) {
    ASKED.set(Some((fds.to_vec(), timeout)));
}

/// Wakes those who wait on the multi handle of `call`, if it adds or removes a transfer.
pub fn note_change(call: Call) {
    let changes = [&b"curl_multi_add_handle"[..], b"curl_multi_remove_handle", b"curl_multi_close"];
    if let Some(multi) = call.object(1).filter(|_| changes.contains(&call.frame().name())) {
        SELECTING.with_borrow_mut(|all| all.extract_if(.., |one| one.0 == multi.id()).for_each(|one| one.2.fire()));
    }
}

pub fn run(wrapped: &Wrapped) {
    let call = wrapped.call;
    // mysqli_poll() leaves in these only what is ready.
    let arrays = [1, 2].map(|number| call.array(number));
    wrapped.proceed();
    let (Some((mut fds, timeout)), Some(hooked)) = (ASKED.take(), Hooked::now()) else { return };

    let number = LAST_NUMBER.replace(LAST_NUMBER.get() + 1);
    let deadline = u64::try_from(timeout).ok().map(Duration::from_millis).and_then(deadline_after);
    let waited = hooked.descriptors_or_remote(&sockets::interests(hooked, &fds), deadline, |remote| {
        call.object(1).inspect(|multi| SELECTING.with_borrow_mut(|all| all.push((multi.id(), number, remote))));
    });
    SELECTING.with_borrow_mut(|all| all.retain(|one| one.1 != number));
    match waited {
        Err(Stop::Abort) => return,
        // SAFETY: the vector has that many.
        Err(Stop::Block) => _ = unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as libc::nfds_t, timeout) },
        _ => {}
    }
    for (number, array) in (1..).zip(&arrays) {
        array.as_ref().inspect(|array| call.assign(number, array));
    }
    wrapped.proceed();
    ASKED.take();
}

unsafe extern "C" fn select(
    count: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    urgent: *mut fd_set,
    timeout: *mut libc::timeval,
) -> c_int {
    // SAFETY: the caller passes null or sets that cover `count` descriptors, and null or a time.
    unsafe {
        let is_hooked = Hooked::of(Family::Sockets).is_some_and(|hooked| hooked.role == Role::MysqliPoll);
        let Some(time) = timeout.as_ref().copied().filter(|_| is_hooked && count as usize <= libc::FD_SETSIZE) else {
            return libc::select(count, read, write, urgent, timeout);
        };
        let mut fds = Vec::new();
        for (set, events) in [(read, libc::POLLIN), (write, libc::POLLOUT), (urgent, libc::POLLPRI)] {
            let members = (0..count).filter(|fd| !set.is_null() && libc::FD_ISSET(*fd, set));
            fds.extend(members.map(|fd| pollfd { fd, events, revents: 0 }));
        }
        let ready = libc::select(count, read, write, urgent, &mut libc::timeval { tv_sec: 0, tv_usec: 0 });
        let milliseconds = time.tv_sec.saturating_mul(1000).saturating_add((time.tv_usec + 999) / 1000);
        if ready == 0 && milliseconds > 0 {
            ask(&fds, c_int::try_from(milliseconds).unwrap_or(-1));
        }
        ready
    }
}
