//! The ways to get control back from running PHP code, beside the `DUE` constant.
//!
//! - The VM's interrupt flag, which is served after a jump, at a function's entry and after an
//!   internal call.
//! - `Paused::step`, to be called again at the next such place. Raising the flag from the interrupt
//!   function would not do, since the VM checks it again before it runs an opcode. So the frame goes
//!   through a trampoline: a private ZEND_TICKS opcode, whose handler raises the flag and goes on without a check.
//! - `notify_on_return`, for the end of a frame that may take long.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::{NonNull, null};

use ext_php_rs::ffi::{self, zend_execute_data, zend_op};
use ext_php_rs::types::Zval;

use super::call::Call;
use super::code::Code;
use super::exception;
use super::frame::{Frame, FrameId};
use super::object::Object;
use super::php::{Global, Php};
use super::raw::globals;

const IS_TEMPORARY: u8 = (ffi::IS_TMP_VAR | ffi::IS_VAR) as u8;

unsafe extern "C" {
    /// The flag is atomic: any thread may raise it.
    #[link_name = "phasync_raise_interrupt"]
    pub safe fn raise();
    fn zend_vm_set_opcode_handler(op: *mut zend_op);
}

#[derive(Clone, Copy)]
pub struct Handlers {
    /// The VM has lowered its flag, and other modules go first. They may run PHP code for any length of time.
    pub before_others: fn(&Php),
    /// The VM has served its flag, whoever raised it.
    pub interrupted: fn(&mut Php, Interrupt),
    /// Another module's interrupt function has thrown, as that of pcntl does for a signal handler.
    pub threw: fn(&mut Php, HandlerError),
    /// A frame that was given to `notify_on_return` is ending.
    pub returned: fn(&Php),
}

#[derive(Clone, Copy)]
struct Chain {
    handlers: Handlers,
    previous_interrupt: Option<unsafe extern "C" fn(*mut zend_execute_data)>,
    previous_ticks: Option<unsafe extern "C" fn(c_int)>,
    trampoline: *mut zend_op,
}

static CHAIN: Global<Cell<Option<Chain>>> = Global::new(Cell::new(None));
/// Where the frame that is on the trampoline goes on, and the count of `declare(ticks)` before it.
static RESUME: Global<Cell<(*const zend_op, u32)>> = Global::new(Cell::new((null(), 0)));
/// The place of the last interrupt, if the flag was raised there to see whether the VM comes straight back.
static RECHECKED: Global<Cell<Option<(FrameId, *const zend_op)>>> = Global::new(Cell::new(None));

type Around = fn(&mut Php, &mut dyn FnMut(&mut Php));

static AROUND_OTHERS: Global<Cell<Around>> = Global::new(Cell::new(|php, others| others(php)));

/// Puts `around` around the interrupt functions of other modules, which is where asynchronous signal handlers run.
pub fn around_others(php: &Php, around: Around) {
    AROUND_OTHERS.set(php, around);
}

static AFTER_OTHERS: Global<Cell<fn(&mut Php)>> = Global::new(Cell::new(|_| ()));

/// Has `action` called after them, at each interrupt. It may run PHP code as they may.
pub fn after_others(php: &Php, action: fn(&mut Php)) {
    AFTER_OTHERS.set(php, action);
}

/// Must run after the other modules have started, so that none of them sees the trampoline, and before
/// the JIT starts, since its stubs keep the function that they find.
pub fn install(php: &Php, handlers: Handlers) {
    // SAFETY: an opcode is plain data. Start-up has one thread, and both functions call the ones that they replace.
    unsafe {
        let trampoline = Box::into_raw(Box::new(zend_op { opcode: ffi::ZEND_TICKS as u8, ..std::mem::zeroed() }));
        zend_vm_set_opcode_handler(trampoline);
        let previous_interrupt = (&raw mut ffi::zend_interrupt_function).replace(Some(on_interrupt));
        let previous_ticks = (&raw mut ffi::zend_ticks_function).replace(Some(on_ticks));
        CHAIN.set(php, Some(Chain { handlers, previous_interrupt, previous_ticks, trampoline }));
    }
}

/// Runs what `after_others` was given, at a point that stands in for an interrupt.
pub fn run_after_others(php: &mut Php) {
    AFTER_OTHERS.get(php)(php);
}

