//! What `mysqlnd.c` reaches of mysqlnd. Each function takes a live connection, and those that talk to the server may park.

use std::ffi::{c_char, c_uint, c_void};
use std::ptr::NonNull;

use ext_php_rs::ffi::php_stream;

use super::libpq::Pointer;
use crate::engine::raw::slice;

pub type Connection = NonNull<c_void>;

/// `MYSQLND_CSTRING`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text(*const u8, usize);

impl Text {
    pub fn of(bytes: &[u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len())
    }

    /// # Safety
    /// What it points to lasts for `'a`.
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the caller vouches for it.
        if self.0.is_null() { &[] } else { unsafe { slice(self.0, self.1) } }
    }
}

/// The arguments of a handshake that is under way. Only the shim makes one.
#[repr(C)]
pub struct Handshake {
    pub connection: Connection,
    /// The address, the user, the password and the database.
    pub names: [Text; 4],
    pub flags: c_uint,
}

#[repr(C)]
pub struct Observer {
    /// Takes the place of each handshake, and returns true if that has succeeded.
    pub handshake: unsafe extern "C" fn(&Handshake) -> bool,
    pub close: unsafe extern "C" fn(Connection),
    pub forbid_reuse: extern "C" fn(Connection),
    pub may_change_login: unsafe extern "C" fn(Text) -> bool,
}

/// What a connection has learnt in its handshake.
#[repr(C)]
pub struct Greeting {
    /// 0 once the connection has been cut.
    pub thread: u64,
    capabilities: u64,
    charsets: [Pointer; 2],
    protocol: c_uint,
    pub status: c_uint,
    is_encrypted: bool,
}

/// Its pointers hold until the next use of the connection.
#[repr(C)]
pub struct State {
    pub greeting: Greeting,
    pub stream: Option<NonNull<php_stream>>,
    pub version: *const c_char,
    pub error: *const c_char,
    pub scramble: Text,
    pub error_number: c_uint,
    pub is_ready: bool,
    /// Since `begin`, it has sent nothing that may change its database or its role.
    pub is_watched: bool,
}

/// The options that go into a handshake, or into the setting up of the stream. A text may be null.
#[repr(C)]
pub struct Options {
    pub texts: [*const c_char; 9],
    pub numbers: [usize; 5],
}

unsafe extern "C" {
    /// False if the headers were missing.
    pub fn phasync_mysql_observe(tables: Pointer, allocator: Pointer, observer: &Observer) -> bool;
    fn phasync_mysql_state(connection: Connection, state: &mut State);
    pub fn phasync_mysql_options(connection: Connection, options: &mut Options);
    pub fn phasync_mysql_is_in_transaction(connection: Connection) -> bool;
    /// mysqlnd's own handshake.
    pub fn phasync_mysql_shake_hands(handshake: &Handshake) -> bool;
    /// Sends COM_CHANGE_USER.
    pub fn phasync_mysql_log_in(handshake: &Handshake) -> bool;
    /// Leaves the connection as it was before its first handshake, but for its error.
    pub fn phasync_mysql_undo_handshake(connection: Connection);
    /// Gives a connection that has had no handshake the results of another's. It copies them.
    pub fn phasync_mysql_adopt(connection: Connection, greeting: &Greeting, version: *const c_char, scramble: Text);
    /// Forgets the last result, and starts to watch what the connection sends.
    pub fn phasync_mysql_begin(connection: Connection, status: c_uint);
    pub fn phasync_mysql_set_stream(connection: Connection, stream: Option<NonNull<php_stream>>);
    pub fn phasync_mysql_clear_error(connection: Connection);
    pub fn phasync_mysql_read(connection: Connection, buffer: *mut u8, size: usize) -> bool;
    fn phasync_mysql_query(connection: Connection, sql: Text) -> bool;
    fn phasync_mysql_take_rows(connection: Connection, count: &mut u64) -> bool;
    /// For a connection that is about to be cut. Gives the means to make another like it, unless it has no session.
    pub fn phasync_mysql_cut(connection: Connection) -> Option<NonNull<c_void>>;
    pub fn phasync_mysql_connect_killer(killer: NonNull<c_void>) -> Option<Connection>;
    pub fn phasync_mysql_free_killer(killer: NonNull<c_void>);
}

/// # Safety
/// `connection` is live.
pub unsafe fn state(connection: Connection) -> State {
    // SAFETY: the result is plain data, and the caller vouches for the connection.
    unsafe {
        let mut state = std::mem::zeroed();
        phasync_mysql_state(connection, &mut state);
        state
    }
}

/// Returns true if the statement has succeeded.
///
/// # Safety
/// `connection` is live, and the running call may use it.
pub unsafe fn query(connection: Connection, sql: &str) -> bool {
    // SAFETY: the caller vouches for the connection.
    unsafe { phasync_mysql_query(connection, Text::of(sql.as_bytes())) }
}

/// None if the query fails.
///
/// # Safety
/// As for `query`.
pub unsafe fn has_rows(connection: Connection, sql: &str) -> Option<bool> {
    let mut count = 0;
    // SAFETY: the caller vouches for the connection.
    unsafe { query(connection, sql) && phasync_mysql_take_rows(connection, &mut count) }.then_some(count > 0)
}
