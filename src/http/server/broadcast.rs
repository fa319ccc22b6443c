//! Messages on their way to many WebSockets, in order. A burst to the same sockets costs each of them one write.

use std::collections::VecDeque;

use crate::http::limits::SLICE;
use crate::http::table::Id;
use crate::http::websocket::frames::{self, Kind};

pub struct Broadcast {
    pub frames: Vec<u8>,
    ids: Vec<Id>,
    done: usize,
}

impl Broadcast {
    pub fn next(&mut self) -> Option<Id> {
        self.done += 1;
        self.ids.get(self.done - 1).copied()
    }

    fn weight(&self) -> usize {
        self.frames.len() + size_of_val(&self.ids[..]) + size_of::<Self>()
    }
}

#[derive(Default)]
pub struct Broadcasts {
    queue: VecDeque<Broadcast>,
    weight: usize,
}

impl Broadcasts {
    /// The memory of what is queued.
    pub fn backlog(&self) -> usize {
        self.weight
    }

    pub fn add(&mut self, ids: Vec<Id>, kind: Kind, message: &[u8]) {
        let joins =
            self.queue.back().is_some_and(|last| last.done == 0 && last.frames.len() < SLICE && last.ids == ids);
        let joined = if joins { self.queue.pop_back() } else { None };
        self.weight -= joined.as_ref().map_or(0, Broadcast::weight);
        let mut broadcast = joined.unwrap_or(Broadcast { frames: Vec::new(), ids, done: 0 });
        frames::append(&mut broadcast.frames, kind, message);
        self.weight += broadcast.weight();
        self.queue.push_back(broadcast);
    }

    pub fn take(&mut self) -> Option<Broadcast> {
        let first = self.queue.pop_front()?;
        self.weight -= first.weight();
        Some(first)
    }

    /// The frames that have yet to go to `id`, in order. They then count as sent.
    pub fn take_for(&mut self, id: Id) -> Vec<u8> {
        let mut frames = Vec::new();
        for broadcast in &mut self.queue {
            let waiting = &mut broadcast.ids[broadcast.done..];
            if let Some(at) = waiting.iter().position(|other| *other == id) {
                waiting.swap(0, at);
                broadcast.done += 1;
                frames.extend_from_slice(&broadcast.frames);
            }
        }
        frames
    }

    /// Takes back what `take()` gave, unless it has gone to all.
    pub fn put_back(&mut self, broadcast: Broadcast) {
        if broadcast.done < broadcast.ids.len() {
            self.weight += broadcast.weight();
            self.queue.push_front(broadcast);
        }
    }
}
