//! The PHP code that a forked child would run on its parent's behalf.

use ext_php_rs::ffi;

use crate::engine::Php;
use crate::engine::raw::globals;

/// Forgets the shutdown functions, the output buffers, and the destructors of the objects that exist now.
/// They are leaked: freeing them could close something that the parent uses.
pub fn forget(_: &Php) {
    // SAFETY: it frees nothing, so no frame or table that is in use goes away.
    unsafe {
        ffi::zend_objects_store_mark_destructed(&raw mut (*globals()).objects_store);
        ffi::basic_globals.user_shutdown_function_names = std::ptr::null_mut();
        ffi::php_output_activate();
    }
}

/// The engine catches some signals whatever the process was started with, and then acts as that would have.
pub fn ignores_signal(_: &Php, signal: i64) -> bool {
    unsafe extern "C" {
        fn phasync_ignores_signal(signal: i32) -> bool;
    }
    // SAFETY: it is the number of a signal, and this is PHP's thread.
    (1..=64).contains(&signal) && unsafe { phasync_ignores_signal(signal as i32) }
}
