//! What follows a coroutine: its output buffers, its error handlers, and what C keeps between two calls.
//!
//! The engine has the state of the running one. Coroutines that have only what they inherited share one state, and a
//! switch between them does nothing here. For any other, `switch` moves one state into `store`, and another out.

mod buffers;
mod functions;
mod loading;
mod nested;
mod present;
#[allow(unsafe_code)]
mod raw;
mod requests;
mod store;
mod switch;
mod watched;

pub use functions::functions;
pub use present::{Errors, hold, in_loops_state, replace_errors, restore_errors};
pub use present::{as_request, observe_requests, release_own, request};
pub use raw::handlers::{abandon as abandon_output, around_exhaustion};
pub use raw::loading::install as start_request;
pub use raw::{cursors, output};
pub use requests::{Outer, enter_request, leave_request};
pub use switch::observe_handovers;

use crate::engine::{Php, aside, foreign, running};

/// Call it at start-up, after all else that wraps the autoloader.
pub fn install(php: &Php) {
    foreign::find_modules(php);
    aside::find_match(php);
    buffers::install(php);
    watched::install(php);
    nested::install(php);
    loading::install(php, |php| present::inherited(php).within.clone());
    running::observe(php, running::Hooks { hand_over: switch::hand_over, ending: switch::ending });
}
