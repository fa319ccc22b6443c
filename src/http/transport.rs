//! One connection's bytes, in the clear or through TLS.
//!
//! A write is always taken whole, and what the kernel has no room for is kept: writers bound that by `backlog()`.
//! Readiness is remembered here, since epoll reports each edge once. An error only marks the transport as broken.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::os::fd::{AsRawFd, RawFd};

use rustls::{InvalidMessage, ServerConnection};

use super::batch::Batch;
use super::buffer::Buffer;
use super::edges::Edge;
use crate::sys::stream::Stream;

/// The reply to a client whose first byte starts no TLS record: most likely someone has typed `http://`.
const NOT_TLS: &[u8] = b"HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: 23\r\n\
    Connection: close\r\n\r\nThis port speaks HTTPS\n";

struct Socket {
    stream: Stream,
    unsent: Buffer,
    /// The open batch, which comes before any other write. `unsent` is empty meanwhile.
    batch: Option<Batch>,
    /// True if a write is to stay in the batch, and not to end it.
    defers: bool,
    sent: u64,
    readable: bool,
    writable: bool,
    read_closed: bool,
    broken: bool,
}

impl Socket {
    fn note_send(&mut self, result: io::Result<usize>, offered: usize) -> usize {
        self.broken |= result.as_ref().is_err_and(|error| error.kind() != ErrorKind::WouldBlock);
        let count = result.unwrap_or(0);
        self.writable = count == offered;
        self.sent += count as u64;
        count
    }

    fn send(&mut self, parts: &[IoSlice], total: usize) {
        let mut sent = 0;
        if self.writable && self.unsent.is_empty() && total > 0 {
            sent = self.note_send(self.stream.send(parts), total);
        }
        if sent < total && !self.broken {
            for part in parts {
                self.unsent.push(&part[sent.min(part.len())..]);
                sent = sent.saturating_sub(part.len());
            }
        }
    }

    fn end_batch(&mut self) {
        if let Some(batch) = self.batch.take() {
            batch.close(|sent, rest| {
                self.sent += sent as u64;
                self.send(&[IoSlice::new(rest)], rest.len());
            });
        }
    }
}

impl Read for Socket {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if !self.readable {
            return Err(ErrorKind::WouldBlock.into());
        }
        let result = self.stream.receive(into);
        match &result {
            // A short read has emptied the socket, but the end that follows it brings no edge of its own.
            Ok(count) => self.readable = *count == into.len() || self.read_closed || *count == 0,
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.readable = false,
            Err(_) => self.broken = true,
        }
        result
    }
}

impl Write for Socket {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(data)])
    }

    fn write_vectored(&mut self, parts: &[IoSlice]) -> io::Result<usize> {
        let total = parts.iter().map(|part| part.len()).sum();
        if !self.batch.as_ref().is_some_and(|batch| batch.push(parts, total)) {
            self.end_batch();
            self.send(parts, total);
        } else if !self.defers {
            self.end_batch();
        }
        Ok(total)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.writable && !self.unsent.is_empty() {
            let sent = self.note_send(self.stream.send(&[IoSlice::new(&self.unsent)]), self.unsent.len());
            self.unsent.consume(sent);
        }
        Ok(())
    }
}

pub struct Transport {
    socket: Socket,
    tls: Option<Box<ServerConnection>>,
    /// TLS may hold plaintext, or the end, that the last read had no room for.
    decrypted: bool,
    ended: bool,
}

impl Transport {
    pub fn new(stream: Stream, mut tls: Option<Box<ServerConnection>>) -> Self {
        if let Some(tls) = &mut tls {
            tls.set_buffer_limit(None);
        }
        let unsent = Buffer::default();
        let socket = Socket {
            stream,
            unsent,
            batch: None,
            defers: false,
            sent: 0,
            readable: false,
            writable: true,
            read_closed: false,
            broken: false,
        };
        Self { socket, tls, decrypted: false, ended: false }
    }

    pub fn note(&mut self, edge: Edge) {
        self.socket.readable |= edge.is_readable();
        self.socket.writable |= edge.is_writable();
        self.socket.read_closed |= edge.is_read_closed();
        self.socket.broken |= edge.is_broken();
    }

    /// Has the next read and write ask the kernel, which may know more than epoll has reported yet.
    pub fn assume_ready(&mut self) {
        self.socket.readable = true;
        self.socket.writable = true;
    }

    /// Returns true if a read may bring something, the end included.
    pub fn has_input(&self) -> bool {
        !self.ended && (self.socket.readable || self.decrypted)
    }

    /// Returns true if all that the peer will ever send has been read.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Returns true if the peer has closed, or only half-closed. There may be more to read.
    pub fn is_read_closed(&self) -> bool {
        self.socket.read_closed || self.ended
    }

    pub fn is_broken(&self) -> bool {
        self.socket.broken
    }

