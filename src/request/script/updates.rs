//! Keeps a file that may be half written out of the caches of code.
//!
//! That is the job of `opcache.file_update_protection`. But OPcache counts it back from the start of PHP's request, and
//! a worker has only one. So the value that OPcache uses is moved along with the clock.

use std::cell::Cell;
use std::time::SystemTime;

use crate::runtime::state;
use crate::zend::record::View;
use crate::zend::{Call, Php, Result, sapi, settings};

const SETTING: &str = "opcache.file_update_protection";

state! {
    /// When PHP's request began. None while OPcache is left to itself.
    #[until(RequestEnd)]
    static START: Cell<Option<i64>> = Cell::new(None);
    /// The second for which OPcache has its value.
    #[until(RequestEnd)]
    static TOLD: Cell<i64> = Cell::new(0);
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}

/// In seconds. Without OPcache, what it has by default.
fn protection() -> i64 {
    settings::get(SETTING).map_or(2, |value| value.parse::<u32>().map_or(0, i64::from))
}

/// Whether a file that was modified in that second may still be changing. One from the far future is not.
pub fn is_recent(modified: i64) -> bool {
    (now().abs_diff(modified) as i64) < protection()
}

/// With true, OPcache takes a file once that is old enough by the clock. With false, it takes any.
pub fn protect(php: &mut Php, call: Call) -> Result {
    let start = View::argument(call, 1).is_true().then(|| sapi::request_time(php));
    START.set(php, start);
    TOLD.set(php, 0);
    settings::tell_owner(php, SETTING, 0);
    before_compile(php);
    Ok(())
}

pub fn before_compile(php: &mut Php) {
    let Some(start) = START.get(php) else { return };
    let now = now();
    if TOLD.replace(php, now) != now {
        let value = match protection() {
            0 => 0,
            // 0 would turn it off.
            seconds if seconds == now - start => 1,
            seconds => seconds - (now - start),
        };
        settings::tell_owner(php, SETTING, value);
    }
}
