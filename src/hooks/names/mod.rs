//! Name resolution: libc's own functions, on a thread.

#[allow(unsafe_code)]
mod raw;

use std::ffi::CStr;
use std::net::IpAddr;

pub use raw::install;

use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::raw::redirect::Handled;
use super::wait;
use crate::engine::Php;
use crate::sys::Errno;

/// `job` is the lookup, and owns all that it touches. `host` is given if the lookup is for its addresses.
fn look_up<T: Send + 'static>(
    php: &mut Php,
    host: Option<&CStr>,
    job: impl FnOnce() -> T + Send + 'static,
) -> Handled<T> {
    if host.and_then(|host| host.to_str().ok()).is_some_and(|host| host.parse::<IpAddr>().is_ok()) {
        return None;
    }
    Hooked::of(php, Family::Dns, |hooked| match wait::job(hooked, Family::Dns, job) {
        Err(WaitError::Block) => None,
        answer => Some(answer.map_err(|_| Errno(libc::ECANCELED))),
    })
}
