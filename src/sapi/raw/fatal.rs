//! Fatal errors that end less than the whole process, and the memory limit that is behind most of them.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, zend_execute_data, zend_string};

use ext_php_rs::types::Zval;

use crate::coroutine;
use crate::engine::frame::Frame;
use crate::engine::raw::{Callback, borrowed, bytes, kind, through_c};
use crate::engine::record::View;
use crate::engine::unwind::{self, Step};
use crate::engine::value::Value;
use crate::engine::{Object, Php, Text};
use crate::sys::crash;

type Take = extern "C" fn(c_int, *mut zend_string, u32, *mut zend_string) -> bool;

unsafe extern "C" {
    fn phasync_take_fatal_errors(take: Take, has_taken: extern "C" fn() -> bool, end: extern "C" fn());
    fn phasync_report_fatal_error(level: c_int, file: *mut zend_string, line: u32, text: *const u8, length: usize);
    fn phasync_survive(action: Callback, argument: *mut c_void, has_own_globals: bool) -> bool;
    fn phasync_end_exhaustion() -> bool;
    fn phasync_jump(reason: c_int) -> !;
    safe fn phasync_is_overflow(address: usize, reach: usize) -> bool;
    safe fn zend_memory_usage(real: bool) -> usize;
    safe fn zend_memory_peak_usage(real: bool) -> usize;
    safe fn zend_memory_reset_peak_usage();
    fn zend_set_memory_limit(limit: usize) -> c_int;
    fn phasync_forget_generator(frame: *mut zend_execute_data);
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

    /// At the line that `place` has given earlier.
    pub fn at((file, line): &'a (Text, u32), message: &'a [u8]) -> Self {
        Self { level: ffi::E_ERROR as c_int, file: file.as_ptr(), line: *line, message }
    }

    /// The file and the line. It allocates nothing.
    pub fn place(&self) -> Option<(Text, u32)> {
        // SAFETY: the file is the engine's.
        (!self.file.is_null()).then(|| (unsafe { Text::share(self.file) }, self.line))
    }

    /// Returns true if the error is from trigger_error(), which can return.
    pub fn is_users(&self) -> bool {
        self.level == ffi::E_USER_ERROR as c_int
    }

    /// Shows and logs it as PHP does, with this text, and goes on.
    pub fn report(&self, _: &mut Php, text: &[u8]) {
        // SAFETY: the file is null or the engine's, and the text outlives the call.
        unsafe { phasync_report_fatal_error(self.level, self.file, self.line, text.as_ptr(), text.len()) };
    }
}

/// On a fatal error, jumps to the nearest `survive`, and drops nothing on the way.
pub fn leave(php: &mut Php) -> ! {
    // The engine would leave every generator alone from now on. These are the ones that it could not close.
    for frame in frames_to_leave(php).filter(|frame| !frame.is_internal() && frame.is_generator()) {
        // SAFETY: the frame is a generator's, and will never go on.
        unsafe { phasync_forget_generator(frame.as_ptr()) };
    }
    pass_on(php)
}

/// The frames that `leave` jumps over.
fn frames_to_leave(php: &Php) -> impl Iterator<Item = Frame<'_>> {
    unwind::path(php).map_while(|step| match step {
        Step::Internal(frame) if frame.name().starts_with(b"phasync\\ext\\request_") => None,
        Step::Internal(frame) | Step::Code(frame, _) => Some(frame),
        Step::CoroutineBottom => None,
    })
}

pub trait Observer {
    /// False leaves it to PHP, which ends the process's request.
    fn take(php: &mut Php, error: &Error) -> bool;
    /// Returns true if the jump that has reached the bottom of a coroutine is that of an error which it has taken.
    fn has_taken(php: &Php) -> bool;
    /// Then the engine is made to go on, and this gives what the coroutine ends with.
    fn end_coroutine(php: &mut Php) -> Option<Object>;
    /// Is called in the handler of SIGSEGV. It must run no PHP code, and either `leave` or let the process die.
    fn invalid_access(php: &mut Php, address: usize);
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
        coroutine::abandon_output(php);
        if let Some(exception) = O::end_coroutine(php) {
            exception.make_pending(php);
        }
    }
    // SAFETY: the frames that the signal has interrupted never go on: the observer jumps over them, or the process dies.
    crash::rescue_with(|address| _ = unsafe { Php::enter(|php| O::invalid_access(php, address)) });
    // SAFETY: the library is never unloaded, so the observer stays valid.
    unsafe { phasync_take_fatal_errors(take::<O>, has_taken::<O>, end::<O>) };
}

