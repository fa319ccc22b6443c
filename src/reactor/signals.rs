//! Rings a reactor's bell after a signal's own handler has run.
//!
//! A signal interrupts a poll anyway. This is for the one that arrives just before the poll starts.

use std::ffi::c_void;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::epoll::Bell;
use super::threads::fork_depth;

type Handler = extern "C" fn(i32, *mut libc::siginfo_t, *mut c_void);

static PREVIOUS: [AtomicUsize; 65] = [const { AtomicUsize::new(0) }; 65];
static BELL: AtomicI32 = AtomicI32::new(-1);
static BELL_DEPTH: AtomicU32 = AtomicU32::new(0);

extern "C" fn relay(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: `ring_on` stored an SA_SIGINFO handler for this signal before it installed this one.
    let previous = unsafe { std::mem::transmute::<usize, Handler>(PREVIOUS[signal as usize].load(Relaxed)) };
    previous(signal, info, context);
    let bell = BELL.load(Relaxed);
    if bell >= 0 && BELL_DEPTH.load(Relaxed) == fork_depth() {
        Bell::ring(bell);
    }
}

/// Does nothing unless `signal` has an SA_SIGINFO handler, as PHP's are.
pub fn ring_on(signal: i32, bell: RawFd) {
    let Some(previous) = usize::try_from(signal).ok().and_then(|index| PREVIOUS.get(index)) else { return };
    BELL.store(bell, Relaxed);
    BELL_DEPTH.store(fork_depth(), Relaxed);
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

pub fn forget(bell: RawFd) {
    let _ = BELL.compare_exchange(bell, -1, Relaxed, Relaxed);
}
