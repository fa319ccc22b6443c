//! What a process can know of fork(), which leaves every other thread behind.

use std::sync::atomic::{AtomicU32, Ordering};

static DEPTH: AtomicU32 = AtomicU32::new(0);

/// 0 in the first process, and more in a forked child than in its parent.
#[inline]
pub fn depth() -> u32 {
    DEPTH.load(Ordering::Relaxed)
}

/// Each is called on the thread that forks.
pub trait Observer {
    /// parking_lot keeps parked threads in one table for the process. A child that inherited an entry
    /// would follow it into a dead thread's memory, so no helper may be parked once this returns.
    fn before();
    /// Also after a fork that failed.
    fn in_parent();
    fn in_child();
}

/// Also makes `depth` work.
pub fn observe<O: Observer>() {
    extern "C" fn before<O: Observer>() {
        O::before();
    }
    extern "C" fn in_parent<O: Observer>() {
        O::in_parent();
    }
    extern "C" fn in_child<O: Observer>() {
        DEPTH.fetch_add(1, Ordering::Relaxed);
        O::in_child();
    }
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    unsafe { libc::pthread_atfork(Some(before::<O>), Some(in_parent::<O>), Some(in_child::<O>)) };
}
