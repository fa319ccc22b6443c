//! Joins writes that follow each other closely: the replies to what one read has brought, or a stream's short pieces.
//!
//! The host may compute or block before its next write, and nothing tells the server so. A helper thread therefore
//! sends whatever has waited for a whole tick. That thread exists only while there are batches.
//!
//! It uses the locks of `std`, which have no table for a forked child to inherit. Such a child takes none of them.

use std::io::IoSlice;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::limits::HIGH_WATER;
use super::table::Id;
use crate::sys::stream::Stream;
use crate::sys::{fork, thread};

const TICK: Duration = Duration::from_millis(1);
/// The thread ends after so many ticks without a batch.
const IDLE_TICKS: u32 = 20;

#[derive(Default)]
struct State {
    /// The connection of the open batch. This handle keeps its descriptor from being closed and used again.
    stream: Option<Stream>,
    bytes: Vec<u8>,
    /// How many of `bytes` the thread has sent.
    sent: usize,
    /// The number of batches that have been opened.
    count: u64,
    has_thread: bool,
}

impl State {
    /// Sends what the kernel takes. The connection meets any error again, when it writes the rest.
    fn send(&mut self) {
        if let Some(stream) = self.stream.as_ref().filter(|_| self.sent < self.bytes.len()) {
            self.sent += stream.send(&[IoSlice::new(&self.bytes[self.sent..])]).unwrap_or(0);
        }
    }
}

/// A server's one buffer for batches, which it lends to one connection at a time.
#[derive(Clone, Default)]
pub struct Batch(Arc<Mutex<State>>);

impl Batch {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns false if another connection has the buffer, or no thread can be started.
    pub fn open(&self, stream: &Stream) -> bool {
        let mut state = self.lock();
        if !state.has_thread {
            let theirs = self.clone();
            state.has_thread = thread::spawn("phasync-flush", move || theirs.send_overdue()).is_ok();
        }
        if !state.has_thread || state.stream.is_some() {
            return false;
        }
        state.stream = Some(stream.clone());
        state.count += 1;
        true
    }

    /// Returns false, and adds nothing, if the batch has no room for these `length` bytes.
    pub fn push(&self, parts: &[IoSlice], length: usize) -> bool {
        let mut state = self.lock();
        if state.bytes.len() + length > HIGH_WATER {
            return false;
        }
        for part in parts {
            state.bytes.extend_from_slice(part);
        }
        true
    }

    /// Ends the batch. `write` gets the number of bytes that the thread has sent, and the rest.
    pub fn close(&self, write: impl FnOnce(usize, &[u8])) {
        let mut state = self.lock();
        write(state.sent, &state.bytes[state.sent..]);
        (state.stream, state.sent) = (None, 0);
        state.bytes.clear();
    }

    fn send_overdue(&self) {
        let (mut seen, mut idle_ticks) = (self.lock().count, 0);
        loop {
            std::thread::sleep(TICK);
            let state = &mut *self.lock();
            if state.count != seen {
                (seen, idle_ticks) = (state.count, 0);
            } else if state.stream.is_some() {
                state.send();
            } else if idle_ticks == IDLE_TICKS {
                state.has_thread = false;
                return;
            } else {
                idle_ticks += 1;
            }
        }
    }
}

/// Knows which connection has the batch. The server sends that when it turns to anything else.
pub struct Batching {
    batch: Batch,
    pub owner: Option<Id>,
    fork_depth: u32,
}

impl Default for Batching {
    fn default() -> Self {
        Self { batch: Batch::default(), owner: None, fork_depth: fork::depth() }
    }
}

impl Drop for Batching {
    /// Sends the batch of a host that has ended in the middle of a request, and lets go of its connection.
    fn drop(&mut self) {
        if self.fork_depth == fork::depth() {
            let mut state = self.batch.lock();
            state.send();
            state.stream = None;
        }
    }
}

impl Batching {
    pub fn lend(&mut self, connection: Id) -> Option<&Batch> {
        (*self.owner.get_or_insert(connection) == connection).then_some(&self.batch)
    }
}
