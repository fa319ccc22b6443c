//! recv(), send() and their kin.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use libc::{msghdr, sockaddr, socklen_t};

use crate::engine::raw::slice;
use crate::hooks::libc::redirect;
use crate::hooks::raw::redirect::{finish, offer};
use crate::sys::errno::check_size;
use crate::sys::imports::redirects;

pub fn install() {
    let transfers = redirects![
        "recv" => recv, "recvfrom" => recvfrom, "recvmsg" => recvmsg, "send" => send, "sendto" => sendto, "sendmsg" => sendmsg,
    ];
    redirect(&transfers, &["sockets.so", "openssl.so", "ftp.so", "libpq.", "libfbclient"]);
}

unsafe extern "C" fn recv(fd: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no room for an address.
    unsafe { recvfrom(fd, buffer, size, flags, null_mut(), null_mut()) }
}

unsafe extern "C" fn recvfrom(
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
        unsafe { offer(|php| super::on_receive(php, fd, size, flags, |done, flags| check_size(native(done, flags)))) };
    finish(handled, usize::cast_signed, || native(0, flags))
}

unsafe extern "C" fn recvmsg(fd: c_int, message: *mut msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let native = |flags| unsafe { libc::recvmsg(fd, message, flags) };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_receive_message(php, fd, flags, |flags| check_size(native(flags)))) };
    finish(handled, usize::cast_signed, || native(flags))
}

unsafe extern "C" fn send(fd: c_int, buffer: *const c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no address.
    unsafe { sendto(fd, buffer, size, flags, null(), 0) }
}

unsafe extern "C" fn sendto(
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
    let handled =
        unsafe { offer(|php| super::on_send(php, fd, size, flags, |done, flags| check_size(native(done, flags)))) };
    finish(handled, usize::cast_signed, || native(0, flags))
}

unsafe extern "C" fn sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let native = |flags| unsafe { libc::sendmsg(fd, message, flags) };
    // SAFETY: the caller passes a message with that many parts, and keeps them while it waits.
    let parts = || unsafe {
        let parts = (0..(*message).msg_iovlen as _).map(|index| (*message).msg_iov.add(index).read());
        parts.map(|part| slice(part.iov_base.cast::<u8>(), part.iov_len)).collect()
    };
    // SAFETY: this is a redirected function.
    let handled =
        unsafe { offer(|php| super::on_send_message(php, fd, flags, |flags| check_size(native(flags)), parts)) };
    finish(handled, usize::cast_signed, || native(flags))
}
