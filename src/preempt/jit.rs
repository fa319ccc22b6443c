//! Which engine runs the code, since each can be interrupted in another way.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::zend::settings;

/// Ordered by how little may be done to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Interpreter,
    /// The flag may be raised, but the frame may not be moved.
    TracingJit,
    /// Serving the flag loses variables that are in registers, so it is never raised.
    FunctionJit,
}

/// The strictest so far: code that was compiled under a mode outlives a change of the setting.
static STRICTEST: AtomicU8 = AtomicU8::new(Engine::Interpreter as u8);

pub fn engine() -> Engine {
    [Engine::Interpreter, Engine::TracingJit, Engine::FunctionJit][usize::from(STRICTEST.load(Relaxed))]
}

/// For start-up, once OPcache has its settings.
pub fn watch() {
    STRICTEST.store(Engine::Interpreter as u8, Relaxed);
    let is_on = |name| settings::get(name).is_some_and(|value| settings::as_switch(&value) != Some(false));
    let cached = is_on("opcache.enable") && (is_on("opcache.enable_cli") || !settings::is_command_line());
    let mode =
        settings::get("opcache.jit").filter(|mode| cached && is_on("opcache.jit_buffer_size") && mode != "disable");
    if let Some(mode) = mode {
        note(&mode);
        settings::observe("opcache.jit", note);
    }
}

fn note(mode: &str) {
    STRICTEST.fetch_max(engine_for(mode) as u8, Relaxed);
}

fn engine_for(mode: &str) -> Engine {
    const TRACING_TRIGGER: u32 = 5;
    match (mode, settings::as_switch(mode)) {
        ("disable", _) | (_, Some(false)) => Engine::Interpreter,
        ("tracing", _) | (_, Some(true)) => Engine::TracingJit,
        // The four digits are CRTO, where T is the trigger.
        _ if mode.parse::<u32>().is_ok_and(|digits| digits / 10 % 10 == TRACING_TRIGGER) => Engine::TracingJit,
        _ => Engine::FunctionJit,
    }
}
