//! A server's own epoll instance. It is edge-triggered, so a connection is registered once.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

use rustix::event::epoll::{Event, EventFlags};

use crate::sys::epoll::Epoll;
use crate::sys::eventfd::EventFd;
use crate::sys::timerfd::TimerFd;

/// What has changed on a socket.
#[derive(Clone, Copy)]
pub struct Edge {
    pub token: u64,
    flags: EventFlags,
}

impl Edge {
    pub fn is_readable(self) -> bool {
        self.flags.contains(EventFlags::IN)
    }

    pub fn is_writable(self) -> bool {
        self.flags.contains(EventFlags::OUT)
    }

    /// The peer will send no more.
    pub fn is_read_closed(self) -> bool {
        self.flags.contains(EventFlags::RDHUP)
    }

    /// Nothing can be sent any more.
    pub fn is_broken(self) -> bool {
        self.flags.intersects(EventFlags::ERR | EventFlags::HUP)
    }
}

/// Its descriptor is readable while a socket has an edge to report, after the waker is notified, and once the alarm is due.
pub struct Edges {
    pub epoll: Epoll,
    pub waker: EventFd,
    pub alarm: TimerFd,
    events: Vec<Event>,
}

impl Edges {
    const OWN: u64 = u64::MAX;
    pub const READS: EventFlags = EventFlags::IN.union(EventFlags::RDHUP).union(EventFlags::ET);

    pub fn new() -> io::Result<Self> {
        let edges = Self {
            epoll: Epoll::new()?,
            waker: EventFd::new()?,
            alarm: TimerFd::new()?,
            events: Vec::with_capacity(512),
        };
        // Each write and each expiry is an edge, so neither is ever read.
        edges.add(&edges.waker, Self::OWN)?;
        edges.add(&edges.alarm, Self::OWN)?;
        Ok(edges)
    }

    pub fn add(&self, fd: &impl AsRawFd, token: u64) -> io::Result<()> {
        Ok(self.epoll.add(fd.as_raw_fd(), Self::READS, token)?)
    }

    /// Reports room to write too, from now on.
    pub fn add_writes(&self, fd: &impl AsRawFd, token: u64) -> io::Result<()> {
        Ok(self.epoll.modify(fd.as_raw_fd(), Self::READS | EventFlags::OUT, token)?)
    }

    /// Takes a batch of the edges that have come.
    pub fn take(&mut self) -> impl Iterator<Item = Edge> {
        // A wait of no time is not interrupted.
        _ = self.epoll.wait(&mut self.events, Some(Duration::ZERO));
        let edges = self.events.iter().map(|event| Edge { token: event.data.u64(), flags: event.flags });
        edges.filter(|edge| edge.token != Self::OWN)
    }
}

impl AsRawFd for Edges {
    fn as_raw_fd(&self) -> RawFd {
        self.epoll.as_raw_fd()
    }
}
