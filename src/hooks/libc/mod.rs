//! What the redirected libc calls have in common: which PHP function made one (`hooked`, `roles`), whether it
//! may park (`family`, `rule`), and the one way to wait, through the loop's closures (`manager`).
//! Their entry points are in `raw::redirect`.

pub mod abort;
pub mod closing;
pub mod family;
mod hooked;
pub mod manager;
pub mod obstacle;
pub mod owner;
pub mod pools;
pub mod roles;
pub mod rule;

pub use hooked::Hooked;

use crate::engine::module;
use crate::sys::imports::{self, Redirect};

/// In the engine, and in the libraries whose file names start with one of `libraries`.
pub fn redirect(redirects: &[Redirect], libraries: &[&str]) {
    module::redirect_in_engine(redirects);
    imports::redirect_in_libraries(libraries, redirects);
}
