//! zip_close(), which reads, compresses and writes all that has been added to an archive, on another thread.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::computations::{Offloaded, offload, replacements};
use crate::engine::frame::Frame;
use crate::engine::{Call, Global, Php};
use crate::hooks::raw::connection::start_of;
use crate::sys::imports::Redirect;

type Pointer = *mut c_void;

/// The archives that have callbacks into PHP, or a stream through which another coroutine could read them.
static TIED_TO_PHP: Global<RefCell<FxHashSet<Pointer>>> =
    Global::new(RefCell::new(FxHashSet::with_hasher(FxBuildHasher)));

fn tie(archive: Pointer) {
    Php::with(|php| TIED_TO_PHP.borrow_mut(php).insert(archive));
}

/// Returns where the object keeps its archive, if the running call is `ZipArchive::close()` and the archive can leave the thread.
fn place_of(php: &Php, archive: Pointer) -> Option<*mut Pointer> {
    let is_tied = TIED_TO_PHP.borrow_mut(php).remove(&archive);
    let frame =
        Frame::innermost(php).filter(|frame| frame.class_name() == b"ZipArchive" && frame.name() == b"close")?;
    if is_tied { None } else { Some(start_of(&Call::of(frame)?.this()?)) }
}

/// # Safety
/// The caller is the redirected zip_close(), and `call` is that.
unsafe fn close(archive: Pointer, call: impl Fn() -> c_int) -> c_int {
    let Some(place) = Php::with(|php| place_of(php, archive)).flatten() else { return call() };
    // SAFETY: a ZipArchive starts with its archive, and its frame holds it. Without the archive, its properties read as
    // those of a closed one, and the guard keeps others from its methods. The rest takes no pointer.
    unsafe {
        // Each request has its own umask, so the thread needs one that no switch changes.
        let mask = libc::umask(0o077);
        libc::umask(mask);
        let with_mask = || {
            if libc::unshare(libc::CLONE_FS) != 0 {
                return None;
            }
            libc::umask(mask);
            Some(call())
        };
        place.write(null_mut());
        let offloaded = offload(with_mask);
        place.write(archive);
        match offloaded {
            Offloaded::Done(result) => result,
            Offloaded::Declined => call(),
            // PHP then discards the archive, and the file stays as it was.
            Offloaded::Aborted => -1,
        }
    }
}

pub fn all() -> Vec<Redirect> {
    replacements! { original;
        zip_close(archive: Pointer) -> c_int = close(archive, || original(archive));
        zip_fopen(archive: Pointer, name: Pointer, flags: u32) -> Pointer = {
            tie_if_stream(archive);
            original(archive, name, flags)
        };
        zip_fopen_index(archive: Pointer, index: u64, flags: u32) -> Pointer = {
            tie_if_stream(archive);
            original(archive, index, flags)
        };
        zip_register_progress_callback_with_state(archive: Pointer, step: f64, callback: Pointer, free: Pointer, state: Pointer) -> c_int = {
            tie(archive);
            original(archive, step, callback, free, state)
        };
        zip_register_cancel_callback_with_state(archive: Pointer, callback: Pointer, free: Pointer, state: Pointer) -> c_int = {
            tie(archive);
            original(archive, callback, free, state)
        };
    }
}

/// The other methods close an entry before they return.
fn tie_if_stream(archive: Pointer) {
    if Php::with(|php| Frame::innermost(php).is_some_and(|frame| frame.name().starts_with(b"getStream"))) == Some(true)
    {
        tie(archive);
    }
}