/// False if a fatal error has ended `action`. With `has_own_globals`, no frame below this one is bound to the globals.
pub fn survive(php: &mut Php, has_own_globals: bool, action: impl FnOnce(&mut Php)) -> bool {
    // SAFETY: the shim calls the function with its argument, once.
    let survive = |action, argument| unsafe { phasync_survive(action, argument, has_own_globals) };
    let (has_returned, _) = through_c(|| action(php), survive);
    if !has_returned {
        coroutine::abandon_output(php);
    }
    has_returned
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

/// Takes the variables and arguments of the frames that `leave` is about to jump over. Temporaries are lost.
pub fn take_locals(php: &mut Php) -> Vec<Value> {
    const FREE_EXTRA_ARGS: u32 = 1 << 19;
    const HAS_SYMBOL_TABLE: u32 = 1 << 20;
    const RELEASE_THIS: u32 = 1 << 21;
    const CLOSURE: u32 = 1 << 22;
    let mut all = Vec::new();
    for frame in frames_to_leave(php) {
        // SAFETY: a frame is followed by its variables, its temporaries and its extra arguments. It is left with nulls,
        // and without the flags that say that it holds its object and its closure. A closure's function follows its object.
        unsafe {
            let (raw, function, count) = (frame.as_ptr(), frame.function(), frame.argument_count() as usize);
            if function.common.function_name.is_null()
                || function.common.fn_flags & ffi::ZEND_ACC_CALL_VIA_TRAMPOLINE != 0
            {
                continue;
            }
            let mut take = |first: *mut Zval, count: usize| {
                for place in (0..count).map(|index| first.add(index)) {
                    if View::new(&*place).is_counted() {
                        all.push(Value::new(place.read()));
                        (*place).u1.type_info = ffi::IS_NULL;
                    }
                }
            };
            let slots = raw.add(1).cast::<Zval>();
            if frame.is_internal() {
                take(slots, count);
            } else {
                let code = &function.op_array;
                if frame.has_flag(HAS_SYMBOL_TABLE) {
                    // A file that it has included may have the values now. The table leads to them.
                    let table = (*raw).symbol_table;
                    for bucket in
                        (0..(*table).nNumUsed as usize).map(|index| (*table).__bindgen_anon_1.arData.add(index))
                    {
                        let place = &raw mut (*bucket).val;
                        take(if kind(&*place) == ffi::IS_INDIRECT { (*place).value.zv } else { place }, 1);
                    }
                } else {
                    take(slots, code.last_var as usize);
                }
                if frame.has_flag(FREE_EXTRA_ARGS) {
                    take(slots.add(code.last_var as usize + code.T as usize), count - code.num_args as usize);
                }
            }
            let closure = (*raw).func.wrapping_byte_sub(size_of::<ffi::zend_object>()).cast();
            for (flag, object) in [(RELEASE_THIS, (*raw).This.value.obj), (CLOSURE, closure)] {
                if frame.has_flag(flag) && !frame.is_generator() {
                    all.push(Value::new(ManuallyDrop::into_inner(borrowed(ffi::IS_OBJECT_EX, object))));
                    (*raw).This.u1.type_info &= !flag;
                }
            }
        }
    }
    all
}

/// Returns true if a fault at `address` is within `reach` bytes past the end of the running Fiber's stack.
pub fn is_overflow(_: &Php, address: usize, reach: usize) -> bool {
    phasync_is_overflow(address, reach)
}

/// The bytes of PHP's heap that are in use.
#[inline]
pub fn memory_in_use(_: &Php) -> usize {
    zend_memory_usage(false)
}

/// The most of those since `reset_peak_memory`.
#[inline]
pub fn peak_memory(_: &Php) -> usize {
    zend_memory_peak_usage(false)
}

#[inline]
pub fn reset_peak_memory(_: &Php) {
    zend_memory_reset_peak_usage();
}

/// Returns the bytes that PHP's heap has from the system, which are what its limit counts.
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
    // SAFETY: read on PHP's thread.
    unsafe { ffi::core_globals.memory_limit as usize }
}
