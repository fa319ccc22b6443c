//! The child of a copy's or a page's `pcntl_fork()`. It is a process of its own, so its signals are the kernel's and pcntl's.

use ext_php_rs::types::Zval;

use super::copies::{calling, with_signals};
use crate::engine::callable::Callable;
use crate::engine::record::View;
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, interrupt, value};
use crate::realm;
use crate::sapi::record;
use crate::sys::signal::{self, Mask};

/// The signals that end a process, and that a worker handles.
const OF_SERVER: [i32; 6] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

pub fn install(php: &Php) {
    wrap_each(php, &[("pcntl_fork", fork)]);
}

/// The child starts with the request's handlers and mask, and without the server's handlers.
fn fork(php: &mut Php, mut wrapped: Wrapped) {
    let Some(request) = calling(php) else { return wrapped.proceed(php) };
    let (blocked, is_async) = with_signals(php, &request, |signals| (signals.blocked.clone(), signals.is_async));
    let mut of_process = Mask::block_all();
    wrapped.proceed(php);
    if wrapped.result().long() == Some(0) {
        signal::restore_defaults(&OF_SERVER);
        // Setting a handler unblocks its signal, and none may run before all are set.
        call(php, "pcntl_async_signals", &mut [value::boolean(false)]);
        for (signal, handler) in realm::own_signals(php) {
            call(php, "pcntl_signal", &mut [value::int(signal), handler.view().copy()]);
        }
        if is_async {
            call(php, "pcntl_async_signals", &mut [value::boolean(true)]);
            interrupt::raise();
        }
        of_process = Mask::of(blocked.into_iter().map(|signal| signal as i32));
    }
    of_process.apply();
}

/// A request's list of tick functions lacks pcntl's own.
pub fn dispatch_in_child(php: &mut Php) {
    if record::current(php).is_some_and(|request| request.is_inherited.get()) {
        call(php, "pcntl_signal_dispatch", &mut []);
    }
}

/// An exception is left for the script.
fn call(php: &mut Php, function: &str, arguments: &mut [Zval]) {
    if let Some(function) = Callable::resolve(php, View::new(&value::text(function))) {
        _ = function.call(php, arguments);
    }
}
