//! The server over real sockets, with a clock that the tests move; and its fuzzers.

mod files;
mod fuzz_framing;
mod fuzz_rules;
mod fuzz_server;
mod http1;
mod random;
mod rig;
mod websocket;
