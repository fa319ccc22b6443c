//! What is left to do on a database server for a query or a transaction that nobody attends to any more.

use std::ffi::{c_char, c_int, c_void};
use std::os::fd::RawFd;
use std::ptr::{NonNull, null_mut};

use super::libpq::{LIBPQ, Libpq, Pointer};
use super::mysqlnd::{self, *};
use crate::engine::stream::Stream;
use crate::engine::{Object, Php, value};
use crate::hooks::databases::mysql;
use crate::hooks::raw::connection::{self, Driver};
use crate::hooks::raw::library;
use crate::sys::socket::{self, LocalAddress};

library! {
    static SQLITE: Sqlite;
    get_autocommit: c"sqlite3_get_autocommit" unsafe extern "C" fn(Pointer) -> c_int,
    exec: c"sqlite3_exec" unsafe extern "C" fn(Pointer, *const c_char, Pointer, Pointer, Pointer) -> c_int,
}

impl Driver<'_> {
    /// By what the client library has last heard. It asks no server.
    pub fn is_in_transaction(self) -> bool {
        /// In one, and in one that has failed.
        const IN_TRANSACTION: [c_int; 2] = [2, 3];
        // SAFETY: the connection is live.
        unsafe {
            match self {
                Self::Mysql(it) => phasync_mysql_is_in_transaction(it.pointer()),
                Self::Postgres(it) => {
                    LIBPQ.as_ref().is_some_and(|pq| IN_TRANSACTION.contains(&(pq.transaction_status)(it.as_ptr())))
                }
                Self::Sqlite(it) => SQLITE.as_ref().is_some_and(|sqlite| (sqlite.get_autocommit)(it.as_ptr()) == 0),
            }
        }
    }

    /// Returns true if a query has been sent, and its result has yet to be taken.
    pub fn is_busy(self) -> bool {
        const ACTIVE: c_int = 1;
        // SAFETY: the connection is live.
        matches!((self, &*LIBPQ), (Self::Postgres(it), Some(pq)) if unsafe { (pq.transaction_status)(it.as_ptr()) } == ACTIVE)
    }
}

/// Ends the transaction on the connection of `object`. It may park.
pub fn roll_back(php: &mut Php, object: &Object) {
    let (query, none) = (c"ROLLBACK", null_mut());
    // SAFETY: the object keeps its connection alive, and the result is this call's own.
    unsafe {
        match (connection::driver_of(php, object), &*LIBPQ, &*SQLITE) {
            (Some(Driver::Mysql(it)), ..) => _ = mysqlnd::query(it.pointer(), "ROLLBACK"),
            (Some(Driver::Postgres(it)), Some(pq), _) => (pq.clear)((pq.exec)(it.as_ptr(), query.as_ptr())),
            (Some(Driver::Sqlite(it)), _, Some(sqlite)) => {
                _ = (sqlite.exec)(it.as_ptr(), query.as_ptr(), none, none, none)
            }
            _ => {}
        }
    }
    connection::forget_transaction(php, object);
}

/// The means to have a server stop a query, over a new connection.
pub struct Stop(Killer);

enum Killer {
    /// With the number of the session.
    Mysql(NonNull<c_void>, u64),
    Postgres(NonNull<c_void>),
}

impl Stop {
    /// Returns the means to stop the query on the connection of `object`, which is about to be cut.
    pub fn of(php: &Php, object: &Object) -> Option<Self> {
        // SAFETY: the connection is live. Both calls copy what they need from it, and do no I/O.
        unsafe {
            match connection::driver_of(php, object)? {
                Driver::Mysql(it) => {
                    let thread = state(it.pointer()).greeting.thread;
                    phasync_mysql_cut(it.pointer()).map(|killer| Killer::Mysql(killer, thread))
                }
                Driver::Postgres(it) => NonNull::new((LIBPQ.as_ref()?.get_cancel)(it.as_ptr())).map(Killer::Postgres),
                Driver::Sqlite(_) => None,
            }
            .map(Self)
        }
    }

    /// `original` is the socket that the query was sent on.
    pub fn send(self, _: &mut Php, original: RawFd) {
        let mut reason = [0; 256];
        // SAFETY: each pointer is what `of` made, and `reason` has that size.
        unsafe {
            match (&self.0, &*LIBPQ) {
                (Killer::Postgres(key), Some(libpq)) => _ = (libpq.cancel)(key.as_ptr(), reason.as_mut_ptr(), 256),
                (Killer::Mysql(killer, thread), _) => {
                    let port =
                        |fd| if let Some(LocalAddress::Port(port)) = socket::local_address(fd) { port } else { 0 };
                    if let Some(own) = phasync_mysql_connect_killer(*killer)
                        && let Some(fd) = state(own).stream.and_then(|stream| Stream::new(stream).socket())
                        && has_rows(own, &mysql::find_session(*thread, port(original), port(fd))) == Some(true)
                    {
                        // Not KILL QUERY, which misses a statement that has yet to start.
                        query(own, &format!("KILL {thread}"));
                    }
                }
                _ => {}
            }
        }
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        // SAFETY: each pointer is what `of` made, and is not used again.
        unsafe {
            match (&self.0, &*LIBPQ) {
                (Killer::Postgres(key), Some(libpq)) => (libpq.free_cancel)(key.as_ptr()),
                (Killer::Mysql(killer, _), _) if value::may_release() => phasync_mysql_free_killer(*killer),
                _ => {}
            }
        }
    }
}

/// A connection of pgsql whose object is gone. Dropping it waits for its query and closes it, as PHP would have.
pub struct Unfinished(Pointer, &'static Libpq);

impl Unfinished {
    /// Takes the query that is under way from an object that is being freed, which is left with a connection that has
    /// failed.
    pub fn take(php: &Php, link: &Object) -> Option<Self> {
        let (place, libpq) = (connection::own_pgsql(php, link)?, LIBPQ.as_ref()?);
        // SAFETY: the place holds a live connection, which is the object's alone.
        unsafe {
            // The engine and `link` hold it. In a cycle or at the exit there are more, and a destructor may still use it.
            if (*link.as_ptr()).gc.refcount > 2 || (libpq.is_busy)(place.read()) == 0 {
                return None;
            }
            let connection = place.replace(NonNull::new(libpq.failed_connection())?.as_ptr());
            libpq.ignore_notices(connection);
            Some(Self(connection, libpq))
        }
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        /// A COPY gives one of these for as long as it is asked.
        const COPYING: [c_int; 3] = [3, 4, 8];
        let Self(connection, libpq) = *self;
        // SAFETY: the connection is this one's own, and so is each result.
        unsafe {
            while let Some(result) = NonNull::new((libpq.get_result)(connection)) {
                let status = (libpq.result_status)(result.as_ptr());
                (libpq.clear)(result.as_ptr());
                if COPYING.contains(&status) {
                    break;
                }
            }
            (libpq.finish)(connection);
        }
    }
}
