//! One request at a time: the next head is not looked at until the reply to this one has been written.
//! The replies to pipelined requests, and the pieces of a rapid stream, are written to a batch.
//!
//! A FIN does not say whether the client has left or has only half-closed. So the first byte of what it will be sent
//! next in any case goes out early, as a probe: a client that has left answers with a reset.

use std::io::{IoSlice, Write};
use std::mem;

use super::body::Body;
use super::parse::{Parsed, parse};
use crate::http::buffer::Buffer;
use crate::http::error::Error;
use crate::http::exchange::Exchanges;
use crate::http::fields;
use crate::http::head::{Head, Version};
use crate::http::limits::HIGH_WATER;
use crate::http::protocol::{self, Close, Link, Transition};
use crate::http::reply::Reply;
use crate::http::table::Id;
use crate::http::timers::{MILLISECOND, Micros, NEVER, ProgressTimer};

const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n";
/// A reply that comes within this needs no probe, and so arrives in one piece.
const PROBE_AFTER: Micros = 50 * MILLISECOND;

/// What the next byte to the client belongs to.
#[derive(PartialEq, Eq)]
enum Framing {
    Head,
    Sized,
    Chunked,
    UntilClose,
}

struct Current {
    id: Id,
    body: Body,
    received: u64,
    progress: ProgressTimer,
    /// No more is read of a request that has been refused.
    refused: bool,
    keep_alive: bool,
    is_http10: bool,
    framing: Framing,
    probed: bool,
}

pub struct Http1 {
    input: Buffer,
    /// True if `input` may hold something new to act on.
    unexamined: bool,
    current: Option<Current>,
    /// When the connection began, became idle, or got the first byte or the last of a head.
    since: Micros,
    fresh: bool,
    http2: bool,
    close: Option<Close>,
}

impl Http1 {
    pub fn new(now: Micros) -> Self {
        let input = Buffer::default();
        Self { input, unexamined: false, current: None, since: now, fresh: true, http2: false, close: None }
    }

    pub fn exchange(&self) -> Option<Id> {
        self.current.as_ref().map(|current| current.id)
    }

    /// Returns true between two requests, when nothing of the next has been read.
    pub fn is_idle(&self) -> bool {
        self.current.is_none() && self.input.is_empty() && self.close.is_none() && !self.http2
    }

    /// Returns true until its first request has begun.
    pub fn is_fresh(&self) -> bool {
        self.fresh
    }

    pub fn buffered(&self, all: &Exchanges) -> usize {
        self.input.capacity() + self.exchange().map_or(0, |id| all.weight(id))
    }

    /// Takes the input that belongs to the protocol that takes over.
    pub fn take_input(&mut self) -> Buffer {
        mem::take(&mut self.input)
    }

    fn wants_input(&self, link: &Link, all: &Exchanges) -> bool {
        match &self.current {
            _ if self.close.is_some() || self.http2 => false,
            None => link.transport.backlog() < HIGH_WATER,
            Some(current) => !current.body.is_complete() && !current.refused && all.has_room(current.id),
        }
    }

    pub fn pump(&mut self, link: &mut Link, all: &mut Exchanges, scratch: &mut [u8]) {
        if let Some(current) = self.current.as_ref().filter(|_| link.transport.backlog() < HIGH_WATER) {
            all.note_room(current.id);
        }
        if !self.wants_input(link, all) {
            return;
        }
        if !self.unexamined {
            let mut data = link.transport.read(scratch);
            if self.input.is_empty() {
                self.take(&mut data, link, all);
                if self.current.is_none() && !self.fresh && !data.is_empty() {
                    self.since = all.now;
                }
                self.input.push(data);
            } else {
                self.input.push(data);
                // A head that comes a byte at a time is not parsed for each, unless it is still short.
                let edge = self.input.len() <= 256 || self.input.len() >= all.limits.max_head;
                self.unexamined = !data.is_empty() && (edge || data.contains(&b'\n') || data.len() > 256);
            }
        }
        if mem::take(&mut self.unexamined) {
            let mut input = mem::take(&mut self.input);
            let mut rest = &input[..];
            self.take(&mut rest, link, all);
            input.consume(input.len() - rest.len());
            self.input = input;
        }
        if link.transport.has_ended() && self.wants_input(link, all) {
            self.refuse_or_close(Error::IncompleteBody, all);
        }
    }

