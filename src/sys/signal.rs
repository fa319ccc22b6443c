//! Notifies an eventfd after a signal's own handler has run.
//!
//! A signal interrupts a poll anyway. This is for the one that arrives just before the poll starts.

use std::ffi::c_void;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::eventfd::{self, EventFd};
use super::fork;

type Handler = extern "C" fn(i32, *mut libc::siginfo_t, *mut c_void);

static PREVIOUS: [AtomicUsize; 65] = [const { AtomicUsize::new(0) }; 65];
static TARGET: AtomicI32 = AtomicI32::new(-1);
static TARGET_DEPTH: AtomicU32 = AtomicU32::new(0);

extern "C" fn relay(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: `notify_on` stored an SA_SIGINFO handler for this signal before it installed this one.
    let previous = unsafe { std::mem::transmute::<usize, Handler>(PREVIOUS[signal as usize].load(Relaxed)) };
    previous(signal, info, context);
    let target = TARGET.load(Relaxed);
    if target >= 0 && TARGET_DEPTH.load(Relaxed) == fork::depth() {
        // SAFETY: `forget` clears the number before its descriptor is closed.
        eventfd::notify(unsafe { BorrowedFd::borrow_raw(target) });
    }
}

/// Does nothing unless `signal` has an SA_SIGINFO handler, as PHP's are.
pub fn notify_on(signal: i32, target: &EventFd) {
    let Some(previous) = usize::try_from(signal).ok().and_then(|index| PREVIOUS.get(index)) else { return };
    TARGET.store(target.as_raw_fd(), Relaxed);
    TARGET_DEPTH.store(fork::depth(), Relaxed);
    // SAFETY: `action` is plain data that outlives the calls, and `relay` has the SA_SIGINFO shape.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        let ours = relay as Handler as usize;
        if action.sa_flags & libc::SA_SIGINFO != 0
            && ![libc::SIG_DFL, libc::SIG_IGN, ours].contains(&action.sa_sigaction)
        {
            previous.store(action.sa_sigaction, Relaxed);
            action.sa_sigaction = ours;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Call before `target` is dropped.
pub fn forget(target: &EventFd) {
    let _ = TARGET.compare_exchange(target.as_raw_fd(), -1, Relaxed, Relaxed);
}

/// The signals that a thread holds back.
pub struct Mask(libc::sigset_t);

impl Mask {
    pub fn of(signals: impl Iterator<Item = libc::c_int>) -> Self {
        // SAFETY: a set is plain data, and is empty when it is zeroed.
        unsafe {
            let mut set = std::mem::zeroed();
            for signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            Self(set)
        }
    }

    /// Returns the mask that this thread had.
    pub fn block_all() -> Self {
        Self::of(1..=libc::SIGRTMAX()).apply()
    }

    /// Returns the mask that this thread had.
    pub fn apply(self) -> Self {
        let mut earlier = Self::of(std::iter::empty());
        // SAFETY: both are sets.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, &mut earlier.0) };
        earlier
    }
}

pub fn restore_defaults(signals: &[libc::c_int]) {
    for signal in signals {
        // SAFETY: the default action is no function.
        unsafe { libc::signal(*signal, libc::SIG_DFL) };
    }
}
