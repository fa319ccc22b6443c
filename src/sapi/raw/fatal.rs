//! Fatal errors that end less than the whole process.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_execute_data, zend_string};
use ext_php_rs::types::Zval;

use crate::coroutine;
use crate::engine::frame::Frame;
use crate::engine::raw::{borrowed, bytes, direct, globals, kind, values};
use crate::engine::record::View;
use crate::engine::unwind::{self, Step};
use crate::engine::value::Value;
use crate::engine::{Global, Object, Php, Text, bailout, data};
use crate::sys::crash;

type Report = unsafe extern "C" fn(c_int, *mut zend_string, u32, *mut zend_string);

unsafe extern "C" {
    fn phasync_end_exhaustion() -> bool;
    fn phasync_raise_exhaustion();
    fn phasync_on_hard_limit(rescue: unsafe extern "C" fn());
    fn phasync_forget_generator(frame: *mut zend_execute_data);
    fn phasync_reset_engine(frame: *mut zend_execute_data);
    fn phasync_jump(reason: c_int) -> !;
}

/// What the engine called for each error before `observe`.
static REPORT: Global<Cell<Option<Report>>> = Global::new(Cell::new(None));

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
    pub fn at(place: Option<&'a (Text, u32)>, message: &'a [u8]) -> Self {
        let (file, line) = place.map_or((null_mut(), 0), |(file, line)| (file.as_ptr(), *line));
        Self { level: ffi::E_ERROR as c_int, file, line, message }
    }

    pub fn file(&self) -> &[u8] {
        // SAFETY: the file is the engine's, and outlives the error.
        if self.file.is_null() { b"" } else { unsafe { bytes(self.file) } }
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

    /// Shows and logs it as PHP does, with this text, and goes on. Without a file, it is of the running line.
    pub fn report(&self, php: &mut Php, text: &[u8]) {
        let (Some(report), message) = (REPORT.get(php), data::string(php, [text])) else { return };
        // SAFETY: the file is null or the engine's, and the message outlives the call. A pending exception is put back.
        unsafe {
            let pending = (&raw mut (*globals()).exception).replace(null_mut());
            let running = || (ffi::zend_get_executed_filename_ex(), ffi::zend_get_executed_lineno());
            let (file, line) = if self.file.is_null() { running() } else { (self.file, self.line) };
            report(self.level | ffi::E_DONT_BAIL as c_int, file, line, message.value.str_);
            ffi::zend_clear_exception();
            (*globals()).exception = pending;
        }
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
    /// Is called inside the allocator, on the same terms.
    fn hard_limit(php: &mut Php);
}

pub fn observe<O: Observer>(php: &Php) {
    unsafe extern "C" fn on_error<O: Observer>(
        level: c_int,
        file: *mut zend_string,
        line: u32,
        text: *mut zend_string,
    ) {
        let is_fatal = level as u32 & ffi::E_FATAL_ERRORS != 0 && level as u32 & ffi::E_DONT_BAIL == 0;
        // SAFETY: the engine calls this on its thread with a live text, and the previous one as it would have.
        unsafe {
            let php = &mut Php::assume();
            let is_taken = is_fatal && O::take(php, &Error { level, file, line, message: bytes(text) });
            if let Some(report) = REPORT.get(php).filter(|_| !is_taken) {
                report(level, file, line, text);
            }
        }
    }
    unsafe extern "C" fn on_hard_limit<O: Observer>() {
        // SAFETY: the allocator's callers never go on: the observer jumps over them, or the process ends.
        _ = unsafe { Php::enter(O::hard_limit) };
    }
    unsafe fn survives<O: Observer>(php: &mut Php, bottom: *mut zend_execute_data) -> bool {
        if !O::has_taken(php) {
            return false;
        }
        clear_exit(php);
        // SAFETY: the frame at its bottom is still there.
        unsafe { reset_engine(bottom) };
        coroutine::abandon_output(php);
        if let Some(exception) = O::end_coroutine(php) {
            exception.make_pending(php);
        }
        true
    }
    // SAFETY: the frames that the signal has interrupted never go on: the observer jumps over them, or the process dies.
    crash::rescue_with(|address| _ = unsafe { Php::enter(|php| O::invalid_access(php, address)) });
    if REPORT.get(php).is_none() {
        // SAFETY: the library is never unloaded, and `on_error` calls the function that it replaces.
        unsafe {
            REPORT.set(php, (&raw mut ffi::zend_error_cb).replace(Some(on_error::<O>)));
            crate::engine::bottom::on_fatal_error(php, survives::<O>);
            phasync_on_hard_limit(on_hard_limit::<O>);
        }
    }
}

/// Frees what a lack of memory has unwound the stack with, which `reset_engine` would only forget.
fn clear_exit(php: &mut Php) {
    if unwind::is_exiting(php) {
        // SAFETY: the engine gives up its reference to an object that has no destructor.
        drop(unsafe {
            NonNull::new((&raw mut (*globals()).exception).replace(null_mut())).map(|it| Object::adopt(it))
        });
    }
}

/// Puts the engine as it is between two calls of a coroutine's.
///
/// # Safety
/// A fatal error has jumped over all frames above `frame`.
unsafe fn reset_engine(frame: *mut zend_execute_data) {
    // SAFETY: what this forgets or empties was in use only by those frames.
    unsafe {
        phasync_reset_engine(frame);
        if !(*globals()).in_autoload.is_null() {
            ffi::zend_hash_clean((*globals()).in_autoload);
        }
        ffi::gc_protect(false);
        while ffi::zend_fiber_switch_blocked() {
            ffi::zend_fiber_switch_unblock();
        }
    }
}

/// Moves into the table the values of the globals that are in frames.
///
/// # Safety
/// A fatal error has jumped over all such frames, and their memory is still there.
unsafe fn detach_globals() {
    // SAFETY: the table takes over the frame's reference.
    unsafe {
        for entry in values(&raw const (*globals()).symbol_table).filter(|entry| kind(entry) == ffi::IS_INDIRECT) {
            let (entry, value) = (std::ptr::from_ref(entry).cast_mut(), direct(entry));
            let type_info = if kind(value) == ffi::IS_UNDEF { ffi::IS_NULL } else { value.u1.type_info };
            ((*entry).value, (*entry).u1.type_info) = (value.value, type_info);
        }
    }
}

/// False if a fatal error has ended `action`. The engine can then go on from here, though what it had in hand is lost.
/// With `has_own_globals`, no frame below this one is bound to the globals.
pub fn survive(php: &mut Php, has_own_globals: bool, action: impl FnOnce(&mut Php)) -> bool {
    let state = globals();
    // SAFETY: the frame and the page of the stack are below `action`, and outlast it. Later pages are its own.
    unsafe {
        let (frame, page, top) = ((*state).current_execute_data, (*state).vm_stack, (*state).vm_stack_top);
        // A trace of the JIT that has called this finds its exits by that number.
        let trace = (*state).jit_trace_num;
        let has_returned = bailout::attempt(php, action).is_some();
        if !has_returned {
            clear_exit(php);
            if has_own_globals {
                detach_globals();
            }
            while (*state).vm_stack != page {
                ext_php_rs::alloc::efree((&raw mut (*state).vm_stack).replace((*(*state).vm_stack).prev).cast());
            }
            ((*state).vm_stack_top, (*state).vm_stack_end) = (top, (*page).end);
            reset_engine(frame);
            coroutine::abandon_output(php);
        }
        (*state).jit_trace_num = trace;
        has_returned
    }
}

/// Goes on with the jump that `survive` has stopped.
pub fn pass_on(_: &mut Php) -> ! {
    // SAFETY: the engine has a place to jump to while PHP code runs.
    unsafe { phasync_jump(-1) }
}

/// Raises a lack of memory that the request's last instructions have met, before the library's code would get it.
pub fn raise_exhaustion(_: &mut Php) {
    // SAFETY: PHP does the same after a script. A frame is running, so it throws and does not jump.
    unsafe { phasync_raise_exhaustion() }
}

/// Lets PHP code be called again after a lack of memory. True while PHP is reporting one that it will unwind from.
pub fn end_exhaustion(_: &Php) -> bool {
    // SAFETY: a plain field, written on PHP's thread.
    unsafe { phasync_end_exhaustion() }
}

/// Takes the variables and arguments of the frames that `leave` is about to jump over. Temporaries are lost.
pub fn take_locals(php: &mut Php) -> Vec<Value> {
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
                if frame.has_flag(ffi::ZEND_CALL_HAS_SYMBOL_TABLE) {
                    // A file that it has included may have the values now. The table leads to them.
                    for value in values((*raw).symbol_table) {
                        take(std::ptr::from_ref(direct(value)).cast_mut(), 1);
                    }
                } else {
                    take(slots, code.last_var as usize);
                }
                if frame.has_flag(ffi::ZEND_CALL_FREE_EXTRA_ARGS) {
                    take(slots.add(code.last_var as usize + code.T as usize), count - code.num_args as usize);
                }
            }
            let (this, closure) =
                ((*raw).This.value.obj, (*raw).func.wrapping_byte_sub(size_of::<ffi::zend_object>()).cast());
            for (flag, object) in [(ffi::ZEND_CALL_RELEASE_THIS, this), (ffi::ZEND_CALL_CLOSURE, closure)] {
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
    // SAFETY: the context is null or live. The stack's struct is private, and starts with its lowest address.
    unsafe {
        let stack = (*globals()).current_fiber_context.as_ref().and_then(|it| it.stack.cast::<usize>().as_ref());
        stack.is_some_and(|end| address < *end && *end - address <= reach) && !(*globals()).bailout.is_null()
    }
}
