//! A request and its reply, between the connection that carries them and the host that answers.
//!
//! The two let go independently, and an exchange ends when both have:
//!
//! ```text
//! host:        Arriving -> Queued -> Running [-> LongLived] -> Released
//! connection:  attached ------------------------> detached, once the reply is out or cannot go out
//! ```
//!
//! Nothing here calls a connection or the host. It leaves a `Task` for the one and an `Event` for the other.

use std::collections::VecDeque;

use super::buffer::Buffer;
use super::file::Part;
use super::gzip::{Encoders, Gzip};
use super::head::Head;
use super::limits::Limits;
use super::log::{AccessLog, Entry};
use super::origin::{Origin, Proxies};
use super::reply::{Date, Reply};
use super::table::{Id, Table};
use super::timers::{Micros, NEVER, Owner, SECOND, Timer, Timers};

/// What the host gets to answer the messages that came before a WebSocket's close; and, after it, to finish.
pub const LAST_WORDS: Micros = SECOND;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Event {
    /// The host must `release()` it in the end.
    Request(Id),
    /// A call that said to wait may now get further.
    Ready(Id),
    /// The reply can no longer be sent or finished, or the WebSocket has closed.
    Gone(Id),
    /// The host has had its time. The client has been told, if there was anything to tell.
    Timeout(Id),
}

pub enum Task {
    Pump(Id),
    Refuse(Id, u16),
    /// Send the next slice of its file, or the head that was held back.
    Continue(Id),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Arriving,
    Queued,
    Running,
    LongLived,
    Released,
}

pub enum Sending {
    Nothing,
    /// A stream whose head waits for the first piece, or for the host to pause.
    Held(Box<Reply>),
    Stream,
    File(Box<Part>),
    WebSocket,
    Done,
}

#[derive(PartialEq, Eq, Debug)]
pub struct Message {
    pub data: Vec<u8>,
    pub binary: bool,
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl Message {
    fn weight(&self) -> usize {
        self.data.len() + 64
    }
}

/// The messages of a WebSocket that the host has not taken.
#[derive(Default)]
pub struct Messages {
    queue: VecDeque<Message>,
    weight: usize,
}

impl Messages {
    pub fn push(&mut self, message: Message) {
        self.weight += message.weight();
        self.queue.push_back(message);
    }

    pub fn pop(&mut self) -> Option<Message> {
        let message = self.queue.pop_front()?;
        self.weight -= message.weight();
        if self.queue.is_empty() {
            self.queue = VecDeque::new();
        }
        Some(message)
    }

    pub fn weight(&self) -> usize {
        self.weight
    }
}

pub struct Exchange {
    pub head: Head,
    pub origin: Origin,
    pub connection: Option<Id>,
    pub place: Place,
    pub started: Micros,
    pub deadline: Micros,
    pub timer: Timer,

    pub body: Buffer,
    pub received: u64,
    pub body_complete: bool,
    pub messages: Messages,
    /// Why the WebSocket closed.
    pub close_code: Option<u16>,
    pub awaits_input: bool,

    pub sending: Sending,
    pub status: u16,
    pub sent: u64,
    /// Of the length that a stream declared.
    pub remaining: Option<u64>,
    pub gzip: Option<Box<Gzip>>,
    pub is_event_stream: bool,
    /// What the host has written since it last waited for room.
    pub streak: usize,
    pub awaits_room: bool,
}

impl Exchange {
    pub fn note_write(&mut self, length: usize) {
        self.sent += length as u64;
        // A short one still costs a system call.
        self.streak += length.max(2048);
    }
}

/// What all the connections of a server share.
pub struct Exchanges {
    pub limits: Limits,
    pub proxies: Proxies,
    pub log: Option<AccessLog>,
    pub now: Micros,
    pub date: Date,
    pub draining_since: Micros,
    pub timers: Timers,
    pub table: Table<Exchange>,
    pub events: VecDeque<Event>,
    pub tasks: VecDeque<Task>,
    pub queue: VecDeque<Id>,
    pub running: usize,
    pub long_lived: usize,
    /// The memory of the connections' buffers and requests.
    pub buffered: usize,
    pub encoders: Encoders,
}

impl Exchanges {
    pub fn new(limits: Limits, proxies: Proxies, log: Option<AccessLog>) -> Self {
        Self {
            limits,
            proxies,
            log,
            now: 0,
            date: Date::default(),
            draining_since: NEVER,
            timers: Timers::default(),
            table: Table::default(),
            events: VecDeque::new(),
            tasks: VecDeque::new(),
            queue: VecDeque::new(),
            running: 0,
            long_lived: 0,
            buffered: 0,
            encoders: Encoders::default(),
        }
    }