    pub fn is_blocked(&self) -> bool {
        !self.socket.writable
    }

    pub fn is_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub fn has_agreed_on_http2(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| !tls.is_handshaking() && tls.alpn_protocol() == Some(b"h2"))
    }

    pub fn backlog(&self) -> usize {
        self.socket.unsent.len()
    }

    pub fn buffered(&self) -> usize {
        self.socket.unsent.capacity()
    }

    /// Returns the number of bytes that the kernel has taken.
    pub fn sent(&self) -> u64 {
        self.socket.sent
    }

    /// Returns what has arrived, which may be nothing.
    pub fn read<'a>(&mut self, into: &'a mut [u8]) -> &'a [u8] {
        if !self.has_input() {
            return &[];
        }
        let count = if self.tls.is_some() {
            self.decrypt(into)
        } else {
            let result = self.socket.read(into);
            self.ended = matches!(result, Ok(0));
            result.unwrap_or(0)
        };
        &into[..count]
    }

    fn decrypt(&mut self, into: &mut [u8]) -> usize {
        /// rustls reads 4 KiB at a time, and records need not hold data.
        const READS: usize = 16;
        let Some(tls) = &mut self.tls else { return 0 };
        let mut filled = 0;
        self.decrypted = true;
        for _ in 0..2 * READS {
            match tls.reader().read(&mut into[filled..]) {
                Ok(count) if count > 0 => filled += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if tls.read_tls(&mut self.socket).is_err() {
                        self.decrypted = false;
                        break;
                    }
                    let failure = tls.process_new_packets().err();
                    if self.socket.sent == 0 && failure == Some(InvalidMessage::InvalidContentType.into()) {
                        _ = self.socket.write(NOT_TLS);
                    } else {
                        while tls.wants_write() && tls.write_tls(&mut self.socket).is_ok() {}
                    }
                    self.socket.broken |= failure.is_some();
                }
                // The data first: whoever sees the end has been given all of it.
                _ => {
                    self.ended = filled == 0;
                    break;
                }
            }
            if filled == into.len() || self.socket.broken {
                break;
            }
        }
        filled
    }

    pub fn write(&mut self, parts: &[IoSlice]) {
        // Neither fails: both keep whatever they cannot pass on.
        if let Some(tls) = &mut self.tls {
            _ = tls.writer().write_vectored(parts);
            while tls.wants_write() && tls.write_tls(&mut self.socket).is_ok() {}
        } else {
            _ = self.socket.write_vectored(parts);
        }
    }

    /// Writes `start`, `data` and `tail`, and may use `start` to put them together.
    fn write_after(&mut self, start: &mut Vec<u8>, data: &[u8], tail: &[u8]) {
        // A copy of this much is cheaper than a vectored write.
        if data.len() > 4096 {
            return self.write(&[IoSlice::new(start), IoSlice::new(data), IoSlice::new(tail)]);
        }
        start.extend_from_slice(data);
        start.extend_from_slice(tail);
        self.write(&[IoSlice::new(start)]);
    }

    /// Does as `write_after()`. With a `batch`, the bytes may wait there for the writes that follow.
    pub fn write_batched(&mut self, batch: Option<&Batch>, start: &mut Vec<u8>, data: &[u8], tail: &[u8]) {
        if let Some(batch) = batch {
            let socket = &mut self.socket;
            if socket.batch.is_none() && socket.writable && socket.unsent.is_empty() && batch.open(&socket.stream) {
                socket.batch = Some(batch.clone());
            }
            socket.defers = true;
        }
        self.write_after(start, data, tail);
        self.socket.defers = false;
    }

    pub fn is_batching(&self) -> bool {
        self.socket.batch.is_some()
    }

    pub fn end_batch(&mut self) {
        self.socket.end_batch();
    }

    pub fn flush(&mut self) {
        _ = self.socket.flush();
    }

    /// Returns how much the kernel took; None if the file has ended or cannot be read. Needs no TLS and no backlog.
    pub fn send_file(&mut self, file: &File, offset: u64, count: usize) -> Option<usize> {
        match self.socket.stream.send_file(file, offset, count) {
            Ok(sent) if sent > 0 => {
                self.socket.sent += sent as u64;
                Some(sent)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.socket.writable = false;
                Some(0)
            }
            _ => None,
        }
    }

    /// Tells a TLS peer that nothing was cut off.
    pub fn notify_close(&mut self) {
        if let Some(tls) = &mut self.tls {
            tls.send_close_notify();
            self.write(&[]);
        }
    }

    /// Sends FIN. What still arrives is not decrypted.
    pub fn end_writing(&mut self) {
        self.socket.stream.end_writing();
        self.tls = None;
        self.decrypted = false;
    }

    pub fn reset_on_close(&self) {
        self.socket.stream.reset_on_close();
    }
}

impl AsRawFd for Transport {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.stream.as_raw_fd()
    }
}
