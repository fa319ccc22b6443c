//! HTTP/2 on one connection, by the `h2` crate, which is polled by hand.

mod convert;
mod machine;
mod paths;
mod pipe;
mod stream;

pub use machine::Http2;