    pub fn is_draining(&self) -> bool {
        self.draining_since != NEVER
    }

    pub fn is_with_host(&self, id: Id) -> bool {
        self.table.get(id).is_some_and(|exchange| matches!(exchange.place, Place::Running | Place::LongLived))
    }

    /// A head has come. `receive()` or `refuse()` follows.
    pub fn open(&mut self, connection: Id, origin: Origin, head: Head) -> Id {
        self.table.insert(|_| Exchange {
            head,
            origin,
            connection: Some(connection),
            place: Place::Arriving,
            started: self.now,
            deadline: NEVER,
            timer: Timer::default(),
            body: Buffer::default(),
            received: 0,
            body_complete: false,
            messages: Messages::default(),
            close_code: None,
            awaits_input: false,
            sending: Sending::Nothing,
            status: 0,
            sent: 0,
            remaining: None,
            gzip: None,
            is_event_stream: false,
            streak: 0,
            awaits_room: false,
        })
    }

    /// Takes a piece of the body, which may be empty. Fails with the status to refuse the request with.
    pub fn receive(&mut self, id: Id, data: &[u8], end: bool) -> Result<(), u16> {
        let Some(exchange) = self.table.get_mut(id) else { return Ok(()) };
        exchange.received += data.len() as u64;
        if exchange.received > self.limits.max_body {
            return Err(413);
        }
        exchange.body.push(data);
        exchange.body_complete = end;
        if exchange.place == Place::Arriving && (end || exchange.body.len() >= self.limits.body_buffer) {
            let ahead = self.running + self.queue.len();
            if ahead >= self.limits.max_concurrency.saturating_add(self.limits.max_queue) {
                return Err(503);
            }
            exchange.place = Place::Queued;
            self.queue.push_back(id);
            if ahead >= self.limits.max_concurrency {
                self.set_deadline(id, self.limits.timeout);
            }
        } else if end || !data.is_empty() {
            self.note_input(id);
        }
        Ok(())
    }

    /// The memory that a request takes here. Over HTTP/2 that can be far more than its client has sent.
    pub fn weight(&self, id: Id) -> usize {
        self.table.get(id).map_or(0, |it| size_of::<Exchange>() + it.head.text().len() + it.body.capacity())
    }

    /// Whether to read more of the body.
    pub fn has_room(&self, id: Id) -> bool {
        self.table.get(id).is_some_and(|exchange| exchange.body.len() < self.limits.body_buffer.max(1))
    }

    pub fn note_input(&mut self, id: Id) {
        if self.table.get_mut(id).is_some_and(|exchange| std::mem::take(&mut exchange.awaits_input)) {
            self.events.push_back(Event::Ready(id));
        }
    }

    /// The reply's backlog is below the high-water mark.
    pub fn note_room(&mut self, id: Id) {
        let Some(exchange) = self.table.get_mut(id).filter(|exchange| exchange.awaits_room) else { return };
        exchange.awaits_room = false;
        exchange.streak = 0;
        match exchange.sending {
            Sending::File(_) => self.tasks.push_back(Task::Continue(id)),
            _ => self.events.push_back(Event::Ready(id)),
        }
    }

