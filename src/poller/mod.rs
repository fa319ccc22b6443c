//! `phasync\ext\Poller`: the reactor, tied to the closures of a PHP event loop.

mod class;

use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::RawFd;
use std::rc::{Rc, Weak};
use std::time::Duration;

pub use class::declare;
use ext_php_rs::types::Zval;

use crate::reactor::{Events, Owner, Reactor, WaitId};
use crate::zend::exception::{self, Kind, throw};
use crate::zend::{Closure, Native, Object, Result, Thrown, stream};

const GET_SLOT: usize = 0;
const PARK: usize = 1;
const UNPARK: usize = 2;

type SharedReactor = Rc<RefCell<Reactor>>;

thread_local! {
    static REACTORS: RefCell<Vec<Weak<RefCell<Reactor>>>> = const { RefCell::new(Vec::new()) };
    /// Has no destructor, so it can be read on any thread at any time.
    static ANY_REACTOR: Cell<bool> = const { Cell::new(false) };
}

fn each_reactor(action: impl Fn(&mut Reactor)) {
    if !ANY_REACTOR.get() {
        return;
    }
    REACTORS.with_borrow(|reactors| {
        for reactor in reactors.iter().filter_map(Weak::upgrade) {
            // Busy only if a signal handler closes something in the middle of a poll.
            if let Some(mut reactor) = reactor.try_borrow_mut().ok().filter(|reactor| !reactor.is_inherited()) {
                action(&mut reactor);
            }
        }
    });
}

/// Wakes the waiters of a descriptor that is about to be closed. Does nothing off PHP's thread.
pub fn closing(fd: RawFd) {
    each_reactor(|reactor| reactor.closing(fd));
}

/// Wakes the waiters of a stream that is being closed.
pub fn stream_closing(stream: Owner) {
    each_reactor(|reactor| reactor.owner_closed(stream));
}

pub fn start() {
    stream::on_close(stream_closing);
}

pub fn forget_request() {
    ANY_REACTOR.set(false);
    REACTORS.take();
}

pub fn failure(what: &str, error: &io::Error) -> Thrown {
    throw(Kind::Runtime, &format!("Cannot {what}: {error}"))
}

pub fn int(value: i64) -> Zval {
    let mut zval = Zval::new();
    zval.set_long(value);
    zval
}

#[derive(Clone)]
pub struct Poller(Native<SharedReactor>);

impl Poller {
    fn construct(this: &Object, closures: [&Closure; 3]) -> Result {
        let reactor = Rc::new(RefCell::new(Reactor::new().map_err(|error| failure("create a Poller", &error))?));
        REACTORS.with_borrow_mut(|reactors| {
            reactors.retain(|reactor| reactor.strong_count() > 0);
            reactors.push(Rc::downgrade(&reactor));
        });
        ANY_REACTOR.set(true);
        Native::attach(this, reactor, closures);
        Ok(())
    }

    /// None unless `object` is a Poller whose constructor has run.
    pub fn of(object: Object) -> Option<Self> {
        Native::new(object).map(Self)
    }

    /// `action` must not call into PHP.
    pub fn with_reactor<T>(&self, action: impl FnOnce(&mut Reactor) -> T) -> T {
        action(&mut self.0.state().borrow_mut())
    }

    pub fn is_inherited(&self) -> bool {
        self.0.state().borrow().is_inherited()
    }

    pub fn require_own_process(&self) -> Result {
        if self.is_inherited() {
            return Err(throw(Kind::Error, "This Poller belongs to the parent process: make a new one after a fork"));
        }
        Ok(())
    }

    pub fn slot(&self) -> Result<i64> {
        let slot = self.0.closure(GET_SLOT).call([])?.long();
        let slot = slot.ok_or_else(|| throw(Kind::Type, "The Poller's $getSlot closure must return an int"))?;
        self.require_own_process().map(|()| slot)
    }

    /// Parks the caller on `slot`, then ends `wait`. Returns what fired it, which is nothing if the loop woke it.
    pub fn park(&self, wait: WaitId, slot: i64, timeout: f64) -> Result<Events> {
        let mut seconds = Zval::new();
        seconds.set_double(timeout);
        let parked = self.0.closure(PARK).call([int(slot), seconds]);
        let ready = self.with_reactor(|reactor| reactor.end(wait));
        parked.map(|_| ready)
    }

    fn poll(&self, seconds: f64) -> Result {
        let timeout = Duration::try_from_secs_f64(seconds).ok();
        self.with_reactor(|reactor| reactor.poll(timeout)).map_err(|error| failure("poll", &error))?;
        let unpark = self.0.closure(UNPARK);
        // If a call throws, the rest are unparked by the next poll.
        while let Some(slot) =
            self.with_reactor(|reactor| if reactor.is_inherited() { None } else { reactor.next_woken() })
        {
            drop(unpark.call([int(slot)])?);
            exception::check()?; // From a destructor of what it returned.
        }
        Ok(())
    }
}
