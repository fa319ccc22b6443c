//! Helper threads, which take no signal.

use std::io;
use std::thread::{Builder, JoinHandle};

use super::signal::Mask;

/// Differs from that of every other live thread, and is never 0. A forked child keeps that of the thread that forked.
#[inline]
pub fn id() -> usize {
    // SAFETY: takes no pointer.
    unsafe { libc::pthread_self() as usize }
}

/// Starts a thread with every signal blocked from its first instruction.
pub fn spawn(name: &str, main: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let previous = Mask::block_all();
    let thread = Builder::new().name(name.into()).stack_size(512 << 10).spawn(main);
    previous.apply();
    thread
}

/// Call it in a thread that uses no descriptor. While two share a table of them, each system call on one takes a reference
/// to it, and a lock on a file's position. Before Linux 5.9 this does nothing.
pub fn give_up_descriptors() {
    let [first, last, flags] = [0, u32::MAX, libc::CLOSE_RANGE_UNSHARE].map(libc::c_ulong::from);
    // SAFETY: takes no pointer, and closes only this thread's own copies.
    unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) };
}

/// Starts a thread that does nothing for ever, and gives the kernel's id of it. It takes no lock, so a fork may follow.
pub fn park_one() -> io::Result<i32> {
    let (sender, receiver) = std::sync::mpsc::sync_channel(1);
    spawn("phasync-id", move || {
        give_up_descriptors();
        // SAFETY: neither call takes a pointer. Every signal is blocked, so the pause never ends.
        unsafe {
            _ = sender.send(libc::gettid());
            drop(sender);
            loop {
                libc::pause();
            }
        }
    })?;
    receiver.recv().map_err(io::Error::other)
}
