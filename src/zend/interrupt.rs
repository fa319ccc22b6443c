//! The ways to get control back from running PHP code.
//!
//! - The VM's interrupt flag, which is served after a jump, at a function's entry and after an
//!   internal call.
//! - `Paused::step`, to be called again at the next such place. Raising the flag from the interrupt
//!   function would not do, since the VM checks it again before it runs an opcode. So the frame takes a
//!   detour through a private ZEND_TICKS opcode, whose handler raises the flag and goes on without a check.
//! - `notify_on_return`, for the end of a frame that may take long.
//! - The `DUE` constant, which loops compiled for the JIT test.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use ext_php_rs::ffi::{self, zend_execute_data, zend_op};
use ext_php_rs::types::Zval;

use super::code::{Code, Loop};
use super::frame::Frame;
use super::{Call, Closure, exception, globals};

/// Constants are stored with their namespace in lower case. The compiler and the optimiser look
/// this spelling up as it is, miss it, and so cannot fold the constant. The VM tries both.
pub(super) const DUE_IN_CODE: &CStr = c"PHASYNC\\EXT\\DUE";
const DUE: &str = "phasync\\ext\\DUE";

const IS_TEMPORARY: u8 = 2 | 4;

unsafe extern "C" {
    /// The flag is atomic: any thread may raise it.
    pub safe fn phasync_raise_interrupt();
    fn zend_vm_set_opcode_handler(op: *mut zend_op);
    fn phasync_is_mid_opcode(frame: *mut zend_execute_data) -> bool;
    fn phasync_on_return(frame: *mut zend_execute_data, returned: extern "C" fn(*mut Zval));
    fn phasync_register_flag(name: *const u8, length: usize, key: *const u8, module: c_int) -> *mut Zval;
    fn phasync_constant_slot(
        frame: *mut zend_execute_data,
        op: *const zend_op,
        name: *const u8,
        length: usize,
    ) -> *mut *mut c_void;
}

pub use phasync_raise_interrupt as raise;

type InterruptFunction = Option<unsafe extern "C" fn(*mut zend_execute_data)>;

struct Chain {
    served: Cell<Option<fn(Landing)>>,
    returned: Cell<Option<fn()>>,
    previous_interrupt: Cell<InterruptFunction>,
    previous_ticks: Cell<Option<unsafe extern "C" fn(c_int)>>,
    detour: UnsafeCell<zend_op>,
    /// Where the frame that is on the detour goes on, and the count of `declare(ticks)` before it.
    resume: Cell<(*const zend_op, u32)>,
    /// The place of the last landing, if the flag was raised there to see whether the VM comes straight back.
    doubted: Cell<Option<(Frame, *const zend_op)>>,
}

thread_local! {
    static CHAIN: Chain = const { Chain {
        served: Cell::new(None),
        returned: Cell::new(None),
        previous_interrupt: Cell::new(None),
        previous_ticks: Cell::new(None),
        // SAFETY: an opcode is plain data.
        detour: UnsafeCell::new(unsafe { std::mem::zeroed() }),
        resume: Cell::new((null(), 0)),
        doubted: Cell::new(None),
    } };
}

/// A constant starts with its value, which is all that the VM reads through its cache.
static DUE_CONSTANT: AtomicPtr<Zval> = AtomicPtr::new(null_mut());
static ALWAYS_DUE: AtomicPtr<Zval> = AtomicPtr::new(null_mut());

/// Declares the `DUE` constant. For module start-up.
pub fn register(module: i32) {
    // SAFETY: the engine copies the name. The copy of the constant is leaked, and only its value is read.
    unsafe {
        let due = phasync_register_flag(DUE.as_ptr(), DUE.len(), DUE.as_ptr(), module);
        let mut always = Box::new(due.read());
        always.set_bool(true);
        DUE_CONSTANT.store(due, Relaxed);
        ALWAYS_DUE.store(Box::into_raw(always), Relaxed);
    }
}

