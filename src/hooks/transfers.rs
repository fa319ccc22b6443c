//! Sending and receiving. ext-sockets, and a stream without a timeout, block there and not in poll().

use std::ffi::{c_int, c_void};
use std::os::fd::RawFd;

use libc::{MSG_DONTWAIT, msghdr, sockaddr, socklen_t};

use super::sockets::{abandon, is_blocking, kernel_deadline, option, park};
use super::wait::{Hooked, Stop, errno, fail};
use super::{Family, replies};
use crate::reactor::{Events, READ, WRITE};
use crate::zend::patch::{self, redirects};

pub fn install() {
    let calls = redirects![
        "recv" => recv, "recvfrom" => recvfrom, "recvmsg" => recvmsg,
        "send" => send, "sendto" => sendto, "sendmsg" => sendmsg,
    ];
    patch::redirect_in_engine(&calls);
    patch::redirect_in_libraries(&["sockets.so", "openssl.so"], &calls);
}

/// Does what a blocking `attempt(flags)` would, by trying it without blocking and parking in between.
fn transfer(fd: RawFd, events: Events, flags: c_int, attempt: impl Fn(c_int) -> isize) -> isize {
    let hooked = if flags & (MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_ERRQUEUE) == 0 {
        Hooked::of(Family::Sockets)
    } else {
        None
    };
    let Some(hooked) = hooked else { return attempt(flags) };
    let mut deadline = None;
    loop {
        let count = attempt(flags | MSG_DONTWAIT);
        if count >= 0 || errno() != libc::EAGAIN {
            return count;
        }
        if !is_blocking(fd) {
            return fail(libc::EAGAIN);
        }
        match park(
            hooked,
            &[hooked.interest(fd, events)],
            *deadline.get_or_insert_with(|| kernel_deadline(fd, events)),
            None,
        ) {
            Ok(()) => {}
            Err(Stop::Block) => return attempt(flags),
            Err(Stop::TimedOut) => return fail(libc::EAGAIN),
            Err(Stop::Abort) => {
                abandon(hooked, fd);
                return fail(libc::ECANCELED);
            }
        }
    }
}

/// As `transfer`, until `size` bytes are done. `attempt` is told how many are.
fn transfer_all(
    fd: RawFd,
    events: Events,
    flags: c_int,
    size: usize,
    attempt: impl Fn(usize, c_int) -> isize,
) -> isize {
    let mut done = 0;
    loop {
        let count = transfer(fd, events, flags, |flags| attempt(done, flags));
        if count <= 0 {
            return if done == 0 { count } else { done as isize };
        }
        done += count as usize;
        if done >= size || flags & MSG_DONTWAIT != 0 || Hooked::of(Family::Sockets).is_none() || !is_blocking(fd) {
            return done as isize;
        }
    }
}

unsafe extern "C" fn recv(fd: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no room for an address.
    unsafe { recvfrom(fd, buffer, size, flags, std::ptr::null_mut(), std::ptr::null_mut()) }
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
    let attempt =
        |done: usize, flags| unsafe { libc::recvfrom(fd, buffer.byte_add(done), size - done, flags, from, from_size) };
    if flags & libc::MSG_WAITALL == 0 || option(fd, libc::SO_TYPE, 0) != libc::SOCK_STREAM {
        transfer(fd, READ, flags, |flags| attempt(0, flags))
    } else if flags & libc::MSG_PEEK == 0 {
        transfer_all(fd, READ, flags, size, attempt)
    } else {
        attempt(0, flags)
    }
}

unsafe extern "C" fn recvmsg(fd: c_int, message: *mut msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let attempt = |flags| unsafe { libc::recvmsg(fd, message, flags) };
    if flags & libc::MSG_WAITALL == 0 { transfer(fd, READ, flags, attempt) } else { attempt(flags) }
}

pub unsafe extern "C" fn send(fd: c_int, buffer: *const c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no address.
    unsafe { sendto(fd, buffer, size, flags, std::ptr::null(), 0) }
}

unsafe extern "C" fn sendto(
    fd: c_int,
    buffer: *const c_void,
    size: usize,
    flags: c_int,
    to: *const sockaddr,
    to_size: socklen_t,
) -> isize {
    replies::note_send(fd);
    // SAFETY: the caller's own call, for the rest of its buffer, which it keeps while it waits.
    transfer_all(fd, WRITE, flags, size, |done, flags| unsafe {
        libc::sendto(fd, buffer.byte_add(done), size - done, flags, to, to_size)
    })
}

unsafe extern "C" fn sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let first = transfer(fd, WRITE, flags, |flags| unsafe { libc::sendmsg(fd, message, flags) });
    if first <= 0 || flags & MSG_DONTWAIT != 0 || Hooked::of(Family::Sockets).is_none() || !is_blocking(fd) {
        return first;
    }
    // The address and the control data went with the first byte.
    let (mut sent, mut skip) = (first, first as usize);
    // SAFETY: the kernel has just read these parts, and the caller keeps them while it waits.
    for part in unsafe { std::slice::from_raw_parts((*message).msg_iov, (*message).msg_iovlen as _) } {
        let start = skip.min(part.iov_len);
        skip -= start;
        let rest = part.iov_len - start;
        // SAFETY: as above.
        let count = if rest == 0 { 0 } else { unsafe { send(fd, part.iov_base.byte_add(start), rest, flags) } };
        sent += count.max(0);
        if count != rest as isize {
            break;
        }
    }
    sent
}