    /// Takes a head if none is in hand, and then all that there is of its body.
    fn take(&mut self, input: &mut &[u8], link: &mut Link, all: &mut Exchanges) {
        if self.current.is_none() {
            while let [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] = input {
                *input = rest;
            }
            if self.fresh && link.transport.has_agreed_on_http2() {
                self.http2 = true;
                return;
            }
            let preface = &HTTP2_PREFACE[..HTTP2_PREFACE.len().min(input.len())];
            if input.is_empty() || (self.fresh && input.starts_with(preface)) {
                self.http2 = preface == HTTP2_PREFACE;
                return;
            }
            match parse(input, &all.limits) {
                Ok(None) => return,
                Ok(Some(parsed)) => {
                    *input = &input[parsed.length..];
                    self.begin(parsed, input.is_empty(), link, all);
                }
                Err(error) => self.begin_refusal(error, link, all),
            }
        }
        let Some(current) = self.current.as_mut().filter(|current| !current.refused) else { return };
        loop {
            let taken = current.body.take(input, all.limits.max_body - current.received).and_then(|data| {
                current.received += data.len() as u64;
                all.receive(current.id, data, current.body.is_complete())
            });
            if let Err(error) = taken {
                return self.refuse_or_close(error, all);
            }
            if input.is_empty() || current.body.is_complete() {
                return;
            }
        }
    }

    fn begin(&mut self, parsed: Parsed, is_waiting: bool, link: &mut Link, all: &mut Exchanges) {
        let is_http10 = parsed.head.version == Version::Http10;
        let (body, keep_alive) =
            parsed.directives.as_ref().map_or((Body::chunked(), false), |it| (it.body, it.keep_alive));
        self.current = Some(Current {
            id: all.open(link.id, link.origin, parsed.head),
            body,
            received: 0,
            progress: ProgressTimer::default(),
            refused: false,
            keep_alive,
            is_http10,
            framing: Framing::Head,
            probed: false,
        });
        (self.since, self.fresh) = (all.now, false);
        match parsed.directives {
            Err(error) => self.refuse_or_close(error, all),
            Ok(directives) if directives.expects_continue && is_waiting && !body.is_complete() => {
                link.transport.write(&[IoSlice::new(b"HTTP/1.1 100 Continue\r\n\r\n")]);
            }
            Ok(_) => {}
        }
    }

    fn begin_refusal(&mut self, error: Error, link: &mut Link, all: &mut Exchanges) {
        self.begin(Parsed { head: Head::unknown(), length: 0, directives: Err(error) }, false, link, all);
    }

    fn refuse_or_close(&mut self, error: Error, all: &mut Exchanges) {
        let Some(current) = &mut self.current else { return self.close = Some(Close::Flush) };
        current.refused = true;
        all.refuse(current.id, error);
    }

    pub fn transition(&mut self, link: &Link, all: &Exchanges) -> Transition {
        if let Some(close) = self.close {
            return Transition::Close(close);
        }
        if self.http2 {
            return Transition::Http2;
        }
        let (transport, wants_input) = (&link.transport, self.wants_input(link, all));
        let deadline = match &mut self.current {
            Some(current) => {
                current.progress.watch(wants_input, current.received, all.now);
                let probe =
                    if transport.is_read_closed() && !current.probed { self.since + PROBE_AFTER } else { NEVER };
                current.progress.deadline(all.limits.body_timeout).min(probe)
            }
            None if transport.backlog() > 0 && !self.fresh => {
                self.since = all.now;
                NEVER
            }
            None if !self.input.is_empty() => self.since + all.limits.head_timeout,
            None if self.fresh => protocol::idle_deadline(self.since, all.limits.head_timeout, all),
            None => protocol::idle_deadline(self.since, all.limits.idle_timeout, all),
        };
        let again = wants_input && (self.unexamined || transport.has_input() || transport.has_ended());
        Transition::Stay { again, deadline }
    }

    pub fn expire(&mut self, link: &mut Link, all: &mut Exchanges) {
        match &mut self.current {
            Some(current) if current.progress.deadline(all.limits.body_timeout) > all.now => {
                current.probed = true;
                match current.framing {
                    Framing::Head => link.transport.write(&[IoSlice::new(b"H")]),
                    // A chunk's size may have a zero in front.
                    Framing::Chunked => link.transport.write(&[IoSlice::new(b"0")]),
                    Framing::Sized | Framing::UntilClose => {}
                }
            }
            None if !self.input.is_empty() => self.begin_refusal(Error::HeadTimeout, link, all),
            _ => self.refuse_or_close(Error::BodyTimeout, all),
        }
    }

