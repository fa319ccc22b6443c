//! A client sees the close of its connection only once no process holds it, so a child lets go of its parent's.

use std::mem::ManuallyDrop;
use std::net::TcpStream;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::{UnixDatagram, UnixStream};

use super::descriptors;
use crate::reactor::is_listening;

const FIRST_AFTER_STDIO: RawFd = 3;

/// The side of a socket that an accepted connection has in common with its listener.
#[derive(PartialEq)]
enum Door {
    Port(u16),
    Path(std::path::PathBuf),
}

/// Puts a dead socket under the number of each connection that one of this process's listeners accepted.
/// A close would have PHP say goodbye to the peer, and would free a number that a stream still uses.
pub fn let_go_of_accepted(keep: &[RawFd]) {
    let sockets = descriptors::open().into_iter().filter_map(|fd| Some((fd, door(fd)?)));
    let (listeners, others): (Vec<_>, Vec<_>) = sockets.partition(|socket| is_listening(socket.0));
    let Ok(dead) = UnixDatagram::unbound() else { return };
    for (fd, door) in others {
        let accepted = listeners.iter().any(|listener| listener.1 == door) && is_stream(fd);
        if accepted && fd >= FIRST_AFTER_STDIO && !keep.contains(&fd) {
            // SAFETY: the number stays open, so whoever owns it can still use and close it.
            unsafe { libc::dup3(dead.as_raw_fd(), fd, libc::O_CLOEXEC) };
        }
    }
}

fn door(fd: RawFd) -> Option<Door> {
    // SAFETY: neither is dropped, and each only asks the kernel for an address, which fails on any other kind.
    let (tcp, unix) =
        unsafe { (ManuallyDrop::new(TcpStream::from_raw_fd(fd)), ManuallyDrop::new(UnixStream::from_raw_fd(fd))) };
    match tcp.local_addr() {
        Ok(address) => Some(Door::Port(address.port())),
        Err(_) => Some(Door::Path(unix.local_addr().ok()?.as_pathname()?.into())),
    }
}

fn is_stream(fd: RawFd) -> bool {
    let (mut kind, mut length) = (0, size_of::<libc::c_int>() as libc::socklen_t);
    // SAFETY: `kind` has the `length` that is announced.
    unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_TYPE, (&raw mut kind).cast(), &mut length) };
    kind == libc::SOCK_STREAM
}
