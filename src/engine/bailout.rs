//! The engine's `longjmp`, by which a fatal error leaves. It drops nothing on its way.

use std::ffi::{c_int, c_void};

use super::php::Php;

const FATAL_ERROR: c_int = -1;
const ESCAPE: c_int = 1;

unsafe extern "C" {
    fn phasync_try(action: unsafe extern "C" fn(*mut c_void), argument: *mut c_void) -> c_int;
    fn phasync_jump(reason: c_int) -> !;
}

/// The error is the reason of the jump that ended `action`.
#[inline]
fn catch<F: FnOnce(&mut Php) -> T, T>(php: &mut Php, action: F) -> Result<T, c_int> {
    unsafe extern "C" fn run<F: FnOnce(&mut Php) -> T, T>(places: *mut c_void) {
        // SAFETY: the shim passes back the pointer below.
        let (php, action, result) = unsafe { &mut *places.cast::<(&mut Php, Option<F>, Option<T>)>() };
        *result = action.take().map(|action| action(php));
    }
    let mut places = (php, Some(action), None::<T>);
    // SAFETY: the shim calls the function with its argument, once.
    let reason = unsafe { phasync_try(run::<F, T>, (&raw mut places).cast()) };
    places.2.ok_or(reason)
}

/// None if a fatal error has ended `action`. The engine is then as the error has left it.
#[inline]
pub fn attempt<T>(php: &mut Php, action: impl FnOnce(&mut Php) -> T) -> Option<T> {
    catch(php, action).ok()
}

/// Runs `action`, and `tidy_up` if a fatal error passes through.
pub fn guard<T>(php: &mut Php, action: impl FnOnce(&mut Php) -> T, tidy_up: impl FnOnce(&mut Php)) -> T {
    catch(php, action).unwrap_or_else(|reason| {
        tidy_up(php);
        // SAFETY: goes on with the jump that was under way. What it skips belongs to the request.
        unsafe { phasync_jump(reason) }
    })
}

/// Runs `action`, which `escape` may end.
#[inline]
pub fn allow_escape(php: &mut Php, action: impl FnOnce(&mut Php)) {
    if catch(php, action).is_err_and(|reason| reason != ESCAPE) {
        fail(php);
    }
}

/// Leaves as a fatal error does, and reports nothing.
pub(super) fn fail(_: &mut Php) -> ! {
    // SAFETY: what the jump skips belongs to the request.
    unsafe { phasync_jump(FATAL_ERROR) }
}

/// Leaves the C code of the running internal function where it is, as a fatal error would, and goes on
/// after that function's `allow_escape`. Without one, the engine takes it for a fatal error.
pub fn escape(_: &mut Php) -> ! {
    // SAFETY: the engine has a place to jump to while PHP code runs, and its C code is written to be left so.
    unsafe { phasync_jump(ESCAPE) }
}

/// Returns true if a fatal error has ended the script, so that the shutdown functions are all that is left to run.
pub fn is_ending_process(_: &Php) -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { super::raw::compiler_globals.unclean_shutdown }
}
