//! The bounds of one server. Its host states their defaults.

use super::timers::Micros;

/// The most that one read takes, and one step of a file or of compression handles.
pub const SLICE: usize = 64 * 1024;

/// A writer waits while this much of what it wrote has not reached the kernel.
pub const HIGH_WATER: usize = 64 * 1024;

#[derive(Clone)]
pub struct Limits {
    pub max_connections: usize,
    /// Requests that the host has in hand, but for the long-lived.
    pub max_concurrency: usize,
    /// Requests that wait for one of those places.
    pub max_queue: usize,
    /// WebSockets and event streams.
    pub max_long_lived: usize,
    /// The open streams of one HTTP/2 connection.
    pub max_streams: u32,
    pub max_target: usize,
    /// The request line and the headers together.
    pub max_head: usize,
    pub max_headers: usize,
    pub max_body: u64,
    pub max_message: usize,
    /// How much of a body arrives before the host is given the request, and is read ahead of the host afterwards.
    pub body_buffer: usize,
    /// Past this much in all buffers, a large reply is not copied for a slow client: its writer waits.
    pub max_buffered: usize,
    /// Past this much, the connections that hold the most are reset.
    pub max_buffered_hard: usize,
    /// What a WebSocket may have left unread of the broadcasts.
    pub max_backlog: usize,
    /// The wait for a place, and again for the host's reply.
    pub timeout: Micros,
    /// The time for the TLS handshake and the whole head.
    pub head_timeout: Micros,
    /// The time for each `ProgressTimer::STEP` of a body.
    pub body_timeout: Micros,
    /// The time for each `ProgressTimer::STEP` of a reply.
    pub send_timeout: Micros,
    pub idle_timeout: Micros,
    /// The silence after which a WebSocket is pinged or an event stream gets a comment; and the wait for the pong.
    pub ping_interval: Micros,
    pub compress: bool,
}
