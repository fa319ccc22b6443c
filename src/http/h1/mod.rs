//! HTTP/1.0 and 1.1 on one connection.

pub mod body;
mod machine;
pub mod parse;

pub use machine::Http1;
