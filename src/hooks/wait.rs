//! What a hooked call can wait for: descriptors, time, a thread.

use std::os::fd::RawFd;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use libc::pollfd;

use super::guard::parked as guarded;
use super::libc::family::Family;
use super::libc::manager::{Manager, WaitError, Waited};
use super::libc::roles::{Library, Role};
use super::libc::{Hooked, closing, pools};
use super::raw::imap;
use super::raw::redirect::{Handled, dblib};
use super::{grace, soap};
use crate::engine::{self, Php, fiber, stream_hooks};
use crate::reactor::{Added, Events, Owner, READ, Reactor, URGENT, WRITE, WaitId, Waker};
use crate::sys::{Errno, Result};

const FIRST_PAUSE: Duration = Duration::from_micros(500);
const MAX_PAUSE: Duration = Duration::from_millis(20);

/// Each direction, and what poll() calls it.
const POLL_FLAGS: [(Events, i16); 3] =
    [(READ, libc::POLLIN | libc::POLLRDNORM), (WRITE, libc::POLLOUT | libc::POLLWRNORM), (URGENT, libc::POLLPRI)];

#[derive(Clone, Copy)]
pub struct Interest {
    pub fd: RawFd,
    pub events: Events,
    pub owner: Option<Owner>,
}

impl Interest {
    /// Returns the interest of a call in `fd`. Its owner is the call's stream, if the reactor will hear of that one's
    /// close.
    pub fn of(hooked: &Hooked, fd: RawFd, events: Events) -> Self {
        let mut streams = (1..=2).filter_map(|number| hooked.call.stream(hooked.php, number));
        let stream = streams.find(|stream| stream.socket() == Some(fd));
        Self { fd, events, owner: stream.and_then(|stream| stream_hooks::report_close(hooked.php, stream)) }
    }

    /// Returns the interests of a call in the descriptors that it gave to poll().
    pub fn of_polled(hooked: &Hooked, fds: &[pollfd]) -> impl Iterator<Item = Self> {
        let wanted = |entry: &pollfd| {
            POLL_FLAGS.iter().filter(|flag| entry.events & flag.1 != 0).fold(0, |all, flag| all | flag.0)
        };
        fds.iter().filter(|entry| entry.fd >= 0).map(move |entry| Self::of(hooked, entry.fd, wanted(entry).max(READ)))
    }

    fn to_pollfd(self) -> pollfd {
        let flags = POLL_FLAGS.iter().filter(|flag| self.events & flag.0 != 0);
        pollfd { fd: self.fd, events: flags.fold(0, |all, flag| all | flag.1), revents: 0 }
    }
}

