//! The handshake and the close of mysqlnd, as mysqli and PDO make them.

use std::any::Any;
use std::ffi::{CStr, CString, c_int};
use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, php_stream};

use super::mysqlnd::*;
use crate::engine::Php;
use crate::engine::raw::c_text;
use crate::engine::stream::Stream;
use crate::hooks::databases::mysql;
use crate::hooks::databases::pool::{self, Attempt, Connector, Reuse, Session, Target};
use crate::hooks::libc::Hooked;
use crate::hooks::libc::family::Family;
use crate::sys::{descriptor, imports, socket};

/// For start-up. False if mysqlnd is loaded, and its headers were missing when this was built.
pub fn install(_: &Php) -> bool {
    let observer = Observer { handshake, close, forbid_reuse, may_change_login };
    // SAFETY: the symbols are the tables that the shim takes, and start-up has one thread.
    unsafe {
        let found = imports::find(c"mysqlnd_plugin_methods_xetters").zip(imports::find(c"mysqlnd_allocator"));
        found.is_none_or(|(tables, allocator)| phasync_mysql_observe(tables, allocator, &observer))
    }
}

/// Returns true if all has been sent.
fn send(stream: Stream, packets: &[u8]) -> bool {
    // SAFETY: the stream is open, and one of mysqlnd has no filter that could run PHP code.
    unsafe {
        ffi::_php_stream_write(stream.pointer().as_ptr(), packets.as_ptr().cast(), packets.len())
            == packets.len().cast_signed()
    }
}

/// A session of the server, which outlives the connections of mysqlnd that have it in turn.
struct Thread {
    /// None while a connection has it.
    stream: Option<NonNull<php_stream>>,
    greeting: Greeting,
    version: CString,
    scramble: Vec<u8>,
    is_mariadb: bool,
    is_keepable: bool,
    /// The server is known to have no `init_connect`.
    is_checked: bool,
    needs_login: bool,
}

impl Session for Thread {
    fn descriptor(&self) -> RawFd {
        // SAFETY: the stream is this one's own.
        self.stream.and_then(|stream| unsafe { Stream::new(stream) }.socket()).unwrap_or(-1)
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        /// mysqlnd has taken its resource from it.
        const CLOSE: c_int = (ffi::PHP_STREAM_FREE_CLOSE | ffi::PHP_STREAM_FREE_RSRC_DTOR) as c_int;
        let Some(stream) = self.stream else { return };
        socket::discard_input(self.descriptor());
        // SAFETY: the stream is this one's own, and is not used again.
        unsafe {
            send(Stream::new(stream), mysql::QUIT);
            ffi::_php_stream_free(stream.as_ptr(), CLOSE);
        }
    }
}

impl Thread {
    /// Takes the stream from its connection and sends the reset, or returns false.
    ///
    /// # Safety
    /// `connection` is live, and is about to be closed.
    unsafe fn send_reset(&mut self, connection: Connection) -> bool {
        // SAFETY: the caller vouches for the connection, which has the stream and the scramble.
        unsafe {
            let state = state(connection);
            let Some(stream) = state.stream.map(|stream| Stream::new(stream)) else { return false };
            self.needs_login = !self.is_mariadb || !self.is_checked || !state.is_watched;
            let is_idle = state.is_ready && state.greeting.thread != 0 && !stream.has_buffered_data();
            if !self.is_keepable || !is_idle || !send(stream, &self.reset().concat()) {
                return false;
            }
            self.stream = state.stream;
            state.scramble.bytes().clone_into(&mut self.scramble);
            phasync_mysql_set_stream(connection, None);
        }
        true
    }

    fn reset(&self) -> &'static [&'static [u8]] {
        mysql::reset(self.is_mariadb, self.needs_login)
    }
}

/// Only `handshake` makes one, so the connection and the texts are live.
struct Request<'a>(&'a Handshake);

