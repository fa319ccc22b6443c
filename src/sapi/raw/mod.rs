//! A request's access to the engine's memory.

pub mod config;
pub mod fatal;
pub mod heap;
pub mod overlay;
pub mod request;
pub mod server;
mod superglobals;
