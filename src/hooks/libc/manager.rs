//! The running calls of manage(), and the one way to wait: through the closures that the innermost was given.
//!
//! The library gives methods of its native Core, and those are called directly.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use crate::core::Core;
use crate::engine::frame::FrameId;
use crate::engine::{Call, Class, Closure, Php, Result, value};
use crate::poller::Poller;
use crate::reactor::{Events, Reactor, WaitId};
use crate::runtime::state;

/// Why a wait gave no result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WaitError {
    /// The call cannot park here: do what the call does natively.
    Block,
    TimedOut,
    /// An exception is pending: fail, with whatever error gets the C code out fastest.
    Abort,
}

pub type Waited<T = ()> = std::result::Result<T, WaitError>;

/// A manager owns nothing beyond the request, since a fatal error skips the frames that hold it.
#[derive(Clone)]
pub struct Manager {
    pub poller: Poller,
    pub sleep: Closure,
    pub timeout_exception: Class,
    /// How long the wait at hand may take, though its coroutine has been cancelled.
    pub grace: Option<Duration>,
}

state! {
    /// Innermost last.
    #[until(RequestEnd)]
    static MANAGERS: RefCell<Vec<(FrameId, Manager)>> = RefCell::new(Vec::new());
    #[until(RequestEnd)]
    static HAS_BEEN_USED: Cell<bool> = Cell::new(false);
}

pub fn begin(php: &Php, call: Call, manager: Manager) {
    MANAGERS.borrow_mut(php).push((call.frame().id(), manager));
    HAS_BEEN_USED.set(php, true);
}

/// Not a pop: calls in different Fibers end in any order.
pub fn end(php: &mut Php, call: Call) {
    let ended = MANAGERS.borrow_mut(php).extract_if(.., |(frame, _)| *frame == call.frame().id()).next();
    drop(ended);
}

pub fn take_all(php: &Php) -> impl Sized + use<> {
    MANAGERS.take(php)
}

/// Returns true if manage() has been called in this request. Until then, no hook has anything to do.
#[inline]
pub fn has_been_used(php: &Php) -> bool {
    HAS_BEEN_USED.get(php)
}

#[inline]
pub fn any(php: &Php) -> bool {
    !MANAGERS.borrow(php).is_empty()
}

#[inline]
pub fn innermost(php: &Php) -> Option<Manager> {
    MANAGERS.borrow(php).last().map(|(_, manager)| manager.clone())
}

impl Manager {
    /// None for any loop but the library's.
    pub fn core(&self, php: &Php) -> Option<Core> {
        Core::behind(php, &self.sleep)
    }

    /// Parks on the wait that `begin` makes for a slot. Returns what fired it, which is nothing if the loop
    /// ended the wait for a reason of its own.
    #[inline]
    pub fn park(
        &self,
        php: &mut Php,
        timeout: Option<Duration>,
        begin: impl FnOnce(&Php, &mut Reactor, i64) -> Option<WaitId>,
    ) -> Result<Waited<Events>> {
        let core = self.core(php);
        let slot = match &core {
            Some(core) => core.running().map(|_| Core::new_slot(php)),
            // A negative slot is how a loop says that the running Fiber is not its own.
            None => Some(self.poller.slot(php)?).filter(|slot| *slot >= 0),
        };
        let wait = slot.and_then(|slot| self.poller.with_reactor(php, |reactor| begin(php, reactor, slot)));
        let Some((slot, wait)) = slot.zip(wait) else { return Ok(Err(WaitError::Block)) };
        let seconds = timeout.map(|timeout| timeout.as_secs_f64());
        if let Some(core) = core {
            let in_time = match self.grace {
                // The end of that time counts as an early wake, so the caller waits again, and is refused.
                Some(grace) => {
                    let seconds = Some(timeout.map_or(grace, |timeout| timeout.min(grace)).as_secs_f64());
                    let waited = core.shielded(php, |php| core.wait_for_poller(php, slot, seconds));
                    waited.unwrap_or(Ok(true)).map(|in_time| in_time || timeout.is_none_or(|timeout| grace < timeout))
                }
                None => core.wait_for_poller(php, slot, seconds),
            };
            let ready = self.poller.with_reactor(php, |reactor| reactor.end(wait));
            return Ok(if in_time? { Ok(ready) } else { Err(WaitError::TimedOut) });
        }
        match self.poller.park(php, wait, slot, seconds.unwrap_or(f64::MAX)) {
            Err(_) if self.timeout_exception.catch(php) => Ok(Err(WaitError::TimedOut)),
            parked => parked.map(Ok),
        }
    }

    /// A `$sleep` that returns false has not slept: the running Fiber is not its loop's.
    pub fn sleep(&self, php: &mut Php, time: Duration) -> Result<Waited> {
        let slept = match self.core(php) {
            Some(core) if self.grace.is_some_and(|grace| time <= grace) => {
                core.shielded(php, |php| core.sleep(php, time.as_secs_f64())).unwrap_or(Ok(false))?
            }
            Some(core) => core.sleep(php, time.as_secs_f64())?,
            None => {
                let microseconds = i64::try_from(time.as_nanos().div_ceil(1000)).unwrap_or(i64::MAX);
                !self.sleep.call(php, [value::int(microseconds)])?.is_false()
            }
        };
        Ok(if slept { Ok(()) } else { Err(WaitError::Block) })
    }
}
