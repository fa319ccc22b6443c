//! What compiled code can do, as far as its instructions tell.

use ext_php_rs::ffi::{self, zend_function, zend_object, zend_op, zend_op_array};
use ext_php_rs::types::Zval;

use crate::engine::includes::Script;
use crate::engine::members::{is_user_function, mapped};
use crate::engine::raw::{bytes, c_text, slice};
use crate::engine::record::View;

unsafe extern "C" {
    pub static zend_ce_closure: *mut ffi::zend_class_entry;
    pub fn zend_get_closure_method_def(closure: *mut zend_object) -> *const zend_function;
    #[cfg(php84)]
    fn phasync_frameless_name(instruction: *const zend_op) -> *const ffi::zend_string;
}

#[derive(Clone, Copy)]
pub struct Code<'a>(pub(super) &'a zend_op_array);

#[derive(Clone, Copy)]
pub struct Instruction<'a>(pub(super) &'a zend_op);

impl<'a> Instruction<'a> {
    /// Without `ZEND_`.
    pub fn name(self) -> &'static str {
        // SAFETY: the engine has a static name for each instruction that it compiles.
        let name = unsafe { c_text(ffi::zend_get_opcode_name(self.0.opcode)) };
        name.strip_prefix(b"ZEND_").and_then(|name| str::from_utf8(name).ok()).unwrap_or_default()
    }

    pub fn line(self) -> u32 {
        self.0.lineno
    }

    pub(super) fn literal(self, kind: u8, operand: ffi::znode_op) -> Option<&'a Zval> {
        // SAFETY: a constant operand is the distance from its instruction to a literal of the same code.
        (u32::from(kind) == ffi::IS_CONST)
            .then(|| unsafe { &*std::ptr::from_ref(self.0).byte_offset(operand.constant as i32 as isize).cast() })
    }

    fn text(self, kind: u8, operand: ffi::znode_op) -> Option<&'a [u8]> {
        // SAFETY: it is a string.
        self.literal(kind, operand).filter(|literal| literal.is_string()).map(|text| unsafe { bytes(text.value.str_) })
    }

    /// Whether an operand is that name, in any namespace.
    pub fn names(self, name: &[u8]) -> bool {
        let texts = [self.text(self.0.op1_type, self.0.op1), self.text(self.0.op2_type, self.0.op2)];
        texts.into_iter().flatten().any(|text| text.rsplit(|byte| *byte == b'\\').next() == Some(name))
    }

    /// Whether it returns something else than a file does by itself.
    pub fn returns_value(self) -> bool {
        let is_default = |value: &Zval| value.is_null() || value.long() == Some(1);
        u32::from(self.0.opcode) == ffi::ZEND_RETURN
            && !self.literal(self.0.op1_type, self.0.op1).is_some_and(is_default)
    }

    /// The variable that it looks up by name, as a superglobal is.
    pub fn variable(self) -> Option<&'a [u8]> {
        let name = self.name();
        let is_lookup = matches!(name, "ISSET_ISEMPTY_VAR" | "UNSET_VAR")
            || matches!(name.strip_prefix("FETCH_"), Some("R" | "W" | "RW" | "IS" | "UNSET" | "FUNC_ARG"));
        self.text(self.0.op1_type, self.0.op1).filter(|_| is_lookup)
    }

    /// The function that it starts a call of, without its namespace. For a namespace's own, that is not the whole truth.
    pub fn callee(self) -> Option<&'a [u8]> {
        let name = match self.name() {
            "INIT_FCALL" | "INIT_FCALL_BY_NAME" | "INIT_NS_FCALL_BY_NAME" => self.text(self.0.op2_type, self.0.op2)?,
            #[cfg(php84)]
            // SAFETY: such an instruction has a built-in function.
            name if name.starts_with("FRAMELESS_ICALL") => unsafe { bytes(phasync_frameless_name(self.0)) },
            _ => return None,
        };
        name.rsplit(|byte| *byte == b'\\').next()
    }

    /// Whether its first operand is the result of `other`.
    pub fn takes(self, other: Self) -> bool {
        // SAFETY: both are numbers of slots if the types say so.
        self.0.op1_type == other.0.result_type && unsafe { self.0.op1.var == other.0.result.var }
    }
}

impl<'a> Code<'a> {
    pub fn of_script(script: Script<'a>) -> Self {
        Self(script.code())
    }

    /// None unless it is a closure of PHP code.
    pub fn of_closure(value: View<'a>) -> Option<Self> {
        value.closure()?;
        // SAFETY: it is a closure, which holds its function.
        unsafe { Self::of(zend_get_closure_method_def(value.zval().value.obj)) }
    }

    /// # Safety
    /// `function` lasts for `'a`.
    pub unsafe fn of(function: *const zend_function) -> Option<Self> {
        // SAFETY: the caller vouches for the function, and its type is checked first.
        unsafe { is_user_function(&*function).then(|| Self(&(*function).op_array)) }
    }

    /// Null until it has run in this realm.
    pub(super) fn cache(self) -> *mut usize {
        // SAFETY: the code is live.
        unsafe { *mapped(&self.0.run_time_cache__ptr) }.cast()
    }

    pub fn has_run(self) -> bool {
        !self.cache().is_null()
    }

    pub fn as_ptr(self) -> *const zend_op_array {
        self.0
    }

    pub fn file(self) -> &'a [u8] {
        // SAFETY: code holds the name of its file.
        unsafe { bytes(self.0.filename) }
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'a>> + Clone {
        // SAFETY: it has that many.
        unsafe { slice(self.0.opcodes, self.0.last as usize) }.iter().map(Instruction)
    }

    /// The closures that are written in it, and the functions that it declares under a condition.
    pub fn inner(self) -> impl Iterator<Item = Self> {
        // SAFETY: it has that many, and holds each.
        unsafe { slice(self.0.dynamic_func_defs, self.0.num_dynamic_func_defs as usize).iter().map(|one| Self(&**one)) }
    }
}
