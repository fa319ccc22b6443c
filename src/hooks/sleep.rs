//! sleep(), usleep() and nanosleep().

use std::ffi::{c_int, c_uint};
use std::time::Duration;

use super::Family;
use super::wait::{Hooked, Stop};
use crate::zend::patch::{self, redirects};

pub fn install() {
    let redirects = redirects!["sleep" => sleep, "usleep" => usleep, "nanosleep" => nanosleep];
    patch::redirect_in_engine(&redirects);
    patch::redirect_in_libraries(&["redis.so", "pgsql.so"], &redirects);
}

/// An aborted sleep counts as done: the exception says the rest.
fn slept(time: Duration) -> bool {
    Hooked::of(Family::Sleep).is_some_and(|hooked| hooked.sleep(time) != Err(Stop::Block))
}

extern "C" fn sleep(seconds: c_uint) -> c_uint {
    // SAFETY: the caller's own call, unchanged.
    if slept(Duration::from_secs(seconds.into())) { 0 } else { unsafe { libc::sleep(seconds) } }
}

extern "C" fn usleep(microseconds: c_uint) -> c_int {
    // SAFETY: the caller's own call, unchanged.
    if slept(Duration::from_micros(microseconds.into())) { 0 } else { unsafe { libc::usleep(microseconds) } }
}

unsafe extern "C" fn nanosleep(time: *const libc::timespec, left: *mut libc::timespec) -> c_int {
    // SAFETY: the caller passes null or a time.
    let valid = unsafe { time.as_ref() }.filter(|time| time.tv_sec >= 0 && (0..1_000_000_000).contains(&time.tv_nsec));
    if valid.is_some_and(|time| slept(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))) {
        return 0;
    }
    // SAFETY: the caller's own call, unchanged.
    unsafe { libc::nanosleep(time, left) }
}
