//! getaddrinfo(), getnameinfo(), gethostbyname_r() and res_nsearch().

mod resolver;

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;

use libc::{addrinfo, hostent, sockaddr, socklen_t};

use self::resolver::{Addresses, Host, Records};
use super::look_up;
use crate::engine::raw::slice;
use crate::hooks::libc::redirect;
use crate::hooks::raw::redirect::offer;
use crate::sys::imports::redirects;

pub fn install() {
    redirect(
        &redirects!["getaddrinfo" => getaddrinfo, "getnameinfo" => getnameinfo, "gethostbyname_r" => gethostbyname],
        &["sockets.so", "libpq.", "libldap", "libsybdb", "libtdsodbc", "libc-client", "libnetsnmp", "libfbclient"],
    );
    #[cfg(not(target_env = "musl"))]
    redirect(&redirects!["res_nsearch" => search_records, "__res_nsearch" => search_records], &[]);
    #[cfg(target_env = "musl")]
    redirect(&redirects!["res_search" => search], &[]);
}

#[cfg(target_env = "musl")]
unsafe extern "C" fn search(name: *const c_char, class: c_int, kind: c_int, answer: *mut u8, size: c_int) -> c_int {
    // SAFETY: the same call. The shim uses no state here.
    unsafe { search_records(null_mut(), name, class, kind, answer, size) }
}

/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for the string.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

unsafe extern "C" fn getaddrinfo(
    name: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    result: *mut *mut addrinfo,
) -> c_int {
    // SAFETY: the caller passes null or C strings, null or hints, and a place for the result.
    unsafe {
        let handled = text(name).and_then(|host| {
            let (name, service) = (CString::from(host), text(service).map(CString::from));
            let hints = hints.as_ref().map(|all| [all.ai_flags, all.ai_family, all.ai_socktype, all.ai_protocol]);
            offer(|php| look_up(php, Some(host), move || Addresses::look_up(&name, service.as_deref(), hints)))
        });
        match handled {
            None => libc::getaddrinfo(name, service, hints, result),
            Some(Err(_)) => libc::EAI_FAIL,
            Some(Ok(mut found)) => {
                result.write(found.take_list());
                found.errno.set();
                found.status
            }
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
    let is_lookup = flags & libc::NI_NUMERICHOST == 0 && !host.is_null() && service.is_null();
    // SAFETY: the caller passes an address and a buffer of the sizes given.
    unsafe {
        let copy = is_lookup.then(|| slice(address.cast::<u8>(), address_size as usize).to_vec());
        match copy
            .and_then(|address| offer(|php| look_up(php, None, move || resolver::name_of(&address, host_size, flags))))
        {
            None => libc::getnameinfo(address, address_size, host, host_size, service, service_size, flags),
            Some(Err(_)) => libc::EAI_FAIL,
            Some(Ok((status, name))) => {
                host.copy_from(name.as_ptr(), name.len());
                status
            }
        }
    }
}

unsafe extern "C" fn gethostbyname(
    name: *const c_char,
    entry: *mut hostent,
    buffer: *mut c_char,
    size: usize,
    result: *mut *mut hostent,
    reason: *mut c_int,
) -> c_int {
    // PHP reads an answer before it asks again, as it must: it has one buffer itself.
    thread_local!(static LAST: Cell<Option<Host>> = const { Cell::new(None) });
    // SAFETY: the caller passes a C string and places for the result.
    unsafe {
        let handled = text(name).and_then(|host| {
            let name = CString::from(host);
            offer(|php| look_up(php, Some(host), move || Host::look_up(&name, size)))
        });
        match handled {
            None => resolver::gethostbyname_r(name, entry, buffer, size, result, reason),
            Some(Err(error)) => {
                result.write(null_mut());
                error.set();
                error.0
            }
            Some(Ok(mut found)) => {
                let (status, errno) = (found.status, found.errno);
                result.write(found.entry.as_deref_mut().map_or(null_mut(), std::ptr::from_mut));
                reason.write(found.reason);
                LAST.set(Some(found));
                errno.set();
                status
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
    // SAFETY: the caller passes a resolver state, a C string and a buffer of `size` bytes.
    unsafe {
        let copy = text(name).filter(|_| size > 0).map(CString::from);
        match copy.and_then(|name| offer(|php| look_up(php, None, move || Records::look_up(&name, class, kind, size))))
        {
            None => resolver::phasync_search_records_with(state, name, class, kind, answer, size),
            Some(Err(_)) => -1,
            Some(Ok(found)) => {
                answer.copy_from(found.reply.as_ptr(), found.reply.len());
                resolver::phasync_set_resolver_error(state, found.error);
                found.length
            }
        }
    }
}
