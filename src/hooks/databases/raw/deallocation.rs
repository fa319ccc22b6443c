//! Puts off the `DEALLOCATE` that PDO sends as it frees a statement of PostgreSQL.
//!
//! No call can park while an object is being freed, so each would hold up a server's worker for a round trip. Most
//! are never sent, since the connection's reset ends them. One in a transaction is sent at once: behind a pooler,
//! that is the last moment at which the session is the same.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::num::NonZeroUsize;
use std::ptr::null_mut;
use std::sync::LazyLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libpq::{LIBPQ, Pointer};
use crate::engine::frame::Frame;
use crate::engine::{Object, Php};
use crate::hooks::databases::pool;
use crate::hooks::libc::redirect;
use crate::hooks::raw::connection::{self, Driver};
use crate::runtime::state;
use crate::sys::imports::{self, Redirect};

/// This many are sent together, before the connection's next statement.
const BATCH: usize = 32;
const TRANSACTION_IDLE: i32 = 0;

type Command = unsafe extern "C" fn(Pointer, *const c_char) -> Pointer;

// SAFETY: that is the function's signature. libpq has it from version 17, and PHP then uses it from 8.4.
static CLOSE_PREPARED: LazyLock<Option<Command>> = LazyLock::new(|| unsafe { imports::find(c"PQclosePrepared") });

state! {
    /// The names of the statements, by their connection.
    #[until(RequestEnd, Fork)]
    static PENDING: RefCell<FxHashMap<NonZeroUsize, Vec<Vec<u8>>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

pub fn install() {
    // SAFETY: each replacement has its original's signature, and PDO does not look at the result of those it skips.
    let redirects =
        unsafe { [Redirect::new("PQexec", exec as *const ()), Redirect::new("PQclosePrepared", close as *const ())] };
    if LIBPQ.is_some() {
        redirect(&redirects[..1 + usize::from(CLOSE_PREPARED.is_some())], &["pdo_pgsql.so"]);
    }
}

/// Returns whether it has put the deallocation off.
///
/// # Safety
/// `connection` is null or live.
unsafe fn defer(connection: Pointer, name: &[u8]) -> bool {
    let is_of_pdo = name.strip_prefix(b"pdo_stmt_").is_some_and(|number| number.iter().all(u8::is_ascii_hexdigit));
    let Some((libpq, id)) = LIBPQ.as_ref().zip(NonZeroUsize::new(connection.addr())).filter(|_| is_of_pdo) else {
        return false;
    };
    // SAFETY: the caller vouches for the connection.
    let is_idle = unsafe { (libpq.transaction_status)(connection) } == TRANSACTION_IDLE;
    let note = |php: &Php| {
        // A call of the program's own would want its result.
        let is_deferred = is_idle && pool::is_active(php) && !is_called_by_program(php);
        if is_deferred {
            PENDING.borrow_mut(php).entry(id).or_default().push(name.to_vec());
        }
        is_deferred
    };
    Php::with(note) == Some(true)
}

fn is_called_by_program(php: &Php) -> bool {
    Frame::innermost(php).is_some_and(|frame| {
        frame.is_internal() && matches!(frame.name(), b"exec" | b"query" | b"execute" | b"pg_query")
    })
}

unsafe extern "C" fn exec(connection: Pointer, sql: *const c_char) -> Pointer {
    // SAFETY: the caller's own call, with a connection and null or a C string.
    unsafe {
        let name = if sql.is_null() { None } else { CStr::from_ptr(sql).to_bytes().strip_prefix(b"DEALLOCATE ") };
        match LIBPQ.as_ref() {
            Some(libpq) if !name.is_some_and(|name| defer(connection, name)) => (libpq.exec)(connection, sql),
            _ => null_mut(),
        }
    }
}

unsafe extern "C" fn close(connection: Pointer, name: *const c_char) -> Pointer {
    // SAFETY: the caller's own call, with a connection and a C string.
    unsafe {
        match *CLOSE_PREPARED {
            Some(close) if !defer(connection, CStr::from_ptr(name).to_bytes()) => close(connection, name),
            _ => null_mut(),
        }
    }
}

/// Sends the `DEALLOCATE`s that are due, before a statement on the connection of `object`. It may park.
pub fn send_due(php: &mut Php, object: &Object) {
    if PENDING.borrow(php).is_empty() {
        return;
    }
    let (Some(driver @ Driver::Postgres(handle)), Some(libpq)) = (connection::driver_of(php, object), &*LIBPQ) else {
        return;
    };
    // An error would end a transaction, and the program may have deallocated them itself.
    if driver.is_in_transaction() || PENDING.borrow(php).get(&handle.id()).is_none_or(|names| names.len() < BATCH) {
        return;
    }
    let names = PENDING.borrow_mut(php).remove(&handle.id()).unwrap_or_default();
    let sql: Vec<u8> = names.iter().flat_map(|name| [&b"DEALLOCATE "[..], name, b";"].concat()).collect();
    // SAFETY: the object keeps its connection alive, and the result is this call's own.
    unsafe { (libpq.clear)((libpq.exec)(handle.as_ptr(), CString::new(sql).unwrap_or_default().as_ptr())) };
}

/// Forgets the freed statements of a connection that is being closed or reset.
pub fn forget(php: &Php, connection: NonZeroUsize) {
    PENDING.borrow_mut(php).remove(&connection);
}