impl Request<'_> {
    /// Gives the session to the connection, and makes it like a new one. The error is what to tell the pool.
    fn finish_reset(&self, thread: &mut Thread) -> Result<(), Reuse> {
        let (connection, fd) = (self.0.connection, thread.descriptor());
        let alive_if = |condition: bool| if condition { Ok(()) } else { Err(Reuse::Dead) };
        let stream = thread.stream.take().ok_or(Reuse::Dead)?;
        // SAFETY: the connection is live, and owns the stream from here on. Each buffer has the size given.
        unsafe {
            phasync_mysql_undo_handshake(connection);
            phasync_mysql_set_stream(connection, Some(stream));
            phasync_mysql_adopt(connection, &thread.greeting, thread.version.as_ptr(), Text::of(&thread.scramble));
            for _ in thread.reset() {
                alive_if(mysql::read_ok(|buffer| phasync_mysql_read(connection, buffer.as_mut_ptr(), buffer.len())))?;
            }
            if !thread.needs_login {
                // All that a server sends to an idle session is that it is ending it.
                return alive_if(!Stream::new(stream).has_buffered_data() && !descriptor::is_ready(fd, libc::POLLIN));
            }
            if !thread.is_checked && has_rows(connection, mysql::HAS_INIT_CONNECT).ok_or(Reuse::Dead)? {
                return Err(Reuse::Unsuitable);
            }
            thread.is_checked = true;
            alive_if(phasync_mysql_log_in(self.0))
        }
    }
}

impl Connector for Request<'_> {
    fn connect(&mut self, _: &mut Php) -> Attempt {
        let connection = self.0.connection;
        // SAFETY: the connection is live, and has the version of its server once the handshake has succeeded.
        unsafe {
            phasync_mysql_clear_error(connection);
            let is_connected = phasync_mysql_shake_hands(self.0);
            let State { greeting, version, error, error_number, .. } = state(connection);
            if !is_connected {
                let is_full = mysql::is_full(error_number, &CStr::from_ptr(error).to_string_lossy());
                phasync_mysql_undo_handshake(connection);
                return if is_full { Attempt::Refused } else { Attempt::Failed };
            }
            phasync_mysql_begin(connection, greeting.status);
            let version = CStr::from_ptr(version);
            let thread = Thread {
                stream: None,
                greeting,
                version: version.into(),
                scramble: Vec::new(),
                is_mariadb: version.to_string_lossy().contains("MariaDB"),
                is_keepable: mysql::is_keepable(self.0.flags),
                is_checked: false,
                needs_login: false,
            };
            Attempt::Connected(connection.addr(), Box::new(thread))
        }
    }

    fn reuse(&mut self, _: &mut Php, session: Box<dyn Session>) -> Reuse {
        let Ok(mut thread) = (session as Box<dyn Any>).downcast::<Thread>() else { return Reuse::Dead };
        let (connection, outcome) = (self.0.connection, self.finish_reset(&mut thread));
        // SAFETY: the connection is live, and so is a stream that it has.
        unsafe {
            phasync_mysql_clear_error(connection);
            if let Err(failure) = outcome {
                if let Some(stream) = state(connection).stream {
                    send(Stream::new(stream), mysql::QUIT);
                }
                phasync_mysql_undo_handshake(connection);
                return failure;
            }
            phasync_mysql_begin(connection, thread.greeting.status);
        }
        Reuse::Reused(connection.addr(), thread)
    }
}

unsafe extern "C" fn handshake(handshake: &Handshake) -> bool {
    // SAFETY: mysqlnd connects under an internal function, and keeps the connection and its texts until this returns.
    unsafe {
        let connect = |hooked: &mut Hooked| {
            let (names, mut options) = (handshake.names.map(|name| name.bytes()), std::mem::zeroed::<Options>());
            phasync_mysql_options(handshake.connection, &mut options);
            let texts = options.texts.map(|text| (!text.is_null()).then(|| c_text(text)));
            let numbers = options.numbers.into_iter().chain([handshake.flags as usize]);
            let key = mysql::key(numbers, names.map(Some).into_iter().chain(texts));
            pool::connect(hooked, &Target { address: names[0], user: names[1], key: &key }, &mut Request(handshake))
        };
        let pooled = Php::enter(|php| pool::is_active(php).then(|| Hooked::of(php, Family::Databases, connect))?);
        pooled.flatten().unwrap_or_else(|| phasync_mysql_shake_hands(handshake))
    }
}

unsafe extern "C" fn close(connection: Connection) {
    let reset = |session: &mut dyn Session| {
        let thread = (session as &mut dyn Any).downcast_mut::<Thread>();
        // SAFETY: the shim passes a live connection that it is about to close.
        thread.is_some_and(|thread| unsafe { thread.send_reset(connection) })
    };
    Php::with(|php| pool::give_back(php, connection.addr(), reset));
}

extern "C" fn forbid_reuse(connection: Connection) {
    Php::with(|php| pool::forbid_reuse(php, connection.addr()));
}

unsafe extern "C" fn may_change_login(sql: Text) -> bool {
    // SAFETY: the shim passes the SQL that it is about to send.
    mysql::may_change_login(unsafe { sql.bytes() })
}