pub fn deadline_after(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

/// Returns the deadline for a timeout of poll(), which is none if that is negative.
pub fn deadline_after_milliseconds(timeout: i32) -> Option<Instant> {
    u64::try_from(timeout).ok().map(Duration::from_millis).and_then(deadline_after)
}

fn time_left(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

/// What a redirected call makes of a wait.
pub fn handled<T>(waited: Waited<Result<T>>) -> Handled<T> {
    match waited {
        Ok(result) => Some(result),
        Err(WaitError::Abort) => Some(Err(Errno(libc::ECANCELED))),
        Err(_) => None,
    }
}

/// As `guard::parked`, for a call of any module.
#[inline]
fn parked(
    hooked: &mut Hooked,
    polled: Option<RawFd>,
    wait: impl FnOnce(&mut Php, &Manager) -> engine::Result<Waited<Events>>,
) -> Waited<Events> {
    let (call, role) = (hooked.call, hooked.role);
    guarded(hooked, polled, |php, manager| match role {
        Role::Soap => soap::aside(php, call, |php| wait(php, manager)),
        Role::Serial(Library::Imap) => imap::with_login_aside(php, |php| wait(php, manager)),
        // The calls of `Connects` that are not a driver's belong to the library, which times them itself.
        _ if role.is_database() && !call.frame().name().starts_with(b"phasync\\ext\\") => {
            let lenient = grace::for_query(php, manager)?;
            dblib::with_login_aside(php, |php| wait(php, lenient.as_ref().unwrap_or(manager)))
        }
        _ => wait(php, manager),
    })
}

fn watch(reactor: &mut Reactor, slot: i64, interests: &[Interest]) -> Option<WaitId> {
    let wait = reactor.begin(slot);
    for interest in interests {
        if !matches!(reactor.add(wait, interest.fd, interest.events, interest.owner), Ok(Added::Watching)) {
            reactor.end(wait);
            return None;
        }
    }
    Some(wait)
}

/// Parks until one of `interests` is ready. `polled` is for a call of poll() on that one descriptor.
pub fn descriptors(
    hooked: &mut Hooked,
    interests: &[Interest],
    deadline: Option<Instant>,
    polled: Option<RawFd>,
) -> Waited {
    let begin = |_: &Php, reactor: &mut Reactor, slot| watch(reactor, slot, interests);
    loop {
        match parked(hooked, polled, |php, manager| manager.park(php, time_left(deadline), begin)) {
            // The loop has ended the wait for a reason of its own.
            Ok(0) => {}
            Err(WaitError::Block) if fiber::is_closing() && hooked.role.waits_on_own_stream() => {
                let mut fds: Vec<pollfd> = interests.iter().map(|interest| interest.to_pollfd()).collect();
                return closing::block(hooked.php, hooked.call, &mut fds, time_left(deadline));
            }
            ended => return ended.map(drop),
        }
    }
}

/// Parks until one of `interests` has an event, even one that another call consumes. `keep` gets the means
/// to end the wait early.
pub fn descriptors_or_waker(
    hooked: &mut Hooked,
    interests: &[Interest],
    deadline: Option<Instant>,
    keep: impl FnOnce(&Php, Waker),
) -> Waited {
    let begin = |php: &Php, reactor: &mut Reactor, slot| {
        let wait = watch(reactor, slot, interests)?;
        reactor.share_events(wait);
        keep(php, reactor.waker(wait));
        Some(wait)
    };
    parked(hooked, None, |php, manager| manager.park(php, time_left(deadline), begin)).map(drop)
}

pub fn sleep(hooked: &mut Hooked, time: Duration) -> Waited {
    parked(hooked, None, |php, manager| Ok(manager.sleep(php, time)?.map(|()| 0))).map(drop)
}

/// Tries `attempt` at growing intervals until it gives something: for what the kernel cannot announce.
pub fn retry<T>(hooked: &mut Hooked, mut attempt: impl FnMut() -> Option<T>) -> Waited<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        if let Some(result) = attempt() {
            return Ok(result);
        }
        sleep(hooked, pause)?;
        pause = MAX_PAUSE.min(pause * 2);
    }
}

/// Parks while a thread runs `job`. The job owns all that it touches: its caller may be gone when it ends.
/// The job is skipped if its caller has gone before it starts.
pub fn job<T: Send + 'static>(
    hooked: &mut Hooked,
    family: Family,
    job: impl FnOnce() -> T + Send + 'static,
) -> Waited<T> {
    let ((sender, result), caller) = (mpsc::channel(), Arc::new(()));
    let submit = |php: &Php, reactor: &mut Reactor, slot| {
        let wait = reactor.begin(slot);
        let (waker, caller) = (reactor.waker(wait), Arc::downgrade(&caller));
        let job = move || {
            if caller.strong_count() > 0 {
                drop(sender.send(job()));
                waker.wake();
            }
        };
        if pools::submit(php, family, job).is_err() {
            reactor.end(wait);
            return None;
        }
        Some(wait)
    };
    match parked(hooked, None, |php, manager| manager.park(php, None, submit)) {
        // If the loop woke it early, the job has no wait left to fire.
        Ok(_) | Err(WaitError::TimedOut) => retry(hooked, || result.try_recv().ok()),
        Err(error) => Err(error),
    }
}
