//! Changes the working directory through PHP's chdir(), which OPcache and the cache of stat() listen to.

use std::cell::Cell;

use super::php::{Global, Php};
use super::quiet::quietly;

unsafe extern "C" {
    fn phasync_call_chdir(path: *const u8, length: usize);
}

static IS_CHANGING: Global<Cell<bool>> = Global::new(Cell::new(false));

/// Changes the working directory. It runs no PHP code, and reports nothing.
pub fn change(php: &Php, path: &[u8]) {
    IS_CHANGING.set(php, true);
    // SAFETY: the shim copies the path.
    quietly(php, || unsafe { phasync_call_chdir(path.as_ptr(), path.len()) });
    IS_CHANGING.set(php, false);
}

/// Returns true if the running chdir() is that of `change`.
pub fn is_changing(php: &Php) -> bool {
    IS_CHANGING.get(php)
}
