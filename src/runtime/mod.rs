//! The extension's state, for this PHP request and this process, and the one place that resets it.

pub mod lifecycle;
pub mod released;
mod state;

pub(crate) use state::{on, state};
