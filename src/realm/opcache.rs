//! Keeps OPcache's clock going.
//!
//! OPcache counts `opcache.revalidate_freq` and `opcache.file_update_protection` from the start of PHP's request, and
//! a worker has only one. So it is told the time before each file that it loads.

use std::cell::Cell;
use std::time::SystemTime;

use super::raw::opcache::Clock;
use crate::engine::{Php, settings};
use crate::runtime::state;

const PROTECTION: &str = "opcache.file_update_protection";

state! {
    #[until(RequestEnd)]
    static CLOCK: Cell<Option<Clock>> = Cell::new(None);
}

/// Outside any page.
pub fn follow_clock(php: &mut Php) {
    if CLOCK.get(php).is_none() {
        let clock = Clock::find(php);
        CLOCK.set(php, clock);
    }
}

/// With true, OPcache takes a file once that is old enough. With false, it takes any.
pub fn protect(php: &mut Php, is_on: bool) {
    follow_clock(php);
    let configured = settings::get(PROTECTION).and_then(|seconds| seconds.parse().ok());
    settings::tell_owner(php, PROTECTION, configured.filter(|_| is_on).unwrap_or(0));
}

pub fn tell_time(php: &Php) {
    if let Some(clock) = CLOCK.get(php) {
        clock.set(php, SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64));
    }
}
