//! The hooks' access to the engine's memory and to other modules' objects, and in `redirect` what their entry points share.

pub mod connection;
pub mod connection_hooks;
pub mod every_call;
pub mod held;
pub mod imap;
pub mod libcurl;
pub mod persistent;
pub mod redirect;
pub mod synthetic_call;
