//! Certificates from an authority that speaks ACME (RFC 8555), proved by a request to port 80.
//!
//! ```text
//! renewal    gets a certificate when one is due. It blocks, so the supervisor runs it in a child
//! client     the requests to the authority
//! store      the account and the certificates on the disk, which only the supervisor's user can read
//! feed       how challenges and certificates reach the running workers
//! ```

mod client;
mod feed;
mod renewal;
mod store;

pub use feed::Feed;
pub use renewal::{Renewal, open};