/// Must run after the other modules have started, so that none of them sees the detour, and before
/// the JIT starts, since its stubs keep the function that they find.
pub fn install(served: fn(Landing), returned: fn()) {
    CHAIN.with(|chain| {
        chain.served.set(Some(served));
        chain.returned.set(Some(returned));
        // SAFETY: start-up has one thread, and both functions call the ones that they replace.
        unsafe {
            chain.previous_interrupt.set((&raw mut ffi::zend_interrupt_function).replace(Some(on_interrupt)));
            chain.previous_ticks.set((&raw mut ffi::zend_ticks_function).replace(Some(on_ticks)));
            (*chain.detour.get()).opcode = ffi::ZEND_TICKS as u8;
            zend_vm_set_opcode_handler(chain.detour.get());
        }
    });
}

unsafe extern "C" fn on_interrupt(frame: *mut zend_execute_data) {
    let (previous, served) = CHAIN.with(|chain| {
        // SAFETY: the engine passes null or the running frame. The flag came again before the detour was taken.
        unsafe {
            if !frame.is_null() && std::ptr::eq((*frame).opline, chain.detour.get()) {
                (*frame).opline = chain.resume.get().0;
            }
        }
        (chain.previous_interrupt.get(), chain.served.get())
    });
    if let Some(previous) = previous {
        // SAFETY: called as the engine would have called it.
        unsafe { previous(frame) };
    }
    if let Some(served) = served {
        let frame = Frame::current();
        let doubted = CHAIN.with(|chain| chain.doubted.take());
        served(Landing {
            frame,
            is_repeat: doubted.is_some() && doubted == frame.map(|frame| (frame, frame.data().opline)),
        });
    }
}

unsafe extern "C" fn on_ticks(ticks: c_int) {
    let previous = CHAIN.with(|chain| {
        // SAFETY: the handler of ZEND_TICKS runs in a frame, and goes on at the opcode after that frame's.
        unsafe {
            let frame = (*globals()).current_execute_data;
            if !std::ptr::eq((*frame).opline, chain.detour.get()) {
                return chain.previous_ticks.get();
            }
            let (op, count) = chain.resume.get();
            (*frame).opline = op.wrapping_sub(1);
            (*globals()).ticks_count = count as _;
        }
        raise();
        None
    });
    if let Some(previous) = previous {
        // SAFETY: called as the engine would have called it.
        unsafe { previous(ticks) };
    }
}

/// Where the flag was served.
pub struct Landing {
    frame: Option<Frame>,
    is_repeat: bool,
}

/// A frame that is between two opcodes, with no C function half way through anything on top of it.
#[derive(Clone, Copy)]
pub struct Paused(Code);

impl Landing {
    pub fn frame(&self) -> Option<Frame> {
        self.frame
    }

    /// For the interpreter. If this is true, the flag is up again and the landing is to be passed over.
    ///
    /// Some handlers serve the flag half way through, with nothing on the stack to show it: those of
    /// frameless calls do from PHP 8.4. Between two opcodes the VM checks again at once, and they do not.
    /// Any other way back to the same opcode passes a check that lands elsewhere or is a true pause.
    pub fn asks_again(&self) -> bool {
        let Some(Paused(code)) = self.paused().filter(|_| !self.is_repeat) else { return false };
        CHAIN.with(|chain| chain.doubted.set(Some((code.0, code.0.data().opline))));
        raise();
        true
    }

    /// In the interpreter, only after `asks_again` has said no.
    pub fn paused(&self) -> Option<Paused> {
        let code = self.frame?.code().filter(|code| code.position().is_some() && exception::check().is_ok())?;
        // SAFETY: the frame is the running one.
        (!unsafe { phasync_is_mid_opcode(code.0.0.as_ptr()) }).then_some(Paused(code))
    }
}

impl Paused {
    pub fn code(self) -> Code {
        self.0
    }

