//! The PHP code that a forked child would run on its parent's behalf.

unsafe extern "C" {
    fn phasync_renounce_inheritance();
}

/// Forgets the shutdown functions, the output buffers, and the destructors of the objects that exist now.
pub fn renounce() {
    // SAFETY: it frees nothing, so no frame or table that is in use goes away.
    unsafe { phasync_renounce_inheritance() }
}
