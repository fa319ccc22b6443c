//! Sockets. PHP's streams, TLS, mysqlnd, phpredis, libpq and libcurl all wait in poll().
//! ext-sockets, and a stream without a timeout, block in the transfer itself.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use libc::{MSG_DONTWAIT, msghdr, pollfd, sockaddr, socklen_t};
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
    static POLL_DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
    /// The connections on which a query is parked.
    static QUERIES: RefCell<FxHashSet<RawFd>> = RefCell::default();
}

pub fn install() {
    let waits = redirects!["poll" => poll, "close" => close];
    let transfers = redirects![
        "recv" => recv, "recvfrom" => recvfrom, "recvmsg" => recvmsg, "send" => send, "sendto" => sendto,
        "sendmsg" => sendmsg, "connect" => connect, "accept" => accept, "accept4" => accept4,
    ];
    patch::redirect_in_engine(&waits);
    patch::redirect_in_engine(&transfers);
    patch::redirect_in_libraries(
        &["sockets.so", "openssl.so", "redis.so", "pdo_pgsql.so", "pgsql.so", "libpq.", "libcurl"],
        &waits,
    );
    patch::redirect_in_libraries(&["sockets.so", "openssl.so"], &transfers);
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

fn option<T>(fd: RawFd, name: c_int, mut value: T) -> T {
    // SAFETY: the kernel writes no more than the size given, and each caller's `T` is plain data.
    unsafe {
        libc::getsockopt(fd, libc::SOL_SOCKET, name, (&raw mut value).cast(), &mut (size_of::<T>() as socklen_t))
    };
    value
}

/// When a blocking call in that direction gives up, by SO_RCVTIMEO or SO_SNDTIMEO.
fn kernel_deadline(fd: RawFd, events: Events) -> Option<Instant> {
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
fn abandon(hooked: Hooked, fd: RawFd) {
    if hooked.is_database() || hooked.waits_since_abort() > MOST_WAITS_AFTER_ABORT {
        sever(fd);
    }
}

/// For when no parked call will go on. A driver would wait for the reply before it closes the connection.
pub fn abandon_queries() {
    QUERIES.take().into_iter().for_each(sever);
}

fn park(hooked: Hooked, interests: &[Interest], deadline: Option<Instant>, polled: Option<RawFd>) -> Waited {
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
    let is_accept = hooked.role == Role::Stream(super::claims::Access::SHARED);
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

/// Does what a blocking `attempt(flags)` would, by trying it without blocking and parking in between.
fn transfer(fd: RawFd, events: Events, flags: c_int, attempt: impl Fn(c_int) -> isize) -> isize {
    let hooked = if flags & (MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_ERRQUEUE) == 0 {
        Hooked::of(Family::Sockets)
    } else {
        None
    };
    let Some(hooked) = hooked else { return attempt(flags) };
    let mut deadline = None;
    loop {
        let count = attempt(flags | MSG_DONTWAIT);
        if count >= 0 || errno() != libc::EAGAIN {
            return count;
        }
        if !is_blocking(fd) {
            return fail(libc::EAGAIN);
        }
        match park(
            hooked,
            &[hooked.interest(fd, events)],
            *deadline.get_or_insert_with(|| kernel_deadline(fd, events)),
            None,
        ) {
            Ok(()) => {}
            Err(Stop::Block) => return attempt(flags),
            Err(Stop::TimedOut) => return fail(libc::EAGAIN),
            Err(Stop::Abort) => {
                abandon(hooked, fd);
                return fail(libc::ECANCELED);
            }
        }
    }
}

/// As `transfer`, until `size` bytes are done. `attempt` is told how many are.
fn transfer_all(
    fd: RawFd,
    events: Events,
    flags: c_int,
    size: usize,
    attempt: impl Fn(usize, c_int) -> isize,
) -> isize {
    let mut done = 0;
    loop {
        let count = transfer(fd, events, flags, |flags| attempt(done, flags));
        if count <= 0 {
            return if done == 0 { count } else { done as isize };
        }
        done += count as usize;
        if done >= size || flags & MSG_DONTWAIT != 0 || Hooked::of(Family::Sockets).is_none() || !is_blocking(fd) {
            return done as isize;
        }
    }
}

unsafe extern "C" fn recv(fd: c_int, buffer: *mut c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no room for an address.
    unsafe { recvfrom(fd, buffer, size, flags, std::ptr::null_mut(), std::ptr::null_mut()) }
}

unsafe extern "C" fn recvfrom(
    fd: c_int,
    buffer: *mut c_void,
    size: usize,
    flags: c_int,
    from: *mut sockaddr,
    from_size: *mut socklen_t,
) -> isize {
    // SAFETY: the caller's own call, for the rest of its buffer, which it keeps while it waits.
    let attempt =
        |done: usize, flags| unsafe { libc::recvfrom(fd, buffer.byte_add(done), size - done, flags, from, from_size) };
    if flags & libc::MSG_WAITALL == 0 || option(fd, libc::SO_TYPE, 0) != libc::SOCK_STREAM {
        transfer(fd, READ, flags, |flags| attempt(0, flags))
    } else if flags & libc::MSG_PEEK == 0 {
        transfer_all(fd, READ, flags, size, attempt)
    } else {
        attempt(0, flags)
    }
}

unsafe extern "C" fn recvmsg(fd: c_int, message: *mut msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let attempt = |flags| unsafe { libc::recvmsg(fd, message, flags) };
    if flags & libc::MSG_WAITALL == 0 { transfer(fd, READ, flags, attempt) } else { attempt(flags) }
}

pub unsafe extern "C" fn send(fd: c_int, buffer: *const c_void, size: usize, flags: c_int) -> isize {
    // SAFETY: the same call, with no address.
    unsafe { sendto(fd, buffer, size, flags, std::ptr::null(), 0) }
}

unsafe extern "C" fn sendto(
    fd: c_int,
    buffer: *const c_void,
    size: usize,
    flags: c_int,
    to: *const sockaddr,
    to_size: socklen_t,
) -> isize {
    replies::note_send(fd);
    // SAFETY: the caller's own call, for the rest of its buffer, which it keeps while it waits.
    transfer_all(fd, WRITE, flags, size, |done, flags| unsafe {
        libc::sendto(fd, buffer.byte_add(done), size - done, flags, to, to_size)
    })
}

unsafe extern "C" fn sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> isize {
    // SAFETY: the caller's own call.
    let first = transfer(fd, WRITE, flags, |flags| unsafe { libc::sendmsg(fd, message, flags) });
    if first <= 0 || flags & MSG_DONTWAIT != 0 || Hooked::of(Family::Sockets).is_none() || !is_blocking(fd) {
        return first;
    }
    // The address and the control data went with the first byte.
    let (mut sent, mut skip) = (first, first as usize);
    // SAFETY: the kernel has just read these parts, and the caller keeps them while it waits.
    for part in unsafe { std::slice::from_raw_parts((*message).msg_iov, (*message).msg_iovlen as _) } {
        let start = skip.min(part.iov_len);
        skip -= start;
        let rest = part.iov_len - start;
        // SAFETY: as above.
        let count = if rest == 0 { 0 } else { unsafe { send(fd, part.iov_base.byte_add(start), rest, flags) } };
        sent += count.max(0);
        if count != rest as isize {
            break;
        }
    }
    sent
}

unsafe extern "C" fn connect(fd: c_int, to: *const sockaddr, to_size: socklen_t) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::connect(fd, to, to_size) };
    let Some(hooked) = Hooked::of(Family::Sockets).filter(|_| is_blocking(fd)) else { return native() };
    let attempt = || {
        set_non_blocking(fd, true);
        let error = if native() == 0 { 0 } else { errno() };
        set_non_blocking(fd, false);
        // EAGAIN: the backlog of a Unix socket is full.
        (error != libc::EAGAIN).then_some(error)
    };
    let error = hooked.retry(attempt).and_then(|error| match error {
        libc::EINPROGRESS => {
            hooked.descriptors(&[hooked.interest(fd, WRITE)], kernel_deadline(fd, WRITE), None)?;
            Ok(option(fd, libc::SO_ERROR, 0))
        }
        error => Ok(error),
    });
    match error {
        Ok(0) => 0,
        Ok(error) => fail(error),
        // On a socket that is connecting, this waits for the end of that.
        Err(Stop::Block) => native(),
        Err(Stop::TimedOut) => fail(libc::EINPROGRESS),
        Err(Stop::Abort) => fail(libc::ECANCELED),
    }
}

unsafe extern "C" fn accept(fd: c_int, from: *mut sockaddr, from_size: *mut socklen_t) -> c_int {
    // SAFETY: the same call, with no flags.
    unsafe { accept4(fd, from, from_size, 0) }
}

/// Another process or coroutine can take the connection that poll() promised, so accept() must not block.
unsafe extern "C" fn accept4(fd: c_int, from: *mut sockaddr, from_size: *mut socklen_t, flags: c_int) -> c_int {
    // SAFETY: the caller's own call.
    let native = || unsafe { libc::accept4(fd, from, from_size, flags) };
    let Some(hooked) = Hooked::of(Family::Sockets) else { return native() };
    // A stream keeps its own record of whether it blocks, so its descriptor can stay non-blocking.
    // Switching it back and forth would race with the other processes, which share the flag.
    let stream = hooked.call.stream(1);
    if stream.is_none() && !is_blocking(fd) {
        return native();
    }
    let deadline = if stream.is_some() { POLL_DEADLINE.get() } else { kernel_deadline(fd, READ) };
    loop {
        set_non_blocking(fd, true);
        let (connection, error) = (native(), errno());
        if stream.is_none() {
            set_non_blocking(fd, false);
        }
        if connection >= 0 || error != libc::EAGAIN {
            return if connection >= 0 { connection } else { fail(error) };
        }
        match hooked.descriptors(&[hooked.interest(fd, READ)], deadline, None) {
            Ok(()) => {}
            Err(Stop::Block) => return native(),
            Err(Stop::TimedOut) => return fail(if stream.is_some() { libc::ETIMEDOUT } else { libc::EAGAIN }),
            Err(Stop::Abort) => return fail(libc::ECANCELED),
        }
    }
}
