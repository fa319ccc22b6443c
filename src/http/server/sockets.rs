//! The host's side of a WebSocket.

use std::io::IoSlice;

use super::bodies::Input;
use super::replies::{Begun, Failed};
use super::state::Server;
use crate::http::connection::Protocol;
use crate::http::error::Error;
use crate::http::exchange::{CLOSE_GRACE, Event, Message, Sending};
use crate::http::limits::HIGH_WATER;
use crate::http::reply::Reply;
use crate::http::table::Id;
use crate::http::timers::NEVER;
use crate::http::websocket::frames::{self, Kind};
use crate::http::websocket::{WebSocket, handshake};

impl Server {
    /// Opens the WebSocket, with the headers of `reply`; or refuses a request that does not ask for one rightly.
    pub fn upgrade(&mut self, id: Id, reply: &mut Reply) -> Result<Begun, Failed> {
        self.call(|server| {
            server.unanswered(id)?;
            let exchange = server.all.table.get(id).ok_or(Failed::Gone)?;
            let verdict = handshake::accept(&exchange.head, reply)
                .and(if exchange.body_complete { Ok(()) } else { Err(Error::InvalidWebSocketHandshake) })
                .and_then(|()| if server.all.make_long_lived(id) { Ok(()) } else { Err(Error::TooManyLongLived) });
            if let Err(error) = verdict {
                server.refuse(id, error, None);
                return Ok(Begun::Done);
            }
            let exchange = server.all.table.get_mut(id).ok_or(Failed::Gone)?;
            (exchange.sending, exchange.status, exchange.deadline) = (Sending::WebSocket, 101, NEVER);
            server.with_connection_of(id, |connection, all, out| {
                connection.send(id, Some(reply), b"", false, all, out);
                if let Protocol::Http1(http) = &mut connection.protocol {
                    connection.protocol = Protocol::WebSocket(WebSocket::new(id, http.take_input(), all.now));
                }
            });
            if server.all.is_draining() {
                server.end_long_lived(id);
            }
            Ok(Begun::Open)
        })
    }

    /// The messages that came before a close are still given after it.
    pub fn receive(&mut self, id: Id) -> Input<Message> {
        let Some(exchange) = self.all.table.get_mut(id) else { return Input::End };
        let was_full = exchange.messages.weight() >= HIGH_WATER;
        let input = match exchange.messages.pop() {
            Some(message) => Input::Data(message),
            None if exchange.connection.is_some() => Input::Wait,
            None => Input::End,
        };
        exchange.awaits_input = matches!(input, Input::Wait);
        if exchange.connection.is_none() && matches!(input, Input::Data(_)) {
            // It may be far behind, and is to see them all.
            self.call(|server| server.all.set_deadline(id, CLOSE_GRACE));
            return input;
        }
        let protocol = exchange.connection.and_then(|id| self.connections.get(id)).map(|it| &it.protocol);
        if was_full || matches!(protocol, Some(Protocol::WebSocket(socket)) if socket.is_ending()) {
            self.schedule_pump(id);
            self.arm_wakeups();
        }
        input
    }

    /// Asks for an event once `receive()` would not say to wait.
    pub fn await_message(&mut self, id: Id) {
        let Some(exchange) = self.all.table.get_mut(id) else { return };
        let is_closed = exchange.connection.is_none();
        exchange.awaits_input = !is_closed && exchange.messages.weight() == 0;
        if exchange.awaits_input {
            return;
        }
        self.call(|server| {
            server.all.events.push_back(Event::Ready(id));
            if is_closed {
                server.all.set_deadline(id, CLOSE_GRACE);
            }
        });
    }

