//! The operations of the library's `Core`, each as `PhpCore` specifies it.
//!
//! One thing differs, and no program can see it. A coroutine that `run_round` resumed does not go back there when it
//! parks, but straight to the next of the round. That halves the switches.

use std::cell::{Cell, RefCell};

use ext_php_rs::types::Zval;

use super::layout::{self, Coroutine, Layout, OfCore, Status};
use super::queues::Queues;
use crate::engine::exception::{Kind, throw};
use crate::engine::record::{Field, Record, Shared, View, discard};
use crate::engine::switch::{self, Fiber, MaySuspend, Resumable};
use crate::engine::{Closure, Php, Result, Thrown, value};
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    pub(super) static QUEUES: RefCell<Queues> = RefCell::new(Queues::new());
    /// The Fiber that the innermost `run_round` waits for.
    #[until(RequestEnd)]
    static IN_ROUND: Cell<Option<Fiber>> = Cell::new(None);
    /// What the Fiber that has just suspended left for its resumer. A bare Fiber::suspend() leaves it as it is.
    #[until(RequestEnd)]
    static STATUS: Cell<Status> = Cell::new(Status::Yielded);
    /// Slots start far above the small numbers, which PHP would keep in a vector.
    #[until(ProcessEnd)]
    static LAST_SLOT: Cell<i64> = Cell::new(1 << 32);
}

/// The library's one `NativeCore`.
#[derive(Clone)]
pub struct Core {
    this: Record<OfCore>,
    pub(super) layout: Layout,
}

impl Core {
    /// Returns None unless `object` is the Core, and its constructor has run.
    #[inline]
    pub fn of(php: &Php, object: Shared) -> Option<Self> {
        let layout = layout::get(php)?;
        Some(Self { this: layout.core.record(object)?, layout })
    }

    /// The Core, if `closure` is one of its methods. The extension can then do that without a call into PHP.
    #[inline]
    pub fn behind(php: &Php, closure: &Closure) -> Option<Self> {
        Self::of(php, View::bound_to(closure).object()?)
    }

    #[inline]
    pub(super) fn coroutine(&self, value: View) -> Option<Coroutine> {
        self.layout.coroutine.record(value.object()?)
    }

    #[inline]
    pub(super) fn current(&self) -> Option<Coroutine> {
        self.coroutine(self.this.get(self.layout.fields.current))
    }

    #[inline]
    pub(super) fn set_current(&self, coroutine: Option<Coroutine>) {
        self.this.set_object(self.layout.fields.current, coroutine.map(Record::into_object));
    }

