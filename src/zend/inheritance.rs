//! The PHP code that a forked child would run on its parent's behalf.

use super::php::Php;

unsafe extern "C" {
    fn phasync_forget_inheritance();
}

/// Forgets the shutdown functions, the output buffers, and the destructors of the objects that exist now.
pub fn forget(_: &Php) {
    // SAFETY: it frees nothing, so no frame or table that is in use goes away.
    unsafe { phasync_forget_inheritance() }
}
