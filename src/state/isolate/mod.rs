//! Isolates: statics, globals and settings of their own, for code that shares its classes with the rest.
//!
//! Each Fiber is in one isolate or outside them all, and starts where its starter is. At a switch between two that
//! differ, `world` moves the values of one out of the engine and those of the other in.

mod autoloaders;
mod context;
mod ending;
mod fibers;
mod functions;
mod statics;
mod world;
mod wrappers;

pub use autoloaders::load as autoload;
pub use ending::{end_running, run_destructors, skip_destructors};
pub use fibers::note_switch;
pub use functions::functions;
pub use statics::Id;
pub use world::{Start, current, enter, enter_for_request, lift_with};

use crate::zend::includes::{self, Script};
use crate::zend::{Php, cycles};

/// For start-up, once every module has been loaded.
pub fn install(php: &mut Php) {
    autoloaders::install(php);
    wrappers::install(php);
    cycles::observe::<ending::Collector>(php);
    includes::observe(php, share_statics_of);
}

/// The file of a class runs once, so what it sets up must be there for every isolate.
fn share_statics_of(php: &mut Php, script: Script) {
    if world::is_in_use(php) {
        world::between(php, |world| (world::current(php), world.publish(php, script.file())));
    }
}
