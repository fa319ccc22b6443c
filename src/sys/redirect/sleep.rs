//! sleep(), usleep() and nanosleep().

use std::ffi::{c_int, c_uint};
use std::time::Duration;

use super::redirects;
use crate::sys::imports::Redirect;

pub trait Sleep {
    /// False has the caller's own call made.
    fn sleep(time: Duration) -> bool;
}

pub fn sleeps<H: Sleep>() -> [Redirect; 3] {
    redirects!["sleep" => sleep::<H>, "usleep" => usleep::<H>, "nanosleep" => nanosleep::<H>]
}

extern "C" fn sleep<H: Sleep>(seconds: c_uint) -> c_uint {
    // SAFETY: the caller's own call.
    if H::sleep(Duration::from_secs(seconds.into())) { 0 } else { unsafe { libc::sleep(seconds) } }
}

extern "C" fn usleep<H: Sleep>(microseconds: c_uint) -> c_int {
    // SAFETY: the caller's own call.
    if H::sleep(Duration::from_micros(microseconds.into())) { 0 } else { unsafe { libc::usleep(microseconds) } }
}

unsafe extern "C" fn nanosleep<H: Sleep>(time: *const libc::timespec, left: *mut libc::timespec) -> c_int {
    // SAFETY: the caller passes null or a time.
    let valid = unsafe { time.as_ref() }.filter(|time| time.tv_sec >= 0 && (0..1_000_000_000).contains(&time.tv_nsec));
    if valid.is_some_and(|time| H::sleep(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))) {
        return 0;
    }
    // SAFETY: the caller's own call.
    unsafe { libc::nanosleep(time, left) }
}
