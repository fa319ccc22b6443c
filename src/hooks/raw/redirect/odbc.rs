//! Keeps pdo_odbc from using a statement that its connection has freed.
//!
//! At the end of a request and in a cycle, PHP may free a PDO before its statements. SQLDisconnect() frees their handles, and
//! their destructors then use those. That costs PHP-FPM a process which has sent its reply, and would cost a worker all its requests.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::{Global, Php};
use crate::sys::imports::{self, Redirect, redirects};

type Handle = *mut c_void;

const STATEMENT: i16 = 3;
const INVALID_HANDLE: i16 = -2;

struct Odbc {
    allocate: unsafe extern "C" fn(i16, Handle, *mut Handle) -> i16,
    free: unsafe extern "C" fn(i16, Handle) -> i16,
    close_cursor: unsafe extern "C" fn(Handle) -> i16,
    disconnect: unsafe extern "C" fn(Handle) -> i16,
}

static ODBC: OnceLock<Odbc> = OnceLock::new();
/// The connection of each live statement.
static STATEMENTS: Global<RefCell<FxHashMap<Handle, Handle>>> =
    Global::new(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));

/// For pdo_odbc, which makes each statement with SQLAllocHandle().
pub fn statements() -> Vec<Redirect> {
    // SAFETY: each field has the signature of the function that it is found by.
    let find = || unsafe {
        let (allocate, free) = (imports::find(c"SQLAllocHandle")?, imports::find(c"SQLFreeHandle")?);
        Some(Odbc {
            allocate,
            free,
            close_cursor: imports::find(c"SQLCloseCursor")?,
            disconnect: imports::find(c"SQLDisconnect")?,
        })
    };
    let Some(odbc) = find() else { return Vec::new() };
    ODBC.get_or_init(|| odbc);
    Vec::from(redirects![
        "SQLAllocHandle" => allocate, "SQLFreeHandle" => free, "SQLCloseCursor" => close_cursor, "SQLDisconnect" => disconnect,
    ])
}

unsafe extern "C" fn allocate(kind: i16, parent: Handle, made: *mut Handle) -> i16 {
    // SAFETY: the caller's own call, which writes a handle unless it fails.
    unsafe {
        let result = (ODBC.wait().allocate)(kind, parent, made);
        if kind == STATEMENT && result >= 0 {
            Php::with(|php| STATEMENTS.borrow_mut(php).insert(made.read(), parent));
        }
        result
    }
}

unsafe extern "C" fn free(kind: i16, handle: Handle) -> i16 {
    if kind == STATEMENT && Php::with(|php| STATEMENTS.borrow_mut(php).remove(&handle).is_none()) == Some(true) {
        return INVALID_HANDLE;
    }
    // SAFETY: the caller's own call.
    unsafe { (ODBC.wait().free)(kind, handle) }
}

unsafe extern "C" fn close_cursor(statement: Handle) -> i16 {
    if Php::with(|php| STATEMENTS.borrow(php).contains_key(&statement)) == Some(false) {
        return INVALID_HANDLE;
    }
    // SAFETY: the caller's own call.
    unsafe { (ODBC.wait().close_cursor)(statement) }
}

unsafe extern "C" fn disconnect(connection: Handle) -> i16 {
    Php::with(|php| STATEMENTS.borrow_mut(php).retain(|_, own| *own != connection));
    // SAFETY: the caller's own call.
    unsafe { (ODBC.wait().disconnect)(connection) }
}
