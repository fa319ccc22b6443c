//! sleep(), usleep() and nanosleep().

#[allow(unsafe_code)]
mod raw;

use std::time::Duration;

pub use raw::install;

use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::wait;
use crate::engine::Php;

/// False has the caller's own call made. An aborted sleep counts as done: the exception says the rest.
fn on_sleep(php: &mut Php, time: Duration) -> bool {
    Hooked::of(php, Family::Sleep, |hooked| Some(wait::sleep(hooked, time) != Err(WaitError::Block))) == Some(true)
}
