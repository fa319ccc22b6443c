//! Takes the idle connections away from a server whose host is stuck in a call, so that their next requests need not wait.
//! A server that is merely never at rest gives a few away by itself.
//!
//! A thread notices the stall. It passes each plain HTTP/1 connection that has a request unread into a queue, from which
//! a free worker takes it as from a listener. The state of TLS and HTTP/2 cannot move, so it closes those, but only
//! after a longer stall and with nothing unread. Either way the server is left a dead socket, as if the client had gone.
//!
//! ```text
//! BUSY <-> idle (the connection's id) <-> TAKING -> BUSY
//!   the server                    the thread
//! ```
//!
//! The two share no lock, so a fork may come at any time.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::Thread;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};

use crate::http::connection::{Connection, Protocol};
use crate::http::edges::Edges;
use crate::http::exchange::Exchanges;
use crate::http::timers::{MILLISECOND, Micros};
use crate::sys::epoll::{self, Epoll};
use crate::sys::stream::Stream;
use crate::sys::{descriptor, eventfd, fork, memory, socket, thread};

/// The host is stuck if it has had work, and has taken no step, for a whole tick.
const TICK: Duration = Duration::from_millis(50);
/// A client may be sending a request at the moment of a close, and then has to send it again. So a short stall is waited out.
const TICKS_BEFORE_CLOSING: u32 = 20;
/// A host that has no work may be stuck all the same. After so many ticks without a step it is given some, to find out.
const TICKS_BEFORE_PROBE: u32 = 10;
/// A server that was idle for less than a twentieth of this time has more work than one core can do.
const SATURATED_AFTER: Micros = 20 * MILLISECOND;
/// It then gives away so many at most. If the other workers are as busy, that is all cost, of about 1%.
const MAX_SURPLUS: usize = 4;
/// A connection with a higher descriptor stays where it is.
const MAX_DESCRIPTORS: u64 = 1 << 20;

/// The server may use the connection, if there is one.
const BUSY: u64 = 0;
/// The thread is using the connection.
const TAKING: u64 = 1;
/// One of these two is added to the id of an idle connection.
const MOVABLE: u64 = 1 << 62;
const CLOSABLE: u64 = 1 << 63;

struct Shared {
    /// By the descriptor.
    states: &'static [AtomicU64],
    /// No connection has been idle at this descriptor or above it.
    end: AtomicUsize,
    /// Only the server writes it.
    steps: AtomicU64,
    is_in_turn: AtomicBool,
    has_connections: AtomicBool,
    is_dropped: AtomicBool,
    epoll: Epoll,
    entrance: File,
    /// A socket whose peer has left.
    dead: UnixStream,
}

/// The server's side.
pub struct Migration {
    shared: Arc<Shared>,
    thread: Thread,
    fork_depth: u32,
    /// When it last read its idle time, and what that was.
    sample: Option<(Micros, Duration)>,
    /// How many connections it is to give away before the next sample.
    surplus: usize,
}

impl Migration {
    /// Starts the thread, which passes connections into `entrance`.
    pub fn start(edges: &Edges, entrance: File) -> io::Result<Self> {
        let count = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX).min(MAX_DESCRIPTORS);
        let shared = Arc::new(Shared {
            states: memory::private_words(count as usize)?,
            end: AtomicUsize::new(0),
            steps: AtomicU64::new(0),
            is_in_turn: AtomicBool::new(false),
            has_connections: AtomicBool::new(false),
            is_dropped: AtomicBool::new(false),
            epoll: edges.epoll.try_clone()?,
            entrance,
            dead: UnixStream::pair()?.0,
        });
        let watcher = Watcher { shared: Arc::clone(&shared), waker: descriptor::duplicate(edges.waker.as_raw_fd())? };
        let thread = thread::spawn("phasync-stall", move || watcher.run())?.thread().clone();
        Ok(Self { shared, thread, fork_depth: fork::depth(), sample: None, surplus: 0 })
    }
}

impl Shared {
    #[inline]
    fn claim(&self, descriptor: usize) {
        let Some(state) = self.states.get(descriptor).filter(|state| state.load(Acquire) != BUSY) else { return };
        while state.fetch_update(AcqRel, Acquire, |state| (state != TAKING).then_some(BUSY)).is_err() {
            std::thread::yield_now();
        }
    }

    #[inline]
    fn step(&self) {
        self.steps.store(self.steps.load(Relaxed) + 1, Relaxed);
    }

    /// Takes the connection if it is of one of those `kinds`. Returns false if it stays.
    fn take_if_idle(&self, fd: RawFd, state: &AtomicU64, kinds: u64) -> bool {
        let idle = state.load(Relaxed);
        if idle & kinds == 0 || state.compare_exchange(idle, TAKING, AcqRel, Relaxed).is_err() {
            return false;
        }
        let has_gone = self.take(fd, idle);
        state.store(if has_gone { BUSY } else { idle }, Release);
        has_gone
    }

    fn take(&self, fd: RawFd, state: u64) -> bool {
        let has_input = descriptor::is_ready(fd, libc::POLLIN);
        let goes = if state & MOVABLE != 0 {
            has_input && Stream::pass(fd, &self.entrance).is_ok()
        } else {
            // After a close, the client's next bytes would draw a reset, which discards what the kernel has yet to send.
            !has_input && !socket::has_unsent(fd)
        };
        if goes {
            // A registration lasts for as long as any process has the socket.
            _ = self.epoll.delete(fd);
            descriptor::replace(fd, &self.dead);
            // The dead socket stays open, and so does its registration from an earlier move at this number.
            _ = self.epoll.delete(fd);
            _ = self.epoll.add(fd, Edges::READS, state & !(MOVABLE | CLOSABLE));
        }
        goes
    }
}

