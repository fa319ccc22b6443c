//! semop(), msgrcv() and msgsnd(), which are the calls of System V IPC that wait, and the waits for a signal.

use std::ffi::{c_int, c_long, c_void};
use std::time::{Duration, Instant};

use libc::{IPC_NOWAIT, sembuf, siginfo_t, sigset_t, timespec};

use super::{Handled, finish, offer};
use crate::engine::Php;
use crate::sys::errno::{Errno, Result, check, check_size};
use crate::sys::imports::{Redirect, redirects};

pub trait Ipc {
    /// `attempt` makes the call without a wait, and gives None where it would have waited.
    fn wait<T>(php: &mut Php, attempt: impl Fn() -> Option<Result<T>>) -> Handled<T>;
}

pub fn waits<H: Ipc>() -> [Redirect; 5] {
    redirects![
        "semop" => semop::<H>, "msgrcv" => msgrcv::<H>, "msgsnd" => msgsnd::<H>,
        "sigwaitinfo" => sigwaitinfo::<H>, "sigtimedwait" => sigtimedwait::<H>,
    ]
}

fn unless<T>(would_wait: c_int, result: Result<T>) -> Option<Result<T>> {
    if matches!(result, Err(Errno(error)) if error == would_wait) { None } else { Some(result) }
}

unsafe extern "C" fn semop<H: Ipc>(id: c_int, operations: *mut sembuf, count: usize) -> c_int {
    // SAFETY: the caller has that many operations, and the attempt is its own call on a copy of one.
    unsafe {
        let attempt = || {
            let mut operation = operations.read();
            operation.sem_flg |= IPC_NOWAIT as i16;
            unless(libc::EAGAIN, check(libc::semop(id, &mut operation, 1)))
        };
        let may_wait = count == 1 && (*operations).sem_flg & IPC_NOWAIT as i16 == 0;
        finish(
            if may_wait { offer(|php| H::wait(php, attempt)) } else { None },
            |_| 0,
            || libc::semop(id, operations, count),
        )
    }
}

unsafe extern "C" fn msgrcv<H: Ipc>(id: c_int, into: *mut c_void, size: usize, kind: c_long, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let native = |flags| unsafe { libc::msgrcv(id, into, size, kind, flags) };
    let attempt = || unless(libc::ENOMSG, check_size(native(flags | IPC_NOWAIT)));
    // SAFETY: this is a redirected function.
    let handled = if flags & IPC_NOWAIT == 0 { unsafe { offer(|php| H::wait(php, attempt)) } } else { None };
    finish(handled, usize::cast_signed, || native(flags))
}

unsafe extern "C" fn msgsnd<H: Ipc>(id: c_int, message: *const c_void, size: usize, flags: c_int) -> c_int {
    // SAFETY: the caller's own call.
    let native = |flags| unsafe { libc::msgsnd(id, message, size, flags) };
    let attempt = || unless(libc::EAGAIN, check(native(flags | IPC_NOWAIT)));
    // SAFETY: this is a redirected function.
    let handled = if flags & IPC_NOWAIT == 0 { unsafe { offer(|php| H::wait(php, attempt)) } } else { None };
    finish(handled, |_| 0, || native(flags))
}

unsafe extern "C" fn sigwaitinfo<H: Ipc>(signals: *const sigset_t, info: *mut siginfo_t) -> c_int {
    // SAFETY: the same call, with no timeout.
    unsafe { sigtimedwait::<H>(signals, info, std::ptr::null()) }
}

unsafe extern "C" fn sigtimedwait<H: Ipc>(
    signals: *const sigset_t,
    info: *mut siginfo_t,
    time: *const timespec,
) -> c_int {
    // SAFETY: the caller passes a set, a place for the result, and null or a time. The mask is plain data.
    unsafe {
        let mut mask = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut mask);
        // A signal that is not blocked would go to its handler between two attempts, or end the process.
        let are_blocked =
            (1..=libc::SIGRTMAX()).all(|it| libc::sigismember(signals, it) != 1 || libc::sigismember(&mask, it) == 1);
        let is_valid = time.as_ref().is_none_or(|time| time.tv_sec >= 0 && (0..1_000_000_000).contains(&time.tv_nsec));
        let native = |time| libc::sigtimedwait(signals, info, time);
        if !are_blocked || !is_valid {
            return native(time);
        }
        let (start, timeout) =
            (Instant::now(), time.as_ref().map(|it| Duration::new(it.tv_sec as u64, it.tv_nsec as u32)));
        let attempt = || {
            let result = check(native(&timespec { tv_sec: 0, tv_nsec: 0 }));
            if timeout.is_some_and(|timeout| start.elapsed() >= timeout) {
                Some(result)
            } else {
                unless(libc::EAGAIN, result)
            }
        };
        finish(offer(|php| H::wait(php, attempt)), |signal| signal, || native(time))
    }
}
