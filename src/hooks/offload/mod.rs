//! Runs long computations on other threads, so that only their coroutine waits for them.
//!
//! `libraries` has those that PHP leaves to another library, and `passwords` those that are in PHP itself.

mod libraries;
mod passwords;

pub use libraries::install;
pub use passwords::around_password;
