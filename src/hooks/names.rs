//! Name resolution: libc's own functions, on a thread.

use std::ffi::CStr;
use std::net::IpAddr;

use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::libc::{Hooked, redirect};
use super::raw::redirect::Handled;
use super::raw::redirect::names::{self, Names};
use super::wait;
use crate::engine::Php;
use crate::sys::Errno;

pub fn install() {
    redirect(
        &names::host_lookups::<Hooks>(),
        &["sockets.so", "libpq.", "libldap", "libsybdb", "libtdsodbc", "libc-client", "libnetsnmp", "libfbclient"],
    );
    redirect(&names::record_lookups::<Hooks>(), &[]);
}

struct Hooks;

impl Names for Hooks {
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
}
