//! Name resolution: libc's own functions, on a thread.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::net::IpAddr;
use std::ptr::{null, null_mut};

use libc::{addrinfo, hostent, sockaddr, socklen_t};

use super::Family;
use super::wait::{Hooked, Stop, errno, set_errno};
use crate::zend::patch::{self, redirects};

unsafe extern "C" {
    #[link_name = "gethostbyname_r"]
    fn native_gethostbyname(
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
    fn phasync_search_records_with(
        state: *mut c_void,
        name: *const c_char,
        class: c_int,
        kind: c_int,
        answer: *mut u8,
        size: c_int,
    ) -> c_int;
    fn phasync_set_resolver_error(state: *mut c_void, error: c_int);
}

pub fn install() {
    let redirects =
        redirects!["getaddrinfo" => getaddrinfo, "getnameinfo" => getnameinfo, "gethostbyname_r" => gethostbyname];
    patch::redirect_in_engine(&redirects);
    patch::redirect_in_engine(&redirects!["res_nsearch" => search_records, "__res_nsearch" => search_records]);
    patch::redirect_in_libraries(&["sockets.so", "libpq."], &redirects);
}

/// # Safety
/// `text` is null or a C string.
unsafe fn copy(text: *const c_char) -> Option<CString> {
    // SAFETY: the caller vouches for the string.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_owned())
}

/// The hooked call and a copy of `name`, unless that needs no lookup.
///
/// # Safety
/// `name` is null or a C string.
unsafe fn lookup_of(name: *const c_char) -> Option<(Hooked, CString)> {
    let hooked = Hooked::of(Family::Dns)?;
    // SAFETY: the caller vouches for the string.
    let name = unsafe { copy(name) }?;
    name.to_str().ok().and_then(|name| name.parse::<IpAddr>().ok()).is_none().then_some((hooked, name))
}

/// Frees the list if nobody comes for it.
struct Addresses(*mut addrinfo);

// SAFETY: the list is plain heap memory, which any thread may free.
unsafe impl Send for Addresses {}

impl Drop for Addresses {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: getaddrinfo() made it, and it was not handed on.
            unsafe { libc::freeaddrinfo(self.0) };
        }
    }
}

unsafe extern "C" fn getaddrinfo(
    name: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    result: *mut *mut addrinfo,
) -> c_int {
    // SAFETY: the caller passes null or C strings, null or hints, and a place for the result. The job has copies.
    unsafe {
        let Some((hooked, owned)) = lookup_of(name) else { return libc::getaddrinfo(name, service, hints, result) };
        let (port, wishes) = (
            copy(service),
            hints.as_ref().map(|hints| [hints.ai_flags, hints.ai_family, hints.ai_socktype, hints.ai_protocol]),
        );
        let job = move || {
            let hints = wishes.map(|[ai_flags, ai_family, ai_socktype, ai_protocol]| addrinfo {
                ai_flags,
                ai_family,
                ai_socktype,
                ai_protocol,
                ..std::mem::zeroed()
            });
            let mut found = Addresses(null_mut());
            let status = libc::getaddrinfo(
                owned.as_ptr(),
                port.as_deref().map_or(null(), CStr::as_ptr),
                hints.as_ref().map_or(null(), |hints| hints),
                &mut found.0,
            );
            (status, errno(), found)
        };
        match hooked.job(Family::Dns, job) {
            Ok((status, error, mut found)) => {
                result.write(std::mem::take(&mut found.0));
                set_errno(error);
                status
            }
            Err(Stop::Block) => libc::getaddrinfo(name, service, hints, result),
            Err(_) => libc::EAI_FAIL,
        }
    }
}