    /// Has the server answer with `status` by itself, or cut the reply if that has begun.
    pub fn refuse(&mut self, id: Id, status: u16) {
        self.leave_queue(id);
        self.tasks.push_front(Task::Refuse(id, status));
    }

    fn leave_queue(&mut self, id: Id) {
        let Some(exchange) = self.table.get_mut(id) else { return };
        match exchange.place {
            Place::Queued => _ = self.queue.iter().position(|&queued| queued == id).map(|at| self.queue.remove(at)),
            Place::Arriving => {}
            _ => return,
        }
        exchange.place = Place::Released;
    }

    pub fn can_admit(&self) -> bool {
        !self.queue.is_empty() && self.running < self.limits.max_concurrency
    }

    /// The next request for the host. Its timer is left unset, since most are released before it could matter.
    pub fn admit(&mut self) -> Option<Id> {
        let id = self.queue.pop_front()?;
        let exchange = self.table.get_mut(id)?;
        exchange.place = Place::Running;
        exchange.deadline = self.now + self.limits.timeout;
        self.running += 1;
        Some(id)
    }

    /// Frees its place for another request, unless too many have done so.
    pub fn make_long_lived(&mut self, id: Id) -> bool {
        let room = self.long_lived < self.limits.max_long_lived;
        if let Some(exchange) = self.table.get_mut(id).filter(|exchange| room && exchange.place == Place::Running) {
            exchange.place = Place::LongLived;
            self.running -= 1;
            self.long_lived += 1;
        }
        room
    }

    pub fn set_deadline(&mut self, id: Id, after: Micros) {
        if let Some(exchange) = self.table.get_mut(id) {
            exchange.deadline = self.now + after;
            self.set_timer(id);
        }
    }

    pub fn set_timer(&mut self, id: Id) {
        if let Some(exchange) = self.table.get_mut(id) {
            self.timers.set(Owner::Exchange(id), &mut exchange.timer, exchange.deadline);
        }
    }

    /// The connection has sent all of the reply, or never will.
    pub fn detach(&mut self, id: Id) {
        self.leave_queue(id);
        let Some(exchange) = self.table.get_mut(id).filter(|exchange| exchange.connection.is_some()) else { return };
        exchange.connection = None;
        exchange.gzip = None;
        if let Some(log) = &mut self.log {
            let Exchange { head, origin, sent: bytes, .. } = &*exchange;
            let client = self.proxies.client(origin, head.fields());
            // 499 is what nginx logs for a client that left before the reply.
            let status = if exchange.status == 0 { 499 } else { exchange.status };
            log.add(&Entry { head, client, status, bytes: *bytes, took: self.now - exchange.started });
        }
        if exchange.place == Place::Released {
            return self.remove(id);
        }
        let was = std::mem::replace(&mut exchange.sending, Sending::Done);
        if !matches!(was, Sending::Done | Sending::File(_)) {
            self.events.push_back(Event::Gone(id));
        } else if exchange.awaits_input || exchange.awaits_room {
            self.events.push_back(Event::Ready(id));
        }
        // What the host still does after a stream is timed again.
        if matches!(was, Sending::WebSocket) {
            self.set_deadline(id, LAST_WORDS);
        } else if std::mem::take(&mut exchange.is_event_stream) || exchange.deadline >= NEVER {
            self.set_deadline(id, self.limits.timeout);
        }
    }

    /// The host is done.
    pub fn release(&mut self, id: Id) {
        let Some(exchange) = self.table.get_mut(id) else { return };
        match std::mem::replace(&mut exchange.place, Place::Released) {
            Place::Running => self.running -= 1,
            Place::LongLived => self.long_lived -= 1,
            _ => {}
        }
        exchange.deadline = NEVER;
        if exchange.connection.is_none() {
            self.remove(id);
        }
    }

    fn remove(&mut self, id: Id) {
        if let Some(exchange) = self.table.get_mut(id) {
            self.timers.clear(Owner::Exchange(id), &mut exchange.timer);
            self.table.remove(id);
        }
    }
}
