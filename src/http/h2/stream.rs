//! One HTTP/2 stream: it moves its exchange's bytes as far as flow control allows, and `h2` buffers no more.

use std::task::{Context, Poll};

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http::Response;

use crate::http::buffer::Buffer;
use crate::http::error::Error;
use crate::http::exchange::Exchanges;
use crate::http::limits::HIGH_WATER;
use crate::http::table::Id;
use crate::http::timers::{Micros, SECOND};

/// The bytes of all of a connection's bodies.
#[derive(Default)]
pub struct Totals {
    pub received: u64,
    pub sent: u64,
}

#[derive(PartialEq, Eq)]
pub enum State {
    Open,
    Done,
    ResetByPeer,
}

/// The rest of a body, which is dropped as it comes. Some clients lose the reply if the stream is reset under them.
pub struct Unread {
    receive: RecvStream,
    pub deadline: Micros,
}

impl Unread {
    const TIMEOUT: Micros = 5 * SECOND;

    /// Returns false once there is no more to wait for.
    pub fn poll(&mut self, totals: &mut Totals, now: Micros, context: &mut Context) -> bool {
        loop {
            match self.receive.poll_data(context) {
                Poll::Ready(Some(Ok(data))) => {
                    totals.received += data.len() as u64;
                    _ = self.receive.flow_control().release_capacity(data.len());
                }
                polled => return polled.is_pending() && now < self.deadline,
            }
        }
    }
}

pub struct Stream {
    pub id: Id,
    /// The memory that its request took at the last poll.
    pub weight: usize,
    respond: SendResponse<Bytes>,
    /// None once all of the request's body has come.
    receive: Option<RecvStream>,
    refused: bool,
    send: Option<SendStream<Bytes>>,
    outbox: Buffer,
    ending: bool,
    done: bool,
}

impl Stream {
    pub fn new(id: Id, receive: RecvStream, respond: SendResponse<Bytes>) -> Self {
        Self {
            id,
            weight: 0,
            respond,
            receive: Some(receive),
            refused: false,
            send: None,
            outbox: Buffer::default(),
            ending: false,
            done: false,
        }
    }

    pub fn backlog(&self) -> usize {
        self.outbox.len()
    }

    pub fn wants_input(&self, all: &Exchanges) -> bool {
        self.receive.is_some() && !self.refused && all.has_room(self.id)
    }

    pub fn refuse(&mut self, error: Error, all: &mut Exchanges) {
        self.refused = true;
        all.refuse(self.id, error);
    }

    /// Takes the rest of the body of a request that has been answered.
    pub fn take_unread(&mut self, now: Micros) -> Option<Unread> {
        self.receive.take().map(|receive| Unread { receive, deadline: now + Unread::TIMEOUT })
    }

    pub fn send_head(&mut self, head: Option<Response<()>>, end: bool) {
        self.send = head.and_then(|head| self.respond.send_response(head, end).ok());
        self.done = end;
        if self.send.is_none() {
            self.cut();
        }
    }

    pub fn hint(&mut self, hints: Response<()>) {
        _ = self.respond.send_informational(hints);
    }

    pub fn send_data(&mut self, data: &[u8], end: bool) {
        self.outbox.push(data);
        self.ending = end;
    }

    pub fn cut(&mut self) {
        self.respond.send_reset(Reason::INTERNAL_ERROR);
        self.done = true;
    }

    pub fn poll(&mut self, totals: &mut Totals, all: &mut Exchanges, context: &mut Context) -> State {
        if self.done {
            return State::Done;
        }
        let reset = match &mut self.send {
            Some(send) => send.poll_reset(context),
            None => self.respond.poll_reset(context),
        };
        if reset.is_ready() || self.read(totals, all, context).and_then(|()| self.write(totals, context)).is_err() {
            return State::ResetByPeer;
        }
        self.weight = all.weight(self.id);
        if self.outbox.len() < HIGH_WATER {
            all.note_room(self.id);
        }
        if self.done { State::Done } else { State::Open }
    }

    fn read(&mut self, totals: &mut Totals, all: &mut Exchanges, context: &mut Context) -> Result<(), h2::Error> {
        while let Some(receive) = self.receive.as_mut().filter(|_| !self.refused && all.has_room(self.id)) {
            let polled = if receive.is_end_stream() { Poll::Ready(None) } else { receive.poll_data(context)? };
            let data = if let Poll::Ready(Some(data)) = &polled { &data[..] } else { &[] };
            totals.received += data.len() as u64;
            if !data.is_empty() {
                receive.flow_control().release_capacity(data.len())?;
            }
            let end = matches!(polled, Poll::Ready(None));
            match all.receive(self.id, data, end) {
                Err(error) => self.refuse(error, all),
                Ok(()) if end => self.receive = None,
                Ok(()) if polled.is_pending() => break,
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn write(&mut self, totals: &mut Totals, context: &mut Context) -> Result<(), h2::Error> {
        let Some(send) = &mut self.send else { return Ok(()) };
        while !self.done && (self.ending || !self.outbox.is_empty()) {
            // No more than it can soon use, or one stream would take the whole connection's window.
            send.reserve_capacity(self.outbox.len().min(HIGH_WATER));
            let count = send.capacity().min(self.outbox.len());
            if count == 0 && !self.outbox.is_empty() {
                // Only to be woken. It may first report capacity that has been used.
                if matches!(send.poll_capacity(context)?, Poll::Ready(Some(_))) {
                    context.waker().wake_by_ref();
                }
                break;
            }
            self.done = self.ending && count == self.outbox.len();
            send.send_data(Bytes::copy_from_slice(&self.outbox[..count]), self.done)?;
            self.outbox.consume(count);
            totals.sent += count as u64;
        }
        Ok(())
    }
}