impl Migration {
    /// Must come before any use of the connection's socket.
    #[inline]
    pub fn claim(&self, connection: &Connection) {
        self.shared.step();
        self.shared.claim(connection.link.transport.as_raw_fd() as usize);
    }

    /// Lets the thread have a connection that has been settled, if that is idle.
    #[inline]
    pub fn offer(&self, connection: &Connection, all: &Exchanges) {
        let transport = &connection.link.transport;
        let kind = match &connection.protocol {
            Protocol::Http1(http) if http.is_idle() && !transport.is_tls() => MOVABLE,
            // What TLS has read and not yet given out would be lost.
            _ if transport.has_input() || connection.scheduled => return,
            Protocol::Http1(http) if http.is_idle() => CLOSABLE,
            Protocol::Http2(http) if http.exchanges().next().is_none() && http.buffered() == 0 => CLOSABLE,
            _ => return,
        };
        let descriptor = transport.as_raw_fd() as usize;
        if let Some(state) = self.shared.states.get(descriptor)
            && transport.backlog() == 0
            && !transport.is_batching()
            && !all.is_draining()
        {
            self.shared.end.store(self.shared.end.load(Relaxed).max(descriptor + 1), Relaxed);
            state.store(kind | connection.link.id, Release);
        }
    }

    /// Passes the connection on if the server has too many, and a request is waiting there. Call it before a read.
    ///
    /// The worker with the shortest rounds is the likeliest to take it. It has its first request served there.
    #[inline]
    pub fn pass_if_surplus(&mut self, connection: &Connection) {
        if self.surplus > 0 && matches!(&connection.protocol, Protocol::Http1(http) if !http.is_fresh()) {
            let fd = connection.link.transport.as_raw_fd();
            let state = self.shared.states.get(fd as usize);
            self.surplus -= usize::from(state.is_some_and(|state| self.shared.take_if_idle(fd, state, MOVABLE)));
        }
    }

    #[inline]
    pub fn begin_turn(&mut self, connections: usize, all: &Exchanges) {
        self.note_turn(true, connections);
        let (since, idle_then) = *self.sample.get_or_insert_with(|| (all.now, epoll::idle_time()));
        if all.now >= since + SATURATED_AFTER {
            let idle = epoll::idle_time();
            self.sample = Some((all.now, idle));
            let is_saturated = (idle - idle_then) * 20 < Duration::from_micros(all.now - since);
            // Near the limit, no worker might have room for it.
            let may_pass = is_saturated && connections > 1 && connections < all.limits.max_connections / 2;
            self.surplus = if may_pass { MAX_SURPLUS.min(1 + connections / 16) } else { 0 };
        }
    }

    #[inline]
    pub fn end_turn(&self, connections: usize) {
        self.note_turn(false, connections);
    }

    #[inline]
    fn note_turn(&self, is_in_turn: bool, connections: usize) {
        self.shared.step();
        self.shared.is_in_turn.store(is_in_turn, Relaxed);
        if self.shared.has_connections.load(Relaxed) != (connections > 0) {
            self.shared.has_connections.store(connections > 0, Release);
            if connections > 0 {
                self.thread.unpark();
            }
        }
    }
}

impl Drop for Migration {
    fn drop(&mut self) {
        // A forked child has no thread, and its states are as the fork found them.
        if self.fork_depth == fork::depth() {
            for descriptor in 0..self.shared.end.load(Relaxed) {
                self.shared.claim(descriptor);
            }
            self.shared.is_dropped.store(true, Release);
            self.thread.unpark();
        }
    }
}

/// The thread's side.
struct Watcher {
    shared: Arc<Shared>,
    waker: File,
}

impl Watcher {
    fn run(self) {
        let (mut last_steps, mut quiet_ticks, mut ticks_with_work) = (0, 0, 0);
        while !self.shared.is_dropped.load(Acquire) {
            if !self.shared.has_connections.load(Acquire) {
                std::thread::park();
                continue;
            }
            std::thread::sleep(TICK);
            let steps = self.shared.steps.load(Relaxed);
            let has_work = self.shared.is_in_turn.load(Relaxed)
                || descriptor::is_ready(self.shared.epoll.as_raw_fd(), libc::POLLIN);
            if std::mem::replace(&mut last_steps, steps) != steps {
                (quiet_ticks, ticks_with_work) = (0, 0);
            }
            quiet_ticks += 1;
            ticks_with_work = if has_work { ticks_with_work + 1 } else { 0 };
            if ticks_with_work > 1 {
                self.take_all(ticks_with_work > TICKS_BEFORE_CLOSING);
            } else if quiet_ticks == TICKS_BEFORE_PROBE
                && self.states().iter().any(|it| it.load(Relaxed) & CLOSABLE != 0)
            {
                eventfd::notify(self.waker.as_fd());
            }
        }
    }

    fn states(&self) -> &[AtomicU64] {
        &self.shared.states[..self.shared.end.load(Relaxed)]
    }

    fn take_all(&self, may_close: bool) {
        for (fd, state) in (0..).zip(self.states()) {
            self.shared.take_if_idle(fd, state, if may_close { MOVABLE | CLOSABLE } else { MOVABLE });
        }
    }
}
