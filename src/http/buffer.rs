//! A queue of bytes that holds no memory while it is empty.

use std::cell::Cell;
use std::ops::Deref;

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    start: usize,
}

impl Buffer {
    /// The memory of all of this thread's buffers.
    pub fn held() -> usize {
        HELD.get()
    }

    pub fn push(&mut self, data: &[u8]) {
        if data.is_empty() {
            return;
        }
        if self.start >= self.len() {
            self.bytes.drain(..self.start);
            self.start = 0;
        }
        let before = self.bytes.capacity();
        self.bytes.extend_from_slice(data);
        HELD.set(HELD.get() + self.bytes.capacity() - before);
    }

    pub fn consume(&mut self, count: usize) {
        self.start += count;
        if self.start == self.bytes.len() {
            *self = Self::default();
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.bytes.capacity() > 0 {
            HELD.set(HELD.get() - self.bytes.capacity());
        }
    }
}
