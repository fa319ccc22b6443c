//! What a switch of Fibers swaps. docs/state.md lists the owner of each piece.

pub mod coroutine;
pub mod isolate;
