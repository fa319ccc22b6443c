//! Which engine runs the code, since each can be interrupted in another way.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::engine::{Php, settings};

/// Ordered by how little may be done to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Interpreter,
    /// The flag may be raised, but the frame may not be moved.
    TracingJit,
    /// Serving the flag, for a signal just as for us, gives wrong values, so it is never raised.
    /// That is the function JIT, and the tracing JIT of PHP 8.4 and later.
    FragileJit,
}

/// The strictest so far: code that was compiled under a mode outlives a change of the setting.
static STRICTEST: AtomicU8 = AtomicU8::new(Engine::Interpreter as u8);

pub fn engine() -> Engine {
    [Engine::Interpreter, Engine::TracingJit, Engine::FragileJit][usize::from(STRICTEST.load(Relaxed))]
}

/// Call it at start-up, once OPcache has its settings.
pub fn watch(php: &mut Php) {
    STRICTEST.store(Engine::Interpreter as u8, Relaxed);
    let is_on = |name| settings::get(name).is_some_and(|value| settings::as_switch(&value) != Some(false));
    let cached = is_on("opcache.enable") && (is_on("opcache.enable_cli") || !settings::is_command_line());
    let mode =
        settings::get("opcache.jit").filter(|mode| cached && is_on("opcache.jit_buffer_size") && mode != "disable");
    if let Some(mode) = mode {
        note(&mode);
        settings::observe(php, "opcache.jit", note);
        avoid_recursive_return_traces(php);
    }
}

/// Such a trace checks only once whether the array of a `foreach` is packed, and then loops through the callers' frames.
/// So a recursive walk of a tree, as Twig's, skips nodes or crashes. That would end all the requests of a worker.
fn avoid_recursive_return_traces(php: &mut Php) {
    // The fault does not show in PHP 8.5.
    if !cfg!(php85) {
        settings::tell_owner(php, "opcache.jit_max_recursive_returns", 0);
    }
}

fn note(mode: &str) {
    STRICTEST.fetch_max(engine_for(mode) as u8, Relaxed);
}

fn engine_for(mode: &str) -> Engine {
    const TRACING_TRIGGER: u32 = 5;
    match (mode, settings::as_switch(mode)) {
        ("disable", _) | (_, Some(false)) => Engine::Interpreter,
        // The JIT of PHP 8.4 is a new one.
        _ if cfg!(php84) => Engine::FragileJit,
        ("tracing", _) | (_, Some(true)) => Engine::TracingJit,
        // The four digits are CRTO, where T is the trigger.
        _ if mode.parse::<u32>().is_ok_and(|digits| digits / 10 % 10 == TRACING_TRIGGER) => Engine::TracingJit,
        _ => Engine::FragileJit,
    }
}
