//! Has the connects and closes of the client libraries go through the pool.

pub mod deallocation;
pub mod libpq;
mod mysql;
mod mysqlnd;
pub mod postgres;
pub mod references;
pub mod servers;

use crate::engine::Php;

/// False if mysqlnd is loaded, and its headers were missing when this was built.
pub fn install(php: &Php) -> bool {
    postgres::install();
    deallocation::install();
    mysql::install(php)
}
