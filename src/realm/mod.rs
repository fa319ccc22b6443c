//! Realms: for each request to a document root, what a process of PHP-FPM has for one request.
//!
//! A realm has its own functions, classes, constants, included files, map of pointers, arena and modules' globals.
//! PHP's own code fills them, and a switch exchanges pointers. It is also an isolate, which gives it its globals,
//! settings and autoloaders. Beside what is built in or preloaded, only the library's code is in every realm.
//!
//! `library` says which code that is. `switch` starts a realm and puts it in the engine, `ending` empties it, and
//! `raw/remains.rs` frees its code once no object needs that.

mod ending;
mod functions;
mod library;
mod listings;
mod opcache;
mod process_wide;
#[allow(unsafe_code)]
mod raw;
mod resources;
mod rollback;
mod spare;
mod switch;

pub use ending::{call_destructors, free_values, leave, stop_modules};
pub use functions::functions;
pub use process_wide::{own_signals, signal_handler};
pub use raw::engine::{run_script, surrounding_scripts};
pub use rollback::functions as rollback_functions;
pub use switch::{before_script, enter_kept, enter_new, start_modules};

use crate::engine::{Php, includes};
use crate::isolate;

/// For start-up, once every module has been loaded.
pub fn install(php: &Php) {
    library::install(php);
    listings::install(php);
    process_wide::install(php);
    resources::install(php);
    isolate::cross_with(php, switch::cross);
    includes::before_each(php, opcache::tell_time);
}

/// For start-up, once all else is wrapped.
pub fn watch_boots(php: &Php) {
    rollback::install(php);
}
