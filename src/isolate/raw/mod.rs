//! Moves an isolate's state into and out of the engine's memory.

pub mod cycles;
pub mod defaults;
pub mod diversions;
pub mod ini;
pub mod slots;
pub mod static_tables;
pub mod variables;
