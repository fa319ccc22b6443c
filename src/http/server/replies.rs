//! How the host answers: with a whole body, a file or a stream; and how the server answers in its place.
//!
//! A client never gets more of a body than its head declares, nor takes a part of one for the whole.

use std::fs::File;
use std::mem;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::state::Server;
use crate::http::disk;
use crate::http::error::Error;
use crate::http::exchange::{Event, Sending, Task};
use crate::http::file::{self, Part, Validators};
use crate::http::gzip;
use crate::http::head::Version;
use crate::http::limits::{HIGH_WATER, SLICE};
use crate::http::reply::Reply;
use crate::http::table::Id;
use crate::http::timers::NEVER;
use crate::http::websocket::frames;

/// A host that has written this many bytes to a fast client waits for a turn, so that the others get theirs.
const MAX_BURST: usize = 256 * 1024;
/// A longer file goes out as it is, by sendfile().
const MAX_COMPRESSED_FILE: u64 = 8 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum Failed {
    /// The client has left, or has been answered already.
    Gone,
    /// The body is not as long as its head declared, and has been cut.
    WrongLength,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Begun {
    /// Nothing more is to be sent.
    Done,
    /// The host is to `write()` the body, and `finish()` it.
    Open,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streaming {
    /// The host may take as long as it likes.
    Untimed,
    /// Server-sent events: long-lived, never compressed, and kept alive by comments. Each write is whole lines.
    Events,
}

pub(super) enum Source<'a> {
    Memory(&'a [u8]),
    Disk(File),
}

impl Server {
    /// Sends `body` with its true length. If it is too long to compress in one go or to keep for a slow client,
    /// none of it is sent, and the reply is left open.
    pub fn respond(&mut self, id: Id, reply: &mut Reply, body: &[u8]) -> Result<Begun, Failed> {
        self.call(|server| {
            let is_head = server.unanswered(id)?;
            if server.send_named_file(id, reply)? {
                return Ok(Begun::Done);
            }
            server.edit(id, reply);
            // The answer to HEAD may have the length of a body that it has not made.
            if !(is_head && body.is_empty() && reply.length.is_some()) {
                reply.length = Some(body.len() as u64);
            }
            let wants_body = server.prepare(id, reply, is_head, true);
            let is_compressed = server.all.table.get(id).is_some_and(|exchange| exchange.gzip.is_some());
            let is_too_much = server.all.buffered + body.len() > server.all.limits.max_buffered;
            if wants_body && body.len() > SLICE && (is_compressed || is_too_much) {
                server.hold(id, reply, Streaming::Untimed);
                return Ok(Begun::Open);
            }
            server.put(id, Some(reply), if wants_body { body } else { b"" }, true).map(|()| Begun::Done)
        })
    }

    /// The head goes out with the first piece, or when the server next has a turn. Until then it can become a 500.
    pub fn stream(&mut self, id: Id, reply: &mut Reply, how: Streaming) -> Result<Begun, Failed> {
        self.call(|server| {
            let is_head = server.unanswered(id)?;
            if server.send_named_file(id, reply)? {
                return Ok(Begun::Done);
            }
            server.edit(id, reply);
            if !server.prepare(id, reply, is_head, how != Streaming::Events) {
                return server.put(id, Some(reply), b"", true).map(|()| Begun::Done);
            }
            if how == Streaming::Events && !server.all.make_long_lived(id) {
                server.refuse(id, Error::TooManyLongLived, None);
                return Ok(Begun::Done);
            }
            server.hold(id, reply, how);
            if server.all.is_draining() {
                server.end_long_lived(id);
            }
            Ok(Begun::Open)
        })
    }

    /// The server sends it by itself, or refuses the request if there is no such file.
    pub fn send_file(&mut self, id: Id, reply: &mut Reply, path: &Path) -> Result<(), Failed> {
        self.call(|server| server.send_path(id, reply, path))
    }

    /// Returns true if the reply names a file to send in the place of its body.
    fn send_named_file(&mut self, id: Id, reply: &mut Reply) -> Result<bool, Failed> {
        match self.front.sendfile.take(reply) {
            None => return Ok(false),
            Some(Ok(path)) => self.send_path(id, reply, &path)?,
            Some(Err(name)) => {
                self.front.router.notices.add(format!("A reply names {name}, which is no file under --sendfile"));
                self.refuse(id, Error::FileNotFound, None);
            }
        }
        Ok(true)
    }

    /// Sends 103 Early Hints with these headers, if the reply has not begun and the client can take them.
    pub fn hint(&mut self, id: Id, hints: &mut Reply) {
        self.call(|server| {
            let Some(head) = server.unanswered(id).ok().and(server.all.table.get(id)).map(|it| &it.head) else {
                return;
            };
            // Many clients of HTTP/1.1 would take it for the reply itself. Browsers do not.
            let is_browser = head.version == Version::Http11 && head.fields().has_item("sec-fetch-mode", "navigate");
            if is_browser || head.version == Version::Http2 {
                hints.set_status(103);
                server.with_connection_of(id, |connection, _, _| connection.hint(id, hints));
            }
        });
    }

    pub(super) fn send_path(&mut self, id: Id, reply: &mut Reply, path: &Path) -> Result<(), Failed> {
        self.unanswered(id)?;
        match disk::open(path) {
            Ok((file, stat)) => {
                if !reply.typed {
                    file::add_type(path, &file, reply);
                }
                self.send_source(id, reply, Source::Disk(file), &Validators::of(&stat))
            }
            Err(fault) => {
                self.refuse(id, fault.into(), None);
                Ok(())
            }
        }
    }

    pub(super) fn send_source(
        &mut self,
        id: Id,
        reply: &mut Reply,
        source: Source,
        validators: &Validators,
    ) -> Result<(), Failed> {
        let (is_head, size) = (self.unanswered(id)?, validators.size);
        if reply.status == 200 {
            validators.add_to(reply);
        }
        self.edit(id, reply);
        let request = &self.all.table.get(id).ok_or(Failed::Gone)?.head;
        let is_selective = reply.status == 200 && matches!(request.method(), b"GET" | b"HEAD");
        let range = if is_selective { file::select(request.fields(), reply, size) } else { 0..size };
        // A cache puts the headers of a 304 on the copy that it has.
        let may_compress = self.all.limits.compress && size <= MAX_COMPRESSED_FILE;
        if reply.status == 304 && may_compress && gzip::applies(reply, Some(size)) {
            gzip::vary(reply);
            if gzip::accepts(request.fields(), "gzip") {
                gzip::weaken(reply);
            }
        }
        reply.length = Some(range.end - range.start);
        if !self.prepare(id, reply, is_head, may_compress) || range.is_empty() {
            return self.put(id, Some(reply), b"", true);
        }
        match source {
            Source::Memory(bytes) => self.put(id, Some(reply), &bytes[range.start as usize..range.end as usize], true),
            Source::Disk(file) => {
                self.all.table.get_mut(id).ok_or(Failed::Gone)?.sending = Sending::File(Box::new(Part { file, range }));
                self.send_slice(id, Some(reply));
                Ok(())
            }
        }
    }

    /// Sends a short reply of the server's own.
    pub(super) fn send_text(&mut self, id: Id, reply: &mut Reply, text: &[u8]) -> Result<(), Failed> {
        let is_head = self.all.table.get(id).ok_or(Failed::Gone)?.head.method() == b"HEAD";
        self.edit(id, reply);
        reply.length = Some(text.len() as u64);
        let wants_body = self.prepare(id, reply, is_head, false);
        self.put(id, Some(reply), if wants_body { text } else { b"" }, true)
    }

    /// Does to a head what the rules of the request's site say.
    fn edit(&self, id: Id, reply: &mut Reply) {
        if let Some(edits) = self.all.table.get(id).and_then(|exchange| exchange.edits.as_ref()) {
            edits.apply(reply);
        }
    }

    /// Takes all of `data`. Whoever writes much does so in slices, and asks `has_room()` after each.
    pub fn write(&mut self, id: Id, data: &[u8]) -> Result<(), Failed> {
        self.call(|server| server.open_stream(id).and_then(|()| server.put(id, None, data, false)))
    }

    pub fn finish(&mut self, id: Id) -> Result<(), Failed> {
        self.call(|server| {
            if let Some(exchange) = server.all.table.get_mut(id) {
                exchange.finished = Some(server.all.now);
            }
            server.open_stream(id).and_then(|()| server.put(id, None, b"", true))
        })
    }

    /// Gives the handler as long as it takes to begin its reply.
    pub fn remove_timeout(&mut self, id: Id) {
        self.all.set_deadline(id, NEVER);
    }

    /// Returns true if the host may write on. After false, `Event::Ready` or `Event::Gone` follows.
    pub fn has_room(&mut self, id: Id) -> Result<bool, Failed> {
        let exchange = self.all.table.get_mut(id).ok_or(Failed::Gone)?;
        let connection = exchange.connection.and_then(|id| self.connections.get(id)).ok_or(Failed::Gone)?;
        if connection.backlog(id) < HIGH_WATER && exchange.burst < MAX_BURST {
            return Ok(true);
        }
        exchange.awaits_room = true;
        self.schedule_pump(id);
        self.arm_wakeups();
        Ok(false)
    }

    /// Answers with `status` and its reason; or, if the reply has begun, cuts it.
    pub fn fail(&mut self, id: Id, status: u16) {
        self.call(|server| server.refuse(id, Error::FromHost(status), None));
    }

    /// Ends the host's part. A reply that it has not finished fails.
    pub fn release(&mut self, id: Id) {
        let sending = self.all.table.get(id).map(|exchange| &exchange.sending);
        if !matches!(sending, None | Some(Sending::Done | Sending::File(_))) {
            self.call(|server| server.refuse(id, Error::UnfinishedReply, None));
        }
        self.all.release(id);
        self.arm_wakeups();
    }

    pub(super) fn call<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        self.read_clock();
        let result = act(self);
        self.arm_wakeups();
        result
    }

    /// Fails if the reply has begun. Returns true for a HEAD request.
    pub(super) fn unanswered(&self, id: Id) -> Result<bool, Failed> {
        let exchange = self.all.table.get(id).filter(|exchange| matches!(exchange.sending, Sending::Nothing));
        exchange.map(|exchange| exchange.head.method() == b"HEAD").ok_or(Failed::Gone)
    }

    fn open_stream(&self, id: Id) -> Result<(), Failed> {
        let sending = self.all.table.get(id).map(|exchange| &exchange.sending);
        if matches!(sending, Some(Sending::Held(_) | Sending::Stream)) { Ok(()) } else { Err(Failed::Gone) }
    }

    /// Settles the body's type, length and encoding. Returns false if no body is to be sent.
    fn prepare(&mut self, id: Id, reply: &mut Reply, is_head: bool, may_compress: bool) -> bool {
        let Some(exchange) = self.all.table.get_mut(id) else { return false };
        if !reply.allows_body() {
            reply.length = (reply.status == 205).then_some(0);
            return false;
        }
        if !reply.typed && reply.length != Some(0) {
            reply.put("Content-Type", "text/plain; charset=utf-8");
        }
        exchange.remaining = reply.length.filter(|_| !is_head);
        if may_compress && self.all.limits.compress && gzip::applies(reply, reply.length) {
            gzip::vary(reply);
            if self.all.encoders.have_room() && gzip::accepts(exchange.head.fields(), "gzip") {
                gzip::announce(reply);
                exchange.gzip = (!is_head).then(|| Box::new(self.all.encoders.open()));
            }
        }
        !is_head
    }

    fn hold(&mut self, id: Id, reply: &Reply, how: Streaming) {
        let Some(exchange) = self.all.table.get_mut(id) else { return };
        exchange.sending = Sending::Held(Box::new(reply.clone()));
        exchange.is_event_stream = how == Streaming::Events;
        self.all.tasks.push_front(Task::Continue(id));
        match how {
            Streaming::Untimed => self.all.set_deadline(id, NEVER),
            Streaming::Events => self.all.set_deadline(id, self.all.limits.ping_interval),
        }
    }

    /// Sends a piece of the body, after `head` or the head that was held back.
    pub(super) fn put(&mut self, id: Id, head: Option<&mut Reply>, data: &[u8], end: bool) -> Result<(), Failed> {
        let exchange = self.all.table.get_mut(id).ok_or(Failed::Gone)?;
        if let Some(remaining) = exchange.remaining {
            exchange.remaining = remaining.checked_sub(data.len() as u64).filter(|&left| left == 0 || !end);
            if exchange.remaining.is_none() {
                self.refuse(id, Error::WrongReplyLength, None);
                return Err(Failed::WrongLength);
            }
        }
        let mut held = None;
        match mem::replace(&mut exchange.sending, if end { Sending::Done } else { Sending::Stream }) {
            Sending::Held(reply) => held = Some(reply),
            file @ Sending::File(_) if !end => exchange.sending = file,
            _ => {}
        }
        let encoded = exchange.gzip.as_mut().filter(|_| end || !data.is_empty()).map(|gzip| gzip.encode(data, end));
        let data = encoded.as_deref().unwrap_or(data);
        let mut head = head.or(held.as_deref_mut());
        if let Some(head) = &mut head {
            exchange.status = head.status;
            if end && head.allows_body() && exchange.head.method() != b"HEAD" {
                head.length = Some(data.len() as u64);
            }
        }
        exchange.note_write(data.len(), self.all.now);
        if exchange.is_event_stream {
            exchange.deadline = self.all.now + self.all.limits.ping_interval;
        }
        self.with_connection_of(id, |connection, all, out| connection.send(id, head.as_deref(), data, end, all, out))
            .ok_or(Failed::Gone)
    }

    /// Answers with the error, or cuts a reply that has begun. `event` tells the host, if it was still to send something.
    pub(super) fn refuse(&mut self, id: Id, error: Error, event: Option<Event>) {
        let Some(exchange) = self.all.table.get_mut(id) else { return };
        if !matches!(exchange.sending, Sending::Done) {
            exchange.error = Some(error);
        }
        match exchange.sending {
            Sending::Done => return,
            Sending::WebSocket => return self.close_socket(id, frames::INTERNAL_ERROR, b""),
            Sending::Nothing | Sending::Held(_) => {
                let (mut reply, text) = Reply::refusal(error.status());
                (exchange.remaining, exchange.gzip) = (None, None);
                if let Some(edits) = &mut exchange.edits {
                    edits.keep_always();
                }
                _ = self.send_text(id, &mut reply, &text);
            }
            Sending::Stream | Sending::File(_) => {
                exchange.sending = Sending::Done;
                self.with_connection_of(id, |connection, _, _| connection.cut(id));
            }
        }
        self.all.events.extend(event.filter(|_| self.all.is_with_host(id)));
    }

    pub(super) fn resume(&mut self, id: Id) {
        match self.all.table.get(id).map(|exchange| &exchange.sending) {
            Some(Sending::Held(_)) => _ = self.put(id, None, b"", false),
            Some(Sending::File(_)) => self.send_slice(id, None),
            _ => {}
        }
    }

    /// A comment keeps proxies from closing the stream, and finds a client that has vanished.
    pub(super) fn keep_stream_alive(&mut self, id: Id) {
        if self.open_stream(id).is_ok() {
            _ = self.put(id, None, b":\n", false);
        }
        self.all.set_deadline(id, self.all.limits.ping_interval);
    }

    fn send_slice(&mut self, id: Id, head: Option<&mut Reply>) {
        let Some(exchange) = self.all.table.get_mut(id) else { return };
        let Sending::File(part) = &mut exchange.sending else { return };
        let Some(connection) = exchange.connection.and_then(|id| self.connections.get_mut(id)) else { return };
        let (transport, left) = (&mut connection.link.transport, part.range.end - part.range.start);
        let is_direct = exchange.gzip.is_none() && !transport.is_tls() && exchange.head.version != Version::Http2;

        // The head takes the first slice along, which for a short file is all of it.
        let outcome = if is_direct && head.is_none() && transport.backlog() == 0 {
            transport.send_file(&part.file, part.range.start, left.min(16 * SLICE as u64) as usize).map(|sent| {
                part.range.start += sent as u64;
                exchange.sent += sent as u64;
                exchange.remaining = Some(left - sent as u64);
                (Vec::new(), sent as u64 == left)
            })
        } else {
            let mut slice = vec![0; left.min(if is_direct { SLICE / 4 } else { SLICE } as u64) as usize];
            part.file.read_exact_at(&mut slice, part.range.start).ok().map(|()| {
                part.range.start += slice.len() as u64;
                (slice, part.range.is_empty())
            })
        };
        let Some((slice, end)) = outcome else {
            if head.is_some() {
                exchange.sending = Sending::Nothing;
            }
            return self.refuse(id, Error::FileReadFailed, None);
        };
        exchange.awaits_room = !end;
        let is_blocked = transport.is_blocked();
        if self.put(id, head, &slice, end).is_ok() && !end && !is_blocked {
            self.schedule_pump(id);
        }
    }
}
