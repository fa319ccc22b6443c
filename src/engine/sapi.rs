//! What tells the running request to a web server from others.

use ext_php_rs::ffi::{sapi_get_request_time, sapi_globals};

use super::php::Php;

/// Differs between the sessions of two requests, and from the address of anything else.
pub fn session_id(_: &Php) -> std::num::NonZeroUsize {
    // SAFETY: read on PHP's thread.
    std::num::NonZeroUsize::MIN.saturating_add(unsafe { sapi_globals.server_context.addr() } + 1)
}

/// The second in which the running request began, or outside one that of the process's own.
pub fn request_time(_: &Php) -> i64 {
    // SAFETY: called on PHP's thread.
    unsafe { sapi_get_request_time() as i64 }
}
