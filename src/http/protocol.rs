//! What a protocol's state machine is given, and what it asks of its connection.
//!
//! Each has `pump()`, which reads at most once and never waits; `transition()`, asked after every call on it; and
//! `expire()`, for when the deadline of its transition has passed.

use super::exchange::Exchanges;
use super::origin::Origin;
use super::table::Id;
use super::timers::{Micros, SECOND};
use super::transport::Transport;

/// How long a connection must have been idle before a drain closes it. A client that is busy sends its next request
/// within that, and is told in the reply.
const DRAIN_GRACE: Micros = SECOND;

pub struct Link {
    pub id: Id,
    pub origin: Origin,
    pub transport: Transport,
}

pub enum Transition {
    /// To be pumped when the socket changes; or, if `again`, in any case.
    Stay {
        again: bool,
        deadline: Micros,
    },
    Close(Close),
    /// The client has sent the start of HTTP/2's preface.
    Http2,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Close {
    Now,
    /// Closes once the backlog is sent.
    Flush,
    /// Also waits until the peer stops sending. A close with input unread is a reset, which can destroy the reply.
    Linger,
    /// Like `Linger`, but TLS does not say that all was sent.
    Cut,
}

/// Returns when to close a connection that has had no request in hand `since` then.
pub fn idle_deadline(since: Micros, timeout: Micros, all: &Exchanges) -> Micros {
    (since + timeout).min(since.max(all.draining_since) + DRAIN_GRACE)
}
