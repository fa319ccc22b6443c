//! Last words: a function to call when a signal of a crash comes, before the process dies of it as it would have.

use std::ffi::c_int;
use std::os::fd::RawFd;

pub trait Observer {
    /// Runs in a signal handler, on any thread, so it may not allocate or lock.
    fn crashed();
}

pub fn observe<O: Observer>() {
    const SIZE: usize = 64 << 10;
    static mut STACK: [u8; SIZE] = [0; SIZE];
    extern "C" fn handler<O: Observer>(signal: c_int) {
        O::crashed();
        // SAFETY: takes no pointer. SA_RESETHAND has put the default action back.
        unsafe { libc::raise(signal) };
    }
    // The stack that has overflowed has no room for a handler.
    let stack = libc::stack_t { ss_sp: (&raw mut STACK).cast(), ss_flags: 0, ss_size: SIZE };
    // SAFETY: only the kernel uses the stack, `action` outlives the calls, and `handler` has the plain shape.
    unsafe {
        libc::sigaltstack(&stack, std::ptr::null_mut());
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler::<O> as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Safe in a signal handler. What the socket has no room for is lost.
pub fn send(socket: RawFd, words: &[u8]) {
    _ = super::socket::send(socket, words, libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT);
}
