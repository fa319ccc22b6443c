//! Preemption's access to the engine's memory.

pub mod due;
