//! A client sees the close of its connection only once no process holds it, so a child lets go of its parent's.

use std::os::fd::RawFd;
use std::os::unix::net::UnixDatagram;

use crate::sys::{descriptor, socket};

const FIRST_AFTER_STDIO: RawFd = 3;

/// Puts a dead socket under the number of each connection that one of this process's listeners accepted.
/// A close would have PHP say goodbye to the peer, and would free a number that a stream still uses.
pub fn release_accepted(keep: &[RawFd]) {
    let sockets = descriptor::all().into_iter().filter_map(|fd| Some((fd, socket::local_address(fd)?)));
    let (listeners, others): (Vec<_>, Vec<_>) = sockets.partition(|(fd, _)| socket::is_listening(*fd));
    let Ok(dead) = UnixDatagram::unbound() else { return };
    for (fd, address) in others {
        let accepted = listeners.iter().any(|listener| listener.1 == address) && socket::is_stream(fd);
        if accepted && fd >= FIRST_AFTER_STDIO && !keep.contains(&fd) {
            descriptor::replace(fd, &dead);
        }
    }
}