    /// Takes all of the message; or, as `has_room()` says, none. Text must be UTF-8.
    pub fn send(&mut self, id: Id, message: &[u8], binary: bool) -> Result<bool, Failed> {
        if !self.has_room(id)? {
            return Ok(false);
        }
        self.call(|server| {
            server.flush_broadcasts(id);
            let exchange =
                server.all.table.get_mut(id).filter(|exchange| matches!(exchange.sending, Sending::WebSocket));
            let exchange = exchange.ok_or(Failed::Gone)?;
            exchange.note_write(message.len(), server.all.now);
            let is_followed = exchange.messages.weight() > 0;
            let sent = server.with_connection_of(id, |connection, all, out| {
                out.clear();
                frames::header(out, if binary { Kind::Binary } else { Kind::Text }, message.len());
                let batch = if is_followed { all.batching.lend(connection.link.id) } else { None };
                connection.link.transport.write_batched(batch, out, message, b"");
            });
            sent.map(|()| true).ok_or(Failed::Gone)
        })
    }

    /// Returns false if a close frame cannot carry the code or the reason.
    pub fn close(&mut self, id: Id, code: u16, reason: &[u8]) -> bool {
        let is_valid =
            frames::is_close_code(code) && reason.len() + 2 <= frames::MAX_CONTROL && str::from_utf8(reason).is_ok();
        if is_valid {
            self.call(|server| server.close_socket(id, code, reason));
        }
        is_valid
    }

    /// Returns None while the WebSocket is open.
    pub fn close_code(&self, id: Id) -> Option<u16> {
        self.all.table.get(id).map_or(Some(frames::NORMAL), |exchange| {
            exchange.close_code.or(exchange.connection.is_none().then_some(frames::ABNORMAL))
        })
    }

    pub(super) fn close_socket(&mut self, id: Id, code: u16, reason: &[u8]) {
        self.flush_broadcasts(id);
        self.with_connection_of(id, |connection, all, _| {
            if let Protocol::WebSocket(socket) = &mut connection.protocol {
                socket.close(code, reason, &mut connection.link, all);
            }
        });
    }

    /// Sends `message` to each of these WebSockets, over the next turns.
    pub fn broadcast(&mut self, ids: Vec<Id>, message: &[u8], binary: bool) {
        self.broadcasts.add(ids, if binary { Kind::Binary } else { Kind::Text }, message);
        self.arm_wakeups();
    }

    /// The memory of the broadcasts that have not gone out. Whoever adds to them bounds it.
    pub fn broadcast_backlog(&self) -> usize {
        self.broadcasts.backlog()
    }

    pub(super) fn broadcast_some(&mut self) {
        let Some(mut broadcast) = self.broadcasts.take() else { return };
        for _ in 0..32 {
            let Some(id) = broadcast.next() else { break };
            self.deliver(id, &broadcast.frames);
        }
        self.broadcasts.put_back(broadcast);
    }

    /// Sends one WebSocket its pending broadcasts, which the host's own message or close must not overtake.
    fn flush_broadcasts(&mut self, id: Id) {
        let frames = self.broadcasts.take_for(id);
        if !frames.is_empty() {
            self.deliver(id, &frames);
        }
    }

    /// A client that has fallen too far behind is dropped.
    #[inline]
    fn deliver(&mut self, id: Id, frames: &[u8]) {
        let Some(exchange) = self.all.table.get_mut(id).filter(|it| matches!(it.sending, Sending::WebSocket)) else {
            return;
        };
        exchange.sent += frames.len() as u64;
        let Some(connection) = exchange.connection.and_then(|id| self.connections.get_mut(id)) else { return };
        let (all, transport) = (&mut self.all, &mut connection.link.transport);
        let is_short = all.buffered > all.limits.max_buffered;
        let most = if is_short { all.limits.max_backlog.min(HIGH_WATER) } else { all.limits.max_backlog };
        if transport.backlog() > most {
            connection.abort(all);
        } else {
            transport.write(&[IoSlice::new(frames)]);
            // A write that the kernel took whole has changed nothing that needs settling.
            if transport.backlog() == 0 && !transport.is_broken() {
                return;
            }
        }
        self.with_connection_of(id, |_, _, _| {});
    }
}
