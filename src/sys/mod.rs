//! Typed system calls. Knows nothing of PHP.

pub mod crash;
pub mod descriptor;
pub mod environment;
pub mod epoll;
pub mod errno;
pub mod eventfd;
pub mod file;
pub mod fork;
pub mod imports;
mod load;
pub mod memory;
pub mod process;
pub mod signal;
pub mod socket;
pub mod stream;
pub mod thread;
pub mod timerfd;

pub use errno::{Errno, Result};
pub(crate) use load::at_load;
