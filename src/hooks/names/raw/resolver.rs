//! libc's name lookups, on arguments and answers that own their memory and so can go to another thread.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use libc::{addrinfo, hostent, socklen_t};

use crate::sys::errno::Errno;

unsafe extern "C" {
    pub fn gethostbyname_r(
        name: *const c_char,
        host: *mut hostent,
        buffer: *mut c_char,
        size: usize,
        result: *mut *mut hostent,
        error: *mut c_int,
    ) -> c_int;
    fn phasync_search_records(
        name: *const c_char,
        class: c_int,
        kind: c_int,
        answer: *mut u8,
        size: c_int,
        error: *mut c_int,
    ) -> c_int;
    pub fn phasync_search_records_with(
        state: *mut c_void,
        name: *const c_char,
        class: c_int,
        kind: c_int,
        answer: *mut u8,
        size: c_int,
    ) -> c_int;
    pub fn phasync_set_resolver_error(state: *mut c_void, error: c_int);
}

/// An answer of getaddrinfo(). Frees the list if nobody takes it.
pub struct Addresses {
    pub status: c_int,
    pub errno: Errno,
    list: *mut addrinfo,
}

// SAFETY: the list is plain heap memory, which any thread may free.
unsafe impl Send for Addresses {}

impl Addresses {
    /// `hints` are the flags, family, socket type and protocol.
    pub fn look_up(name: &CStr, service: Option<&CStr>, hints: Option<[c_int; 4]>) -> Self {
        let mut list = null_mut();
        // SAFETY: hints are plain data, and the other arguments are null or C strings.
        let status = unsafe {
            let hints = hints.map(|[ai_flags, ai_family, ai_socktype, ai_protocol]| addrinfo {
                ai_flags,
                ai_family,
                ai_socktype,
                ai_protocol,
                ..std::mem::zeroed()
            });
            let hints = hints.as_ref().map_or(null(), std::ptr::from_ref);
            libc::getaddrinfo(name.as_ptr(), service.map_or(null(), CStr::as_ptr), hints, &mut list)
        };
        Self { status, errno: Errno::last(), list }
    }

    pub fn take_list(&mut self) -> *mut addrinfo {
        std::mem::take(&mut self.list)
    }
}

impl Drop for Addresses {
    fn drop(&mut self) {
        if !self.list.is_null() {
            // SAFETY: getaddrinfo() made it, and it was not taken.
            unsafe { libc::freeaddrinfo(self.list) };
        }
    }
}

/// getnameinfo(): its status, and `size` bytes that start with the name.
pub fn name_of(address: &[u8], size: socklen_t, flags: c_int) -> (c_int, Vec<c_char>) {
    let mut name = vec![0; size as usize];
    // SAFETY: an address is plain data, the copy stays within it, and `name` has the size given.
    let status = unsafe {
        let mut aligned: libc::sockaddr_storage = std::mem::zeroed();
        let length = address.len().min(size_of_val(&aligned));
        (&raw mut aligned).cast::<u8>().copy_from(address.as_ptr(), length);
        let address = (&raw const aligned).cast();
        libc::getnameinfo(address, length as socklen_t, name.as_mut_ptr(), size, null_mut(), 0, flags)
    };
    (status, name)
}

/// An answer of gethostbyname_r(), which points into the buffer beside it.
pub struct Host {
    pub status: c_int,
    pub reason: c_int,
    pub errno: Errno,
    pub entry: Option<Box<hostent>>,
    _buffer: Vec<c_char>,
}

// SAFETY: its pointers lead into its own buffer, which does not move with it.
unsafe impl Send for Host {}

impl Host {
    pub fn look_up(name: &CStr, size: usize) -> Self {
        let (mut buffer, mut found, mut reason) = (vec![0; size], null_mut(), 0);
        // SAFETY: an entry is plain data, and the buffer has the size given.
        unsafe {
            let mut entry: Box<hostent> = Box::new(std::mem::zeroed());
            let status =
                gethostbyname_r(name.as_ptr(), &mut *entry, buffer.as_mut_ptr(), size, &mut found, &mut reason);
            Self { status, reason, errno: Errno::last(), entry: (!found.is_null()).then_some(entry), _buffer: buffer }
        }
    }
}

/// An answer of res_nsearch().
pub struct Records {
    pub length: c_int,
    pub error: c_int,
    pub reply: Vec<u8>,
}

impl Records {
    pub fn look_up(name: &CStr, class: c_int, kind: c_int, size: c_int) -> Self {
        let (mut reply, mut error) = (vec![0; size.max(0) as usize], 0);
        // SAFETY: the reply has the size given.
        let length =
            unsafe { phasync_search_records(name.as_ptr(), class, kind, reply.as_mut_ptr(), size, &mut error) };
        Self { length, error, reply }
    }
}
