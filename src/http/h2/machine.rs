//! The streams of one HTTP/2 connection, and the bounds on a peer that sends frames and gets nothing done.
//!
//! `h2` bounds the open streams, the size of a head and its CONTINUATION frames, and it stops reading while its
//! answers to PING and SETTINGS are not taken.

use std::io::IoSlice;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use h2::Reason;
use h2::server::{Builder, Connection, Handshake};
use http::{Response, StatusCode};

use super::convert;
use super::paths::Paths;
use super::pipe::{Pipe, Woken};
use super::stream::{State, Stream, Totals, Unread};
use crate::http::buffer::Buffer;
use crate::http::error::Error;
use crate::http::exchange::Exchanges;
use crate::http::fields::is;
use crate::http::limits::HIGH_WATER;
use crate::http::protocol::{self, Close, Link, Transition};
use crate::http::reply::Reply;
use crate::http::table::Id;
use crate::http::timers::{Micros, NEVER, ProgressTimer};

const STREAM_WINDOW: u32 = 256 * 1024;
const CONNECTION_WINDOW: u32 = 1024 * 1024;
/// What a peer may send in a row that brings no request and moves no body. It covers a window of a refused body.
const MAX_OVERHEAD: usize = 2 * CONNECTION_WINDOW as usize;
/// How many more of its streams a peer may reset than it lets finish.
const MAX_RESETS: u32 = 1000;
/// GOAWAY with PROTOCOL_ERROR, which `h2` does not send before it has a connection.
const BAD_PREFACE: &[u8] = b"\0\0\x08\x07\0\0\0\0\0\0\0\0\0\0\0\0\x01";

enum Stage {
    Handshake(Handshake<Pipe, Bytes>),
    Open(Connection<Pipe, Bytes>),
    Closed,
}

pub struct Http2 {
    stage: Stage,
    pipe: Pipe,
    paths: Paths,
    woken: Arc<Woken>,
    streams: Vec<Stream>,
    /// Oldest first.
    unread: Vec<Unread>,
    totals: Totals,
    receiving: ProgressTimer,
    sending: ProgressTimer,
    idle_since: Micros,
    overhead: usize,
    resets: u32,
    /// The last GOAWAY is on its way.
    leaving: bool,
}

impl Http2 {
    pub fn new(input: Buffer, all: &Exchanges) -> Self {
        let (pipe, woken) = (Pipe::default(), Arc::new(Woken::default()));
        let mut paths = Paths::new();
        paths.pass(&input, &mut pipe.0.borrow_mut().input);
        woken.set(true);
        let handshake = Builder::new()
            .max_concurrent_streams(all.limits.max_streams)
            // A browser that leaves a page resets all that it has just asked for.
            .max_pending_accept_reset_streams(all.limits.max_streams as usize)
            .max_header_list_size(all.limits.max_head as u32)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_send_buffer_size(HIGH_WATER)
            .handshake(pipe.clone());
        Self {
            stage: Stage::Handshake(handshake),
            pipe,
            paths,
            woken,
            streams: Vec::new(),
            unread: Vec::new(),
            totals: Totals::default(),
            receiving: ProgressTimer::default(),
            sending: ProgressTimer::default(),
            idle_since: all.now,
            overhead: 0,
            resets: 0,
            leaving: false,
        }
    }

    pub fn exchanges(&self) -> impl Iterator<Item = Id> {
        self.streams.iter().map(|stream| stream.id)
    }

    pub fn buffered(&self) -> usize {
        self.streams.iter().map(|stream| stream.weight + stream.backlog()).sum::<usize>() + self.paths.buffered()
    }

    pub fn pump(&mut self, link: &mut Link, all: &mut Exchanges, scratch: &mut [u8]) {
        {
            let mut ends = self.pipe.0.borrow_mut();
            if ends.input.is_empty() {
                let data = link.transport.read(scratch);
                self.overhead += data.len();
                self.paths.pass(data, &mut ends.input);
            }
            ends.room = (2 * HIGH_WATER).saturating_sub(link.transport.backlog());
            ends.blocked = false;
        }
        if self.overhead > MAX_OVERHEAD || self.resets > MAX_RESETS {
            self.leave(Reason::ENHANCE_YOUR_CALM);
        }
        let waker = Waker::from(self.woken.clone());
        let context = &mut Context::from_waker(&waker);
        // The streams come after what the connection reads for them, and before what it writes for them.
        if self.woken.get() && self.pipe.0.borrow().input.is_empty() {
            self.poll_streams(all, context);
        }
        for _ in 0..3 {
            self.poll_connection(link, all, context);
            self.woken.set(false);
            self.poll_streams(all, context);
            if !self.woken.get() {
                break;
            }
        }
        let output = std::mem::take(&mut self.pipe.0.borrow_mut().output);
        link.transport.write(&[IoSlice::new(&output)]);
    }

