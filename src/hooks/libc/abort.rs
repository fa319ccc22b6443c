//! The hooked call that is on its way out with an exception. Each later wait of it fails.

use std::cell::Cell;

use super::manager::WaitError;
use super::owner::Owner;
use crate::engine::frame::FrameId;
use crate::engine::stream::Timeout;
use crate::engine::{Call, Object, Php, exception};
use crate::runtime::state;

#[derive(Clone, Copy)]
struct Aborted {
    frame: FrameId,
    error_reporting: i32,
    waits: u32,
    /// The timeout of the call's stream, while a shorter one replaces it.
    timeout: Option<Timeout>,
}

state! {
    #[until(RequestEnd)]
    static ABORTED: Cell<Option<Aborted>> = Cell::new(None);
    /// What aborted it. Drivers throw their own exceptions over this on their way out.
    #[until(RequestEnd)]
    static CAUSE: Cell<Option<Object>> = Cell::new(None);
}

/// Has `call` end with the pending exception.
pub fn begin(php: &Php, call: Call) -> WaitError {
    // The warnings of the C code on its way out would describe a failure that did not happen.
    let error_reporting = exception::replace_error_reporting(php, 0);
    ABORTED.set(php, Some(Aborted { frame: call.frame().id(), error_reporting, waits: 0, timeout: None }));
    CAUSE.set(php, Object::pending(php));
    if let Some(owner) = Owner::existing(php) {
        owner.was_interrupted.set(true);
    }
    WaitError::Abort
}

#[inline]
fn of(php: &Php, call: Call) -> Option<Aborted> {
    ABORTED.get(php).filter(|aborted| aborted.frame == call.frame().id())
}

#[inline]
pub fn is_aborted(php: &Php, call: Call) -> bool {
    of(php, call).is_some()
}

pub fn any(php: &Php) -> bool {
    ABORTED.get(php).is_some()
}

/// Returns true if `call` is aborted, and then counts the wait that it refuses.
#[inline]
pub fn refuses_wait(php: &Php, call: Call) -> bool {
    let Some(aborted) = of(php, call) else { return false };
    ABORTED.set(php, Some(Aborted { waits: aborted.waits + 1, ..aborted }));
    true
}

/// How often the C code has tried to wait since its call was aborted.
pub fn waits(php: &Php) -> u32 {
    ABORTED.get(php).map_or(0, |aborted| aborted.waits)
}

/// Makes a read of the call's stream run out of time: the one way out of PHP's TLS loop that leaves it usable.
pub fn expire_read(php: &Php, call: Call) {
    if let Some((stream, aborted)) = call.stream(php, 1).zip(of(php, call).filter(|aborted| aborted.timeout.is_none()))
    {
        ABORTED.set(php, Some(Aborted { timeout: stream.replace_timeout(Timeout::SHORTEST), ..aborted }));
    }
}

#[inline]
pub fn call_ended(php: &mut Php, call: Call) {
    #[cold]
    fn end(php: &mut Php, call: Call, aborted: Aborted) {
        exception::replace_error_reporting(php, aborted.error_reporting);
        ABORTED.set(php, None);
        if let Some((stream, timeout)) = call.stream(php, 1).zip(aborted.timeout) {
            stream.replace_timeout(timeout);
        }
        if let Some(cause) = CAUSE.replace(php, None) {
            cause.make_pending(php);
        }
    }
    if let Some(aborted) = of(php, call) {
        end(php, call, aborted);
    }
}

pub fn forget(php: &mut Php) {
    CAUSE.set(php, None);
    ABORTED.set(php, None);
}
