//! The hooks' access to the engine's memory and to other modules' objects, and in `redirect` their entry points from libc.

pub mod connection;
pub mod connection_hooks;
pub mod crypt;
pub mod every_call;
pub mod held;
pub mod imap;
pub mod libcurl;
pub mod persistent;
pub mod redirect;
mod resolver;
pub mod soap;
pub mod synthetic_call;
