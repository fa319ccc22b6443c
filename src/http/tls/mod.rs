//! The server's certificates, and the choice among them for each client.

mod choice;
mod pair;

pub use choice::configure;
pub use pair::{Pair, of_pem, read};