unsafe extern "C" fn getnameinfo(
    address: *const sockaddr,
    address_size: socklen_t,
    host: *mut c_char,
    host_size: socklen_t,
    service: *mut c_char,
    service_size: socklen_t,
    flags: c_int,
) -> c_int {
    // SAFETY: the caller passes an address and a buffer of the sizes given. The job has copies.
    unsafe {
        let native = || libc::getnameinfo(address, address_size, host, host_size, service, service_size, flags);
        let wants_name = flags & libc::NI_NUMERICHOST == 0 && !host.is_null() && service.is_null();
        let fits = address_size as usize <= size_of::<libc::sockaddr_storage>();
        let Some(hooked) = Hooked::of(Family::Dns).filter(|_| wants_name && fits) else { return native() };
        let mut owned: libc::sockaddr_storage = std::mem::zeroed();
        (&raw mut owned).cast::<u8>().copy_from(address.cast(), address_size as usize);
        let job = move || {
            let mut name = vec![0; host_size as usize];
            (
                libc::getnameinfo(
                    (&raw const owned).cast(),
                    address_size,
                    name.as_mut_ptr(),
                    host_size,
                    null_mut(),
                    0,
                    flags,
                ),
                name,
            )
        };
        match hooked.job(Family::Dns, job) {
            Ok((status, name)) => {
                host.copy_from(name.as_ptr(), name.len());
                status
            }
            Err(Stop::Block) => native(),
            Err(_) => libc::EAI_FAIL,
        }
    }
}

/// An answer of gethostbyname_r(), which points into the buffer beside it.
struct Host {
    entry: hostent,
    found: bool,
    buffer: Vec<c_char>,
}

// SAFETY: its pointers lead into its own buffer, which does not move with it.
unsafe impl Send for Host {}

unsafe extern "C" fn gethostbyname(
    name: *const c_char,
    host: *mut hostent,
    buffer: *mut c_char,
    size: usize,
    result: *mut *mut hostent,
    error: *mut c_int,
) -> c_int {
    // PHP reads an answer before it asks again, as it must: it has one buffer itself.
    thread_local!(static LAST: Cell<Option<Box<Host>>> = const { Cell::new(None) });
    // SAFETY: the caller passes a C string and places for the result. The job has a copy and places of its own.
    unsafe {
        let native = || native_gethostbyname(name, host, buffer, size, result, error);
        let Some((hooked, owned)) = lookup_of(name) else { return native() };
        let job = move || {
            let mut answer = Box::new(Host { entry: std::mem::zeroed(), found: false, buffer: vec![0; size] });
            let (mut found, mut reason) = (null_mut(), 0);
            let status = native_gethostbyname(
                owned.as_ptr(),
                &mut answer.entry,
                answer.buffer.as_mut_ptr(),
                size,
                &mut found,
                &mut reason,
            );
            answer.found = !found.is_null();
            (status, reason, errno(), answer)
        };
        result.write(null_mut());
        match hooked.job(Family::Dns, job) {
            Ok((status, reason, system_error, mut answer)) => {
                result.write(if answer.found { &raw mut answer.entry } else { null_mut() });
                error.write(reason);
                LAST.set(Some(answer));
                set_errno(system_error);
                status
            }
            Err(Stop::Block) => native(),
            Err(_) => {
                set_errno(libc::ECANCELED);
                libc::ECANCELED
            }
        }
    }
}

unsafe extern "C" fn search_records(
    state: *mut c_void,
    name: *const c_char,
    class: c_int,
    kind: c_int,
    answer: *mut u8,
    size: c_int,
) -> c_int {
    // SAFETY: the caller passes a resolver state, a C string and a buffer of `size` bytes. The job has its own.
    unsafe {
        let native = || phasync_search_records_with(state, name, class, kind, answer, size);
        let Some((hooked, owned)) = Hooked::of(Family::Dns).filter(|_| size > 0).zip(copy(name)) else {
            return native();
        };
        let job = move || {
            let (mut reply, mut error) = (vec![0; size as usize], 0);
            let length = phasync_search_records(owned.as_ptr(), class, kind, reply.as_mut_ptr(), size, &mut error);
            (length, error, reply)
        };
        match hooked.job(Family::Dns, job) {
            Ok((length, error, reply)) => {
                answer.copy_from(reply.as_ptr(), reply.len());
                phasync_set_resolver_error(state, error);
                length
            }
            Err(Stop::Block) => native(),
            Err(_) => -1,
        }
    }
}
