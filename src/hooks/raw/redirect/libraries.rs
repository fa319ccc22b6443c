//! What client libraries need beside the calls that PHP makes too: read() on any descriptor, dlopen(), and net-snmp's wait.

use std::ffi::{c_char, c_int, c_void};
use std::os::fd::RawFd;
use std::sync::OnceLock;

use super::{finish, offer};
use crate::engine::Php;
use crate::sys::errno::{Errno, Result};
use crate::sys::imports::{self, Redirect, redirects};

pub trait Libraries {
    /// May wait until a read of `fd` would not block. On an error, the read is to fail.
    fn await_input(php: &mut Php, fd: RawFd) -> Result;
    /// The number of the running page, or 0.
    fn page(php: &Php) -> i64;
    /// A library has been loaded, such as a driver of ODBC.
    fn note_load(php: &Php);
}

pub fn reads<H: Libraries>() -> [Redirect; 1] {
    redirects!["read" => read::<H>]
}

pub fn loads<H: Libraries>() -> [Redirect; 1] {
    redirects!["dlopen" => dlopen::<H>]
}

unsafe extern "C" fn read<H: Libraries>(fd: c_int, buffer: *mut c_void, size: usize) -> isize {
    // SAFETY: the caller's own call, from a redirected function.
    unsafe {
        let failure = offer(|php| H::await_input(php, fd).err());
        finish(failure.map(Err), |()| 0, || libc::read(fd, buffer, size))
    }
}

unsafe extern "C" fn dlopen<H: Libraries>(path: *const c_char, flags: c_int) -> *mut c_void {
    // SAFETY: the caller's own call. The first counts as that if the library is loaded already.
    unsafe {
        let loaded = libc::dlopen(path, flags | libc::RTLD_NOLOAD);
        if !loaded.is_null() {
            return loaded;
        }
        // What is known of its addresses must stay true, so it is never unloaded.
        let library = libc::dlopen(path, flags | libc::RTLD_NODELETE);
        if !library.is_null() {
            let errno = Errno::last();
            Php::with(H::note_load);
            errno.set();
        }
        library
    }
}

type Pointer = *mut c_void;
type SessionOf = unsafe extern "C" fn(Pointer) -> Pointer;
type Request = unsafe extern "C" fn(Pointer, Pointer, Pointer) -> c_int;

/// The snmp extension waits on the sockets of all sessions, of which another request may close one. This has it wait on its own.
pub fn single_snmp_sessions() -> Vec<Redirect> {
    static FUNCTIONS: OnceLock<(SessionOf, Request)> = OnceLock::new();
    const STAT_ERROR: c_int = 1;
    unsafe extern "C" fn request(session: Pointer, pdu: Pointer, response: Pointer) -> c_int {
        // SAFETY: the same request, in net-snmp's interface for one session. The extension has opened that session.
        FUNCTIONS.get().map_or(STAT_ERROR, |(handle_of, request)| unsafe { request(handle_of(session), pdu, response) })
    }
    // SAFETY: these are the signatures of both.
    match unsafe { imports::find(c"snmp_sess_pointer").zip(imports::find(c"snmp_sess_synch_response")) } {
        Some(functions) => {
            FUNCTIONS.get_or_init(|| functions);
            redirects!["snmp_synch_response" => request].into()
        }
        None => Vec::new(),
    }
}
