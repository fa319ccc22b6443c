//! The extensions that leave their waits to a client library: imap, snmp, readline, odbc and the like.
//!
//! The library's calls into libc are redirected like PHP's own, and three rules keep that safe:
//!
//! - A library that keeps its state in globals has one call at a time. The guard has the others wait in line.
//! - No call parks while it holds a mutex that belongs to a whole library (`raw::redirect::mutexes`).
//! - A call whose handles cannot be claimed parks only where no other coroutine can reach them (`guard::page_fibers`).

use std::cell::Cell;
use std::os::fd::RawFd;

use super::libc::family::Family;
use super::libc::manager::{self, WaitError};
use super::libc::roles::{Library, Role};
use super::libc::{Hooked, owner};
use super::raw::redirect::libraries::{self, Libraries};
use super::raw::redirect::{dblib, mutexes, odbc};
use super::wait::Interest;
use super::{connections, names, sleep, sockets, transfers};
use crate::engine::Php;
use crate::engine::wrap::{Function, Original, Wrapped};
use crate::reactor::READ;
use crate::runtime::state;
use crate::server;
use crate::sys::descriptor::{is_blocking, is_ready};
use crate::sys::{Errno, Result, imports};

/// The libraries that lock mutexes around their waits. The last two are drivers of ODBC.
const WITH_MUTEXES: [&str; 6] = ["libldap", "libfbclient", "libsybdb", "libodbc.", "psqlodbc", "libtdsodbc"];

/// Each function that shares one handle among all requests, and the one that gives a request its own.
const SHARING: [(&str, &str); 4] = [
    ("dba_popen", "dba_open"),
    ("odbc_pconnect", "odbc_connect"),
    ("oci_pconnect", "oci_new_connect"),
    ("oci_connect", "oci_new_connect"),
];

state! {
    /// In the order of `SHARING`.
    #[until(ProcessEnd)]
    static SUBSTITUTES: Cell<[Option<Original>; SHARING.len()]> = Cell::new([None; SHARING.len()]);
}

/// For start-up, before functions are wrapped.
pub fn install(php: &Php) {
    SUBSTITUTES.set(php, SHARING.map(|(_, own)| Function::named(php, own).and_then(Function::original)));
    mutexes::observe(php, &WITH_MUTEXES);
    imports::redirect_in_libraries(&["libltdl", "libodbc."], &libraries::loads::<Hooks>());
    imports::redirect_in_libraries(&["pdo_odbc.so"], &odbc::statements());
    imports::redirect_in_libraries(&["pdo_dblib.so"], &dblib::timeouts::<Hooks>());
    imports::redirect_in_libraries(&["snmp.so"], &libraries::single_snmp_sessions());
    imports::redirect_in_libraries(&["libc-client", "libedit"], &libraries::reads::<Hooks>());
    if Function::named(php, "imap_open").is_some() {
        // c-client makes its TLS handshake on a socket that blocks.
        imports::redirect_in_libraries(&["libcrypto."], &libraries::reads::<Hooks>());
    }
}

/// Has a call that would share its handle with other requests make one of its own.
pub fn keep_handles_apart(php: &Php, wrapped: &mut Wrapped) {
    let name = wrapped.call.frame().name();
    let index = SHARING.iter().position(|(shared, _)| shared.as_bytes() == name);
    if let Some(own) = index.and_then(|index| SUBSTITUTES.get(php)[index])
        && manager::any(php)
        && (owner::page(php) != 0 || server::is_serving(php))
    {
        wrapped.substitute(own);
    }
}

struct Hooks;

impl Libraries for Hooks {
    fn await_input(php: &mut Php, fd: RawFd) -> Result {
        Hooked::on(php, |hooked| {
            let family = match hooked.role {
                Role::Serial(Library::Readline) => Family::Processes,
                Role::Serial(_) => Family::Sockets,
                _ => return None,
            };
            while hooked.is_enabled(family) && !is_ready(fd, libc::POLLIN) && is_blocking(fd) {
                match sockets::park(hooked, &[Interest { fd, events: READ, owner: None }], None, None) {
                    Ok(()) | Err(WaitError::TimedOut) => {}
                    Err(WaitError::Block) => break,
                    Err(WaitError::Abort) => return Some(Errno(libc::ECANCELED)),
                }
            }
            None
        })
        .map_or(Ok(()), Err)
    }

    fn page(php: &Php) -> i64 {
        owner::page(php)
    }

    fn note_load(php: &Php) {
        mutexes::observe(php, &WITH_MUTEXES);
        sleep::install();
        sockets::install();
        transfers::install();
        connections::install();
        names::install();
    }
}
