//! A document root: what a request for a path gets.
//!
//! ```text
//! router     what is kept from one request to the next
//! route      the rounds of rules, indexes and error documents, down to a file, a script or a refusal
//! outcome    those three
//! walk       from the root along a path, and the links that may be followed
//! names      the files that are never sent
//! contents   the files that are kept in memory
//! ```

mod contents;
mod names;
mod outcome;
mod route;
mod router;
mod walk;

pub use outcome::{Body, Route, Script, Target};
pub use router::Router;
pub use walk::Site;
