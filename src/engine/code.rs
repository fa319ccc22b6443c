//! The compiled code of a running PHP function, and where its loops are.

use std::ops::RangeInclusive;

use ext_php_rs::ffi::{self, zend_op, zend_op_array, zend_try_catch_element};

use super::frame::Frame;
use super::php::Php;
use super::raw::{compiler_globals, phasync_constant, slice};

unsafe extern "C" {
    fn phasync_jump_target(op: *const zend_op, operand: *const ffi::znode_op) -> *const zend_op;
}

/// From the first opcode of an iteration to the last jump back to it.
pub type Loop = RangeInclusive<usize>;

/// A frame of PHP code.
#[derive(Clone, Copy)]
pub struct Code<'a>(Frame<'a>);

#[derive(PartialEq)]
enum Region {
    Outside,
    Try,
    Catch,
    Finally,
}

/// What an exception at `position` means to this `try`.
fn region(block: &zend_try_catch_element, position: usize) -> Region {
    let position = position as u32;
    match position {
        _ if position < block.try_op => Region::Outside,
        _ if position < block.catch_op => Region::Try,
        _ if position < block.finally_op => Region::Catch,
        _ if position < block.finally_end => Region::Finally,
        _ => Region::Outside,
    }
}

impl<'a> Code<'a> {
    /// None for a function written in C.
    pub fn of(frame: Frame<'a>) -> Option<Self> {
        (!frame.is_internal()).then_some(Self(frame))
    }