    fn poll_connection(&mut self, link: &Link, all: &mut Exchanges, context: &mut Context) {
        if let Stage::Handshake(handshake) = &mut self.stage
            && let Poll::Ready(result) = Pin::new(handshake).poll(context)
        {
            if result.is_err() {
                self.pipe.0.borrow_mut().output.push(BAD_PREFACE);
            }
            self.stage = result.map_or(Stage::Closed, Stage::Open);
        }
        let Stage::Open(connection) = &mut self.stage else { return };
        if all.is_draining() && !self.leaving {
            connection.graceful_shutdown();
        }
        while let Poll::Ready(accepted) = connection.poll_accept(context) {
            let Some(Ok((request, mut respond))) = accepted else { return self.stage = Stage::Closed };
            let (parts, body) = request.into_parts();
            let (head, verdict) = convert::request(&parts, &self.paths, &all.limits);
            let expects_continue =
                parts.headers.get("expect").is_some_and(|value| is(value.as_bytes(), "100-continue"));
            if expects_continue && verdict.is_ok() && !body.is_end_stream() {
                let mut interim = Response::new(());
                *interim.status_mut() = StatusCode::CONTINUE;
                _ = respond.send_informational(interim);
            }
            let mut stream = Stream::new(all.open(link.id, link.origin, head), body, respond);
            if let Err(error) = verdict {
                stream.refuse(error, all);
            }
            self.streams.push(stream);
            self.overhead = 0;
        }
    }

    fn poll_streams(&mut self, all: &mut Exchanges, context: &mut Context) {
        let moved = self.totals.received + self.totals.sent;
        self.streams.retain_mut(|stream| {
            self.idle_since = all.now;
            self.resets = match stream.poll(&mut self.totals, all, context) {
                State::Open => return true,
                State::Done => self.resets.saturating_sub(1),
                State::ResetByPeer => self.resets + 1,
            };
            self.unread.extend(stream.take_unread(all.now));
            all.detach(stream.id);
            false
        });
        self.unread.retain_mut(|unread| unread.poll(&mut self.totals, all.now, context));
        if self.totals.received + self.totals.sent > moved {
            self.overhead = 0;
        }
    }

    fn leave(&mut self, reason: Reason) {
        match &mut self.stage {
            Stage::Open(connection) if !self.leaving => connection.abrupt_shutdown(reason),
            _ => self.stage = Stage::Closed,
        }
        self.leaving = true;
        self.woken.set(true);
    }

    pub fn transition(&mut self, link: &Link, all: &Exchanges) -> Transition {
        let (transport, ends) = (&link.transport, self.pipe.0.borrow());
        // With no WINDOW_UPDATE to come there is no use in a half-closed connection.
        if matches!(self.stage, Stage::Closed) || transport.has_ended() {
            return Transition::Close(Close::Linger);
        }
        let writing = ends.blocked || self.streams.iter().any(|stream| stream.backlog() > 0);
        self.sending.watch(writing, self.totals.sent, all.now);
        self.receiving.watch(self.streams.iter().any(|it| it.wants_input(all)), self.totals.received, all.now);
        if writing || transport.backlog() > 0 {
            self.idle_since = all.now;
        }
        let idle = match self.stage {
            Stage::Handshake(_) => protocol::idle_deadline(self.idle_since, all.limits.head_timeout, all),
            _ if self.streams.is_empty() => protocol::idle_deadline(self.idle_since, all.limits.idle_timeout, all),
            _ => NEVER,
        };
        let unblocked = ends.blocked && transport.backlog() < HIGH_WATER;
        Transition::Stay {
            again: self.woken.get() || unblocked || (ends.input.is_empty() && transport.has_input()),
            deadline: idle
                .min(self.unread.first().map_or(NEVER, |unread| unread.deadline))
                .min(self.sending.deadline(all.limits.send_timeout))
                .min(self.receiving.deadline(all.limits.body_timeout)),
        }
    }

    pub fn expire(&mut self, all: &mut Exchanges) {
        if self.streams.is_empty() || self.pipe.0.borrow().blocked {
            return self.leave(Reason::NO_ERROR);
        }
        let unread = self.sending.deadline(all.limits.send_timeout) <= all.now;
        for stream in &mut self.streams {
            if unread && stream.backlog() > 0 {
                stream.cut();
            } else if !unread && stream.wants_input(all) {
                stream.refuse(Error::BodyTimeout, all);
            }
        }
        *if unread { &mut self.sending } else { &mut self.receiving } = ProgressTimer::default();
        self.woken.set(true);
    }

    /// A change to the stream takes effect at the next `pump()`.
    fn stream(&mut self, id: Id) -> Option<&mut Stream> {
        self.woken.set(true);
        self.streams.iter_mut().find(|stream| stream.id == id)
    }

    pub fn backlog(&self, id: Id) -> usize {
        self.streams.iter().find(|stream| stream.id == id).map_or(0, Stream::backlog)
    }

    pub fn send_head(&mut self, id: Id, reply: &Reply, data: &[u8], end: bool, all: &mut Exchanges) {
        if let Some(stream) = self.stream(id) {
            stream.send_head(convert::response(reply, all.date.at(all.now)), end && data.is_empty());
            stream.send_data(data, end);
        }
    }

    pub fn hint(&mut self, id: Id, hints: &Reply) {
        if let (Some(stream), Some(hints)) = (self.stream(id), convert::response(hints, "")) {
            stream.hint(hints);
        }
    }

    pub fn send_data(&mut self, id: Id, data: &[u8], end: bool) {
        if let Some(stream) = self.stream(id) {
            stream.send_data(data, end);
        }
    }

    pub fn cut(&mut self, id: Id) {
        if let Some(stream) = self.stream(id) {
            stream.cut();
        }
    }
}
