//! A realm's access to the engine's memory.

pub mod code;
pub mod engine;
pub mod functions;
pub mod gettext;
pub mod map;
pub mod mentions;
pub mod modules;
pub mod objects;
pub mod opcache;
pub mod remains;
pub mod resources;
pub mod shared;
pub mod tables;
pub mod values;
