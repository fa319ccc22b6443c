//! A worker's connections to MySQL and PostgreSQL: those that are lent, those that are kept, and who waits for one.
//!
//! It is in use only while a server has a coroutine in `maintenance`. It knows no driver: each gives it a `Connector`.

mod lending;
mod queue;

pub use lending::{
    Attempt, Connector, Reuse, Target, configure, connect, forbid_reuse, forget, give_back, is_active,
    keeps_connections, maintain, start, stop,
};
pub use queue::Session;
