//! recv(), send() and their kin.

use std::ffi::{c_int, c_void};
use std::os::fd::RawFd;
use std::ptr::{null, null_mut};

use libc::{msghdr, sockaddr, socklen_t};

use super::{Handled, bytes, finish, offer};
use crate::engine::Php;
use crate::sys::errno::{Result, check_size};
use crate::sys::imports::{Redirect, redirects};

/// Each `attempt` takes the flags. One that also takes a count leaves out that many bytes, which are done.
pub trait Transfers {
    fn receive(
        php: &mut Php,
        fd: RawFd,
        size: usize,
        flags: c_int,
        attempt: impl Fn(usize, c_int) -> Result<usize>,
    ) -> Handled<usize>;
    fn receive_message(
        php: &mut Php,
        fd: RawFd,
        flags: c_int,
        attempt: impl Fn(c_int) -> Result<usize>,
    ) -> Handled<usize>;
    fn send(
        php: &mut Php,
        fd: RawFd,
        size: usize,
        flags: c_int,
        attempt: impl Fn(usize, c_int) -> Result<usize>,
    ) -> Handled<usize>;
    /// `parts` gives the data of the message.
    fn send_message<'a>(
        php: &mut Php,
        fd: RawFd,
        flags: c_int,
        attempt: impl Fn(c_int) -> Result<usize>,
        parts: impl FnOnce() -> Vec<&'a [u8]>,
    ) -> Handled<usize>;
}

pub fn transfers<H: Transfers>() -> [Redirect; 6] {
    redirects![
        "recv" => recv::<H>, "recvfrom" => recvfrom::<H>, "recvmsg" => recvmsg::<H>,
        "send" => send::<H>, "sendto" => sendto::<H>, "sendmsg" => sendmsg::<H>,
    ]
}

unsafe extern "C" fn recv<H: Transfers>(fd: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no room for an address.
    unsafe { recvfrom::<H>(fd, buffer, size, flags, null_mut(), null_mut()) }
}

unsafe extern "C" fn recvfrom<H: Transfers>(
    fd: c_int,
    buffer: *mut c_void,
    size: usize,
    flags: c_int,
    from: *mut sockaddr,
    from_size: *mut socklen_t,
) -> isize {
    // SAFETY: the caller's own call, for the rest of its buffer, which it keeps while it waits.
    let native = |done: usize, flags| unsafe {
        libc::recvfrom(fd, buffer.wrapping_byte_add(done), size.saturating_sub(done), flags, from, from_size)
    };
    // SAFETY: this is a redirected function.
    let handled =
        unsafe { offer(|php| H::receive(php, fd, size, flags, |done, flags| check_size(native(done, flags)))) };
    finish(handled, usize::cast_signed, || native(0, flags))
}

unsafe extern "C" fn recvmsg<H: Transfers>(fd: c_int, message: *mut msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let native = |flags| unsafe { libc::recvmsg(fd, message, flags) };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::receive_message(php, fd, flags, |flags| check_size(native(flags)))) };
    finish(handled, usize::cast_signed, || native(flags))
}

unsafe extern "C" fn send<H: Transfers>(fd: c_int, buffer: *const c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no address.
    unsafe { sendto::<H>(fd, buffer, size, flags, null(), 0) }
}

unsafe extern "C" fn sendto<H: Transfers>(
    fd: c_int,
    buffer: *const c_void,
    size: usize,
    flags: c_int,
    to: *const sockaddr,
    to_size: socklen_t,
) -> isize {
    // SAFETY: the caller's own call, for the rest of its buffer, which it keeps while it waits.
    let native = |done: usize, flags| unsafe {
        libc::sendto(fd, buffer.wrapping_byte_add(done), size.saturating_sub(done), flags, to, to_size)
    };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::send(php, fd, size, flags, |done, flags| check_size(native(done, flags)))) };
    finish(handled, usize::cast_signed, || native(0, flags))
}

unsafe extern "C" fn sendmsg<H: Transfers>(fd: c_int, message: *const msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let native = |flags| unsafe { libc::sendmsg(fd, message, flags) };
    // SAFETY: the caller passes a message with that many parts, and keeps them while it waits.
    let parts = || unsafe {
        let parts = (0..(*message).msg_iovlen as _).map(|index| (*message).msg_iov.add(index).read());
        parts.map(|part| bytes(part.iov_base, part.iov_len)).collect()
    };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::send_message(php, fd, flags, |flags| check_size(native(flags)), parts)) };
    finish(handled, usize::cast_signed, || native(flags))
}
