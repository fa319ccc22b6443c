//! A Poller's reactor, and the calls of its three closures.

use std::cell::RefCell;
use std::io;
use std::os::fd::RawFd;
use std::rc::{Rc, Weak};
use std::time::Duration;

use crate::core::Core;
use crate::engine::exception::{self, Kind, throw};
use crate::engine::value::{float, int};
use crate::engine::{Closure, Native, Object, Php, Result, Thrown};
use crate::reactor::{Events, Owner, Reactor, WaitId};
use crate::runtime::state;
use crate::sys::Errno;

const GET_SLOT: usize = 0;
const PARK: usize = 1;
const UNPARK: usize = 2;

type SharedReactor = Rc<RefCell<Reactor>>;

state! {
    /// Streams are closed after the end of a request too.
    #[until(ProcessEnd)]
    static REACTORS: RefCell<Vec<Weak<RefCell<Reactor>>>> = RefCell::new(Vec::new());
}

fn each_reactor(php: &Php, action: impl Fn(&mut Reactor)) {
    for reactor in REACTORS.borrow(php).iter().filter_map(Weak::upgrade) {
        // Busy only if a signal handler closes something in the middle of a poll.
        if let Some(mut reactor) = reactor.try_borrow_mut().ok().filter(|reactor| !reactor.is_inherited()) {
            action(&mut reactor);
        }
    }
}

/// Wakes the waiters of a descriptor that is about to be closed.
pub fn closing(php: &Php, fd: RawFd) {
    each_reactor(php, |reactor| reactor.closing(fd));
}

/// Wakes the waiters of a stream that is being closed.
pub fn stream_closing(php: &Php, stream: Owner) {
    each_reactor(php, |reactor| reactor.owner_closed(stream));
}

pub(super) fn failure(php: &Php, what: &str, error: Errno) -> Thrown {
    throw(php, Kind::Runtime, &format!("Cannot {what}: {}", io::Error::from(error)))
}

#[derive(Clone)]
pub struct Poller(Native<SharedReactor>);

impl Poller {
    pub(super) fn construct(php: &Php, this: &Object, closures: [&Closure; 3]) -> Result {
        let reactor = Rc::new(RefCell::new(Reactor::new().map_err(|error| failure(php, "create a Poller", error))?));
        let mut reactors = REACTORS.borrow_mut(php);
        reactors.retain(|reactor| reactor.strong_count() > 0);
        reactors.push(Rc::downgrade(&reactor));
        Native::attach(this, reactor, closures);
        Ok(())
    }

    /// None unless `object` is a Poller whose constructor has run.
    pub fn of(object: Object) -> Option<Self> {
        Native::new(object).map(Self)
    }

    /// Runs `action` on the reactor. It borrows `php`, so that `action` cannot call into PHP.
    #[inline]
    pub fn with_reactor<T>(&self, _: &Php, action: impl FnOnce(&mut Reactor) -> T) -> T {
        action(&mut self.0.state().borrow_mut())
    }

    pub fn is_inherited(&self) -> bool {
        self.0.state().borrow().is_inherited()
    }

    pub fn require_own_process(&self, php: &Php) -> Result {
        if self.is_inherited() {
            return Err(throw(
                php,
                Kind::Error,
                "This Poller belongs to the parent process: make a new one after a fork",
            ));
        }
        Ok(())
    }

    pub fn slot(&self, php: &mut Php) -> Result<i64> {
        let slot = self.0.closure(GET_SLOT).call(php, [])?.long();
        let slot = slot.ok_or_else(|| throw(php, Kind::Type, "The Poller's $getSlot closure must return an int"))?;
        self.require_own_process(php).map(|()| slot)
    }

    /// Parks the caller on `slot`, then ends `wait`. Returns what fired it, which is nothing if the loop woke it.
    pub fn park(&self, php: &mut Php, wait: WaitId, slot: i64, timeout: f64) -> Result<Events> {
        let parked = self.0.closure(PARK).call(php, [int(slot), float(timeout)]);
        let ready = self.with_reactor(php, |reactor| reactor.end(wait));
        parked.map(|_| ready)
    }

    pub(super) fn poll(&self, php: &mut Php, seconds: f64) -> Result {
        let timeout = Duration::try_from_secs_f64(seconds).ok();
        self.with_reactor(php, |reactor| reactor.poll(timeout)).map_err(|error| failure(php, "poll", error))?;
        let unpark = self.0.closure(UNPARK);
        let core = Core::behind(php, &unpark);
        // If a call throws, the rest are unparked by the next poll.
        while let Some(slot) =
            self.with_reactor(php, |reactor| if reactor.is_inherited() { None } else { reactor.next_woken() })
        {
            match &core {
                Some(core) => _ = core.unpark(php, slot),
                None => drop(unpark.call(php, [int(slot)])?),
            }
            exception::check()?; // From a destructor of what it returned.
        }
        Ok(())
    }
}
