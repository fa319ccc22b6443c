//! Calls on sockets.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::net::TcpStream;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use super::errno::{Errno, Result, check_size};
use super::file::Buffer;

/// # Safety
/// Any bytes are a valid `T`.
unsafe fn option<T>(fd: RawFd, name: c_int, mut value: T) -> T {
    let mut size = size_of::<T>() as libc::socklen_t;
    // SAFETY: the kernel writes no more than the size given.
    unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, name, (&raw mut value).cast(), &mut size) };
    value
}

/// 0 if `fd` has no such option.
fn int_option(fd: RawFd, name: c_int) -> c_int {
    // SAFETY: any bytes are an int.
    unsafe { option(fd, name, 0) }
}

/// The user of the process at the other end of a Unix socket; `u32::MAX` for any other descriptor.
pub fn peer_user(fd: RawFd) -> u32 {
    // SAFETY: any bytes are three integers.
    unsafe { option(fd, libc::SO_PEERCRED, libc::ucred { pid: 0, uid: u32::MAX, gid: 0 }) }.uid
}

pub fn is_listening(fd: RawFd) -> bool {
    int_option(fd, libc::SO_ACCEPTCONN) != 0
}

pub fn is_stream(fd: RawFd) -> bool {
    int_option(fd, libc::SO_TYPE) == libc::SOCK_STREAM
}

/// How a connect() that did not block has ended.
pub fn take_error(fd: RawFd) -> Result {
    match int_option(fd, libc::SO_ERROR) {
        0 => Ok(()),
        error => Err(Errno(error)),
    }
}

fn timeout(fd: RawFd, name: c_int) -> Option<Duration> {
    // SAFETY: any bytes are two integers.
    let time = unsafe { option(fd, name, libc::timeval { tv_sec: 0, tv_usec: 0 }) };
    Some(Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)).filter(|time| !time.is_zero())
}

pub fn receive_timeout(fd: RawFd) -> Option<Duration> {
    timeout(fd, libc::SO_RCVTIMEO)
}

pub fn send_timeout(fd: RawFd) -> Option<Duration> {
    timeout(fd, libc::SO_SNDTIMEO)
}

pub fn send(fd: RawFd, data: &[u8], flags: c_int) -> Result<usize> {
    // SAFETY: the slice has that many bytes.
    check_size(unsafe { libc::send(fd, data.as_ptr().cast(), data.len(), flags) })
}

/// The part of a socket's own address that an accepted connection has in common with its listener.
#[derive(PartialEq)]
pub enum LocalAddress {
    Port(u16),
    Path(PathBuf),
}

/// None unless `fd` is a socket that has one.
pub fn local_address(fd: RawFd) -> Option<LocalAddress> {
    // SAFETY: neither is dropped, and each only asks the kernel for an address, which fails on any other kind.
    let (tcp, unix) =
        unsafe { (ManuallyDrop::new(TcpStream::from_raw_fd(fd)), ManuallyDrop::new(UnixStream::from_raw_fd(fd))) };
    match tcp.local_addr() {
        Ok(address) => Some(LocalAddress::Port(address.port())),
        Err(_) => Some(LocalAddress::Path(unix.local_addr().ok()?.as_pathname()?.into())),
    }
}

/// Drops what has arrived, if that is little. A close with input unread resets the connection.
pub fn discard_input(fd: RawFd) {
    let mut input = [0_u8; 4096];
    // SAFETY: the buffer has that many bytes.
    unsafe { libc::recv(fd, input.as_mut_ptr().cast(), input.len(), libc::MSG_DONTWAIT) };
}

pub fn receive(fd: RawFd, buffer: Buffer, flags: c_int) -> Result<usize> {
    // SAFETY: the buffer has that many bytes.
    check_size(unsafe { libc::recv(fd, buffer.start.cast(), buffer.size(), flags) })
}

/// Whether the peer has yet to acknowledge some of what has been written.
pub fn has_unsent(fd: RawFd) -> bool {
    let mut count: c_int = 0;
    // SAFETY: the kernel writes one int. For a socket this request is SIOCOUTQ.
    unsafe { libc::ioctl(fd, libc::TIOCOUTQ, &mut count) == 0 && count > 0 }
}
