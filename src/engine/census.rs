//! Tells which objects were made between two moments, at a cost that follows their number.
//!
//! The engine takes the handle of a new object from a stack of free ones, or else from the top of its store. This
//! keeps a copy of that stack, and marks each of its links in a bit that the engine drops when it reads one. What the
//! engine has pushed since has no mark, and what is missing above the first mark has been taken.
//!
//! One case is missed: an object whose handle was freed and taken again between the two moments.
//!
//! A realm keeps the handles that it frees, on top of that stack while it runs. So it reuses them in the order in
//! which a process of its own would, whatever runs while it waits.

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
    /// The free handles of the running realm, which lie on top of `free`.
    own: Option<FreeHandles>,
    /// The free handles of realms that have ended, until the next exchange puts them in `free`.
    returned: Vec<Handle>,
}

#[derive(Default)]
pub struct FreeHandles(Vec<Handle>);

fn store<'a>() -> &'a zend_objects_store {
    // SAFETY: read on PHP's thread.
    unsafe { &(*globals()).objects_store }
}

/// None unless a live object has that handle.
#[inline]
pub fn object(handle: Handle) -> Option<*mut zend_object> {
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
    object(handle).map(|object| class_number(unsafe { (*object).ce }))
}

#[inline]
pub fn class_number(class: *mut ext_php_rs::ffi::zend_class_entry) -> u32 {
    (class.addr() >> 3) as u32
}

/// One past the highest handle.
pub fn top(_: &Php) -> Handle {
    store().top
}

/// The two highest bits of a link are equal unless it is marked.
fn is_marked(link: usize) -> bool {
    (link ^ (link >> 1)) & MARK != 0
}

impl Census {
    fn head(&self) -> i32 {
        self.own.as_ref().and_then(|own| own.0.last()).or(self.free.last()).map_or(END, |handle| *handle as i32)
    }

    /// Returns true if a count would find nothing.
    #[inline]
    pub fn is_unchanged(&self, _: &Php) -> bool {
        let (store, head) = (store(), self.head());
        // SAFETY: the head of the engine's stack has a bucket.
        let is_intact = || unsafe { is_marked(store.object_buckets.add(head as usize).read().addr()) };
        store.top == self.top && store.free_list_head == head && (head == END || is_intact())
    }

    /// Right after a count. Puts a realm's handles on top of the engine's stack, and returns those that were there.
    #[inline]
    pub fn exchange(&mut self, _: &Php, entered: Option<FreeHandles>) -> Option<FreeHandles> {
        let left = self.own.take();
        // SAFETY: each of these handles is free, and in no other stack. The link has the engine's form, with the mark.
        unsafe {
            let link = |handle: Handle, next: i32| {
                let link = ((next as isize) << 1 | 1) as usize ^ MARK;
                store().object_buckets.add(handle as usize).cast::<usize>().write(link);
            };
            while let Some(handle) = self.returned.pop() {
                link(handle, self.head());
                self.free.push(handle);
            }
            if let Some(bottom) = entered.as_ref().and_then(|own| own.0.first()) {
                link(*bottom, self.head());
            }
            self.own = entered;
            (*globals()).objects_store.free_list_head = self.head();
        }
        left
    }

    /// Takes back the free handles of a realm that has ended. Otherwise the engine's store would grow with each request.
    pub fn give_back(&mut self, mut handles: FreeHandles) {
        self.returned.append(&mut handles.0);
    }

    /// Right after a count. Leaves the running realm's free handles to everybody.
    pub fn share(&mut self, _: &Php) {
        if let Some(own) = &mut self.own {
            self.free.append(&mut own.0);
        }
    }

    /// Shows `made` the handles that have been taken since the last call, or at first all. Some are free again.
    /// It also says whether the running realm had freed the handle.
    #[inline]
    pub fn count(&mut self, _: &Php, mut made: impl FnMut(Handle, bool)) {
        let (store, is_first) = (store(), self.top == 0);
        let mut next = store.free_list_head;
        while next != END {
            // SAFETY: a free bucket holds the next free handle, shifted.
            unsafe {
                let link = store.object_buckets.add(next as usize).cast::<usize>();
                let is_marked = is_marked(*link);
                if is_marked && !is_first {
                    break;
                }
                *link ^= if is_marked { 0 } else { MARK };
                self.freed.push(next as Handle);
                next = (*link >> 1) as i32;
            }
        }
        let is_taken = |handle: &mut Handle| *handle as i32 != next;
        while let Some(taken) = self.own.as_mut().and_then(|own| own.0.pop_if(is_taken)) {
            made(taken, true);
        }
        if self.own.as_ref().is_none_or(|own| own.0.is_empty()) {
            while let Some(taken) = self.free.pop_if(is_taken) {
                made(taken, false);
            }
        }
        self.own.as_mut().map_or(&mut self.free, |own| &mut own.0).extend(self.freed.drain(..).rev());
        for handle in std::mem::replace(&mut self.top, store.top)..store.top {
            made(handle, false);
        }
    }
}
