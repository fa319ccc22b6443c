//! Has the connects and closes of the client libraries go through the pool.

pub mod deallocation;
pub mod libpq;
mod mysql;
pub mod postgres;
pub mod references;
pub mod servers;

use crate::engine::Php;

pub fn install(php: &Php) {
    mysql::install(php);
    postgres::install();
    deallocation::install();
}
