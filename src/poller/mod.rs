//! `phasync\ext\Poller`: the reactor, tied to the closures of a PHP event loop.

mod class;
mod object;

pub use class::start;
pub use object::{Poller, closing, stream_closing};