    /// Has the flag served again at the VM's next check. Must be the interrupt function's last act.
    /// Not for code that the JIT may be running or recording: both keep their own idea of the next opcode.
    pub fn step(self) -> bool {
        // SAFETY: reads a table of the engine. A debugger's handler would take the detour for user code.
        if unsafe { ffi::zend_get_user_opcode_handler(ffi::ZEND_TICKS as u8) }.is_some() {
            return false;
        }
        // SAFETY: the VM reloads the opline of a paused frame, and either `on_ticks` or `on_interrupt` puts it back.
        CHAIN.with(|chain| unsafe {
            let frame = self.0.0.0.as_ptr();
            chain.resume.set(((*frame).opline, (*globals()).ticks_count as _));
            (*chain.detour.get()).lineno = (*(*frame).opline).lineno;
            (*frame).opline = chain.detour.get();
        });
        true
    }

    /// Calls `closure`. What it throws comes from `throw_site`, which `Code::throw_site` chose.
    pub fn call(self, closure: Closure, throw_site: usize) {
        drop(closure.call([]));
        drop(closure);
        if exception::check().is_ok() {
            return;
        }
        let op = &self.0.ops()[throw_site];
        // SAFETY: the engine frees the result of the opcode that threw. This one has not run, so its result
        // is undefined first; nothing that is live across it shares that slot.
        unsafe {
            (*globals()).opline_before_exception = op;
            if op.result_type & IS_TEMPORARY != 0 {
                (*self.0.0.0.as_ptr().byte_add(op.result.var as usize).cast::<Zval>()).u1.type_info = 0;
            }
        }
    }
}

/// Calls `closure` as if the caller of the internal function `call` had, so that a backtrace shows that one next.
pub fn call_from_caller(call: Call, closure: Closure) {
    let Some(caller) = call.frame().caller() else { return };
    // SAFETY: both frames outlive the call. The VM rethrows in the caller itself, and needs its opline for that.
    unsafe {
        let opline = (*caller.0.as_ptr()).opline;
        (*globals()).current_execute_data = caller.0.as_ptr();
        drop(closure.call([]));
        drop(closure);
        (*globals()).current_execute_data = call.0.as_ptr();
        (*caller.0.as_ptr()).opline = opline;
    }
}

/// Calls the `returned` of `install` when `frame` ends. False if this frame cannot be watched.
pub fn notify_on_return(frame: Frame) -> bool {
    extern "C" fn returned(_: *mut Zval) {
        if let Some(returned) = CHAIN.with(|chain| chain.returned.get()) {
            returned();
        }
    }
    if frame.is_script() || frame.code().is_some_and(|code| !code.is_under_way()) {
        return false;
    }
    // SAFETY: the frame is a function's, and is past the opcodes that read its named arguments.
    unsafe { phasync_on_return(frame.0.as_ptr(), returned) };
    true
}

/// Sets the `DUE` constant. Any thread may.
pub fn set_due(due: bool) {
    let Some(constant) = NonNull::new(DUE_CONSTANT.load(Relaxed)) else { return };
    let kind = if due { ffi::IS_TRUE } else { ffi::IS_FALSE };
    // SAFETY: the constant is persistent. A boolean is its aligned type word alone, so a reader sees one or the other.
    unsafe { AtomicU32::from_ptr(&raw mut (*constant.as_ptr()).u1.type_info) }.store(kind, Relaxed);
}

/// The places where `code` caches the `DUE` constant for the checks within `body`.
fn due_slots(code: Code, body: Loop) -> impl Iterator<Item = NonNull<*mut c_void>> {
    let name = DUE_IN_CODE.to_bytes();
    body.filter_map(move |at| {
        // SAFETY: the opcode is of this frame's function.
        NonNull::new(unsafe { phasync_constant_slot(code.0.0.as_ptr(), &code.ops()[at], name.as_ptr(), name.len()) })
    })
}

pub fn has_check(code: Code, body: &Loop) -> bool {
    due_slots(code, body.clone()).next().is_some()
}

/// Makes the checks within `body` find `DUE` true whatever its value, or undoes that.
pub fn force_checks(code: Code, body: Loop, forced: bool) {
    let constant = if forced { &ALWAYS_DUE } else { &DUE_CONSTANT }.load(Relaxed);
    for slot in due_slots(code, body) {
        // SAFETY: the slot is this process's cache of a pointer to a constant, and both constants are persistent.
        unsafe { slot.write(constant.cast()) };
    }
}
