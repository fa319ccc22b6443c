//! One client's connection: the protocol that it speaks now, and how it ends.
//!
//! ```text
//! Http1 [-> Http2 | WebSocket] -> Closing
//! ```
//!
//! `settle()` must follow every other call.

use super::edges::Edges;
use super::exchange::{Exchanges, Task};
use super::h1::Http1;
use super::h2::Http2;
use super::protocol::{Close, Link, Transition};
use super::reply::Reply;
use super::table::Id;
use super::timers::{Micros, NEVER, Owner, ProgressTimer, SECOND, Timer};
use super::websocket::WebSocket;

/// The silence after which a peer is taken to have stopped sending.
const LINGER: Micros = 2 * SECOND;

pub enum Protocol {
    Http1(Http1),
    Http2(Box<Http2>),
    WebSocket(WebSocket),
    Closing(Closing),
}

pub struct Closing {
    how: Close,
    /// When FIN was sent, and when the peer was last heard since.
    ended: Option<(Micros, Micros)>,
}

impl Closing {
    fn transition(&mut self, link: &mut Link, all: &Exchanges) -> Transition {
        let transport = &mut link.transport;
        if self.how != Close::Now && transport.backlog() > 0 {
            return Transition::Stay { again: transport.has_input(), deadline: NEVER };
        }
        if matches!(self.how, Close::Now | Close::Flush) || transport.has_ended() {
            return Transition::Close(Close::Now);
        }
        let (ended, heard) = *self.ended.get_or_insert_with(|| {
            transport.end_writing();
            (all.now, all.now)
        });
        Transition::Stay {
            again: transport.has_input(),
            deadline: (heard + LINGER).min(ended + all.limits.body_timeout),
        }
    }
}

pub struct Connection {
    pub link: Link,
    pub protocol: Protocol,
    timer: Timer,
    sending: ProgressTimer,
    /// Its share of `Exchanges::buffered`.
    pub buffered: usize,
    /// A `Task::Pump` for it is waiting.
    pub scheduled: bool,
    /// Most connections never fill their socket, and would only be woken for nothing.
    watches_writes: bool,
}

impl Connection {
    pub fn new(link: Link, now: Micros) -> Self {
        let (protocol, timer, sending) = (Protocol::Http1(Http1::new(now)), Timer::default(), ProgressTimer::default());
        Self { link, protocol, timer, sending, buffered: 0, scheduled: false, watches_writes: false }
    }

    pub fn schedule(&mut self, all: &mut Exchanges) {
        if std::mem::replace(&mut self.scheduled, true) {
            return;
        }
        if self.link.transport.is_batching() {
            all.tasks.push_front(Task::Pump(self.link.id));
        } else {
            all.tasks.push_back(Task::Pump(self.link.id));
        }
    }

    pub fn pump(&mut self, all: &mut Exchanges, scratch: &mut [u8]) {
        let link = &mut self.link;
        link.transport.flush();
        match &mut self.protocol {
            Protocol::Http1(http) => http.pump(link, all, scratch),
            Protocol::Http2(http) => http.pump(link, all, scratch),
            Protocol::WebSocket(socket) => socket.pump(link, all, scratch),
            Protocol::Closing(closing) => {
                if !link.transport.read(scratch).is_empty() {
                    closing.ended = closing.ended.map(|(ended, _)| (ended, all.now));
                }
            }
        }
    }

    fn transition(&mut self, all: &Exchanges) -> Transition {
        let link = &mut self.link;
        self.sending.watch(link.transport.is_blocked(), link.transport.sent(), all.now);
        match &mut self.protocol {
            _ if link.transport.is_broken() => Transition::Close(Close::Now),
            Protocol::Http1(http) => http.transition(link, all),
            Protocol::Http2(http) => http.transition(link, all),
            Protocol::WebSocket(socket) => socket.transition(link, all),
            Protocol::Closing(closing) => closing.transition(link, all),
        }
    }

