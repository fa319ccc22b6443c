//! sleep(), usleep() and nanosleep().

use std::time::Duration;

use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::libc::{Hooked, redirect};
use super::raw::redirect::sleep::{self, Sleep};
use super::wait;
use crate::engine::Php;

pub fn install() {
    redirect(&sleep::sleeps::<Hooks>(), &["redis.so", "pgsql.so", "libsqlite3.", "libc-client"]);
}

struct Hooks;

impl Sleep for Hooks {
    /// An aborted sleep counts as done: the exception says the rest.
    fn sleep(php: &mut Php, time: Duration) -> bool {
        Hooked::of(php, Family::Sleep, |hooked| Some(wait::sleep(hooked, time) != Err(WaitError::Block))) == Some(true)
    }
}
