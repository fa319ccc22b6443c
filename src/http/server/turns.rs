//! How the host drives a server: `begin_turn()` when its descriptor is readable, then `next()` until there is no more.
//!
//! A connection is read only when `next()` comes to it, so a request that is answered at once is read, handled and
//! written while its socket is in the cache, and is the only one in memory.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::RawFd;

use rustls::ServerConnection;

use super::migration::Migration;
use super::state::Server;
use crate::http::connection::Connection;
use crate::http::error::Error;
use crate::http::exchange::{Event, Place, Sending, Task};
use crate::http::origin::{Address, Origin};
use crate::http::protocol::Link;
use crate::http::table::Id;
use crate::http::timers::{MILLISECOND, NEVER, Owner};
use crate::http::transport::Transport;
use crate::http::websocket::frames;
use crate::sys::stream::Stream;

/// The length of a turn. After it the host does its other work, and epoll is asked again.
const TURN: u64 = MILLISECOND;

impl Server {
    /// Takes up to `most` connections from a listener, and returns how many. Fails if it can take none for now.
    ///
    /// They speak TLS if the server has a certificate, unless `is_plain`.
    pub fn accept(&mut self, listener: RawFd, most: usize, is_plain: bool) -> io::Result<usize> {
        self.take_connections(most, is_plain, || Stream::accept(listener))
    }

    /// Lets a thread pass idle connections into the queue of `entrance` while the host is stuck.
    pub fn migrate_through(&mut self, entrance: File) -> io::Result<()> {
        self.migration = Some(Migration::start(&self.edges, entrance)?);
        Ok(())
    }

    /// Does as `accept()`, for the other end of that queue.
    pub fn adopt(&mut self, queue: RawFd, most: usize) -> io::Result<usize> {
        self.take_connections(most, true, || Stream::take_passed(queue))
    }

