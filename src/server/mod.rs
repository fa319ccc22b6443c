//! `phasync\ext\HttpServer` and its functions: the HTTP server as the library calls it.
//!
//! No call here waits or runs PHP code. One that cannot go on says so, and `next()` later names its request.

mod arguments;
mod cases;
mod certificates;
mod class;
mod functions;
mod migration;
mod object;
mod options;
mod origin;
mod requests;
mod responses;
mod sites;

pub use class::declare;
pub use functions::functions;
pub use object::is_serving;
pub use origin::Origin;
