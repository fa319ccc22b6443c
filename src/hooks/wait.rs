//! The ways in which a hooked call waits through the loop: for descriptors, for time, for a thread.

use std::cell::Cell;
use std::ffi::c_int;
use std::os::fd::RawFd;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::claims::Claims;
use super::functions::{Role, role_of};
use super::uses::Access;
use super::{Family, MANAGED, MANAGERS, Manager, pools, rule};
use crate::poller::int;
use crate::reactor::{Added, CLOSED, Events, Owner, Reactor, Remote, WaitId};
use crate::zend::frame::Frame;
use crate::zend::stream::Timeout;
use crate::zend::{Call, Object, Result, exception, fiber};

const FIRST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// Why a wait gave no result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// It cannot park here: do what the call does natively.
    Block,
    TimedOut,
    /// An exception is pending: fail, with whatever error gets the C code out fastest.
    Abort,
}

pub type Waited<T = ()> = std::result::Result<T, Stop>;

#[derive(Clone, Copy)]
pub struct Interest {
    pub fd: RawFd,
    pub events: Events,
    pub owner: Option<Owner>,
}

/// The call that is on its way out with an exception.
#[derive(Clone, Copy)]
struct Aborted {
    frame: Frame,
    error_reporting: i32,
    waits: u32,
    /// That of its stream, while a shorter one stands in for it.
    timeout: Option<Timeout>,
}

thread_local! {
    static ABORTED: Cell<Option<Aborted>> = const { Cell::new(None) };
    /// What aborted it. Drivers throw their own exceptions over this on their way out.
    static CAUSE: Cell<Option<Object>> = const { Cell::new(None) };
}

