//! connect() and accept().

use std::convert::identity;
use std::ffi::c_int;
use std::os::fd::RawFd;

use libc::{sockaddr, socklen_t};

use super::{Handled, finish, offer};
use crate::engine::Php;
use crate::sys::errno::{Result, check};
use crate::sys::imports::{Redirect, redirects};

pub trait Connections {
    fn connect(php: &mut Php, fd: RawFd, attempt: impl Fn() -> Result) -> Handled;
    fn accept(php: &mut Php, fd: RawFd, attempt: impl Fn() -> Result<RawFd>) -> Handled<RawFd>;
}

pub fn connections<H: Connections>() -> [Redirect; 3] {
    redirects!["connect" => connect::<H>, "accept" => accept::<H>, "accept4" => accept4::<H>]
}

unsafe extern "C" fn connect<H: Connections>(fd: c_int, to: *const sockaddr, size: socklen_t) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::connect(fd, to, size) };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::connect(php, fd, || check(native()).map(drop))) };
    finish(handled, |()| 0, native)
}

unsafe extern "C" fn accept<H: Connections>(fd: c_int, from: *mut sockaddr, size: *mut socklen_t) -> c_int {
    // SAFETY: the same call, with no flags.
    unsafe { accept4::<H>(fd, from, size, 0) }
}

unsafe extern "C" fn accept4<H: Connections>(
    fd: c_int,
    from: *mut sockaddr,
    size: *mut socklen_t,
    flags: c_int,
) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::accept4(fd, from, size, flags) };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::accept(php, fd, || check(native()))) };
    finish(handled, identity, native)
}
