//! The objects and marked arrays that C code on the running Fiber has in variables of its own.
//!
//! No table lists those, so this looks through the native stack for what has the shape of a value. Some of that is
//! stale. So each is read through the kernel first, which cannot fault, and counts only if it proves to be live.

use std::ffi::c_void;
use std::mem::{MaybeUninit, offset_of};

use ext_php_rs::ffi::{self, HashTable, zend_object};
use ext_php_rs::types::Zval;

use crate::engine::record::View;
use crate::engine::{Php, census, context, fiber};
use crate::sys::memory;

/// Where the native stack of the running Fiber ends.
///
/// # Safety
/// A Fiber is running.
unsafe fn stack_end() -> usize {
    // SAFETY: the engine keeps the type to itself. It starts with the stack's lowest address and its size.
    let [start, size] = unsafe { (*context::current()).stack.cast::<[usize; 2]>().read() };
    start + size
}

fn is_live_object(address: usize) -> bool {
    let mut handle = [0; 4];
    memory::read(address.wrapping_add(offset_of!(zend_object, handle)), &mut handle)
        && census::object(u32::from_ne_bytes(handle)).is_some_and(|object| object.addr() == address)
}

/// An array loses its mark before it is freed. The allocator then writes an address over its count and type, and the
/// upper half of an address cannot pass for the type, the flags and a state of the collector together.
fn is_live_marked_array(address: usize) -> bool {
    const MARKED_ARRAY: u32 = ffi::IS_ARRAY | ffi::GC_PROTECTED;
    const TYPE_AND_FLAGS: u32 = (1 << ffi::GC_INFO_SHIFT) - 1;
    const PURPLE: u32 = 3;
    let mut bytes = [0; size_of::<HashTable>()];
    if !memory::read(address, &mut bytes) {
        return false;
    }
    // SAFETY: every field is plain data, and a function is only compared.
    unsafe {
        let array = bytes.as_ptr().cast::<MaybeUninit<HashTable>>().read_unaligned();
        let (kind, destructor) = ((*array.as_ptr()).gc.u.type_info, &raw const (*array.as_ptr()).pDestructor);
        kind & TYPE_AND_FLAGS == MARKED_ARRAY
            && (kind == MARKED_ARRAY || kind >> 30 == PURPLE)
            && *destructor.cast::<usize>() == ffi::zval_ptr_dtor as *const () as usize
    }
}

/// Shows `visit` each of them, and perhaps some other live objects.
#[inline(never)]
pub fn each(_: &Php, mut visit: impl FnMut(View)) {
    if !fiber::is_inside() {
        return;
    }
    let (here, mut found) = (0_usize, Vec::new());
    // SAFETY: a Fiber is running.
    let (first, end) = ((&raw const here).expose_provenance(), unsafe { stack_end() });
    // Much of a stack is uninitialised, and the kernel's copy is not.
    let mut stack = vec![0; end - first];
    memory::read(first, &mut stack);
    for pair in stack.as_chunks().0.windows(2) {
        let (pointer, kind) = (usize::from_ne_bytes(pair[0]), usize::from_ne_bytes(pair[1]) as u32);
        if matches!(kind, ffi::IS_OBJECT_EX | ffi::IS_ARRAY_EX) && pointer % 8 == 0 && !found.contains(&(pointer, kind))
        {
            found.push((pointer, kind));
        }
    }
    for (pointer, kind) in found {
        let is_live = if kind == ffi::IS_OBJECT_EX { is_live_object(pointer) } else { is_live_marked_array(pointer) };
        if is_live {
            let mut value = std::mem::ManuallyDrop::new(Zval::new());
            (value.value.ptr, value.u1.type_info) = (std::ptr::with_exposed_provenance_mut::<c_void>(pointer), kind);
            visit(View::new(&value));
        }
    }
}
