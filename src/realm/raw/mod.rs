//! A realm's access to the engine's memory.

pub mod engine;
pub mod functions;
pub mod gettext;
pub mod modules;
pub mod objects;
pub mod opcache;
pub mod resources;
pub mod shared;
pub mod tables;
pub mod values;
