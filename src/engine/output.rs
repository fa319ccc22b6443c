//! The engine's stack of output buffers, and which Fiber has opened each.

use std::cell::Cell;

use super::php::{Global, Php};
use super::raw::{output, slice};
use super::running;

pub type Handler = *mut ext_php_rs::ffi::php_output_handler;

/// In the spare bits of a handler: `settle` has seen this one, and not an earlier one at its address.
pub const KNOWN: u32 = 1 << 30;

/// The engine's handlers, and one that it has taken off its stack while it flushes that.
pub fn engines_handlers(_: &Php) -> (&[Handler], Option<Handler>) {
    // SAFETY: the stack holds that many handlers, and stays as it is until a call into PHP.
    let stacked = unsafe { slice(output().handlers.elements.cast::<Handler>(), output().handlers.top as usize) };
    (stacked, Some(output().active).filter(|active| !active.is_null() && stacked.last() != Some(active)))
}

// Fibers that are no coroutines share one stack. Each signs the buffers that it opens, so that it can be kept from
// switching under them.

static LAST_SIGNATURE: Global<Cell<u32>> = Global::new(Cell::new(0));

/// From now on, the buffers that the running Fiber has opened so far do not count as its own.
pub fn change_signature(php: &Php) {
    LAST_SIGNATURE.update(php, |last| last % (KNOWN - 1) + 1);
    running::signature(php).set(LAST_SIGNATURE.get(php) as usize);
}

/// Marks the buffer that the running Fiber has just opened as that Fiber's.
pub fn sign(php: &Php) {
    if running::signature(php).get() == 0 {
        change_signature(php);
    }
    // SAFETY: the handler is null or live.
    if let Some(handler) = unsafe { output().active.as_mut() } {
        handler.buffer.set__reserved(handler.buffer._reserved() & KNOWN | running::signature(php).get() as u32);
    }
}

/// Returns true if the output of other Fibers would land in a buffer that the running one opened.
pub fn would_mix(php: &Php) -> bool {
    let is_signed = |handler: &Handler| {
        let signature = running::signature(php).get() as u32;
        // SAFETY: the engine's handlers are live.
        signature != 0 && unsafe { (**handler).buffer._reserved() } & !KNOWN == signature
    };
    engines_handlers(php).0.iter().any(is_signed) && !running::is_coroutine()
}
