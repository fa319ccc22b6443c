//! What tells the running request to a web server from others.

use super::php::Php;

/// Differs between the sessions of two requests, and from the address of anything else.
pub fn session_id(_: &Php) -> std::num::NonZeroUsize {
    unsafe extern "C" {
        static sapi_globals: ext_php_rs::ffi::sapi_globals_struct;
    }
    // SAFETY: read on PHP's thread.
    std::num::NonZeroUsize::MIN.saturating_add(unsafe { sapi_globals.server_context.addr() } + 1)
}

/// The second in which the running request began, or outside one that of the process's own.
pub fn request_time(_: &Php) -> i64 {
    unsafe extern "C" {
        fn sapi_get_request_time() -> f64;
    }
    // SAFETY: called on PHP's thread.
    unsafe { sapi_get_request_time() as i64 }
}
