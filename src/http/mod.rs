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
//! front                   what the server answers by itself, and which site a request is for
//! site/  rules/           a document root, and its .htaccess files
//! transport               socket and TLS; `batch` joins its writes
//! tls/  acme/             certificates
//! ```

pub mod acme;
mod batch;
mod buffer;
mod connection;
mod disk;
mod edges;
mod error;
mod exchange;
mod fields;
mod file;
mod front;
mod gzip;
mod h1;
mod h2;
mod head;
mod limits;
mod log;
mod notices;
mod origin;
mod protocol;
mod reply;
mod rules;
mod sendfile;
mod server;
pub mod site;
pub mod stats;
mod table;
#[cfg(test)]
mod tests;
mod timers;
pub mod tls;
mod transport;
mod url;
mod websocket;

pub use exchange::Event;
pub use fields::Fields;
pub use front::{Domains, Front};
pub use head::Head;
pub use limits::Limits;
pub use log::AccessLog;
pub use origin::{Address, Origin, Proxies, ip_text};
pub use reply::{Invalid, Reply};
pub use rules::RequestView;
pub use sendfile::Sendfile;
pub use server::{Begun, Failed, Input, Options, Server, Streaming};
pub use table::Id;
pub use timers::{Micros, NEVER};
