//! What is left to do on a database server for a query that nobody waits for any more.

use std::ffi::{c_char, c_int, c_void};
use std::os::fd::RawFd;
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;

use super::connection::{self, Driver};
use super::object::Object;
use super::php::Php;
use super::value;
use crate::sys::{imports, socket};

type Pointer = *mut c_void;

unsafe extern "C" {
    fn phasync_observe_mysql(tables: Pointer) -> bool;
    fn phasync_cut_mysql(connection: Pointer) -> Pointer;
    fn phasync_connect_killer(killer: Pointer) -> c_int;
    fn phasync_run_killer(killer: Pointer);
    fn phasync_free_killer(killer: Pointer);
}

struct Libpq {
    is_busy: unsafe extern "C" fn(Pointer) -> c_int,
    get_cancel: unsafe extern "C" fn(Pointer) -> Pointer,
    cancel: unsafe extern "C" fn(Pointer, *mut c_char, c_int) -> c_int,
    free_cancel: unsafe extern "C" fn(Pointer),
    connect_start: unsafe extern "C" fn(*const c_char) -> Pointer,
    set_notice_processor: unsafe extern "C" fn(Pointer, extern "C" fn(Pointer, *const c_char), Pointer) -> Pointer,
    get_result: unsafe extern "C" fn(Pointer) -> Pointer,
    result_status: unsafe extern "C" fn(Pointer) -> c_int,
    clear: unsafe extern "C" fn(Pointer),
    finish: unsafe extern "C" fn(Pointer),
}

// SAFETY: each field has the signature of its function in libpq-fe.h.
static LIBPQ: LazyLock<Option<Libpq>> = LazyLock::new(|| unsafe {
    Some(Libpq {
        is_busy: imports::find(c"PQisBusy")?,
        get_cancel: imports::find(c"PQgetCancel")?,
        cancel: imports::find(c"PQcancel")?,
        free_cancel: imports::find(c"PQfreeCancel")?,
        connect_start: imports::find(c"PQconnectStart")?,
        set_notice_processor: imports::find(c"PQsetNoticeProcessor")?,
        get_result: imports::find(c"PQgetResult")?,
        result_status: imports::find(c"PQresultStatus")?,
        clear: imports::find(c"PQclear")?,
        finish: imports::find(c"PQfinish")?,
    })
});

/// For start-up. False if mysqlnd is loaded, and its headers were missing when this was built.
pub fn observe_mysql(_: &Php) -> bool {
    // SAFETY: the symbol is the table that the shim takes, and start-up has one thread.
    unsafe { imports::find(c"mysqlnd_plugin_methods_xetters").is_none_or(|tables| phasync_observe_mysql(tables)) }
}

/// The means to have a server stop a query, over a new connection.
pub struct Stop(Driver);

impl Stop {
    /// For the connection of `object`, which is about to be cut.
    pub fn of(php: &Php, object: &Object) -> Option<Self> {
        // SAFETY: the connection is live. Both calls copy what they need from it, and do no I/O.
        unsafe {
            Some(Self(match connection::driver_of(php, object)? {
                Driver::Mysql(connection) => Driver::Mysql(NonNull::new(phasync_cut_mysql(connection.as_ptr()))?),
                Driver::Postgres(connection) => {
                    Driver::Postgres(NonNull::new((LIBPQ.as_ref()?.get_cancel)(connection.as_ptr()))?)
                }
            }))
        }
    }

    /// `original` is the socket that the query was sent on.
    pub fn send(self, _: &mut Php, original: RawFd) {
        let mut reason = [0; 256];
        // SAFETY: each pointer is what `of` made, and `reason` has that size.
        unsafe {
            match (&self.0, &*LIBPQ) {
                (Driver::Postgres(key), Some(libpq)) => _ = (libpq.cancel)(key.as_ptr(), reason.as_mut_ptr(), 256),
                (Driver::Mysql(killer), _) => {
                    // The name may stand for several servers, and on another the number is somebody else's.
                    let (peer, fd) = (socket::peer_address(original), phasync_connect_killer(killer.as_ptr()));
                    if fd >= 0 && socket::peer_address(fd) == peer {
                        phasync_run_killer(killer.as_ptr());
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
                (Driver::Postgres(key), Some(libpq)) => (libpq.free_cancel)(key.as_ptr()),
                (Driver::Mysql(killer), _) if value::may_release() => phasync_free_killer(killer.as_ptr()),
                _ => {}
            }
        }
    }
}

/// A connection of pgsql whose object is gone. Dropping it waits for its query and closes it, as PHP would have.
pub struct Unfinished(Pointer, &'static Libpq);

impl Unfinished {
    /// For an object that is being freed. If it has a query under way, it is left with a connection that has failed.
    pub fn take(php: &Php, link: &Object) -> Option<Self> {
        extern "C" fn ignore(_: Pointer, _: *const c_char) {}
        let (place, libpq) = (connection::own_pgsql(php, link)?, LIBPQ.as_ref()?);
        // SAFETY: the place holds a live connection, which is the object's alone. The new one fails on its syntax.
        unsafe {
            // The engine and `link` hold it. In a cycle or at the exit there are more, and a destructor may still use it.
            ((*link.as_ptr()).gc.refcount <= 2 && (libpq.is_busy)(place.read()) != 0).then_some(())?;
            let connection = place.replace(NonNull::new((libpq.connect_start)(c"-".as_ptr()))?.as_ptr());
            (libpq.set_notice_processor)(connection, ignore, null_mut());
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
