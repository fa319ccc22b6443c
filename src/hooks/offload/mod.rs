//! Runs long computations on other threads, so that only their coroutine waits for them.
//!
//! `raw` has those that PHP leaves to another library, and `passwords` those that are in PHP itself.

mod passwords;
#[allow(unsafe_code)]
mod raw;

pub use passwords::around_password;
pub use raw::install;
