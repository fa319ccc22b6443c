//! A request and its reply, between the connection that carries them and the host that answers.
//!
//! The two let go independently, and an exchange ends when both have:
//!
//! ```text
//! host:        Arriving [-> Routing] -> Queued -> Running [-> LongLived] -> Released
//! connection:  attached -------------------------------------> detached, once the reply is out or cannot go out
//! ```
//!
//! Nothing here calls a connection or the host. It leaves a `Task` for the one and an `Event` for the other.

use std::collections::VecDeque;

use super::batch::Batching;
use super::buffer::Buffer;
use super::error::Error;
use super::file::Part;
use super::gzip::{Encoders, Gzip};
use super::head::Head;
use super::limits::Limits;
use super::log::{AccessLog, Entry};
use super::origin::{Origin, Proxies};
use super::reply::{Date, Reply};
use super::rules::{Edits, RequestView};
use super::site::Script;
use super::stats::ReplyStats;
use super::table::{Id, Table};
use super::timers::{Micros, NEVER, Owner, SECOND, Timer, Timers};

/// The host's time to answer the messages that came before a WebSocket's close, and again to finish after it.
pub const CLOSE_GRACE: Micros = SECOND;
/// A write that comes within this of the one before is from a loop that does not wait.
const RAPID: Micros = 25;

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
    /// There is something for the error log.
    Notice,
}

pub enum Task {
    Pump(Id),
    Refuse(Id, Error),
    /// Send the next slice of its file, or the head that was held back.
    Continue(Id),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Arriving,
    /// The server is to see whether it can answer by itself.
    Routing,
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
    /// When the host finished a streamed reply.
    pub finished: Option<Micros>,
    pub timer: Timer,
    /// The number of the site, and the script that the path has led to.
    pub script: Option<(usize, Box<Script>)>,
    pub edits: Option<Box<Edits>>,

    pub body: Buffer,
    pub received: u64,
    pub body_complete: bool,
    pub messages: Messages,
    /// Why the WebSocket closed.
    pub close_code: Option<u16>,
    pub awaits_input: bool,

    pub sending: Sending,
    pub status: u16,
    pub error: Option<Error>,
    pub sent: u64,
    /// The bytes that are left of the length that a stream declared.
    pub remaining: Option<u64>,
    pub gzip: Option<Box<Gzip>>,
    pub is_event_stream: bool,
    /// The bytes that the host has written since it last waited for room.
    pub burst: usize,
    pub awaits_room: bool,
    last_write: Micros,
    /// How many short writes in a row have followed the one before at once.
    rapid_writes: u8,
}

impl Exchange {
    pub fn view(&self, proxies: &Proxies) -> RequestView<'_> {
        RequestView { head: &self.head, origin: &self.origin, client: proxies.client(&self.origin, self.head.fields()) }
    }

    pub fn note_write(&mut self, length: usize, now: Micros) {
        let is_rapid = length <= 4096 && now - std::mem::replace(&mut self.last_write, now) <= RAPID;
        self.rapid_writes = if is_rapid { self.rapid_writes.saturating_add(1) } else { 0 };
        self.sent += length as u64;
        // A short one still costs a system call.
        self.burst += length.max(2048);
    }

    /// Returns true if the host is writing short pieces in a loop, so that the next is likely to follow at once.
    /// Events and the slices of a file are never put off.
    pub fn is_writing_rapidly(&self) -> bool {
        self.rapid_writes >= 4 && matches!(self.sending, Sending::Stream) && !self.is_event_stream
    }
}

/// What all the connections of a server share.
pub struct Exchanges {
    pub limits: Limits,
    pub proxies: Proxies,
    pub log: Option<AccessLog>,
    pub stats: ReplyStats,
    pub now: Micros,
    pub date: Date,
    pub draining_since: Micros,
    pub timers: Timers,
    pub table: Table<Exchange>,
    pub events: VecDeque<Event>,
    pub tasks: VecDeque<Task>,
    /// True if each request is routed before it is queued.
    pub has_front: bool,
    pub arrived: VecDeque<Id>,
    pub queue: VecDeque<Id>,
    pub running: usize,
    pub long_lived: usize,
    /// The memory of the connections' buffers and requests.
    pub buffered: usize,
    pub encoders: Encoders,
    pub batching: Batching,
}

