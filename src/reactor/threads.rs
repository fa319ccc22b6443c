//! What helper threads owe the process: they take no signal, and they do not survive fork().

use std::any::Any;
use std::cell::RefCell;
use std::io;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{Builder, JoinHandle};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Differs between a process and each of its forked children. 0 in the first process.
pub fn fork_depth() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

pub fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// Has `handler` run before each fork(), on the thread that forks.
///
/// parking_lot keeps parked threads in one table for the process. A child that inherited an entry
/// would follow it into a dead thread's memory, so no helper may be parked at a fork.
pub fn before_fork(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(Some(handler), None, None) };
}

/// Has `handler` run in the parent after each fork(), also one that failed.
pub fn after_fork(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, Some(handler), None) };
}

/// Keeps, and never drops, what a forked child shared with the parent's threads: they may have left it half changed.
pub fn abandon(inherited: impl Any) {
    thread_local!(static ABANDONED: ManuallyDrop<RefCell<Vec<Box<dyn Any>>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) });
    ABANDONED.with(|abandoned| abandoned.borrow_mut().push(Box::new(inherited)));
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
