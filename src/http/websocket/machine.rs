//! An open WebSocket. It answers pings and notices a close whether or not the host is receiving, until the messages
//! that wait for the host fill their buffer.

use std::io::IoSlice;
use std::mem;

use super::frames::{self, Decoder, Kind, Received};
use crate::http::buffer::Buffer;
use crate::http::exchange::{CLOSE_GRACE, Exchanges};
use crate::http::limits::HIGH_WATER;
use crate::http::protocol::{Close, Link, Transition};
use crate::http::table::Id;
use crate::http::timers::Micros;

pub struct WebSocket {
    pub exchange: Id,
    input: Buffer,
    unexamined: bool,
    decoder: Decoder,
    /// When the peer was last heard or pinged, or `ending` was set.
    since: Micros,
    pinged: bool,
    /// The code to close with, once the host has dealt with what came before.
    ending: Option<u16>,
    close: Option<Close>,
}

impl WebSocket {
    pub fn new(exchange: Id, input: Buffer, now: Micros) -> Self {
        let (unexamined, decoder) = (!input.is_empty(), Decoder::default());
        Self { exchange, input, unexamined, decoder, since: now, pinged: false, ending: None, close: None }
    }

    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    /// Messages count only once they fill their buffer, since only then does this hear that the host has taken one.
    pub fn buffered(&self, all: &Exchanges) -> usize {
        let waiting = all.table.get(self.exchange).map(|exchange| exchange.messages.weight());
        self.input.capacity() + self.decoder.buffered() + waiting.filter(|weight| *weight >= HIGH_WATER).unwrap_or(0)
    }

    fn wants_input(&self, all: &Exchanges) -> bool {
        let has_room = all.table.get(self.exchange).is_some_and(|exchange| exchange.messages.weight() < HIGH_WATER);
        has_room && self.ending.is_none() && self.close.is_none()
    }

    pub fn pump(&mut self, link: &mut Link, all: &mut Exchanges, scratch: &mut [u8]) {
        if link.transport.backlog() < HIGH_WATER {
            all.note_room(self.exchange);
        }
        if self.wants_input(all) {
            let mut data = if mem::take(&mut self.unexamined) { &[] } else { link.transport.read(scratch) };
            if !data.is_empty() {
                (self.since, self.pinged) = (all.now, false);
            }
            if self.input.is_empty() {
                self.take(&mut data, link, all);
                self.input.push(data);
            } else {
                let mut input = mem::take(&mut self.input);
                input.push(data);
                let mut rest = &input[..];
                self.take(&mut rest, link, all);
                input.consume(input.len() - rest.len());
                self.input = input;
            }
            if link.transport.has_ended() && self.wants_input(all) {
                self.end(frames::ABNORMAL, link, all);
            }
        } else if let Some(code) = self.ending
            && all.table.get(self.exchange).is_none_or(|exchange| exchange.awaits_input)
        {
            self.close(code, b"", link, all);
        }
    }

    fn take(&mut self, input: &mut &[u8], link: &mut Link, all: &mut Exchanges) {
        let mut pongs = Vec::new();
        let ending = loop {
            if !self.wants_input(all) {
                self.unexamined = !input.is_empty();
                break None;
            }
            match self.decoder.take(input, all.limits.max_message) {
                Ok(None) => break None,
                Ok(Some(Received::Message(message))) => {
                    if let Some(exchange) = all.table.get_mut(self.exchange) {
                        exchange.messages.push(message);
                    }
                    all.note_input(self.exchange);
                }
                Ok(Some(Received::Ping(data))) => frames::append(&mut pongs, Kind::Pong, &data),
                Ok(Some(Received::Other)) => {}
                Ok(Some(Received::Close(code))) | Err(code) => break Some(code),
            }
        };
        // Otherwise a peer that pings and never reads would fill the memory.
        if link.transport.backlog() < all.limits.max_message.max(all.limits.max_backlog) {
            link.transport.write(&[IoSlice::new(&pongs)]);
        }
        if let Some(code) = ending {
            self.end(code, link, all);
        }
    }

    fn end(&mut self, code: u16, link: &mut Link, all: &mut Exchanges) {
        (self.ending, self.since) = (Some(code), all.now);
        if all.table.get(self.exchange).is_none_or(|exchange| exchange.messages.weight() == 0) {
            self.close(code, b"", link, all);
        }
    }

    pub fn close(&mut self, code: u16, reason: &[u8], link: &mut Link, all: &mut Exchanges) {
        if self.close.is_some() {
            return;
        }
        let (code, reason) = self.ending.map_or((code, reason), |code| (code, b""));
        if let Some(exchange) = all.table.get_mut(self.exchange) {
            exchange.close_code = Some(code);
        }
        self.close = Some(if code == frames::ABNORMAL { Close::Now } else { Close::Linger });
        let mut frame = Vec::new();
        match code {
            frames::ABNORMAL => {}
            frames::NO_STATUS => frames::append(&mut frame, Kind::Close, b""),
            _ => frames::append(&mut frame, Kind::Close, &[&code.to_be_bytes(), reason].concat()),
        }
        link.transport.write(&[IoSlice::new(&frame)]);
    }

    pub fn transition(&self, link: &Link, all: &Exchanges) -> Transition {
        let has_input = self.unexamined || link.transport.has_input() || link.transport.has_ended();
        self.close.map_or_else(
            || Transition::Stay {
                again: has_input && self.wants_input(all),
                deadline: self.since + if self.ending.is_some() { CLOSE_GRACE } else { all.limits.ping_interval },
            },
            Transition::Close,
        )
    }

    pub fn expire(&mut self, link: &mut Link, all: &mut Exchanges) {
        // A pong is not owed while the ping is stuck behind other data, nor seen while nothing is read.
        if self.ending.is_some() || (self.pinged && self.wants_input(all) && !link.transport.is_blocked()) {
            return self.close(frames::ABNORMAL, b"", link, all);
        }
        let mut frame = Vec::new();
        frames::append(&mut frame, Kind::Ping, b"");
        link.transport.write(&[IoSlice::new(&frame)]);
        (self.since, self.pinged) = (all.now, self.wants_input(all) && !link.transport.is_blocked());
    }
}