unsafe extern "C" fn on_interrupt(given: *mut zend_execute_data) {
    // SAFETY: the engine calls this on its thread, with null or the running frame. The handlers cannot keep a frame.
    unsafe {
        let php = &mut Php::assume();
        let Some(chain) = CHAIN.get(php) else { return };
        // The flag came again before the trampoline was run.
        if !given.is_null() && std::ptr::eq((*given).opline, chain.trampoline) {
            (*given).opline = RESUME.get(php).0;
        }
        if let Some(previous) = chain.previous_interrupt {
            let frame = Frame::current().filter(|_| exception::check().is_ok());
            let before = frame.map(|frame| HandlerError {
                frame,
                opline: frame.data().opline,
                opline_before_exception: (*globals()).opline_before_exception,
            });
            (chain.handlers.before_others)(php);
            AROUND_OTHERS.get(php)(php, &mut |_| previous(given));
            AFTER_OTHERS.get(php)(php);
            if let Some(error) = before.filter(|_| exception::check().is_err()) {
                (chain.handlers.threw)(php, error);
            }
        }
        let (frame, rechecked) = (Frame::current(), RECHECKED.replace(php, None));
        let is_repeat = rechecked.is_some() && rechecked == frame.map(|frame| (frame.id(), frame.data().opline));
        (chain.handlers.interrupted)(php, Interrupt { frame, is_repeat });
    }
}

unsafe extern "C" fn on_ticks(ticks: c_int) {
    // SAFETY: the handler of ZEND_TICKS runs in a frame, and goes on at the opcode after that frame's.
    unsafe {
        let php = &Php::assume();
        let (Some(chain), frame) = (CHAIN.get(php), (*globals()).current_execute_data) else { return };
        if std::ptr::eq((*frame).opline, chain.trampoline) {
            let (op, count) = RESUME.get(php);
            (*frame).opline = op.wrapping_sub(1);
            (*globals()).ticks_count = count as _;
            raise();
        } else if let Some(previous) = chain.previous_ticks {
            previous(ticks);
        }
    }
}

/// The exception that is pending, and where the code was before it was thrown.
pub struct HandlerError<'a> {
    /// The one that was interrupted.
    pub frame: Frame<'a>,
    opline: *const zend_op,
    opline_before_exception: *const zend_op,
}

impl HandlerError<'_> {
    /// Takes it out of the engine, so that the frame goes on as if nothing had been thrown. None for that of exit().
    pub fn take(self) -> Option<Object> {
        // SAFETY: the engine's reference becomes the result's. Throwing has changed only these three places.
        unsafe {
            let pending = NonNull::new((*globals()).exception)?;
            if exception::is_exit() {
                return None;
            }
            (*globals()).exception = std::ptr::null_mut();
            (*globals()).opline_before_exception = self.opline_before_exception;
            (*self.frame.as_ptr()).opline = self.opline;
            Some(Object::adopt(pending))
        }
    }
}

/// Where the flag was served.
pub struct Interrupt<'a> {
    pub frame: Option<Frame<'a>>,
    is_repeat: bool,
}

/// A frame that is between two opcodes, with no C function half way through anything on top of it.
#[derive(Clone, Copy)]
pub struct Paused<'a>(Code<'a>);

impl<'a> Interrupt<'a> {
    /// Only for the interpreter. If this returns true, the flag is up again and this interrupt is to be passed over.
    ///
    /// Some handlers serve the flag half way through, with nothing on the stack to show it: those of
    /// frameless calls do from PHP 8.4. Between two opcodes the VM checks again at once, and they do not.
    /// Any other way back to the same opcode passes a check that is served elsewhere or is a true pause.
    pub fn recheck(&self, php: &Php) -> bool {
        let Some(Paused(code)) = self.paused().filter(|_| !self.is_repeat) else { return false };
        RECHECKED.set(php, Some((code.frame().id(), code.frame().data().opline)));
        raise();
        true
    }

    /// In the interpreter, only after `recheck` has said no.
    pub fn paused(&self) -> Option<Paused<'a>> {
        let code = Code::of(self.frame?).filter(|code| code.position().is_some() && exception::check().is_ok())?;
        (!is_mid_opcode(code.frame())).then_some(Paused(code))
    }
}