pub fn errno() -> c_int {
    std::io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

pub fn set_errno(errno: c_int) {
    // SAFETY: every thread has an errno.
    unsafe { libc::__errno_location().write(errno) };
}

/// Fails as a function of libc does.
pub fn fail<T: From<i8>>(errno: c_int) -> T {
    set_errno(errno);
    T::from(-1)
}

#[inline]
pub fn call_ended(call: Call) {
    if let Some(aborted) = ABORTED.get().filter(|aborted| aborted.frame == call.frame()) {
        end_abort(call, aborted);
    }
}

#[cold]
fn end_abort(call: Call, aborted: Aborted) {
    exception::replace_error_reporting(aborted.error_reporting);
    ABORTED.set(None);
    if let Some((stream, timeout)) = call.stream(1).zip(aborted.timeout) {
        stream.replace_timeout(timeout);
    }
    CAUSE.take().into_iter().for_each(Object::make_pending);
}

pub fn forget() {
    CAUSE.take();
    ABORTED.set(None);
}

pub fn deadline_after(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

/// The listed function that is running, in a Fiber, under manage().
#[derive(Clone, Copy)]
pub struct Hooked {
    pub call: Call,
    pub role: Role,
}

impl Hooked {
    /// Cheap, and None on every thread but PHP's.
    pub fn now() -> Option<Self> {
        // A Fiber that is destroyed at the end of the script aborts its call after manage() has returned.
        if !(MANAGED.get() || ABORTED.get().is_some()) || !fiber::is_inside() {
            return None;
        }
        let call = Frame::current()?.as_call()?;
        Some(Self { call, role: role_of(call)? })
    }

    /// As `now`, for a call into libc that belongs to `family` unless curl or a database makes it.
    pub fn of(family: Family) -> Option<Self> {
        Self::now().filter(|hooked| match hooked.role {
            Role::Curl | Role::CurlSelect => Family::Curl.is_enabled(),
            _ if hooked.is_database() => {
                Family::Databases.is_enabled() && (family == Family::Sockets || family.is_enabled())
            }
            _ => family.is_enabled(),
        })
    }

    pub fn is_database(self) -> bool {
        matches!(self.role, Role::Database | Role::Pgsql | Role::Redis | Role::Connects | Role::MysqliPoll)
    }

    /// How often the C code has tried to wait since its call was aborted.
    pub fn waits_since_abort(self) -> u32 {
        ABORTED.get().map_or(0, |aborted| aborted.waits)
    }

    /// Makes an aborted read run out of time: the one way out of PHP's TLS loop that leaves the stream usable.
    pub fn expire_read(self) {
        let stream = self.call.stream(1).filter(|_| self.role == Role::Stream(Access::READ));
        if let Some((stream, aborted)) = stream.zip(ABORTED.get().filter(|aborted| aborted.timeout.is_none())) {
            ABORTED.set(Some(Aborted { timeout: stream.replace_timeout(Timeout::SHORTEST), ..aborted }));
        }
    }

    /// The interest of this call in `fd`, which is its stream's if the reactor will hear of that one's close.
    pub fn interest(self, fd: RawFd, events: Events) -> Interest {
        let stream = (1..=2).filter_map(|number| self.call.stream(number)).find(|stream| stream.socket() == Some(fd));
        Interest { fd, events, owner: stream.filter(|stream| stream.report_close()).map(|stream| stream.id()) }
    }

    fn manager(self) -> Waited<Manager> {
        if let Some(aborted) = ABORTED.get().filter(|aborted| aborted.frame == self.call.frame()) {
            ABORTED.set(Some(Aborted { waits: aborted.waits + 1, ..aborted }));
            return Err(Stop::Abort);
        }
        // A callback has thrown, or was cancelled. What is left of the call could only block, and for nothing.
        if exception::check().is_err() && (self.role == Role::Curl || self.call.frame().name().ends_with(b"subscribe"))
        {
            return Err(self.abort());
        }
        let manager = MANAGERS.with_borrow(|managers| managers.last().cloned());
        manager.filter(|manager| !manager.poller.is_inherited() && rule::may_park(self.call.frame())).ok_or(Stop::Block)
    }

    /// Runs `wait`, during which other coroutines run. It returns whether a descriptor was closed under it.
    fn parked(self, polled: Option<RawFd>, wait: impl FnOnce() -> Result<Waited<bool>>) -> Waited {
        let claims = Claims::take(self.call.frame(), polled).ok_or(Stop::Block)?;
        let own_errno = errno();
        let references = matches!(self.role, Role::Fills | Role::Redis).then(|| self.call.reference_types());
        let outcome = fiber::with_globals_aside(wait);
        references.into_iter().for_each(|types| self.call.restore_references(types));
        let waits_outside = matches!(self.role, Role::CurlSelect | Role::MysqliPoll);
        let lost_socket = matches!(self.role, Role::Socket(_))
            && self.call.object(1).is_some_and(|socket| socket.socket_descriptor().is_none());
        let released = claims.release(self.call, lost_socket || (matches!(outcome, Ok(Ok(true))) && !waits_outside));
        // Some C code looks at errno after a success, as socket_read() does for a line.
        set_errno(own_errno);
        match (outcome, released) {
            (Ok(waited), Ok(())) => waited.map(drop),
            _ => Err(self.abort()),
        }
    }

    /// Makes this and each later wait of the call fail, so that it ends with the pending exception.
    fn abort(self) -> Stop {
        // The warnings of the C code on its way out would describe a failure that did not happen.
        let error_reporting = exception::replace_error_reporting(0);
        ABORTED.set(Some(Aborted { frame: self.call.frame(), error_reporting, waits: 0, timeout: None }));
        CAUSE.set(Object::pending());
        Stop::Abort
    }

    /// Parks on the wait that `begin` makes for a slot. False if the loop ended the wait for a reason of its own.
    fn park(
        self,
        polled: Option<RawFd>,
        timeout: Option<Duration>,
        begin: impl FnOnce(&Manager, i64) -> Waited<WaitId>,
    ) -> Waited<bool> {
        let manager = self.manager()?;
        let mut fired = false;
        self.parked(polled, || {
            let slot = manager.poller.slot()?;
            // A negative slot is how a loop says that the running Fiber is not its own.
            let wait = match if slot < 0 { Err(Stop::Block) } else { begin(&manager, slot) } {
                Ok(wait) => wait,
                Err(stop) => return Ok(Err(stop)),
            };
            match manager.poller.park(wait, slot, timeout.map_or(f64::MAX, |timeout| timeout.as_secs_f64())) {
                Ok(ready) => {
                    fired = ready != 0;
                    Ok(Ok(ready & CLOSED != 0))
                }
                Err(_) if exception::catch(manager.timeout_exception) => Ok(Err(Stop::TimedOut)),
                Err(thrown) => Err(thrown),
            }
        })?;
        Ok(fired)
    }

    /// Parks until one of `interests` is ready. `polled` is for a call of poll() on that one descriptor.
    pub fn descriptors(self, interests: &[Interest], deadline: Option<Instant>, polled: Option<RawFd>) -> Waited {
        let begin = |manager: &Manager, slot| manager.poller.with_reactor(|reactor| watch(reactor, slot, interests));
        while !self.park(polled, time_left(deadline), begin)? {}
        Ok(())
    }

    /// As `descriptors`, and gives `keep` the means to end the wait early.
    pub fn descriptors_or_remote(
        self,
        interests: &[Interest],
        deadline: Option<Instant>,
        keep: impl FnOnce(Remote),
    ) -> Waited {
        let begin = |manager: &Manager, slot| {
            manager
                .poller
                .with_reactor(|reactor| watch(reactor, slot, interests).inspect(|wait| keep(reactor.remote(*wait))))
        };
        self.park(None, time_left(deadline), begin).map(drop)
    }

    pub fn sleep(self, time: Duration) -> Waited {
        let manager = self.manager()?;
        self.parked(None, || call_sleep(&manager, time))
    }

    /// For a call that has not begun, and so has nothing to claim.
    pub fn sleep_unclaimed(self, time: Duration) -> Waited {
        let manager = self.manager()?;
        let claims = match self.call.frame().caller() {
            Some(caller) => Some(Claims::take(caller, None).ok_or(Stop::Block)?),
            None => None,
        };
        let slept = fiber::with_globals_aside(|| call_sleep(&manager, time));
        let released = claims.map_or(Ok(()), |claims| claims.release(self.call, false));
        released.and(slept).unwrap_or(Err(Stop::Abort)).map(drop)
    }

    /// Tries `attempt` at growing intervals until it gives something: for what the kernel cannot announce.
    pub fn retry<T>(self, mut attempt: impl FnMut() -> Option<T>) -> Waited<T> {
        let mut pause = FIRST_PAUSE;
        loop {
            if let Some(result) = attempt() {
                return Ok(result);
            }
            self.sleep(pause)?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Parks while a thread runs `job`. The job owns all that it touches: its caller may be gone when it ends.
    pub fn job<T: Send + 'static>(self, family: Family, job: impl FnOnce() -> T + Send + 'static) -> Waited<T> {
        let (sender, result) = mpsc::channel();
        let submit = |manager: &Manager, slot| {
            let (wait, remote) = manager.poller.with_reactor(|reactor| {
                let wait = reactor.begin(slot);
                (wait, reactor.remote(wait))
            });
            let job = move || {
                drop(sender.send(job()));
                remote.fire();
            };
            if pools::submit(family, job).is_err() {
                manager.poller.with_reactor(|reactor| reactor.end(wait));
                return Err(Stop::Block);
            }
            Ok(wait)
        };
        match self.park(None, None, submit) {
            // If the loop woke it early, the job has no wait left to fire.
            Ok(_) | Err(Stop::TimedOut) => self.retry(|| result.try_recv().ok()),
            Err(stop) => Err(stop),
        }
    }
}

fn time_left(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

fn watch(reactor: &mut Reactor, slot: i64, interests: &[Interest]) -> Waited<WaitId> {
    let wait = reactor.begin(slot);
    for interest in interests {
        if !matches!(reactor.add(wait, interest.fd, interest.events, interest.owner), Ok(Added::Watching)) {
            reactor.end(wait);
            return Err(Stop::Block);
        }
    }
    Ok(wait)
}

/// A `$sleep` that returns false has not slept: the running Fiber is not its loop's.
fn call_sleep(manager: &Manager, time: Duration) -> Result<Waited<bool>> {
    let microseconds = i64::try_from(time.as_nanos().div_ceil(1000)).unwrap_or(i64::MAX);
    let declined = manager.sleep.call([int(microseconds)])?.is_false();
    Ok(if declined { Err(Stop::Block) } else { Ok(false) })
}
