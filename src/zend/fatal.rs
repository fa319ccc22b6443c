//! Fatal errors that end less than the whole process, and the memory limit that is behind most of them.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, zend_string};

use super::object::Object;
use super::php::Php;
use super::raw::{Callback, bytes, through_c};
use super::unwind::{self, Step};

type Take = extern "C" fn(c_int, *mut zend_string, u32, *mut zend_string) -> bool;

unsafe extern "C" {
    fn phasync_take_fatal_errors(take: Take, has_taken: extern "C" fn() -> bool, end: extern "C" fn());
    fn phasync_report_fatal_error(level: c_int, file: *mut zend_string, line: u32, text: *const u8, length: usize);
    fn phasync_leave_after_fatal_error() -> !;
    fn phasync_survive(action: Callback, argument: *mut c_void, has_own_globals: bool) -> bool;
    fn phasync_end_exhaustion() -> bool;
    fn phasync_jump(reason: c_int) -> !;
    safe fn phasync_is_output_usable() -> bool;
    safe fn zend_memory_usage(real: bool) -> usize;
    fn zend_set_memory_limit(limit: usize) -> c_int;
}

pub struct Error<'a> {
    level: c_int,
    file: *mut zend_string,
    line: u32,
    pub message: &'a [u8],
}

impl<'a> Error<'a> {
    /// At the innermost line that is running in a file which `is_meant`.
    pub fn in_code(php: &Php, message: &'a [u8], is_meant: impl Fn(&[u8]) -> bool) -> Self {
        let frame = unwind::path(php).find_map(|step| match step {
            Step::Code(frame, file) if is_meant(file) => Some(frame),
            _ => None,
        });
        // SAFETY: the frame is of PHP code, which outlives the error. A suspended one has saved its position.
        let (file, line) = frame.map_or((null_mut(), 0), |frame| unsafe {
            (frame.function().op_array.filename, (*frame.data().opline).lineno)
        });
        Self { level: ffi::E_ERROR as c_int, file, line, message }
    }

    /// Whether it is of trigger_error(), which can return.
    pub fn is_users(&self) -> bool {
        self.level == ffi::E_USER_ERROR as c_int
    }

    /// Shows and logs it as PHP does, with this text, and goes on.
    pub fn report(&self, _: &mut Php, text: &[u8]) {
        // SAFETY: the file is null or the engine's, and the text outlives the call.
        unsafe { phasync_report_fatal_error(self.level, self.file, self.line, text.as_ptr(), text.len()) };
    }

    /// Jumps to the nearest `survive`, and drops nothing on the way.
    pub fn leave(&self, _: &mut Php) -> ! {
        // SAFETY: the engine was about to jump so itself.
        unsafe { phasync_leave_after_fatal_error() }
    }
}

pub trait Observer {
    /// False leaves it to PHP, which ends the process's request.
    fn take(php: &mut Php, error: &Error) -> bool;
    /// Whether the jump that has reached the bottom of a coroutine is that of an error which it has taken.
    fn has_taken(php: &Php) -> bool;
    /// Then the engine is made to go on, and this gives what the coroutine ends with.
    fn end_coroutine(php: &mut Php) -> Option<Object>;
}

pub fn observe<O: Observer>(_: &Php) {
    extern "C" fn take<O: Observer>(
        level: c_int,
        file: *mut zend_string,
        line: u32,
        message: *mut zend_string,
    ) -> bool {
        // SAFETY: the engine calls this on its thread, with a live message.
        unsafe { O::take(&mut Php::assume(), &Error { level, file, line, message: bytes(message) }) }
    }
    extern "C" fn has_taken<O: Observer>() -> bool {
        // SAFETY: a coroutine runs on PHP's thread.
        O::has_taken(&unsafe { Php::assume() })
    }
    extern "C" fn end<O: Observer>() {
        // SAFETY: a coroutine runs on PHP's thread.
        let php = &mut unsafe { Php::assume() };
        O::end_coroutine(php).into_iter().for_each(|exception| exception.make_pending(php));
    }
    // SAFETY: the library is never unloaded, so the observer stays valid.
    unsafe { phasync_take_fatal_errors(take::<O>, has_taken::<O>, end::<O>) };
}

/// False if a fatal error has ended `action`. With `has_own_globals`, no frame below this one is bound to the globals.
pub fn survive(php: &mut Php, has_own_globals: bool, action: impl FnOnce(&mut Php)) -> bool {
    // SAFETY: the shim calls the function with its argument, once.
    through_c(|| action(php), |action, argument| unsafe { phasync_survive(action, argument, has_own_globals) }).0
}

/// Goes on with the jump that `survive` has stopped.
pub fn pass_on(_: &mut Php) -> ! {
    // SAFETY: the engine has a place to jump to while PHP code runs.
    unsafe { phasync_jump(-1) }
}

/// Lets PHP code be called again after a lack of memory. True while PHP is reporting one that it will unwind from.
pub fn end_exhaustion(_: &Php) -> bool {
    // SAFETY: a plain field, written on PHP's thread.
    unsafe { phasync_end_exhaustion() }
}

/// False in an output handler, and once PHP has given up on output for a fault of one.
pub fn is_output_usable(_: &Php) -> bool {
    phasync_is_output_usable()
}

/// The bytes of PHP's heap that are in use.
#[inline]
pub fn memory_in_use(_: &Php) -> usize {
    zend_memory_usage(false)
}

/// Those that it has from the system, which is what its limit is of.
#[inline]
pub fn memory_held(_: &Php) -> usize {
    zend_memory_usage(true)
}

/// PHP refuses less than it holds.
#[inline]
pub fn set_memory_limit(_: &Php, limit: usize) {
    // SAFETY: sets a plain field, on PHP's thread.
    unsafe { zend_set_memory_limit(limit) };
}

#[inline]
pub fn configured_memory_limit(_: &Php) -> usize {
    unsafe extern "C" {
        static core_globals: ffi::php_core_globals;
    }
    // SAFETY: read on PHP's thread.
    unsafe { core_globals.memory_limit as usize }
}

/// Whether one has ended the script, so that the shutdown functions are all that is left to run.
pub fn is_ending_process(_: &Php) -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { super::raw::compiler_globals.unclean_shutdown }
}