/// zend_call_function() serves the flag too, in the middle of its caller's opcode. It has not yet freed
/// the frame that it made, so that is found above all that `running` accounts for. Stale bytes can give
/// a false yes, which only puts a preemption off.
fn is_mid_opcode(running: Frame) -> bool {
    const HEADER: usize = size_of::<zend_execute_data>().div_ceil(size_of::<Zval>());
    const PAGE_HEADER: usize = size_of::<ffi::_zend_vm_stack>().div_ceil(size_of::<Zval>());
    // SAFETY: the frames below the running one are live, as are the calls that they have begun to make.
    // The search stays within the used part of the stack's present page.
    unsafe {
        // The frame of a generator is not on the stack.
        let newest_of = |frame: *mut zend_execute_data| {
            let real = Frame::new(NonNull::new(frame).filter(|frame| !frame.as_ref().func.is_null())?);
            let begun = NonNull::new(real.data().call).filter(|_| !real.is_internal());
            begun.map(|call| Frame::new(call)).or(Some(real).filter(|frame| !frame.is_generator()))
        };
        let below = |frame: &*mut zend_execute_data| Some((**frame).prev_execute_data).filter(|below| !below.is_null());
        let newest = std::iter::successors(Some(running.as_ptr()), below).find_map(newest_of);
        let (start, end) = ((*globals()).vm_stack.cast::<Zval>().add(PAGE_HEADER), (*globals()).vm_stack_top);
        let mut slot = match newest.filter(|frame| (start..end).contains(&frame.as_ptr().cast())) {
            Some(frame) => frame.as_ptr().cast::<Zval>().add(HEADER + Code::of(frame).map_or(0, Code::slot_count)),
            None => start,
        };
        while slot.wrapping_add(HEADER) <= end {
            let candidate = slot.cast::<zend_execute_data>();
            let is_from_c = || (*candidate).This.u1.type_info & ffi::ZEND_CALL_TOP != 0;
            if (*candidate).prev_execute_data == running.as_ptr() && is_from_c() {
                return true;
            }
            slot = slot.add(1);
        }
        false
    }
}

impl<'a> Paused<'a> {
    pub fn code(self) -> Code<'a> {
        self.0
    }

    /// Has the flag served again at the VM's next check. Must be the interrupt function's last act.
    /// Not for code that the JIT may be running or recording: both keep their own idea of the next opcode.
    pub fn step(self, php: &Php) -> bool {
        // SAFETY: reads a table of the engine. A debugger's handler would take the trampoline for user code.
        let is_debugged = unsafe { ffi::zend_get_user_opcode_handler(ffi::ZEND_TICKS as u8) }.is_some();
        let Some(Chain { trampoline, .. }) = CHAIN.get(php).filter(|_| !is_debugged) else { return false };
        // SAFETY: the VM reloads the opline of a paused frame, and either `on_ticks` or `on_interrupt` puts it back.
        unsafe {
            let frame = self.0.frame().as_ptr();
            RESUME.set(php, ((*frame).opline, (*globals()).ticks_count as _));
            (*trampoline).lineno = (*(*frame).opline).lineno;
            (*frame).opline = trampoline;
        }
        true
    }

    /// None unless the frame is in a loop, and an exception can be said to come from between two of its iterations.
    pub fn between_iterations(self) -> Option<BetweenIterations<'a>> {
        Some(BetweenIterations { code: self.0, throw_site: self.0.throw_site(&self.0.innermost_loop()?)? })
    }
}

#[derive(Clone, Copy)]
pub struct BetweenIterations<'a> {
    code: Code<'a>,
    throw_site: usize,
}

impl BetweenIterations<'_> {
    /// Runs `action`. What it throws comes from there.
    pub fn run(self, php: &mut Php, action: impl FnOnce(&mut Php)) {
        action(php);
        if exception::check().is_ok() {
            return;
        }
        let op = &self.code.ops()[self.throw_site];
        // SAFETY: the engine frees the result of the opcode that threw. This one has not run, so its result
        // is undefined first; nothing that is live across it shares that slot.
        unsafe {
            (*globals()).opline_before_exception = op;
            if op.result_type & IS_TEMPORARY != 0 {
                (*self.code.frame().as_ptr().byte_add(op.result.var as usize).cast::<Zval>()).u1.type_info = 0;
            }
        }
    }
}

/// Runs `action` as if in the caller of `call`, so that a backtrace shows that one next.
pub fn run_in_caller(php: &mut Php, call: Call, action: impl FnOnce(&mut Php)) {
    let Some(caller) = call.frame().caller().map(Frame::as_ptr) else { return };
    // SAFETY: both frames outlive the action. The VM rethrows in the caller itself, and needs its opline for that.
    unsafe {
        let opline = (*caller).opline;
        (*globals()).current_execute_data = caller;
        action(php);
        (*globals()).current_execute_data = call.frame().as_ptr();
        (*caller).opline = opline;
    }
}

/// Calls the `returned` of `install` when `frame` ends. False if this frame cannot be watched.
pub fn notify_on_return(frame: Frame) -> bool {
    extern "C" fn returned(_: *mut Zval) {
        // SAFETY: the engine frees a frame on its thread.
        let php = &unsafe { Php::assume() };
        if let Some(chain) = CHAIN.get(php) {
            (chain.handlers.returned)(php);
        }
    }
    if frame.is_script() || Code::of(frame).is_some_and(|code| !code.is_under_way()) {
        return false;
    }
    if !frame.has_flag(ffi::ZEND_CALL_HAS_EXTRA_NAMED_PARAMS) {
        // SAFETY: the frame is a function's, and is past the opcodes that read its named arguments.
        unsafe { frame.on_free(0, returned) };
    }
    true
}
