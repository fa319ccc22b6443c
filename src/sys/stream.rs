//! A connection that a server has accepted. No call on it blocks.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::{self, MaybeUninit};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;

use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};

use super::errno::{check_size, own};

/// The descriptor is closed with the last clone.
#[derive(Clone)]
pub struct Stream {
    /// A copy of the number, which spares each call a miss of the cache.
    fd: RawFd,
    _owner: Arc<OwnedFd>,
}

impl Stream {
    fn new(fd: OwnedFd) -> Self {
        Self { fd: fd.as_raw_fd(), _owner: Arc::new(fd) }
    }

    /// The next connection of a non-blocking listener, and its peer if that is on IP.
    pub fn accept(listener: RawFd) -> io::Result<(Self, Option<SocketAddr>)> {
        let flags = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
        // SAFETY: `with_address` gives room for any address, and its size. The descriptor is new.
        let (fd, peer) = with_address(|at, size| unsafe { own(libc::accept4(listener, at, size, flags)) });
        Ok((Self::new(fd?), peer))
    }

    /// Has the socket `connection` go to whichever process next calls `take_passed` on the other end of `queue`.
    pub fn pass(connection: RawFd, queue: &impl AsFd) -> io::Result<()> {
        // SAFETY: the descriptor is only named to the kernel, which fails if it is closed.
        let passed = [unsafe { BorrowedFd::borrow_raw(connection) }];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&passed));
        net::sendmsg(queue, &[IoSlice::new(b"c")], &mut control, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?;
        Ok(())
    }

    /// Like `accept`, for the connections that have been passed into a queue.
    pub fn take_passed(queue: RawFd) -> io::Result<(Self, Option<SocketAddr>)> {
        // SAFETY: the descriptor is only named to the kernel, which fails if it is closed.
        let queue = unsafe { BorrowedFd::borrow_raw(queue) };
        // The kernel would close a connection for which this process has no free descriptor.
        drop(queue.try_clone_to_owned()?);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        net::recvmsg(queue, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
        let Some(RecvAncillaryMessage::ScmRights(mut passed)) = control.drain().next() else {
            return Err(io::ErrorKind::WouldBlock.into());
        };
        let stream = Self::new(passed.next().ok_or(io::ErrorKind::WouldBlock)?);
        // SAFETY: `with_address` gives room for any address, and its size.
        let (result, peer) = with_address(|at, size| unsafe { libc::getpeername(stream.as_raw_fd(), at, size) });
        if result == 0 { Ok((stream, peer)) } else { Err(io::ErrorKind::ConnectionAborted.into()) }
    }

    pub fn local_address(&self) -> Option<SocketAddr> {
        // SAFETY: `with_address` gives room for any address, and its size.
        with_address(|at, size| unsafe { libc::getsockname(self.as_raw_fd(), at, size) }).1
    }

    // The calls of each request go round libc, whose wrappers take two atomic operations for a cancellation of threads.
    pub fn receive(&self, into: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the pointer and length are those of a slice.
        let count = unsafe {
            libc::syscall(libc::SYS_recvfrom, self.as_raw_fd(), into.as_mut_ptr(), into.len(), 0, 0usize, 0usize)
        };
        Ok(check_size(count as isize)?)
    }

    pub fn send(&self, parts: &[IoSlice]) -> io::Result<usize> {
        let fd = self.as_raw_fd();
        // SAFETY: IoSlice is laid out as an iovec, and the kernel only reads the slices. A zeroed msghdr is valid.
        let sent = unsafe {
            if let [part] = parts {
                libc::syscall(libc::SYS_sendto, fd, part.as_ptr(), part.len(), libc::MSG_NOSIGNAL, 0usize, 0usize)
                    as isize
            } else {
                let mut message: libc::msghdr = mem::zeroed();
                message.msg_iov = parts.as_ptr().cast_mut().cast();
                message.msg_iovlen = parts.len() as _;
                libc::sendmsg(fd, &message, libc::MSG_NOSIGNAL)
            }
        };
        Ok(check_size(sent)?)
    }

    /// Returns 0 at the end of the file. The process must ignore SIGPIPE, as PHP's command line does.
    pub fn send_file(&self, file: &File, offset: u64, count: usize) -> io::Result<usize> {
        let mut offset = offset as libc::off_t;
        // SAFETY: `offset` outlives the call.
        Ok(check_size(unsafe { libc::sendfile(self.as_raw_fd(), file.as_raw_fd(), &mut offset, count) })?)
    }

    /// Sends FIN. It fails only if the peer is gone, which the next read reports.
    pub fn end_writing(&self) {
        // SAFETY: takes no pointer.
        unsafe { libc::shutdown(self.as_raw_fd(), libc::SHUT_WR) };
    }

    /// Makes the close send RST, and drop what the kernel has not sent.
    pub fn reset_on_close(&self) {
        self.set(libc::SOL_SOCKET, libc::SO_LINGER, libc::linger { l_onoff: 1, l_linger: 0 });
    }

    pub fn send_without_delay(&self) {
        self.set(libc::IPPROTO_TCP, libc::TCP_NODELAY, 1i32);
    }

    fn set<T>(&self, level: i32, name: i32, value: T) {
        // SAFETY: the pointer and size are those of `value`.
        unsafe { libc::setsockopt(self.as_raw_fd(), level, name, (&raw const value).cast(), size_of::<T>() as _) };
    }
}

impl AsRawFd for Stream {
    fn as_raw_fd(&self) -> RawFd {
        self.fd
    }
}

fn with_address<T>(call: impl FnOnce(*mut libc::sockaddr, &mut libc::socklen_t) -> T) -> (T, Option<SocketAddr>) {
    // SAFETY: zeroes are a valid sockaddr_storage.
    let mut storage: libc::sockaddr_storage = unsafe { mem::zeroed() };
    let result = call((&raw mut storage).cast(), &mut (size_of_val(&storage) as _));
    let address = match i32::from(storage.ss_family) {
        libc::AF_INET => {
            // SAFETY: the family names the layout, and the storage is large and aligned enough for it.
            let v4 = unsafe { *(&raw const storage).cast::<libc::sockaddr_in>() };
            Some((Ipv4Addr::from(u32::from_be(v4.sin_addr.s_addr)), u16::from_be(v4.sin_port)).into())
        }
        libc::AF_INET6 => {
            // SAFETY: as above.
            let v6 = unsafe { *(&raw const storage).cast::<libc::sockaddr_in6>() };
            Some((Ipv6Addr::from(v6.sin6_addr.s6_addr), u16::from_be(v6.sin6_port)).into())
        }
        _ => None,
    };
    (result, address)
}