    #[inline]
    pub(super) fn status_value(&self, status: Status) -> View<'_> {
        self.this.get(self.layout.fields.statuses[status as usize])
    }

    /// The current coroutine, if the running code is on its Fiber.
    #[inline(always)]
    pub fn running(&self) -> Option<Coroutine> {
        self.current().filter(|current| switch::is_running(current.get(self.layout.fields.fiber)))
    }

    #[inline(always)]
    pub fn caller(&self, php: &mut Php) -> Result<Coroutine> {
        let Some(caller) = self.running() else {
            return Err(self.call_thrower(php, self.layout.fields.refuse_wait, []));
        };
        self.check_cancellation(php, &caller).map(|()| caller)
    }

    #[inline]
    fn has_cancellation(&self, coroutine: &Coroutine) -> bool {
        coroutine.get(self.layout.fields.cancellation).int() == self.layout.fields.when_cancelled
    }

    #[inline]
    fn check_cancellation(&self, php: &mut Php, caller: &Coroutine) -> Result {
        if self.has_cancellation(caller) { Err(self.cancellation(php, 0)) } else { Ok(()) }
    }

    #[inline]
    fn throw_if_cancelled(&self, php: &mut Php, value: &Zval, wait: i64) -> Result {
        if self.is(value, self.layout.fields.cancelled) { Err(self.cancellation(php, wait)) } else { Ok(()) }
    }

    #[cold]
    fn cancellation(&self, php: &mut Php, wait: i64) -> Thrown {
        let fields = self.layout.fields;
        self.call_thrower(php, fields.raise, [self.this.get(fields.cancelled).copy(), value::int(wait)])
    }

    #[cold]
    fn call_thrower<const N: usize>(&self, php: &mut Php, field: Field<OfCore>, arguments: [Zval; N]) -> Thrown {
        let thrown = self.this.get(field).closure().and_then(|closure| closure.call(php, arguments).err());
        thrown.unwrap_or_else(|| throw(php, Kind::Logic, "The Core's closure did not throw"))
    }

    pub(super) fn start(&self, php: &mut Php, coroutine: Coroutine, body: &Closure, arguments: View) -> Result<Status> {
        let fiber = Fiber::new(body);
        coroutine.set_object(self.layout.fields.fiber, Some(fiber.object().clone()));
        self.set_current(Some(coroutine));
        fiber.start(php, arguments)?;
        Ok(status_of(php, &fiber))
    }

    /// Makes `coroutine` the current one, and returns its Fiber if it has one.
    #[inline(always)]
    fn take_turn(&self, coroutine: Coroutine) -> Option<Fiber> {
        let fields = self.layout.fields;
        let fiber = Fiber::of(coroutine.get(fields.fiber));
        if fiber.is_some() {
            coroutine.set_int(fields.turns, coroutine.get(fields.turns).int().wrapping_add(1));
        }
        self.set_current(Some(coroutine));
        fiber
    }

    pub(super) fn resume(&self, php: &mut Php, coroutine: Coroutine) -> Result<Status> {
        let Some(fiber) = self.take_turn(coroutine) else { return Ok(Status::NoFiber) };
        fiber.require_resumable(php)?.resume(php)?;
        Ok(status_of(php, &fiber))
    }

    pub(super) fn run_round(&self, php: &mut Php) -> Result<Status> {
        loop {
            let Some(next) = QUEUES.borrow_mut(php).advance(self.layout.fields) else { break };
            let Some(fiber) = self.take_turn(next) else { return Ok(Status::NoFiber) };
            let resumable = fiber.require_resumable(php)?;
            let outer = IN_ROUND.replace(php, Some(fiber));
            let resumed = resumable.resume(php);
            let last = IN_ROUND.replace(php, outer);
            resumed?;
            match (last.map_or(Status::Parked, |fiber| status_of(php, &fiber)), self.current()) {
                (Status::Parked, _) => {}
                (Status::Yielded, Some(current)) => QUEUES.borrow_mut(php).ready.push_back(current),
                (status, _) => return Ok(status),
            }
        }
        self.set_current(None);
        Ok(Status::Parked)
    }

    pub(super) fn suspend(&self, php: &mut Php, status: Status) -> Result {
        let leave = MaySuspend::check(php)?;
        if status == Status::Parked {
            return self.park_fiber(leave);
        }
        STATUS.set(leave.php(), status);
        leave.suspend()
    }

    #[inline]
    fn park_fiber(&self, leave: MaySuspend) -> Result {
        match self.successor(leave.php()) {
            Some(next) => leave.transfer(next),
            None => {
                STATUS.set(leave.php(), Status::Parked);
                leave.suspend()
            }
        }
    }

    /// Does what `run_round` would up to the switch, if that frees nothing and so runs no destructor.
    #[inline(always)]
    fn successor(&self, php: &Php) -> Option<Resumable> {
        let fields = self.layout.fields;
        let own = IN_ROUND.replace(php, None)?;
        // Each count includes the reference here, and the one that is about to go.
        let is_clear = own.is_running()
            && own.object().count() > 1
            && self.this.get(fields.current).object().is_none_or(|current| current.count() > 2);
        let mut queues = QUEUES.borrow_mut(php);
        let candidate = if is_clear { queues.next_in_round() } else { None };
        let next = candidate.and_then(|next| Fiber::of(next.get(fields.fiber))?.resumable());
        let fiber = next.as_ref().and_then(|_| self.take_turn(queues.advance(fields)?));
        IN_ROUND.set(php, fiber.or(Some(own)));
        next
    }

    pub(super) fn yield_turn(&self, php: &mut Php) -> Result {
        let caller = self.caller(php)?;
        let leave = MaySuspend::check(php)?;
        QUEUES.borrow_mut(leave.php()).ready.push_back(caller.clone());
        self.park_fiber(leave)?;
        self.check_cancellation(php, &caller)
    }

    pub(super) fn block(&self, php: &mut Php, wait: i64, timeout: Option<f64>) -> Result<Zval> {
        let caller = self.current().ok_or_else(|| self.call_thrower(php, self.layout.fields.refuse_wait, []))?;
        self.block_caller(php, &caller, wait, timeout)
    }

    #[inline(always)]
    pub(super) fn block_caller(
        &self,
        php: &mut Php,
        caller: &Coroutine,
        wait: i64,
        timeout: Option<f64>,
    ) -> Result<Zval> {
        let value = self.wait_for_value(php, caller, wait, timeout)?;
        self.throw_if_cancelled(php, &value, wait)?;
        if self.is_timeout(&value) && wait != self.layout.fields.waits.sleep {
            return Err(self.call_thrower(php, self.layout.fields.raise, [value, value::int(wait)]));
        }
        Ok(value)
    }

    #[inline(always)]
    fn wait_for_value(&self, php: &mut Php, caller: &Coroutine, wait: i64, timeout: Option<f64>) -> Result<Zval> {
        let fields = self.layout.fields;
        let leave = MaySuspend::check(php)?;
        if let Some(seconds) = timeout {
            QUEUES.borrow_mut(leave.php()).set_timer(fields, caller, seconds);
        }
        caller.set_int(fields.since, self.this.get(fields.now).int());
        caller.set_int(fields.wait, wait);
        if let Err(thrown) = self.park_fiber(leave) {
            caller.set_int(fields.wait, 0);
            caller.set_int(fields.deadline, 0);
            return Err(thrown);
        }
        Ok(caller.take(fields.value))
    }

    #[inline]
    fn is(&self, value: &Zval, case: Field<OfCore>) -> bool {
        let address = View::new(value).object_address();
        address != 0 && address == self.this.get(case).object_address()
    }

    #[inline]
    pub(super) fn is_closed(&self, value: &Zval) -> bool {
        self.is(value, self.layout.fields.closed)
    }

    fn is_timeout(&self, value: &Zval) -> bool {
        self.is(value, self.layout.fields.timed_out)
    }

    #[inline(always)]
    pub(super) fn wake(&self, php: &mut Php, waiter: Coroutine, value: View) -> bool {
        let is_waiting = waiter.get(self.layout.fields.wait).int() != 0;
        if is_waiting {
            let previous = QUEUES.borrow_mut(php).wake(self.layout.fields, waiter, value.copy());
            discard(previous);
        }
        is_waiting
    }

    pub(super) fn begin_round(&self, php: &mut Php) -> Option<Coroutine> {
        let (fields, now) = (self.layout.fields, switch::now());
        self.this.set_int(fields.now, now as i64);
        while QUEUES.borrow_mut(php).timers.first().is_some_and(|(time, _)| time <= now) {
            let Some((owner, true)) = ({ QUEUES.borrow_mut(php).take_first_timer(fields) }) else { continue };
            owner.set_int(fields.deadline, 0);
            if [0, fields.waits.group].contains(&owner.get(fields.wait).int()) {
                return Some(owner);
            }
            self.wake(php, owner, self.this.get(fields.timed_out));
        }
        QUEUES.borrow_mut(php).begin_round();
        None
    }

    pub(super) fn next_deadline(&self, php: &mut Php) -> Option<u64> {
        let fields = self.layout.fields;
        loop {
            let mut queues = QUEUES.borrow_mut(php);
            let (time, owner) = queues.timers.first()?;
            if owner.get(fields.deadline).int() as u64 == time {
                return Some(time);
            }
            let stale = queues.take_first_timer(fields);
            drop((queues, stale));
        }
    }

    pub fn new_slot(php: &Php) -> i64 {
        LAST_SLOT.update(php, |slot| slot + 1);
        LAST_SLOT.get(php)
    }

    pub(super) fn park(&self, php: &mut Php, slot: i64, waiter: Coroutine, polled: bool) -> bool {
        let mut queues = QUEUES.borrow_mut(php);
        if queues.slots.get(&slot).is_some_and(|(other, _)| other.get(self.layout.fields.wait).int() != 0) {
            return false;
        }
        let previous = queues.park(slot, waiter, polled);
        drop((queues, previous));
        true
    }

    pub fn unpark(&self, php: &mut Php, slot: i64) -> bool {
        let waiter = QUEUES.borrow_mut(php).vacate(slot);
        waiter.is_some_and(|waiter| self.wake(php, waiter, View::NULL))
    }

    pub(super) fn vacate(php: &mut Php, slot: i64, waiter: &Coroutine) {
        let mut queues = QUEUES.borrow_mut(php);
        if queues.slots.get(&slot).is_some_and(|(parked, _)| parked == waiter) {
            queues.vacate(slot); // The caller holds it too.
        }
    }

    pub(super) fn reset(&self, php: &mut Php) {
        drop(QUEUES.replace(php, Queues::new()));
        self.set_current(None);
    }

    /// Returns true if a wait of the running coroutine would throw.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.current().is_some_and(|current| self.has_cancellation(&current))
    }

    /// Runs `action`, whose waits no cancellation ends. None outside a coroutine.
    pub fn shielded<T>(&self, php: &mut Php, action: impl FnOnce(&mut Php) -> T) -> Option<T> {
        let (caller, field) = (self.running()?, self.layout.fields.cancellation);
        caller.set_int(field, caller.get(field).int() + self.layout.fields.per_shield);
        let result = action(php);
        caller.set_int(field, caller.get(field).int() - self.layout.fields.per_shield);
        Some(result)
    }

    /// Parks the caller on a new `slot` until the poller wakes it. Returns false if the time ran out.
    pub fn wait_for_poller(&self, php: &mut Php, slot: i64, timeout: Option<f64>) -> Result<bool> {
        let (caller, wait) = (self.caller(php)?, self.layout.fields.waits.poller);
        let previous = QUEUES.borrow_mut(php).park(slot, caller.clone(), true);
        drop(previous);
        let value = self.wait_for_value(php, &caller, wait, timeout);
        if value.as_ref().is_ok_and(Zval::is_null) {
            return Ok(true); // Only `unpark` gives null, and it has emptied the slot.
        }
        Self::vacate(php, slot, &caller);
        let value = value?;
        self.throw_if_cancelled(php, &value, wait).map(|()| !self.is_timeout(&value))
    }

    /// Returns false at once, without sleeping, unless the running code is a coroutine's.
    pub fn sleep(&self, php: &mut Php, seconds: f64) -> Result<bool> {
        let Some(caller) = self.running() else { return Ok(false) };
        self.check_cancellation(php, &caller)?;
        let wait = self.layout.fields.waits.sleep;
        let value = self.wait_for_value(php, &caller, wait, Some(seconds))?;
        self.throw_if_cancelled(php, &value, wait).map(|()| true)
    }
}

#[inline]
fn status_of(php: &Php, fiber: &Fiber) -> Status {
    let left = STATUS.replace(php, Status::Yielded);
    if fiber.has_ended() { Status::Ended } else { left }
}
