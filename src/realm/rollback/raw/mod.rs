//! A kept boot's access to the engine's memory.

pub mod classes;
pub mod graph;
pub mod lasting;
pub mod symbols;
