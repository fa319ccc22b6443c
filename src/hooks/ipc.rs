//! System V semaphores and message queues, and signals that are blocked. A wait for any of them retries.

use super::libc::family::Family;
use super::libc::{Hooked, redirect};
use super::raw::redirect::Handled;
use super::raw::redirect::ipc::{self, Ipc};
use super::wait;
use crate::engine::Php;
use crate::sys::Result;

pub fn install() {
    redirect(&ipc::waits::<Hooks>(), &["sysvsem.so", "sysvmsg.so", "pcntl.so"]);
}

struct Hooks;

impl Ipc for Hooks {
    fn wait<T>(php: &mut Php, attempt: impl Fn() -> Option<Result<T>>) -> Handled<T> {
        Hooked::of(php, Family::Processes, |hooked| wait::handled(wait::retry(hooked, attempt)))
    }
}
