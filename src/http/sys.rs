//! Accepted sockets, and the edge-triggered epoll instance that watches them. No call here blocks.

use std::fs::File;
use std::io::{self, IoSlice};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{mem, ptr};

fn check<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// # Safety
/// `result` is what a call that makes a descriptor has just returned.
unsafe fn owned(result: i32) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    check(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}

pub struct Stream(OwnedFd);

impl Stream {
    /// The next connection of a non-blocking listener, and its peer if that is on IP.
    pub fn accept(listener: BorrowedFd) -> io::Result<(Self, Option<SocketAddr>)> {
        let flags = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
        // SAFETY: `with_address` gives room for any address, and its size. accept4() makes a descriptor.
        let (fd, peer) =
            with_address(|at, size| unsafe { owned(libc::accept4(listener.as_raw_fd(), at, size, flags)) });
        Ok((Self(fd?), peer))
    }

    pub fn local_address(&self) -> Option<SocketAddr> {
        // SAFETY: `with_address` gives room for any address, and its size.
        with_address(|at, size| unsafe { libc::getsockname(self.0.as_raw_fd(), at, size) }).1
    }

    pub fn receive(&self, into: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the pointer and length are those of a slice.
        check(unsafe { libc::recv(self.0.as_raw_fd(), into.as_mut_ptr().cast(), into.len(), 0) }).map(|n| n as usize)
    }

    pub fn send(&self, parts: &[IoSlice]) -> io::Result<usize> {
        let fd = self.0.as_raw_fd();
        // SAFETY: IoSlice is laid out as an iovec, and the kernel only reads the slices. A zeroed msghdr is valid.
        let sent = unsafe {
            if let [part] = parts {
                libc::send(fd, part.as_ptr().cast(), part.len(), libc::MSG_NOSIGNAL)
            } else {
                let mut message: libc::msghdr = mem::zeroed();
                message.msg_iov = parts.as_ptr().cast_mut().cast();
                message.msg_iovlen = parts.len() as _;
                libc::sendmsg(fd, &message, libc::MSG_NOSIGNAL)
            }
        };
        check(sent).map(|n| n as usize)
    }

    /// Returns 0 at the end of the file. The process must ignore SIGPIPE, as PHP's command line does.
    pub fn send_file(&self, file: &File, offset: u64, count: usize) -> io::Result<usize> {
        let mut offset = offset as libc::off_t;
        // SAFETY: `offset` outlives the call.
        check(unsafe { libc::sendfile(self.0.as_raw_fd(), file.as_raw_fd(), &mut offset, count) }).map(|n| n as usize)
    }

    /// Sends FIN. It fails only if the peer is gone, which the next read reports.
    pub fn end_writing(&self) {
        // SAFETY: no memory is passed.
        unsafe { libc::shutdown(self.0.as_raw_fd(), libc::SHUT_WR) };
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
        unsafe { libc::setsockopt(self.0.as_raw_fd(), level, name, (&raw const value).cast(), size_of::<T>() as _) };
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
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

/// What has changed on a descriptor.
#[derive(Clone, Copy)]
pub struct Edge {
    pub token: u64,
    flags: i32,
}

impl Edge {
    pub fn is_readable(self) -> bool {
        self.flags & libc::EPOLLIN != 0
    }

    pub fn is_writable(self) -> bool {
        self.flags & libc::EPOLLOUT != 0
    }

    /// The peer will send no more.
    pub fn is_read_closed(self) -> bool {
        self.flags & libc::EPOLLRDHUP != 0
    }

    /// Nothing can be sent any more.
    pub fn is_broken(self) -> bool {
        self.flags & (libc::EPOLLERR | libc::EPOLLHUP) != 0
    }
}

/// Its descriptor is readable while a socket has an edge to report, after `wake()`, and once the alarm is due.
pub struct Edges {
    epoll: OwnedFd,
    waker: OwnedFd,
    alarm: OwnedFd,
    events: Vec<libc::epoll_event>,
}

impl Edges {
    const OWN: u64 = u64::MAX;
    const BATCH: usize = 512;

    pub fn new() -> io::Result<Self> {
        // SAFETY: each call takes no memory, and makes a descriptor.
        let edges = unsafe {
            Self {
                epoll: owned(libc::epoll_create1(libc::EPOLL_CLOEXEC))?,
                waker: owned(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK))?,
                alarm: owned(libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC))?,
                events: vec![libc::epoll_event { events: 0, u64: 0 }; Self::BATCH],
            }
        };
        // Each write and each expiry is an edge, so neither is ever read.
        edges.add(edges.waker.as_fd(), Self::OWN)?;
        edges.add(edges.alarm.as_fd(), Self::OWN)?;
        Ok(edges)
    }

    pub fn add(&self, fd: BorrowedFd, token: u64) -> io::Result<()> {
        self.control(libc::EPOLL_CTL_ADD, fd, token, 0)
    }

    /// Reports room to write too, from now on.
    pub fn add_writes(&self, fd: BorrowedFd, token: u64) -> io::Result<()> {
        self.control(libc::EPOLL_CTL_MOD, fd, token, libc::EPOLLOUT)
    }

    fn control(&self, operation: i32, fd: BorrowedFd, token: u64, more: i32) -> io::Result<()> {
        let events = (libc::EPOLLIN | libc::EPOLLRDHUP | libc::EPOLLET | more) as u32;
        let mut event = libc::epoll_event { events, u64: token };
        // SAFETY: `event` outlives the call.
        check(unsafe { libc::epoll_ctl(self.epoll.as_raw_fd(), operation, fd.as_raw_fd(), &mut event) }).map(drop)
    }

    /// Takes a batch of the edges that have come.
    pub fn take(&mut self) -> impl Iterator<Item = Edge> {
        // SAFETY: `events` has room for BATCH.
        let count = unsafe { libc::epoll_wait(self.epoll.as_raw_fd(), self.events.as_mut_ptr(), Self::BATCH as _, 0) };
        let edges = self.events[..count.max(0) as usize].iter();
        edges.map(|event| Edge { token: event.u64, flags: event.events as i32 }).filter(|edge| edge.token != Self::OWN)
    }

    pub fn wake(&self) {
        // SAFETY: no memory is passed. Only a count of 2^64 would make it fail.
        unsafe { libc::eventfd_write(self.waker.as_raw_fd(), 1) };
    }

    /// Replaces the alarm.
    pub fn set_alarm(&self, after: Duration) {
        // Zero would turn it off.
        let after = after.max(Duration::from_nanos(1));
        let time = libc::itimerspec {
            it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 },
            it_value: libc::timespec { tv_sec: after.as_secs() as _, tv_nsec: after.subsec_nanos().into() },
        };
        // SAFETY: `time` is valid, and outlives the call.
        unsafe { libc::timerfd_settime(self.alarm.as_raw_fd(), 0, &time, ptr::null_mut()) };
    }
}

impl AsFd for Edges {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.as_fd()
    }
}
