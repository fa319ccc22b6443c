//! Isolates: statics, globals and settings of their own, for code that shares its classes with the rest.
//!
//! Each Fiber is in one isolate or outside them all, and starts where its starter is. At a switch between two that
//! differ, `world` moves the values of one out of the engine and those of the other in.

mod autoloaders;
mod births;
mod collector;
mod context;
mod ending;
mod fibers;
mod functions;
#[allow(unsafe_code)]
mod raw;
mod statics;
mod world;
mod wrappers;

pub use autoloaders::{Autoloaders, autoloaders, load_first_with};
pub use collector::{collections_of_realm, has_collection_failed, is_collecting};
pub use ending::{end, end_running, garbage_of, run_destructors, skip_destructors};
pub use fibers::note_switch;
pub use functions::functions;
pub use raw::{cycles, ini, slots, static_tables};
pub use statics::Id;
pub use world::{
    OUTSIDE, Start, between, cross_with, current, enter, enter_for_request, inside, lift_with, root, with,
};

use crate::coroutine;
use crate::engine::includes::{self, Script};
use crate::engine::{Php, foreign, interrupt};

/// Call it at start-up, once every module has been loaded.
pub fn install(php: &mut Php) {
    autoloaders::install(php);
    wrappers::install(php);
    cycles::observe::<collector::Collector>(php);
    includes::observe(php, share_statics_of);
    coroutine::observe_handovers(php, fibers::follow_early);
    interrupt::around_others(php, run_signal_handlers);
}

/// Signal handlers are the process's code, so they run in no realm. Most interrupts are preemption's, and need no switch.
fn run_signal_handlers(php: &mut Php, handlers: &mut dyn FnMut(&mut Php)) {
    if root(php) == OUTSIDE {
        coroutine::in_loops_state(php, handlers);
    } else if foreign::has_pending_signal(php) {
        coroutine::in_loops_state(php, |php| inside(php, OUTSIDE, handlers));
    }
}

/// The file of a class runs once, so what it sets up must be there for every isolate.
fn share_statics_of(php: &mut Php, script: Script) {
    if world::swaps_statics(php) {
        world::between(php, |world| (world::current(php), world.publish(php, script.file())));
    }
}
