//! Notes when PHP's thread holds a mutex that belongs to a whole library, as unixODBC's does under `Threading = 3`.
//!
//! A call must not park then: the next coroutine to want that mutex would block the thread that has to release it. One
//! on the heap belongs to a connection, which the guard keeps other coroutines off.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ops::Range;

use libc::pthread_mutex_t;

use crate::engine::{Global, Php};
use crate::sys::imports::{self, redirects};

/// The static data of the observed libraries.
static DATA: Global<RefCell<Vec<Range<usize>>>> = Global::new(RefCell::new(Vec::new()));
static HELD: Global<RefCell<Vec<usize>>> = Global::new(RefCell::new(Vec::new()));
/// libldap holds this around getaddrinfo(), for systems where that is not thread-safe. Here it is, so the lock is left out.
static LDAP_RESOLVER: Global<Cell<Option<*mut pthread_mutex_t>>> = Global::new(Cell::new(None));

/// Observes the mutexes of the libraries whose file names start with one of `prefixes`.
pub fn observe(php: &Php, prefixes: &[&str]) {
    DATA.replace(php, imports::data_of_libraries(prefixes));
    // SAFETY: it is a mutex.
    LDAP_RESOLVER.set(php, unsafe { imports::find(c"ldap_int_resolv_mutex") });
    imports::redirect_in_libraries(
        prefixes,
        &redirects!["pthread_mutex_lock" => lock, "pthread_mutex_unlock" => unlock],
    );
}

#[inline]
pub fn any_held(php: &Php) -> bool {
    !HELD.borrow(php).is_empty()
}

unsafe extern "C" fn lock(mutex: *mut pthread_mutex_t) -> c_int {
    if Php::with(|php| LDAP_RESOLVER.get(php) == Some(mutex)) == Some(true) {
        return 0;
    }
    // SAFETY: the caller's own call.
    let result = unsafe { libc::pthread_mutex_lock(mutex) };
    Php::with(|php| {
        if result == 0 && DATA.borrow(php).iter().any(|data| data.contains(&mutex.addr())) {
            HELD.borrow_mut(php).push(mutex.addr());
        }
    });
    result
}

unsafe extern "C" fn unlock(mutex: *mut pthread_mutex_t) -> c_int {
    let is_left_out = Php::with(|php| {
        let mut held = HELD.borrow_mut(php);
        if let Some(index) = held.iter().position(|held| *held == mutex.addr()) {
            held.swap_remove(index);
        }
        LDAP_RESOLVER.get(php) == Some(mutex)
    });
    // SAFETY: the caller's own call.
    if is_left_out == Some(true) { 0 } else { unsafe { libc::pthread_mutex_unlock(mutex) } }
}
