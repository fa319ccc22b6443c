//! Keeps an application's boot, and puts back after each request what that has changed.
//!
//! `frozen` is the state as the boot left it. `kept` is a realm that has one and serves one request after another;
//! `watch` shows the library what its boot does, `declaring` sees what a request declares, and `staying` what of that may stay.
//! `hiding` keeps that from later requests until they load it, which is quick while `loaders` are unchanged.
//! `booted` does the same for an isolate of `Handler::booted()`, unwatched.

mod booted;
mod declaring;
mod frozen;
mod functions;
mod hiding;
pub(super) mod kept;
mod loaders;
mod purity;
#[allow(unsafe_code)]
mod raw;
mod staying;
mod watch;

pub use functions::functions;
pub use raw::graph::is_enum;

use crate::engine::Php;

/// For start-up, once all else is wrapped.
pub fn install(php: &Php) {
    declaring::install(php);
    watch::install(php);
}
