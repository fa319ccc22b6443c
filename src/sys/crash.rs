//! The signals of a crash: a function that may jump out of a fault, and one that is called before the process dies of it.

use std::ffi::{c_int, c_void};
use std::os::fd::RawFd;
use std::sync::OnceLock;

/// Both run in a signal handler, on any thread, so they may not allocate or lock.
static RESCUE: OnceLock<fn(usize)> = OnceLock::new();
static REPORT: OnceLock<fn()> = OnceLock::new();

/// `rescue` gets the address of each invalid access. If it returns, the process dies.
pub fn rescue_with(rescue: fn(usize)) {
    _ = RESCUE.set(rescue);
    catch(&[libc::SIGSEGV]);
}

pub fn report_with(report: fn()) {
    _ = REPORT.set(report);
    catch(&[libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT]);
}

extern "C" fn handle(signal: c_int, about: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel describes the signal. A positive code is that of a fault, which has an address.
    unsafe {
        if let Some(rescue) = RESCUE.get().filter(|_| signal == libc::SIGSEGV && (*about).si_code > 0) {
            rescue((*about).si_addr().addr());
        }
        libc::signal(signal, libc::SIG_DFL);
        if let Some(report) = REPORT.get() {
            report();
        }
        libc::raise(signal);
    }
}

fn catch(signals: &[c_int]) {
    const SIZE: usize = 64 << 10;
    static mut STACK: [u8; SIZE] = [0; SIZE];
    // The stack that has overflowed has no room for a handler.
    let stack = libc::stack_t { ss_sp: (&raw mut STACK).cast(), ss_flags: 0, ss_size: SIZE };
    // SAFETY: only the kernel uses the stack, `action` outlives the calls, and `handle` has the shape of SA_SIGINFO.
    unsafe {
        libc::sigaltstack(&stack, std::ptr::null_mut());
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as extern "C" fn(_, _, _) as usize;
        // A jump out of the handler would leave the signal blocked.
        action.sa_flags = libc::SA_ONSTACK | libc::SA_SIGINFO | libc::SA_NODEFER;
        for signal in signals {
            libc::sigaction(*signal, &action, std::ptr::null_mut());
        }
    }
}

/// Safe in a signal handler. What the socket has no room for is lost.
pub fn send(socket: RawFd, words: &[u8]) {
    _ = super::socket::send(socket, words, libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT);
}
