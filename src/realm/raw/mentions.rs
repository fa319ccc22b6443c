//! The places at which compiled code remembers which class a name means.

use ext_php_rs::ffi::{self, zend_string, zend_type};

use super::code::{Code, Instruction};
use crate::engine::raw::{bytes, slice};

const WORD: u32 = size_of::<usize>() as u32;
/// The flag of a union or an intersection that names several classes.
const TYPE_IS_LIST: u32 = 1 << 22;

/// A use of a class's name.
pub struct Mention {
    name: *mut zend_string,
    words: *mut usize,
    count: usize,
}

impl Mention {
    pub fn string(&self) -> *mut zend_string {
        self.name
    }

    pub fn name(&self) -> &[u8] {
        // SAFETY: the code holds the name for as long as `each` shows this.
        unsafe { bytes(self.name) }
    }

    /// The words of the code's run-time cache that may have the class, or a member of it.
    pub fn words(&self) -> impl Iterator<Item = *mut usize> {
        (0..self.count).map(|index| self.words.wrapping_add(index))
    }
}

/// Shows none unless the code has a run-time cache.
pub fn each(code: Code, mut found: impl FnMut(&Mention)) {
    let cache = code.cache();
    if cache.is_null() {
        return;
    }
    let mut show = |name, offset: u32, count: u32| {
        // The lowest bits of an offset are flags.
        let (first, size) = ((offset / WORD) as usize, code.0.cache_size as usize / WORD as usize);
        let count = if first + count as usize <= size { count as usize } else { 0 };
        found(&Mention { name, words: cache.wrapping_add(first), count });
    };
    for instruction in code.instructions() {
        let op = instruction.0;
        // SAFETY: an operand is plain data, and a class's name is a string. The code has a type for each parameter,
        // after that of its result.
        unsafe {
            let type_at = |index: isize| &(*code.0.arg_info.offset(index)).type_;
            match op.opcode.into() {
                ffi::ZEND_RECV | ffi::ZEND_RECV_INIT | ffi::ZEND_RECV_VARIADIC => {
                    in_type(type_at(op.op1.num as isize - 1), &mut { op.extended_value }, &mut show);
                }
                ffi::ZEND_VERIFY_RETURN_TYPE => in_type(type_at(-1), &mut { op.op2.num }, &mut show),
                _ => {
                    if let Some((name, offset, count)) = in_operand(instruction) {
                        show(name, offset, count);
                    }
                }
            }
        }
    }
}

/// The class that the instruction names, the offset of its words in the cache, and their number.
#[inline]
fn in_operand(instruction: Instruction) -> Option<(*mut zend_string, u32, u32)> {
    let op = instruction.0;
    let (first, second) = ((op.op1_type, op.op1), (op.op2_type, op.op2));
    let with_member = |kind: u8, count| if u32::from(kind) == ffi::IS_CONST { count } else { 1 };
    // SAFETY: an operand is plain data, and a class's name is a string. An assignment is followed by its data.
    unsafe {
        let ((kind, operand), offset, count) = match op.opcode.into() {
            ffi::ZEND_NEW => (first, op.op2.num, 1),
            ffi::ZEND_CATCH => (first, op.extended_value, 1),
            ffi::ZEND_FETCH_CLASS | ffi::ZEND_INSTANCEOF => (second, op.extended_value, 1),
            ffi::ZEND_INIT_STATIC_METHOD_CALL => (first, op.result.num, with_member(op.op2_type, 2)),
            ffi::ZEND_FETCH_CLASS_CONSTANT => (first, op.extended_value, 2),
            ffi::ZEND_ASSIGN_STATIC_PROP_OP => {
                (second, (*std::ptr::from_ref(op).add(1)).extended_value, with_member(op.op1_type, 3))
            }
            ffi::ZEND_FETCH_STATIC_PROP_R..=ffi::ZEND_FETCH_STATIC_PROP_UNSET
            | ffi::ZEND_PRE_INC_STATIC_PROP..=ffi::ZEND_POST_DEC_STATIC_PROP
            | ffi::ZEND_ISSET_ISEMPTY_STATIC_PROP
            | ffi::ZEND_ASSIGN_STATIC_PROP
            | ffi::ZEND_ASSIGN_STATIC_PROP_REF => (second, op.extended_value, with_member(op.op1_type, 3)),
            _ => return None,
        };
        Some((instruction.literal(kind, operand)?.value.str_, offset, count))
    }
}

/// Each name in a type has one word, until PHP 8.5.
///
/// # Safety
/// `declared` is a type of live PHP code.
unsafe fn in_type(declared: &zend_type, offset: &mut u32, show: &mut impl FnMut(*mut zend_string, u32, u32)) {
    if declared.type_mask & TYPE_IS_LIST != 0 {
        let list = declared.ptr.cast::<ffi::zend_type_list>();
        // SAFETY: the list ends with that many types.
        unsafe {
            for one in slice((&raw const (*list).types).cast(), (*list).num_types as usize) {
                in_type(one, offset, show);
            }
        }
    } else if declared.type_mask & ffi::_ZEND_TYPE_NAME_BIT != 0 {
        show(declared.ptr.cast(), *offset, (!cfg!(php85)).into());
        *offset = offset.wrapping_add(WORD);
    }
}
