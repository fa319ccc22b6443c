//! The `DUE` constant, which loops that are compiled for the JIT test between two iterations.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use ext_php_rs::ffi::{self, zend_op};
use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::code::{Code, Loop};
use crate::engine::raw::{constant, phasync_constant};

/// Constants are stored with their namespace in lower case. The compiler and the optimiser look
/// this spelling up as it is, miss it, and so cannot fold the constant. The VM tries both.
pub const NAME_IN_CODE: &CStr = c"PHASYNC\\EXT\\DUE";
const NAME: &str = "phasync\\ext\\DUE";

/// A constant starts with its value, which is all that the VM reads through its cache.
static CONSTANT: AtomicPtr<Zval> = AtomicPtr::new(null_mut());
static ALWAYS_TRUE: AtomicPtr<Zval> = AtomicPtr::new(null_mut());

/// Call it at module start-up.
pub fn declare(php: &Php, module: i32) {
    // SAFETY: the engine copies the name. The copy of the constant is leaked, and only its value is read.
    unsafe {
        ffi::zend_register_bool_constant(
            NAME.as_ptr().cast(),
            NAME.len(),
            false,
            ffi::CONST_PERSISTENT as c_int,
            module,
        );
        let constant = constant(php, NAME).as_ptr();
        let mut always = Box::new(constant.read());
        always.set_bool(true);
        CONSTANT.store(constant, Relaxed);
        ALWAYS_TRUE.store(Box::into_raw(always), Relaxed);
    }
}

/// Any thread may.
pub fn set(due: bool) {
    let Some(constant) = NonNull::new(CONSTANT.load(Relaxed)) else { return };
    let kind = if due { ffi::IS_TRUE } else { ffi::IS_FALSE };
    // SAFETY: the constant is persistent. A boolean is its aligned type word alone, so a reader sees one or the other.
    unsafe { AtomicU32::from_ptr(&raw mut (*constant.as_ptr()).u1.type_info) }.store(kind, Relaxed);
}

/// The places where `code` caches the constant for the checks within `body`.
fn cache_slots(code: Code<'_>, body: Loop) -> impl Iterator<Item = *mut *mut c_void> {
    let fetches_it = |op: &&zend_op| {
        // SAFETY: the second operand of this opcode is the constant's name.
        let name = || unsafe { &*phasync_constant(*op, &op.op2) }.zend_str().map(|name| name.as_bytes());
        u32::from(op.opcode) == ffi::ZEND_FETCH_CONSTANT && name() == Some(NAME_IN_CODE.to_bytes())
    };
    let cache = code.frame().data().run_time_cache;
    code.ops()[body].iter().filter(fetches_it).map(move |op| cache.wrapping_byte_add(op.extended_value as usize))
}

pub fn has_check(code: Code, body: &Loop) -> bool {
    cache_slots(code, body.clone()).next().is_some()
}

/// Makes the checks within `body` find `DUE` true whatever its value, or undoes that.
pub fn force_checks(code: Code, body: Loop, forced: bool) {
    let constant = if forced { &ALWAYS_TRUE } else { &CONSTANT }.load(Relaxed);
    for slot in cache_slots(code, body) {
        // SAFETY: the slot is this process's cache of a pointer to a constant, and both constants are persistent.
        unsafe { slot.write(constant.cast()) };
    }
}
