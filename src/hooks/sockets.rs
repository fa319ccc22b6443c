//! Sockets. PHP's streams, TLS, mysqlnd, phpredis, libpq and libcurl all wait in poll().

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use libc::{pollfd, socklen_t};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::functions::Role;
use super::replies;
use super::wait::{Hooked, Interest, Stop, Waited, deadline_after, errno, fail};
use super::{Family, outside};
use crate::poller;
use crate::reactor::{Events, READ, URGENT, WRITE};
use crate::zend::patch::{self, redirects};

/// C code that polls this often after its call was aborted is ignoring the result, as PHP's TLS does.
const MOST_WAITS_AFTER_ABORT: u32 = 8;

thread_local! {
    /// When the last poll() was to give up: PHP calls accept() right after it.
    pub static POLL_DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
    /// The connections on which a query is parked.
    static QUERIES: RefCell<FxHashSet<RawFd>> = RefCell::default();
}

pub fn install() {
    let waits = redirects!["poll" => poll, "close" => close];
    patch::redirect_in_engine(&waits);
    patch::redirect_in_libraries(
        &["sockets.so", "openssl.so", "redis.so", "pdo_pgsql.so", "pgsql.so", "libpq.", "libcurl"],
        &waits,
    );
}

pub fn is_blocking(fd: RawFd) -> bool {
    // SAFETY: takes no pointer.
    unsafe { libc::fcntl(fd, libc::F_GETFL) & libc::O_NONBLOCK == 0 }
}

pub fn set_non_blocking(fd: RawFd, non_blocking: bool) {
    // SAFETY: FIONBIO reads one int.
    unsafe { libc::ioctl(fd, libc::FIONBIO, &c_int::from(non_blocking)) };
}

/// poll() without a wait.
pub fn probe(fds: &mut [pollfd]) -> c_int {
    loop {
        // SAFETY: the slice has that many.
        let ready = unsafe { libc::poll(fds.as_mut_ptr(), fds.len() as libc::nfds_t, 0) };
        if ready >= 0 || errno() != libc::EINTR {
            return ready;
        }
    }
}

pub fn option<T>(fd: RawFd, name: c_int, mut value: T) -> T {
    // SAFETY: the kernel writes no more than the size given, and each caller's `T` is plain data.
    unsafe {
        libc::getsockopt(fd, libc::SOL_SOCKET, name, (&raw mut value).cast(), &mut (size_of::<T>() as socklen_t))
    };
    value
}

