//! poll() and select(), and the close() that ends a wait on a descriptor.

use std::convert::identity;
use std::ffi::c_int;

use libc::{fd_set, pollfd, timeval};

use crate::engine::Php;
use crate::hooks::libc::redirect;
use crate::hooks::raw::redirect::{finish, offer};
use crate::sys::errno::check;
use crate::sys::imports::redirects;

pub fn install() {
    let libraries = [
        "sockets.so",
        "openssl.so",
        "redis.so",
        "pdo_pgsql.so",
        "pgsql.so",
        "libpq.",
        "libcurl",
        "ftp.so",
        "libldap",
        "liblber",
        "libsybdb",
        "libtdsodbc",
        "libfbclient",
        "libc-client",
        "libnetsnmp",
    ];
    redirect(&redirects!["poll" => poll, "close" => close], &libraries);
    redirect(&redirects!["select" => select], &["mysqlnd.so", "libc-client", "libnetsnmp"]);
}

unsafe extern "C" fn close(fd: c_int) -> c_int {
    Php::with(|php| super::before_close(php, fd));
    // SAFETY: the caller's own call.
    unsafe { libc::close(fd) }
}

unsafe extern "C" fn poll(fds: *mut pollfd, count: libc::nfds_t, timeout: c_int) -> c_int {
    // SAFETY: the caller has that many, and keeps them while it waits.
    unsafe {
        let entries = if count == 0 { &mut [][..] } else { std::slice::from_raw_parts_mut(fds, count as usize) };
        finish(offer(|php| super::on_poll(php, entries, timeout)), identity, || libc::poll(fds, count, timeout))
    }
}

unsafe extern "C" fn select(
    count: c_int,
    read: *mut fd_set,
    write: *mut fd_set,
    urgent: *mut fd_set,
    timeout: *mut timeval,
) -> c_int {
    // SAFETY: the caller passes null or sets that cover `count` descriptors, and null or a time.
    unsafe {
        let members = || {
            let of = |(set, events): (*mut fd_set, i16)| {
                let members = (0..count).filter(move |fd| {
                    // FD_ISSET ends at 1023, and net-snmp has larger sets.
                    !set.is_null() && *set.cast::<u64>().add(*fd as usize / 64) >> (fd % 64) & 1 != 0
                });
                members.map(move |fd| pollfd { fd, events, revents: 0 })
            };
            [(read, libc::POLLIN), (write, libc::POLLOUT), (urgent, libc::POLLPRI)].into_iter().flat_map(of).collect()
        };
        let probe = || check(libc::select(count, read, write, urgent, &mut timeval { tv_sec: 0, tv_usec: 0 }));
        let handled = offer(|php| super::on_select(php, timeout.as_ref().copied(), members, probe));
        finish(handled, identity, || libc::select(count, read, write, urgent, timeout))
    }
}
