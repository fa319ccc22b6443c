//! Who may use a stream, handle or connection while a call on it is parked.
//!
//! `uses` says what a call uses. `parked` has it claim that for as long as it waits, and `admit` holds each
//! other call against the `claims`, to refuse it or have it wait in `turns`. What is freed under a parked call is `deferred` until that has ended.

mod admit;
mod claims;
pub mod default_link;
mod deferred;
pub mod page_fibers;
mod parked;
pub mod persistent;
pub mod queries;
mod turns;
mod uses;

pub use admit::{admit, admit_iteration, make_way};
pub use claims::{any as any_parked, is_in_use, wake_closed};
pub use parked::{abandon_all, defer_if_in_use, end_call, name_of, parked, parked_before_call, refuse};
pub use turns::{Turn, any as any_turns, wake_first};
pub use uses::{Id, database_of};
