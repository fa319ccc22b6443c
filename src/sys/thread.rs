//! Helper threads, which take no signal.

use std::io;
use std::thread::{Builder, JoinHandle};

/// Differs from that of every other live thread, and is never 0. A forked child keeps that of the thread that forked.
#[inline]
pub fn id() -> usize {
    // SAFETY: takes no pointer.
    unsafe { libc::pthread_self() as usize }
}

/// Starts a thread with every signal blocked from its first instruction.
pub fn spawn(name: &str, main: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // SAFETY: both sets are plain data that outlive the calls, and the caller's mask is put back.
    unsafe {
        let (mut all, mut previous) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut previous);
        let thread = Builder::new().name(name.into()).stack_size(512 << 10).spawn(main);
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut());
        thread
    }
}
