//! The server as its host sees it. Each file adds one side of that to `Server`.

mod bodies;
mod broadcast;
mod migration;
mod replies;
mod routing;
mod sockets;
mod state;
mod turns;

pub use bodies::Input;
pub use replies::{Begun, Failed, Streaming};
pub use state::{Options, Server};
