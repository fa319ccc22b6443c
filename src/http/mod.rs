//! An HTTP server without threads: HTTP/1, HTTP/2, TLS and WebSocket as state machines on one epoll instance.
//!
//! It knows nothing of PHP. Its host waits for one descriptor, takes `Event`s, and answers by an exchange's `Id`. No call
//! waits for a peer, and a call with an `Id` that has ended is harmless.
//!
//! ```text
//! server/                 the host's calls
//! connection              a connection's life
//! h1/  h2/  websocket/    the protocols
//! exchange                a request between its connection and the host; admission
//! transport               socket and TLS
//! ```

mod buffer;
mod connection;
mod edges;
mod exchange;
mod fields;
mod file;
mod gzip;
mod h1;
mod h2;
mod head;
mod limits;
mod log;
mod origin;
mod protocol;
mod reply;
pub mod root;
mod server;
mod table;
#[cfg(test)]
mod tests;
mod timers;
pub mod tls;
mod transport;
mod websocket;

pub use exchange::Event;
pub use fields::Fields;
pub use limits::Limits;
pub use log::AccessLog;
pub use origin::{Proxies, ip};
pub use reply::{Invalid, Reply};
pub use server::{Begun, Failed, Incoming, Input, Options, Server, Streaming};
pub use table::Id;
pub use timers::{Micros, NEVER};
