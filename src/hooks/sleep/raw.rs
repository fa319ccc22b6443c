//! sleep(), usleep() and nanosleep().

use std::ffi::{c_int, c_uint};
use std::time::Duration;

use crate::hooks::libc::redirect;
use crate::hooks::raw::redirect::offer;
use crate::sys::imports::redirects;

pub fn install() {
    let sleeps = redirects!["sleep" => sleep, "usleep" => usleep, "nanosleep" => nanosleep];
    redirect(&sleeps, &["redis.so", "pgsql.so", "libsqlite3.", "libc-client"]);
}

unsafe extern "C" fn sleep(seconds: c_uint) -> c_uint {
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_sleep(php, Duration::from_secs(seconds.into())).then_some(())) };
    // SAFETY: the caller's own call.
    if handled.is_some() { 0 } else { unsafe { libc::sleep(seconds) } }
}

unsafe extern "C" fn usleep(microseconds: c_uint) -> c_int {
    // SAFETY: this is a redirected function.
    let handled =
        unsafe { offer(|php| super::on_sleep(php, Duration::from_micros(microseconds.into())).then_some(())) };
    // SAFETY: the caller's own call.
    if handled.is_some() { 0 } else { unsafe { libc::usleep(microseconds) } }
}

unsafe extern "C" fn nanosleep(time: *const libc::timespec, left: *mut libc::timespec) -> c_int {
    // SAFETY: the caller passes null or a time.
    let valid = unsafe { time.as_ref() }.filter(|time| time.tv_sec >= 0 && (0..1_000_000_000).contains(&time.tv_nsec));
    let duration = valid.map(|time| Duration::new(time.tv_sec as u64, time.tv_nsec as u32));
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| super::on_sleep(php, duration?).then_some(())) };
    // SAFETY: the caller's own call.
    if handled.is_some() { 0 } else { unsafe { libc::nanosleep(time, left) } }
}