    fn take_connections(
        &mut self,
        most: usize,
        is_plain: bool,
        next: impl Fn() -> io::Result<(Stream, Option<SocketAddr>)>,
    ) -> io::Result<usize> {
        self.read_clock();
        let mut taken = 0;
        let result = loop {
            if taken == most {
                break Ok(taken);
            }
            match self.accept_one(&next, is_plain) {
                Ok(()) => taken += 1,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) if taken > 0 || error.kind() == ErrorKind::WouldBlock => break Ok(taken),
                Err(error) => break Err(error),
            }
        };
        self.arm_wakeups();
        result
    }

    fn accept_one(
        &mut self,
        next: impl Fn() -> io::Result<(Stream, Option<SocketAddr>)>,
        is_plain: bool,
    ) -> io::Result<()> {
        if self.connections.len() >= self.all.limits.max_connections {
            return Err(io::Error::other(format!("there are {} already", self.connections.len())));
        }
        let (stream, peer) = next()?;
        let local = Address::of(peer.and_then(|_| stream.local_address()));
        if peer.is_some() {
            stream.send_without_delay();
        }
        let tls =
            self.tls.clone().filter(|_| !is_plain).map(ServerConnection::new).transpose().map_err(io::Error::other)?;
        let transport = Transport::new(stream, tls.map(Box::new));
        let peer = Address::of(peer);
        let origin = Origin { peer, local, tls: transport.is_tls(), proxied: self.all.proxies.trust(peer.ip) };
        let id = self.connections.insert(|id| Connection::new(Link { id, origin, transport }, self.all.now));
        let added = self.connections.get(id).map_or(Ok(()), |it| self.edges.add(&it.link.transport, id));
        self.with_connection(id, |connection, all, _, _| {
            if added.is_err() {
                connection.abort(all);
            }
        });
        added
    }

    pub fn begin_turn(&mut self) {
        self.read_clock();
        self.turn_ends = Some(self.all.now + TURN);
        self.woken = false;
        if let Some(migration) = &mut self.migration {
            migration.begin_turn(self.connections.len(), &self.all);
        }
        self.poll();
        if self.alarm <= self.all.now {
            self.alarm = NEVER;
        }
        self.set_last_timer();
        // The rest make the alarm ring at once.
        for _ in 0..256 {
            match self.all.timers.pop_due(self.all.now) {
                Some(Owner::Connection(id)) => {
                    _ = self.with_connection(id, |it, all, scratch, _| it.expire(all, scratch))
                }
                Some(Owner::Exchange(id)) => self.expire(id),
                None => break,
            }
        }
    }

    /// Returns true if any socket has changed.
    fn poll(&mut self) -> bool {
        self.front.router.disk.forget();
        let mut count = 0;
        for edge in self.edges.take() {
            count += 1;
            if let Some(connection) = self.connections.get_mut(edge.token) {
                connection.link.transport.note(edge);
                connection.schedule(&mut self.all);
            }
        }
        self.is_busy = count > 0;
        self.is_busy
    }

    fn set_last_timer(&mut self) {
        if let Some(id) = self.untimed.take().filter(|id| self.all.is_with_host(*id)) {
            self.all.set_timer(id);
            // The host may have spent a whole slice on it.
            self.read_clock();
        }
    }

    /// Returns the next event, or None at the end of the turn.
    pub fn next(&mut self) -> Option<Event> {
        self.set_last_timer();
        let ends = self.turn_ends?;
        // The host may have changed any file.
        self.front.router.disk.forget();
        loop {
            if self.front.router.notices.has_new() {
                return Some(Event::Notice);
            }
            if let Some(event) = self.all.events.pop_front() {
                self.is_busy = false;
                return Some(event);
            }
            // By the time at which the last step began or the last reply was sent, so each turn does something.
            if self.all.now > ends {
                break;
            }
            if self.all.can_admit() {
                self.untimed = self.all.admit();
                return self.untimed.map(Event::Request);
            }
            self.read_clock();
            if let Some(id) = self.all.arrived.pop_front() {
                self.route_arrival(id);
                continue;
            }
            if !self.is_batch_next() {
                self.end_batch();
            }
            match self.all.tasks.pop_front() {
                Some(Task::Pump(id)) => {
                    if let Some(migration) = &mut self.migration
                        && let Some(connection) = self.connections.get(id)
                    {
                        migration.pass_if_surplus(connection);
                    }
                    self.with_connection(id, |connection, all, scratch, _| {
                        connection.scheduled = false;
                        connection.pump(all, scratch);
                    });
                }
                Some(Task::Refuse(id, error)) => self.refuse(id, error, Some(Event::Gone(id))),
                Some(Task::Continue(id)) => self.resume(id),
                None if self.broadcasts.backlog() > 0 => self.broadcast_some(),
                // A new turn costs the host more than a request. It needs none while it has nothing else in hand.
                None if self.is_busy && self.all.running == 0 && self.poll() => {}
                None => break,
            }
        }
        // Busy connections must not starve the broadcasts.
        self.broadcast_some();
        self.end_turn();
        self.arm_wakeups();
        None
    }

    fn end_turn(&mut self) {
        self.turn_ends = None;
        self.end_batch();
    }

    /// Returns true if the next task takes a further request of the connection that has the batch.
    fn is_batch_next(&self) -> bool {
        matches!(self.all.tasks.front(), Some(&Task::Pump(id)) if self.all.batching.owner == Some(id))
    }

    /// Sends the batch. Its connection goes to the back of the line, so that an endless pipeline starves nobody.
    #[inline]
    fn end_batch(&mut self) {
        let Some(owner) = self.all.batching.owner else { return };
        if self.is_batch_next() {
            self.all.tasks.rotate_left(1);
        }
        self.all.batching.owner = None;
        self.with_connection(owner, |connection, _, _, _| connection.link.transport.end_batch());
    }

    /// Returns true if the host has had its time for the request. This is for a host that is kept from taking a turn.
    pub fn is_overdue(&self, id: Id) -> bool {
        let Some(exchange) = self.all.table.get(id) else { return false };
        let deadline = match exchange.finished {
            // `deadline` starts again only once the client has taken all of the stream, and that may need a turn.
            Some(finished) if exchange.connection.is_some() => finished + self.all.limits.timeout,
            _ if exchange.is_event_stream => return false,
            _ => exchange.deadline,
        };
        deadline <= self.clock()
    }

    fn expire(&mut self, id: Id) {
        let Some(exchange) = self.all.table.get_mut(id) else { return };
        self.all.timers.clear(Owner::Exchange(id), &mut exchange.timer);
        match exchange.place {
            _ if exchange.deadline > self.all.now => self.all.set_timer(id),
            Place::Queued => self.all.refuse(id, Error::QueueTimeout),
            _ if exchange.is_event_stream => self.keep_stream_alive(id),
            // The body has a timeout of its own.
            _ if exchange.awaits_input && exchange.connection.is_some() => {
                self.all.set_deadline(id, self.all.limits.timeout)
            }
            _ => {
                if !matches!(exchange.sending, Sending::File(_)) {
                    self.refuse(id, Error::HandlerTimeout, None);
                }
                self.all.events.push_back(Event::Timeout(id));
            }
        }
    }

    /// Asks every client to go: by `Connection: close`, by GOAWAY, by close code 1001, or by ending its event stream.
    pub fn drain(&mut self) {
        self.read_clock();
        self.all.draining_since = self.all.draining_since.min(self.all.now);
        for id in self.all.table.ids() {
            self.end_long_lived(id);
        }
        for id in self.connections.ids() {
            self.with_connection(id, |connection, all, _, _| connection.schedule(all));
        }
        self.arm_wakeups();
    }

    pub(super) fn end_long_lived(&mut self, id: Id) {
        match self.all.table.get(id) {
            Some(exchange) if matches!(exchange.sending, Sending::WebSocket) => {
                self.close_socket(id, frames::GOING_AWAY, b"")
            }
            Some(exchange) if exchange.is_event_stream => {
                _ = self.put(id, None, b"", true);
                self.all.events.push_back(Event::Gone(id));
            }
            _ => {}
        }
    }

    /// Answers each request that has no reply yet with `status`, and cuts unfinished replies. The host cannot go on.
    pub fn abandon(&mut self, status: u16) {
        self.drain();
        self.end_turn();
        for id in self.all.table.ids() {
            self.all.refuse(id, Error::FromHost(status));
            self.refuse(id, Error::FromHost(status), None);
        }
        for id in self.connections.ids() {
            self.with_connection(id, |connection, all, scratch, _| connection.pump(all, scratch));
        }
        self.arm_wakeups();
    }
}
