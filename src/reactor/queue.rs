//! First-in, first-out queues in one slab, from which any item can be removed in constant time.
//!
//! ```text
//!   first -> passed -> passed -> next -> ... -> last
//! ```

use std::ops::Index;

use slab::Slab;

const NONE: u32 = u32::MAX;

pub struct Queue {
    first: u32,
    /// The first item that `pass` has not given.
    next: u32,
    last: u32,
}

impl Default for Queue {
    fn default() -> Self {
        Self { first: NONE, next: NONE, last: NONE }
    }
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.first == NONE
    }
}

struct Link<T> {
    item: T,
    before: u32,
    after: u32,
}

/// The items of any number of queues.
pub struct Links<T>(Slab<Link<T>>);

impl<T> Links<T> {
    pub fn new() -> Self {
        Self(Slab::new())
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the item's key.
    #[inline]
    pub fn push(&mut self, queue: &mut Queue, item: T) -> u32 {
        let key = self.0.insert(Link { item, before: queue.last, after: NONE }) as u32;
        match queue.last {
            NONE => queue.first = key,
            last => self.0[last as usize].after = key,
        }
        if queue.next == NONE {
            queue.next = key;
        }
        queue.last = key;
        key
    }

    pub fn next(&self, queue: &Queue) -> Option<&T> {
        self.0.get(queue.next as usize).map(|link| &link.item)
    }

    /// Gives the next item, which stays in the queue.
    #[inline]
    pub fn pass(&self, queue: &mut Queue) -> Option<&T> {
        let link = self.0.get(queue.next as usize)?;
        queue.next = link.after;
        Some(&link.item)
    }

    /// Takes the first item out of the queue. Its key holds until it is removed, as if from an empty queue.
    pub fn detach_first(&mut self, queue: &mut Queue) -> Option<&mut T> {
        let key = Some(queue.first).filter(|key| *key != NONE)?;
        let link = &mut self.0[key as usize];
        let after = std::mem::replace(&mut link.after, NONE);
        self.close_gap(queue, key, NONE, after);
        Some(&mut self.0[key as usize].item)
    }

    #[inline]
    pub fn remove(&mut self, queue: &mut Queue, key: u32) {
        let Link { before, after, .. } = self.0.remove(key as usize);
        self.close_gap(queue, key, before, after);
    }

    #[inline]
    fn close_gap(&mut self, queue: &mut Queue, key: u32, before: u32, after: u32) {
        match before {
            NONE => queue.first = after,
            before => self.0[before as usize].after = after,
        }
        match after {
            NONE => queue.last = before,
            after => self.0[after as usize].before = before,
        }
        if queue.next == key {
            queue.next = after;
        }
    }
}

impl<T> Index<u32> for Links<T> {
    type Output = T;

    fn index(&self, key: u32) -> &T {
        &self.0[key as usize].item
    }
}
