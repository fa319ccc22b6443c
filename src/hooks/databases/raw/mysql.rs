//! The handshake and the close of mysqlnd, as mysqli and PDO make them. `mysql.c` has its structures.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::NonNull;

use crate::engine::Php;
use crate::engine::raw::slice;
use crate::hooks::databases::pool::{self, Attempt, Connector, Reuse, Session, Target};
use crate::hooks::libc::Hooked;
use crate::hooks::libc::family::Family;
use crate::sys::{imports, socket};

type Pointer = *mut c_void;

// What the shim and `on_handshake` return.
const SUCCEEDED: c_int = 0;
const FAILED: c_int = 1;
const REFUSED: c_int = 2;
const UNSUITABLE: c_int = 3;
const NOT_HANDLED: c_int = 4;

#[repr(C)]
struct Text {
    start: *const u8,
    length: usize,
}

/// The start of the shim's own record of a handshake.
#[repr(C)]
struct Handshake {
    connection: NonNull<c_void>,
    address: Text,
    user: Text,
    key: Text,
}

#[repr(C)]
struct Observer {
    is_wanted: extern "C" fn() -> bool,
    handshake: unsafe extern "C" fn(*mut Handshake) -> c_int,
    close: extern "C" fn(NonNull<c_void>),
    forbid_reuse: extern "C" fn(NonNull<c_void>),
}

unsafe extern "C" {
    fn phasync_pool_mysql(tables: Pointer, allocator: Pointer, observer: Observer);
    fn phasync_mysql_connect(handshake: *mut Handshake, session: *mut Pointer) -> c_int;
    fn phasync_mysql_revive(handshake: *mut Handshake, session: Pointer) -> c_int;
    fn phasync_mysql_send_reset(connection: Pointer, session: Pointer) -> bool;
    /// -1 unless it is idle.
    fn phasync_mysql_descriptor(session: Pointer) -> c_int;
    fn phasync_mysql_free(session: Pointer);
}

pub fn install(_: &Php) {
    let observer = Observer { is_wanted, handshake: on_handshake, close: on_close, forbid_reuse: on_forbid_reuse };
    // SAFETY: the symbols are the tables that the shim takes, and start-up has one thread.
    unsafe {
        if let Some((tables, allocator)) =
            imports::find(c"mysqlnd_plugin_methods_xetters").zip(imports::find(c"mysqlnd_allocator"))
        {
            phasync_pool_mysql(tables, allocator, observer);
        }
    }
}

/// What the shim keeps of a connection: what the server said at first, and while it is idle its stream.
struct Thread(Pointer);

impl Session for Thread {
    fn descriptor(&self) -> RawFd {
        // SAFETY: the record is this one's own.
        unsafe { phasync_mysql_descriptor(self.0) }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if self.descriptor() >= 0 {
            socket::discard_input(self.descriptor());
        }
        // SAFETY: the record is this one's own, and is not used again.
        unsafe { phasync_mysql_free(self.0) };
    }
}

struct Request(*mut Handshake, NonZeroUsize);

impl Connector for Request {
    fn connect(&mut self, _: &mut Php) -> Attempt {
        let mut session = std::ptr::null_mut();
        // SAFETY: the handshake is under way.
        match unsafe { phasync_mysql_connect(self.0, &mut session) } {
            SUCCEEDED => Attempt::Connected(self.1, Box::new(Thread(session))),
            REFUSED => Attempt::Refused,
            _ => Attempt::Failed,
        }
    }

    fn reuse(&mut self, _: &mut Php, session: Box<dyn Session>) -> Reuse {
        let Ok(thread) = (session as Box<dyn Any>).downcast::<Thread>() else { return Reuse::Dead };
        // SAFETY: the handshake is under way, and the record is of an idle connection.
        match unsafe { phasync_mysql_revive(self.0, thread.0) } {
            SUCCEEDED => Reuse::Reused(self.1, thread),
            UNSUITABLE => Reuse::Unsuitable,
            _ => Reuse::Dead,
        }
    }
}

extern "C" fn is_wanted() -> bool {
    Php::with(pool::is_active) == Some(true)
}

unsafe extern "C" fn on_handshake(handshake: *mut Handshake) -> c_int {
    // SAFETY: the shim passes its record, and keeps that and its texts until this returns.
    let (target, id) = unsafe {
        let (given, bytes) = (&*handshake, |text: &Text| slice(text.start, text.length));
        (
            Target { address: bytes(&given.address), user: bytes(&given.user), key: bytes(&given.key) },
            given.connection.addr(),
        )
    };
    let connect = |hooked: &mut Hooked| pool::connect(hooked, &target, &mut Request(handshake, id));
    // SAFETY: mysqlnd connects under an internal function.
    match unsafe { Php::enter(|php| Hooked::of(php, Family::Databases, connect)) }.flatten() {
        Some(true) => SUCCEEDED,
        Some(false) => FAILED,
        None => NOT_HANDLED,
    }
}

extern "C" fn on_close(connection: NonNull<c_void>) {
    let reset = |session: &mut dyn Session| {
        let thread = (session as &mut dyn Any).downcast_mut::<Thread>();
        // SAFETY: the shim passes a live connection, and this is the record that was made for it.
        thread.is_some_and(|thread| unsafe { phasync_mysql_send_reset(connection.as_ptr(), thread.0) })
    };
    Php::with(|php| pool::give_back(php, connection.addr(), reset));
}

extern "C" fn on_forbid_reuse(connection: NonNull<c_void>) {
    Php::with(|php| pool::forbid_reuse(php, connection.addr()));
}
