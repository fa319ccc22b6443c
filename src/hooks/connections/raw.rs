//! connect() and accept().

use std::convert::identity;
use std::ffi::c_int;

use libc::{sockaddr, socklen_t};

use crate::hooks::libc::redirect;
use crate::hooks::raw::redirect::{finish, offer};
use crate::sys::errno::check;
use crate::sys::imports::redirects;

pub fn install() {
    redirect(
        &redirects!["connect" => connect, "accept" => accept, "accept4" => accept4],
        &["sockets.so", "openssl.so", "ftp.so", "libpq.", "libldap", "libc-client", "libnetsnmp", "libfbclient"],
    );
}

unsafe extern "C" fn connect(fd: c_int, to: *const sockaddr, size: socklen_t) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::connect(fd, to, size) };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_connect(php, fd, || check(native()).map(drop))) };
    finish(handled, |()| 0, native)
}

unsafe extern "C" fn accept(fd: c_int, from: *mut sockaddr, size: *mut socklen_t) -> c_int {
    // SAFETY: the same call, with no flags.
    unsafe { accept4(fd, from, size, 0) }
}

unsafe extern "C" fn accept4(fd: c_int, from: *mut sockaddr, size: *mut socklen_t, flags: c_int) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::accept4(fd, from, size, flags) };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_accept(php, fd, || check(native()))) };
    finish(handled, identity, native)
}
