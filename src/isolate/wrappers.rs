//! The functions whose effect an isolate cannot read back from the engine.

use std::cell::Cell;

use super::context::{self, UMASK};
use super::world;
use crate::coroutine;
use crate::engine::callable::Callable;
use crate::engine::record::View;
use crate::engine::value::{self, Value};
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, exception};
use crate::runtime::state;

/// A shutdown function of the process's, from when an isolate first has one.
pub const AT_SHUTDOWN: &str = "phasync\\ext\\isolates_shut_down";

state! {
    #[until(RequestEnd)]
    static IS_REGISTERED: Cell<bool> = Cell::new(false);
}

pub fn install(php: &Php) {
    wrap_each(
        php,
        &[("register_shutdown_function", register_shutdown), ("mt_srand", seed), ("srand", seed), ("umask", umask)],
    );
}

fn register_shutdown(php: &mut Php, wrapped: Wrapped) {
    let call = wrapped.call;
    let is_kept = world::keeps_shutdown_functions(php)
        && View::argument(call, 1).text().as_deref() != Some(AT_SHUTDOWN.as_bytes());
    let function = if is_kept { Callable::resolve(php, View::argument(call, 1)) } else { None };
    match function {
        Some(function) => {
            let arguments = (2..=call.count()).map(|number| Value::of(View::argument(call, number))).collect();
            world::with_context(php, |context| context.shutdown_functions.push_back((function, arguments)));
            // In a page, PHP's list is that request's.
            if coroutine::request(php) == 0 && !IS_REGISTERED.replace(php, true) {
                wrapped.call_with(php, value::text(AT_SHUTDOWN));
            }
        }
        None if exception::check().is_ok() => wrapped.proceed(php),
        None => {}
    }
}

fn seed(php: &mut Php, wrapped: Wrapped) {
    if !wrapped.call.is_null(1) {
        context::take_own_generator(php);
    }
    wrapped.proceed(php);
}

fn umask(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    if let Some(previous) = wrapped.result().long().filter(|_| !wrapped.call.is_null(1)) {
        // PHP has converted the argument in place.
        let mask = View::argument(wrapped.call, 1).int() as u32 & 0o777;
        UMASK.update(php, |(_, original)| (Some(mask), original.or(Some(previous as u32))));
    }
}
