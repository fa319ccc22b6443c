//! `phasync\ext\set_preempt_function`: calls a closure between two iterations of a loop that has had its time.
//!
//! `slice` says when, `search` finds the place, and `rule` says whether a switch is allowed there. Where it is
//! not, `stop` can still end the loop. `signals` keeps the exceptions of signal handlers out of the loop's own code.

mod checks;
mod exempt;
mod functions;
mod jit;
#[allow(unsafe_code)]
mod raw;
mod rule;
mod search;
mod signals;
mod slice;
mod stop;
mod timer;

pub use exempt::configure as configure_exempt;
pub use functions::{after_startup, configure_interval, describe, functions, start};
pub use rule::may_switch;
pub use rule::{is_loop_code, is_uninterruptible};
pub use search::{interrupt_on_return, look_again};
pub use slice::{is_preempt_function, note_switch};
