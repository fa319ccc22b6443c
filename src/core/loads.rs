//! The wait for what another coroutine is loading. Only the extension makes it, so `PhpCore` has no such operation.

use ext_php_rs::types::Zval;

use super::scheduler::{Core, QUEUES};
use super::spawner;
use crate::engine::record::discard;
use crate::engine::{Php, Result};

impl Core {
    /// Returns the Core if the running code is a coroutine's.
    pub fn of_running(php: &Php) -> Option<Self> {
        spawner::core(php).filter(|core| core.running().is_some())
    }

    /// Parks on a new `slot` until `end_load_wait`.
    pub fn wait_for_load(&self, php: &mut Php, slot: i64) -> Result {
        let caller = self.caller(php)?;
        self.park(php, slot, caller.clone(), false);
        let waited = self.block_caller(php, &caller, self.layout.fields.waits.load, None);
        Self::vacate(php, slot, &caller);
        waited.map(drop)
    }

    /// Runs no PHP code: the slot goes on holding the waiter, and one that waits has no value.
    pub fn end_load_wait(php: &Php, slot: i64) {
        let (Some(core), mut queues) = (spawner::core(php), QUEUES.borrow_mut(php)) else { return };
        let fields = core.layout.fields;
        let waiter = queues.slots.get(&slot).map(|(waiter, _)| waiter.clone());
        if let Some(waiter) = waiter.filter(|waiter| waiter.get(fields.wait).int() == fields.waits.load) {
            discard(queues.wake(fields, waiter, Zval::new()));
        }
    }
}
