//! Who may use a stream, handle or connection while a call on it is parked.
//!
//! `uses` says what a call uses. `parked` has it claim that for as long as it waits, and `admit` holds each
//! other call against the `claims`. What is freed under a parked call is `deferred` until that has ended.

mod admit;
mod claims;
mod deferred;
mod parked;
pub mod queries;
mod uses;

pub use admit::{admit_iteration, make_way};
pub use claims::{any as any_parked, wake_closed};
pub use deferred::call_ended;
pub use parked::{abandon_all, parked};
