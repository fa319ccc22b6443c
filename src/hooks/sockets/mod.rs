//! Sockets. PHP's streams, TLS, mysqlnd, phpredis, libpq and libcurl all wait in poll().

#[allow(unsafe_code)]
mod raw;

use std::cell::Cell;
use std::ffi::c_int;
use std::os::fd::RawFd;
use std::time::Instant;

use libc::{pollfd, timeval};
use smallvec::SmallVec;

pub use raw::install;

use super::databases::abandoned;
use super::guard::queries;
use super::libc::family::Family;
use super::libc::manager::{WaitError, Waited};
use super::libc::roles::{Access, Role};
use super::libc::{Hooked, abort};
use super::raw::connection;
use super::raw::redirect::Handled;
use super::wait::{self, Interest, deadline_after, deadline_after_milliseconds};
use super::{multi_select, pipes, read_prediction};
use crate::engine::Php;
use crate::poller;
use crate::reactor::{Events, READ, WRITE};
use crate::runtime::state;
use crate::sys::descriptor::{self, probe};
use crate::sys::{self, Errno, socket};

/// C code that polls this often after its call was aborted is ignoring the result, as PHP's TLS does.
const MAX_WAITS_AFTER_ABORT: u32 = 8;

state! {
    /// When the last poll() was to give up: PHP calls accept() right after it.
    #[until(RequestEnd)]
    pub static POLL_DEADLINE: Cell<Option<Instant>> = Cell::new(None);
}

/// When a blocking call in that direction gives up, by SO_RCVTIMEO or SO_SNDTIMEO.
pub fn kernel_deadline(fd: RawFd, events: Events) -> Option<Instant> {
    if events == READ { socket::receive_timeout(fd) } else { socket::send_timeout(fd) }.and_then(deadline_after)
}

/// A query that is given up half way leaves its reply to the next one, so its connection must end.
pub fn abandon(hooked: &mut Hooked, fd: RawFd) {
    match hooked.role {
        Role::Database | Role::Pgsql if abort::waits(hooked.php) == 0 => abandoned::note_cut(hooked, fd),
        // `fd` may be that of the data.
        Role::Ftp => {
            if let Some(control) = hooked.call.object(1).and_then(|ftp| connection::ftp_descriptor(&ftp)) {
                queries::disconnect(hooked.php, control);
            }
        }
        _ => {}
    }
    if hooked.role.is_database() || hooked.role == Role::Soap || abort::waits(hooked.php) > MAX_WAITS_AFTER_ABORT {
        queries::disconnect(hooked.php, fd);
    }
}

/// As `wait::descriptors`, for a call that may be a query.
pub fn park(hooked: &mut Hooked, interests: &[Interest], deadline: Option<Instant>, polled: Option<RawFd>) -> Waited {
    let query = interests.first().filter(|first| hooked.role.is_database() && queries::begin(hooked.php, first.fd));
    let waited = wait::descriptors(hooked, interests, deadline, polled);

    if let Some(query) = query {
        queries::end(hooked.php, query.fd);
    }
    waited
}

fn on_poll(php: &mut Php, fds: &mut [pollfd], milliseconds: c_int) -> Handled<c_int> {
    Hooked::of(php, Family::Sockets, |hooked| Some(poll(hooked, fds, milliseconds)))
}

fn before_close(php: &Php, fd: RawFd) {
    pipes::note_close(php, fd);
    poller::closing(php, fd);
}

/// `members` lists the sets of the call, and `probe` makes the call without a wait.
fn on_select(
    php: &mut Php,
    timeout: Option<timeval>,
    members: impl FnOnce() -> Vec<pollfd>,
    probe: impl FnOnce() -> sys::Result<c_int>,
) -> Handled<c_int> {
    Hooked::of(php, Family::Sockets, |hooked| {
        let milliseconds = timeout.map_or(-1, |time| {
            let milliseconds = time.tv_sec.saturating_mul(1000).saturating_add((time.tv_usec + 999) / 1000);
            c_int::try_from(milliseconds).unwrap_or(-1)
        });
        match hooked.role {
            Role::MysqliPoll => {
                let (fds, ready) = (members(), probe());
                if ready == Ok(0) && milliseconds != 0 {
                    multi_select::ask(hooked.php, fds, milliseconds);
                }
                Some(ready)
            }
            Role::Serial(_) => {
                let waited = poll(hooked, &mut members(), milliseconds);
                let is_aborted = abort::is_aborted(hooked.php, hooked.call);
                Some(if is_aborted { Err(Errno(libc::ECANCELED)) } else { waited.and_then(|_| probe()) })
            }
            _ => None,
        }
    })
}

fn poll(hooked: &mut Hooked, fds: &mut [pollfd], timeout: c_int) -> sys::Result<c_int> {
    let is_accept = hooked.role == Role::Stream(Access::SHARED);
    let ready = if timeout == 0 { probe(fds) } else { read_prediction::probe_unless_too_early(hooked.php, fds) };
    let must_wait = ready == Ok(0) && timeout != 0;
    if !must_wait && !is_accept {
        return ready;
    }
    if hooked.role == Role::CurlSelect {
        multi_select::ask(hooked.php, fds.to_vec(), timeout);
        return Ok(0);
    }
    let deadline = deadline_after_milliseconds(timeout);
    let waited = if must_wait { wait_for_any(hooked, fds, deadline) } else { Ok(ready) };
    POLL_DEADLINE.set(hooked.php, deadline);
    match waited {
        Ok(ready) => ready,
        Err(WaitError::TimedOut) => Ok(0),
        Err(WaitError::Block) => descriptor::poll(fds, deadline.map_or(timeout, milliseconds_until)),
        Err(WaitError::Abort) if hooked.role == Role::Curl => Err(Errno(libc::ECANCELED)),
        Err(WaitError::Abort) => {
            if hooked.role == Role::Stream(Access::READ) {
                abort::expire_read(hooked.php, hooked.call);
            }

            for entry in fds.iter().filter(|entry| entry.fd >= 0) {
                abandon(hooked, entry.fd);
            }
            // To a stream, a timeout is the one failure that leaves it as it was.
            if hooked.role.is_database() { probe(fds) } else { Ok(0) }
        }
    }
}

fn milliseconds_until(deadline: Instant) -> c_int {
    let left = deadline.saturating_duration_since(Instant::now());
    c_int::try_from(left.as_micros().div_ceil(1000)).unwrap_or(c_int::MAX)
}

/// Gives what poll() would have.
fn wait_for_any(hooked: &mut Hooked, fds: &mut [pollfd], deadline: Option<Instant>) -> Waited<sys::Result<c_int>> {
    let interests: SmallVec<[Interest; 4]> = Interest::of_polled(hooked, fds).collect();
    loop {
        park(hooked, &interests, deadline, (fds.len() == 1).then(|| fds[0].fd))?;
        // A claimed stream has one reader, whose recv() finds out the rest. That saves a system call for each request.
        if let ([entry], [Interest { owner: Some(_), events, .. }]) = (&mut *fds, &interests[..])
            && events & WRITE == 0
        {
            entry.revents = libc::POLLIN;
            return Ok(Ok(1));
        }
        match probe(fds) {
            Ok(0) => {}
            ready => return Ok(ready),
        }
    }
}
