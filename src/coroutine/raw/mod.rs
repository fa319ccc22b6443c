//! Moves a coroutine's state into and out of the engine's memory.

pub mod cursors;
pub mod errors;
pub mod handlers;
pub mod lazy;
pub mod loading;
mod locals;
pub mod marks;
pub mod output;
