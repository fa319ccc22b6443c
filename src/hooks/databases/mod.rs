//! Connections to databases: who has one, when a new one may be made, and what becomes of it afterwards.
//!
//! `persistent` and `pgsql` give each request its own of what PHP would share, and `transactions` keeps one coroutine
//! out of another's. In a server, `raw` has every connect to MySQL or PostgreSQL go through `pool`, which lends a
//! connection that has been kept, or waits for room by what `usage` knows of all workers. `maintenance` is its clock.

pub mod abandoned;
pub mod maintenance;
mod mysql;
pub mod persistent;
pub mod pgsql;
mod pool;
#[allow(unsafe_code)]
mod raw;
pub mod sessions;
pub mod sharing;
mod statements;
pub mod transactions;
mod usage;
pub mod variables;

pub use pool::configure;

use super::raw::connection;
use crate::engine::Php;

/// For start-up, before functions are wrapped. False if the build lacked the headers of PDO or mysqlnd, and that is loaded.
pub fn install(php: &Php) -> bool {
    usage::install(php);
    pgsql::install(php);
    raw::install(php) && connection::knows_pdo(php)
}