/// When a blocking call in that direction gives up, by SO_RCVTIMEO or SO_SNDTIMEO.
pub fn kernel_deadline(fd: RawFd, events: Events) -> Option<Instant> {
    let name = if events == READ { libc::SO_RCVTIMEO } else { libc::SO_SNDTIMEO };
    let time = option(fd, name, libc::timeval { tv_sec: 0, tv_usec: 0 });
    Some(Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
        .filter(|time| !time.is_zero())
        .and_then(deadline_after)
}

/// Makes every later use of `fd` fail. Unlike shutdown(), it spares a process that shares the socket.
fn sever(fd: RawFd) {
    poller::closing(fd);
    // One whose peer has left. OpenSSL would retry for ever on one that was never connected.
    let dead = UnixStream::pair().map(|pair| pair.0);
    // SAFETY: take no pointers. The number stays open, so its owner can close it as usual.
    unsafe {
        match dead {
            Ok(dead) => libc::dup3(dead.as_raw_fd(), fd, libc::O_CLOEXEC),
            Err(_) => libc::shutdown(fd, libc::SHUT_RDWR),
        };
    }
}

/// A query that is given up half way leaves its reply to the next one, so its connection must end.
pub fn abandon(hooked: Hooked, fd: RawFd) {
    if hooked.is_database() || hooked.waits_since_abort() > MOST_WAITS_AFTER_ABORT {
        sever(fd);
    }
}

/// For when no parked call will go on. A driver would wait for the reply before it closes the connection.
pub fn abandon_queries() {
    QUERIES.take().into_iter().for_each(sever);
}

pub fn park(hooked: Hooked, interests: &[Interest], deadline: Option<Instant>, polled: Option<RawFd>) -> Waited {
    let query = interests.first().filter(|_| hooked.is_database()).map(|interest| interest.fd);
    let listed = query.filter(|fd| QUERIES.with_borrow_mut(|queries| queries.insert(*fd)));
    let waited = hooked.descriptors(interests, deadline, polled);
    listed.inspect(|fd| _ = QUERIES.with_borrow_mut(|queries| queries.remove(fd)));
    waited
}

extern "C" fn close(fd: c_int) -> c_int {
    poller::closing(fd);
    // SAFETY: the caller's own call, unchanged.
    unsafe { libc::close(fd) }
}

unsafe extern "C" fn poll(fds: *mut pollfd, count: libc::nfds_t, timeout: c_int) -> c_int {
    // SAFETY: the caller's own call, with its own timeout or with what is left of it.
    let native = |timeout| unsafe { libc::poll(fds, count, timeout) };
    let Some(hooked) = Hooked::of(Family::Sockets) else { return native(timeout) };
    // SAFETY: the caller has that many, and keeps them while it waits.
    let fds = if count == 0 { &mut [][..] } else { unsafe { std::slice::from_raw_parts_mut(fds, count as usize) } };
    let is_accept = hooked.role == Role::Stream(super::uses::Access::SHARED);
    let ready = if timeout == 0 { probe(fds) } else { replies::probe_unless_too_early(fds) };
    if (ready != 0 || timeout == 0) && !is_accept {
        return ready;
    }
    if hooked.role == Role::CurlSelect {
        outside::ask(fds, timeout);
        return 0;
    }
    let deadline = u64::try_from(timeout).ok().map(Duration::from_millis).and_then(deadline_after);
    let waited = if ready != 0 || timeout == 0 { Ok(ready) } else { wait_for_any(hooked, fds, deadline) };
    POLL_DEADLINE.set(deadline);
    match waited {
        Ok(ready) => ready,
        Err(Stop::TimedOut) => 0,
        Err(Stop::Block) => native(deadline.map_or(timeout, milliseconds_until)),
        Err(Stop::Abort) if hooked.role == Role::Curl => fail(libc::ECANCELED),
        Err(Stop::Abort) => {
            hooked.expire_read();
            fds.iter().filter(|entry| entry.fd >= 0).for_each(|entry| abandon(hooked, entry.fd));
            // To a stream, a timeout is the one failure that leaves it as it was.
            if hooked.is_database() { probe(fds) } else { 0 }
        }
    }
}

fn milliseconds_until(deadline: Instant) -> c_int {
    let left = deadline.saturating_duration_since(Instant::now());
    c_int::try_from(left.as_micros().div_ceil(1000)).unwrap_or(c_int::MAX)
}

pub fn interests(hooked: Hooked, fds: &[pollfd]) -> SmallVec<[Interest; 4]> {
    let wanted = |entry: &pollfd| {
        let flags = [
            (libc::POLLIN | libc::POLLRDNORM, READ),
            (libc::POLLOUT | libc::POLLWRNORM, WRITE),
            (libc::POLLPRI, URGENT),
        ];
        flags.iter().filter(|flag| entry.events & flag.0 != 0).fold(0, |all, flag| all | flag.1)
    };
    let live = fds.iter().filter(|entry| entry.fd >= 0);
    live.map(|entry| hooked.interest(entry.fd, wanted(entry).max(READ))).collect()
}

fn wait_for_any(hooked: Hooked, fds: &mut [pollfd], deadline: Option<Instant>) -> Waited<c_int> {
    let interests = interests(hooked, fds);
    loop {
        park(hooked, &interests, deadline, (fds.len() == 1).then(|| fds[0].fd))?;
        // A claimed stream has one reader, whose recv() finds out the rest. That saves a system call for each request.
        if let ([entry], [Interest { owner: Some(_), events, .. }]) = (&mut *fds, &interests[..])
            && events & WRITE == 0
        {
            entry.revents = libc::POLLIN;
            return Ok(1);
        }
        match probe(fds) {
            0 => {}
            ready => return Ok(ready),
        }
    }
}