    /// Writes the head and the first of the body. With `end`, a head that has no length has no body either.
    pub fn send_head(
        &mut self,
        reply: &Reply,
        data: &[u8],
        end: bool,
        link: &mut Link,
        all: &mut Exchanges,
        out: &mut Vec<u8>,
    ) {
        let Some(current) = &mut self.current else { return };
        current.framing = match reply.length {
            None if reply.status == 101 => Framing::Sized,
            None if !end && current.is_http10 => Framing::UntilClose,
            None if !end => Framing::Chunked,
            _ => Framing::Sized,
        };
        current.keep_alive &=
            !reply.close && !all.is_draining() && current.body.is_complete() && current.framing != Framing::UntilClose;

        out.clear();
        let mut digits = itoa::Buffer::new();
        for part in
            [b"HTTP/1.1 ", digits.format(reply.status).as_bytes(), b" ", reply.reason(), b"\r\n", reply.fields().0]
        {
            out.extend_from_slice(part);
        }
        if !reply.dated {
            fields::append(out, b"Date", all.date.at(all.now).as_bytes());
        }
        if let Some(length) = reply.length {
            fields::append(out, b"Content-Length", digits.format(length).as_bytes());
        } else if current.framing == Framing::Chunked {
            out.extend_from_slice(b"Transfer-Encoding: chunked\r\n");
        }
        out.extend_from_slice(match () {
            () if reply.status == 101 => b"Connection: Upgrade\r\n\r\n",
            () if !current.keep_alive => b"Connection: close\r\n\r\n",
            () if current.is_http10 => b"Connection: keep-alive\r\n\r\n",
            () => b"\r\n",
        });
        if current.probed {
            out.remove(0);
        }
        self.send_after(out, data, end, link, all);
    }

    pub fn hint(&self, hints: &Reply, link: &mut Link) {
        // A probe has begun the final reply.
        if self.current.as_ref().is_some_and(|current| !current.probed) {
            link.transport.write(&[&b"HTTP/1.1 103 Early Hints\r\n"[..], hints.fields().0, b"\r\n"].map(IoSlice::new));
        }
    }

    pub fn send_data(&mut self, data: &[u8], end: bool, link: &mut Link, all: &mut Exchanges, out: &mut Vec<u8>) {
        out.clear();
        self.send_after(out, data, end, link, all);
    }

    fn send_after(&mut self, out: &mut Vec<u8>, data: &[u8], end: bool, link: &mut Link, all: &mut Exchanges) {
        let Some(current) = &self.current else { return };
        let tail: &[u8] = match (current.framing == Framing::Chunked, data.is_empty(), end) {
            (false, ..) | (true, true, false) => b"",
            (true, true, true) => b"0\r\n\r\n",
            (true, false, _) => {
                _ = write!(out, "{:x}\r\n", data.len());
                if end { b"\r\n0\r\n\r\n" } else { b"\r\n" }
            }
        };
        let exchange = || all.table.get(current.id);
        // A client may repeat a GET, so nothing is lost if the process dies with that reply in a batch.
        let is_get = || exchange().is_some_and(|it| matches!(it.head.method(), b"GET" | b"HEAD"));
        let is_followed = if end {
            !self.input.is_empty() && current.keep_alive && is_get()
        } else {
            exchange().is_some_and(|it| it.is_writing_rapidly())
        };
        let batch = if is_followed { all.batching.lend(link.id) } else { None };
        link.transport.write_batched(batch, out, data, tail);
        if !end {
            return;
        }
        if !current.keep_alive {
            // A client that did not ask for the close may have sent more.
            let is_quiet = current.body.is_complete() && self.input.is_empty() && !link.transport.has_input();
            self.close = Some(if is_quiet && !all.is_draining() { Close::Flush } else { Close::Linger });
        }
        all.detach(current.id);
        self.current = None;
        (self.since, self.unexamined) = (all.now, !self.input.is_empty());
    }

    /// Ends the reply in a way that the client cannot take for its end.
    pub fn cut(&mut self, link: &Link) {
        self.close = Some(Close::Cut);
        if self.current.as_ref().is_some_and(|current| current.framing == Framing::UntilClose) {
            link.transport.reset_on_close();
            self.close = Some(Close::Now);
        }
    }
}
