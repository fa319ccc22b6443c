//! Tells which objects were made between two moments, at a cost that follows their number.
//!
//! The engine takes the handle of a new object from a stack of free ones, or else from the top of its store. This
//! keeps a copy of that stack, and marks each of its links in a bit that the engine drops when it reads one. What the
//! engine has pushed since has no mark, and what is missing above the first mark has been taken.
//!
//! One case is missed: an object whose handle was freed and taken again between the two moments.

use ext_php_rs::ffi::{zend_object, zend_objects_store};

use super::php::Php;
use super::raw::globals;

const MARK: usize = 1 << 62;
const END: i32 = -1;

pub type Handle = u32;

#[derive(Default)]
pub struct Census {
    /// The engine's stack of free handles, with its top last.
    free: Vec<Handle>,
    /// 0 before the first count.
    top: Handle,
    freed: Vec<Handle>,
}

fn store<'a>() -> &'a zend_objects_store {
    // SAFETY: read on PHP's thread.
    unsafe { &(*globals()).objects_store }
}

/// None unless a live object has that handle.
#[inline]
pub(super) fn object(handle: Handle) -> Option<*mut zend_object> {
    // SAFETY: the store has a bucket for each handle below its top, and an odd one is free.
    (1..store().top)
        .contains(&handle)
        .then(|| unsafe { store().object_buckets.add(handle as usize).read() })
        .filter(|object| object.addr() & 1 == 0)
}

/// A number that is the same for objects of one class. None unless a live object has that handle.
#[inline]
pub fn class_of(_: &Php, handle: Handle) -> Option<u32> {
    // SAFETY: the object is live.
    object(handle).map(|object| (unsafe { (*object).ce }.addr() >> 3) as u32)
}

impl Census {
    /// Shows `made` the handles that have been taken since the last call, or at first all. Some are free again.
    #[inline]
    pub fn count(&mut self, _: &Php, mut made: impl FnMut(Handle)) {
        let (store, is_first) = (store(), self.top == 0);
        let mut next = store.free_list_head;
        while next != END {
            // SAFETY: a free bucket holds the next free handle, shifted.
            unsafe {
                let link = store.object_buckets.add(next as usize).cast::<usize>();
                // The two highest bits of a link are equal unless it is marked.
                let is_marked = (*link ^ (*link >> 1)) & MARK != 0;
                if is_marked && !is_first {
                    break;
                }
                *link ^= if is_marked { 0 } else { MARK };
                self.freed.push(next as Handle);
                next = (*link >> 1) as i32;
            }
        }
        while let Some(taken) = self.free.pop_if(|handle| *handle as i32 != next) {
            made(taken);
        }
        self.free.extend(self.freed.drain(..).rev());
        (std::mem::replace(&mut self.top, store.top)..store.top).for_each(made);
    }
}
