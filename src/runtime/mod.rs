//! The extension's state, for this PHP request and this process, and the one place that resets it.

pub mod library;
pub mod lifecycle;
pub mod realm;
pub mod released;
mod state;

pub(crate) use state::{on, state};
