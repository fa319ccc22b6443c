//! WebSocket (RFC 6455) on a connection that was HTTP/1.1.
//!
//! `tungstenite` reads and writes the frames' headers. Messages are put together here, since its own reader keeps
//! its buffers for as long as the connection lasts.

pub mod frames;
pub mod handshake;
mod machine;

pub use machine::WebSocket;