impl Exchanges {
    pub fn new(limits: Limits, proxies: Proxies, log: Option<AccessLog>) -> Self {
        Self {
            limits,
            proxies,
            log,
            stats: ReplyStats::default(),
            now: 0,
            date: Date::default(),
            draining_since: NEVER,
            timers: Timers::default(),
            table: Table::default(),
            events: VecDeque::new(),
            tasks: VecDeque::new(),
            has_front: false,
            arrived: VecDeque::new(),
            queue: VecDeque::new(),
            running: 0,
            long_lived: 0,
            buffered: 0,
            encoders: Encoders::default(),
            batching: Batching::default(),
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
            finished: None,
            timer: Timer::default(),
            script: None,
            edits: None,
            body: Buffer::default(),
            received: 0,
            body_complete: false,
            messages: Messages::default(),
            close_code: None,
            awaits_input: false,
            sending: Sending::Nothing,
            status: 0,
            error: None,
            sent: 0,
            remaining: None,
            gzip: None,
            is_event_stream: false,
            burst: 0,
            awaits_room: false,
            last_write: 0,
            rapid_writes: 0,
        })
    }

    /// Takes a piece of the body, which may be empty. Fails if the request is to be refused.
    pub fn receive(&mut self, id: Id, data: &[u8], end: bool) -> Result<(), Error> {
        let Some(exchange) = self.table.get_mut(id) else { return Ok(()) };
        exchange.received += data.len() as u64;
        if exchange.received > self.limits.max_body {
            return Err(Error::BodyTooLarge);
        }
        exchange.body.push(data);
        exchange.body_complete = end;
        if exchange.place == Place::Arriving && (end || exchange.body.len() >= self.limits.body_buffer) {
            if !self.has_front {
                return self.enqueue(id);
            }
            exchange.place = Place::Routing;
            self.arrived.push_back(id);
        } else if end || !data.is_empty() {
            self.note_input(id);
        }
        Ok(())
    }

    /// Returns true if a further request would get 503.
    pub fn is_full(&self) -> bool {
        self.running + self.queue.len() >= self.limits.max_concurrency.saturating_add(self.limits.max_queue)
    }

    /// Puts a request in line for the host. Fails if the queue is full.
    pub fn enqueue(&mut self, id: Id) -> Result<(), Error> {
        if self.is_full() {
            return Err(Error::QueueFull);
        }
        let Some(exchange) = self.table.get_mut(id) else { return Ok(()) };
        exchange.place = Place::Queued;
        self.queue.push_back(id);
        if self.running + self.queue.len() > self.limits.max_concurrency {
            self.set_deadline(id, self.limits.timeout);
        }
        Ok(())
    }

    /// The memory that a request takes here. Over HTTP/2 that can be far more than its client has sent.
    pub fn weight(&self, id: Id) -> usize {
        self.table.get(id).map_or(0, |it| size_of::<Exchange>() + it.head.text().len() + it.body.capacity())
    }

    /// Returns true if more of the body is to be read.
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
        exchange.burst = 0;
        match exchange.sending {
            Sending::File(_) => self.tasks.push_back(Task::Continue(id)),
            _ => self.events.push_back(Event::Ready(id)),
        }
    }

    /// Has the server answer with the error by itself, or cut the reply if that has begun.
    pub fn refuse(&mut self, id: Id, error: Error) {
        self.leave_queue(id);
        self.tasks.push_front(Task::Refuse(id, error));
    }

    fn leave_queue(&mut self, id: Id) {
        let Some(exchange) = self.table.get_mut(id) else { return };
        match exchange.place {
            Place::Queued => {
                if let Some(at) = self.queue.iter().position(|&queued| queued == id) {
                    self.queue.remove(at);
                }
            }
            Place::Arriving | Place::Routing => {}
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
        // 499 is what nginx logs for a client that left before the reply.
        let status = if exchange.status == 0 { 499 } else { exchange.status };
        let took = self.now - exchange.started;
        self.stats.add(status, (status != 101 && !exchange.is_event_stream).then_some(took));
        if let Some(log) = &mut self.log {
            let RequestView { head, client, .. } = exchange.view(&self.proxies);
            log.add(&Entry { head, client, status, error: exchange.error, bytes: exchange.sent, took });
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
            self.set_deadline(id, CLOSE_GRACE);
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
