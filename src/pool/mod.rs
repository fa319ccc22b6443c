//! `--isolation=process`: long-lived processes that each take one request at a time through PHP's own request cycle.
//!
//! ```text
//! supervisor ── starts ──> master ── forks ──> process <── requests and replies ──> worker
//!                            ^───────────── one end of a new socket pair ─────────────┘
//! ```
//!
//! The master is a PHP of its own, as PHP-FPM's is. So it has none of the server's code, memory or descriptors, and its
//! processes share an OPcache that they can restart, since no worker runs from it. `launch` starts it, `master` is its
//! loop, `process` serves requests, and `wire` has their messages. The library's `Pages\Pool` is the worker's side.

mod functions;
mod launch;
mod master;
mod process;
#[allow(unsafe_code)]
mod raw;
mod wire;

pub use functions::functions;

use crate::engine::{Php, settings};
use crate::sapi::command;

/// Call it at module start-up.
pub fn start(php: &mut Php) {
    launch::note_directory(php);
    if is_master(php) {
        command::bind_process(php);
        raw::prepare::<process::Pages>(php);
    }
}

/// A master takes over when the command line comes to compile its empty script.
pub fn start_request(php: &mut Php) {
    if crate::sys::fork::depth() == 0 && is_master(php) {
        raw::take_over(php, master::run);
    }
}

fn is_master(php: &Php) -> bool {
    raw::library(php).is_some() && settings::is_command_line()
}