    pub fn frame(self) -> Frame<'a> {
        self.0
    }

    /// How many variables and temporaries the frame has.
    pub fn slot_count(self) -> usize {
        self.array().last_var as usize + self.array().T as usize
    }

    fn array(self) -> &'a zend_op_array {
        // SAFETY: a `Code` is made only of a frame whose function is PHP code.
        unsafe { &self.0.function().op_array }
    }

    pub fn ops(self) -> &'a [zend_op] {
        // SAFETY: the function owns `last` opcodes.
        unsafe { slice(self.array().opcodes, self.array().last as usize) }
    }

    fn position_of(self, op: *const zend_op) -> Option<usize> {
        let offset = op.addr().checked_sub(self.ops().as_ptr().addr())?;
        Some(offset / size_of::<zend_op>()).filter(|position| *position < self.ops().len())
    }

    /// The opcode that is running or about to. None while an exception is being thrown.
    pub fn position(self) -> Option<usize> {
        self.position_of(self.0.data().opline)
    }

    pub fn opcode(self) -> u32 {
        self.position().map_or(0, |position| self.ops()[position].opcode.into())
    }

    pub fn declares_class(self) -> bool {
        matches!(
            self.opcode(),
            ffi::ZEND_DECLARE_CLASS | ffi::ZEND_DECLARE_CLASS_DELAYED | ffi::ZEND_DECLARE_ANON_CLASS
        )
    }

    pub fn includes_once(self) -> bool {
        let kind = self.position().map(|position| self.ops()[position].extended_value);
        matches!(kind, Some(ffi::ZEND_INCLUDE_ONCE | ffi::ZEND_REQUIRE_ONCE))
    }

    /// Returns the key in the table of classes of the class that the frame is declaring.
    pub fn declared_key(self) -> Option<&'a [u8]> {
        let op = &self.ops()[self.position().filter(|_| self.declares_class())?];
        // SAFETY: the first operand of those opcodes is a constant string.
        Some(unsafe { super::raw::bytes((*phasync_constant(op, &op.op1)).value.str_) })
    }

    /// Returns true if the opcodes that take the arguments, and that turn the frame into a generator, are behind it.
    pub fn is_under_way(self) -> bool {
        let flags = self.array().fn_flags;
        let receiving =
            flags & ffi::ZEND_ACC_VARIADIC != 0 && self.position() <= Some(self.array().num_args as usize + 1);
        flags & (ffi::ZEND_ACC_GENERATOR | ffi::ZEND_ACC_CALL_VIA_TRAMPOLINE) == 0 && !receiving
    }

    fn jump_from(self, position: usize) -> Option<usize> {
        let op = &self.ops()[position];
        // SAFETY: the opcode is one of the three jumps, in a function that the compiler has finished.
        unsafe {
            if u32::from(op.opcode) == ffi::ZEND_JMP {
                return self.position_of(phasync_jump_target(op, &op.op1));
            }
            // `do { } while (false)` is no loop.
            let is_never_taken = u32::from(op.op1_type) == ffi::IS_CONST
                && (ffi::zend_is_true(phasync_constant(op, &op.op1)) as u8 != 0)
                    == (u32::from(op.opcode) == ffi::ZEND_JMPZ);
            self.position_of(phasync_jump_target(op, &op.op2)).filter(|_| !is_never_taken)
        }
    }

    /// The jumps from `position` or later to `position` or earlier, as (from, to).
    fn jumps_back_over(self, position: usize) -> impl Iterator<Item = (usize, usize)> {
        (position..self.ops().len())
            .filter(move |from| {
                matches!(self.ops()[*from].opcode.into(), ffi::ZEND_JMP | ffi::ZEND_JMPZ | ffi::ZEND_JMPNZ)
            })
            .filter_map(move |from| Some((from, self.jump_from(from).filter(|to| *to <= position)?)))
    }

    /// The innermost loop that the frame is in.
    pub fn innermost_loop(self) -> Option<Loop> {
        let (end, head) = self.jumps_back_over(self.position()?).max_by_key(|(from, to)| (*to, *from))?;
        Some(head..=end)
    }

    /// Returns true if the frame is about to begin an iteration of `body`.
    pub fn is_at_head(self, body: &Loop) -> bool {
        self.position() == Some(*body.start())
    }

    /// Returns true if the frame is about to test the condition of a `for` or `while`, which its entry jumps to.
    pub fn is_at_condition(self, body: &Loop) -> bool {
        let entry = body.start().checked_sub(1).filter(|entry| u32::from(self.ops()[*entry].opcode) == ffi::ZEND_JMP);
        entry.is_some_and(|entry| self.jump_from(entry) == self.position())
    }

    /// An opcode at which the engine can be told that an exception came from between two iterations.
    ///
    /// The head itself may not do: it may open a `try` that is inside the loop, or count as holding
    /// a temporary that it has yet to make. Any opcode with the loop's own handlers and temporaries does.
    pub(super) fn throw_site(self, body: &Loop) -> Option<usize> {
        let (head, array) = (*body.start(), self.array());
        // SAFETY: the function owns that many of each.
        let (blocks, ranges) = unsafe {
            (
                slice(array.try_catch_array, array.last_try_catch as usize),
                slice(array.live_range, array.last_live_range as usize),
            )
        };
        let fits = |site: &usize| {
            let same_handlers = blocks.iter().all(|block| {
                let wanted = if self.is_inside(block, head) { Region::Outside } else { region(block, head) };
                region(block, *site) == wanted
            });
            let same_temporaries = ranges.iter().all(|range| {
                let live = range.start as usize..range.end as usize;
                // A string under construction counts from the opcode that starts it; all else from the next.
                let unmade = live.start == head && range.var & ffi::ZEND_LIVE_MASK == ffi::ZEND_LIVE_ROPE;
                live.contains(site) == (live.contains(&head) && !unmade)
            });
            let frees = matches!(self.ops()[*site].opcode.into(), ffi::ZEND_FREE | ffi::ZEND_FE_FREE);
            same_handlers && same_temporaries && !frees && !self.builds_on_its_result(*site)
        };
        (head..self.ops().len()).chain((0..head).rev()).find(fits)
    }

    /// Returns true if the opcode's result is an array or string under construction, which its live range frees.
    fn builds_on_its_result(self, position: usize) -> bool {
        let opcode = self.ops()[position].opcode.into();
        matches!(
            opcode,
            ffi::ZEND_ADD_ARRAY_ELEMENT | ffi::ZEND_ADD_ARRAY_UNPACK | ffi::ZEND_ROPE_INIT | ffi::ZEND_ROPE_ADD
        )
    }

    /// Returns true if `block` starts at the head of a loop and lies within it, as opposed to around it.
    fn is_inside(self, block: &zend_try_catch_element, head: usize) -> bool {
        let end_of_try = if block.catch_op != 0 { block.catch_op } else { block.finally_op } as usize;
        let after_finally = |from: usize| {
            from > head && u32::from(self.ops()[from - 1].opcode) == ffi::ZEND_FAST_CALL && from + 1 == end_of_try
        };
        block.try_op as usize == head
            && self.jumps_back_over(head).any(|(from, to)| to == head && (from >= end_of_try || after_finally(from)))
    }
}

/// Returns true if `caller`, under which PHP code is running, is at a step of loading that others cannot be made to wait for.
pub fn cannot_be_awaited(caller: Code, callee: Frame) -> bool {
    // SAFETY: read on PHP's thread.
    let is_caching = || unsafe { compiler_globals.compiler_options } & ffi::ZEND_COMPILE_DELAYED_BINDING != 0;
    match caller.opcode() {
        ffi::ZEND_DECLARE_ANON_CLASS => true,
        ffi::ZEND_INCLUDE_OR_EVAL => !callee.is_script() && (caller.includes_once() || is_caching()),
        _ => caller.declares_class() && !caller.frame().is_script(),
    }
}

pub fn is_compiling(_: &Php) -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { compiler_globals.in_compilation }
}
