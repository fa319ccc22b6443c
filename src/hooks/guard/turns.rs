//! The queues of calls that wait for their turn with a stream, a pipe or a connection.
//!
//! The first of a queue is woken whenever its resource may have become free, and keeps its place if it has not.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use super::uses::Id;
use crate::engine::{Php, Result};
use crate::hooks::libc::manager::{Manager, Waited};
use crate::reactor::{Events, Waker};
use crate::runtime::state;

state! {
    /// By the resource, and then in order of arrival. One that has been woken has no waker.
    #[until(RequestEnd, Fork)]
    static QUEUES: RefCell<BTreeMap<(Id, u64), Option<Waker>>> = RefCell::new(BTreeMap::new());
    #[until(RequestEnd)]
    static LAST_NUMBER: Cell<u64> = Cell::new(0);
}

#[inline]
pub fn any(php: &Php) -> bool {
    !QUEUES.borrow(php).is_empty()
}

#[inline]
pub fn wake_first(php: &Php, id: Id) {
    if any(php) {
        let mut queues = QUEUES.borrow_mut(php);
        if let Some(waker) = queues.range_mut((id, 0)..=(id, u64::MAX)).next().and_then(|(_, waker)| waker.take()) {
            waker.wake();
        }
    }
}

pub fn forget(php: &Php) {
    QUEUES.take(php);
}

/// A call's place in a queue. It has none until it waits.
#[derive(Default)]
#[must_use]
pub struct Turn(Option<(Id, u64)>);

impl Turn {
    /// Returns true if another call has been waiting for `id` for longer.
    pub fn is_behind(&self, php: &Php, id: Id) -> bool {
        let own = self.0.filter(|place| place.0 == id).unwrap_or((id, u64::MAX));
        QUEUES.borrow(php).range((id, 0)..own).next().is_some()
    }

    pub fn wait(
        &mut self,
        php: &mut Php,
        manager: &Manager,
        id: Id,
        timeout: Option<Duration>,
    ) -> Result<Waited<Events>> {
        if self.0.is_some_and(|place| place.0 != id) {
            std::mem::take(self).leave(php);
        }
        let place = *self.0.get_or_insert_with(|| (id, LAST_NUMBER.replace(php, LAST_NUMBER.get(php) + 1)));
        manager.park(php, timeout, |php, reactor, slot| {
            let wait = reactor.begin(slot);
            QUEUES.borrow_mut(php).insert(place, Some(reactor.waker(wait)));
            Some(wait)
        })
    }

    #[inline]
    pub fn leave(self, php: &Php) {
        if let Some(place) = self.0 {
            QUEUES.borrow_mut(php).remove(&place);
            wake_first(php, place.0);
        }
    }
}