    /// Does what the protocol asks. Returns false once the connection is to be dropped.
    pub fn settle(&mut self, all: &mut Exchanges, edges: &Edges) -> bool {
        let id = self.link.id;
        let (again, deadline) = loop {
            match (self.transition(all), &mut self.protocol) {
                (Transition::Stay { again, deadline }, _) => break (again, deadline),
                (Transition::Http2, Protocol::Http1(http)) => {
                    self.protocol = Protocol::Http2(Box::new(Http2::new(http.take_input(), all)));
                }
                (Transition::Close(how), _) if how != Close::Now => self.close(how, all),
                _ => {
                    self.close(Close::Now, all);
                    all.timers.clear(Owner::Connection(id), &mut self.timer);
                    all.buffered -= self.buffered;
                    return false;
                }
            }
        };
        if self.link.transport.is_blocked() && !self.watches_writes {
            self.watches_writes = edges.add_writes(&self.link.transport, id).is_ok();
        }
        let buffered = self.link.transport.buffered()
            + match &self.protocol {
                Protocol::Http1(http) => http.buffered(all),
                Protocol::Http2(http) => http.buffered(),
                Protocol::WebSocket(socket) => socket.buffered(all),
                Protocol::Closing(_) => 0,
            };
        all.buffered = all.buffered + buffered - std::mem::replace(&mut self.buffered, buffered);
        if again {
            self.schedule(all);
        }
        let deadline = deadline.min(self.sending.deadline(all.limits.send_timeout));
        all.timers.set(Owner::Connection(id), &mut self.timer, deadline);
        true
    }

    fn close(&mut self, how: Close, all: &mut Exchanges) {
        self.link.transport.end_batch();
        match &self.protocol {
            Protocol::Http1(http) => {
                if let Some(id) = http.exchange() {
                    all.detach(id);
                }
            }
            Protocol::Http2(http) => {
                for id in http.exchanges() {
                    all.detach(id);
                }
            }
            Protocol::WebSocket(socket) => all.detach(socket.exchange),
            Protocol::Closing(_) => {}
        }
        if matches!(how, Close::Flush | Close::Linger) {
            self.link.transport.notify_close();
        }
        self.protocol = Protocol::Closing(Closing { how, ended: None });
    }

    /// Drops the connection with what it has not sent, which the kernel would otherwise go on holding.
    pub fn abort(&mut self, all: &mut Exchanges) {
        self.link.transport.reset_on_close();
        self.close(Close::Now, all);
    }

    /// Handles the connection's timer. The deadline may have moved on since that was set.
    pub fn expire(&mut self, all: &mut Exchanges, scratch: &mut [u8]) {
        all.timers.clear(Owner::Connection(self.link.id), &mut self.timer);
        // The time may have been lost here, and not by the peer: look before blaming it.
        for looked in [false, true] {
            let Transition::Stay { deadline, .. } = self.transition(all) else { return };
            let is_unread = self.sending.deadline(all.limits.send_timeout) <= all.now;
            if deadline > all.now && !is_unread {
                return;
            }
            if !looked {
                self.link.transport.assume_ready();
                self.pump(all, scratch);
            } else if is_unread {
                return self.abort(all);
            }
        }
        match &mut self.protocol {
            Protocol::Http1(http) => http.expire(&mut self.link, all),
            Protocol::Http2(http) => http.expire(all),
            Protocol::WebSocket(socket) => socket.expire(&mut self.link, all),
            Protocol::Closing(closing) => closing.how = Close::Now,
        }
    }

    /// Returns the number of an exchange's bytes that the kernel has not been given.
    pub fn backlog(&self, id: Id) -> usize {
        match &self.protocol {
            Protocol::Http2(http) => http.backlog(id),
            _ => self.link.transport.backlog(),
        }
    }

    /// Sends a piece of the reply's body, after its head if that is given.
    pub fn send(
        &mut self,
        id: Id,
        head: Option<&Reply>,
        data: &[u8],
        end: bool,
        all: &mut Exchanges,
        out: &mut Vec<u8>,
    ) {
        match (&mut self.protocol, head) {
            (Protocol::Http1(http), Some(head)) => http.send_head(head, data, end, &mut self.link, all, out),
            (Protocol::Http1(http), None) => http.send_data(data, end, &mut self.link, all, out),
            (Protocol::Http2(http), Some(head)) => http.send_head(id, head, data, end, all),
            (Protocol::Http2(http), None) => http.send_data(id, data, end),
            _ => {}
        }
    }

    pub fn hint(&mut self, id: Id, hints: &Reply) {
        match &mut self.protocol {
            Protocol::Http1(http) => http.hint(hints, &mut self.link),
            Protocol::Http2(http) => http.hint(id, hints),
            _ => {}
        }
    }

    pub fn cut(&mut self, id: Id) {
        match &mut self.protocol {
            Protocol::Http1(http) => http.cut(&self.link),
            Protocol::Http2(http) => http.cut(id),
            _ => {}
        }
    }
}
