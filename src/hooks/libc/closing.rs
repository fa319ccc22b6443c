//! Waits on a program's own streams, in the `finally` of a Fiber that is being destroyed.
//!
//! Such a Fiber cannot park, and what it waits for may be up to a coroutine that will never run again. So these
//! waits block, but only for a moment in all, which is enough for a goodbye to a server. Then the Fiber unwinds on.

use std::cell::Cell;
use std::time::{Duration, Instant};

use libc::pollfd;

use super::abort;
use super::manager::{WaitError, Waited};
use crate::engine::{Call, Php, exception};
use crate::runtime::state;
use crate::sys::{Errno, descriptor};

const ALLOWANCE: Duration = Duration::from_millis(100);

state! {
    /// The time that all Fibers together have blocked, since thousands may be destroyed at the exit.
    #[until(RequestEnd)]
    static BLOCKED: Cell<Duration> = Cell::new(Duration::ZERO);
}

/// Starts the allowance afresh, since the loop is still running.
#[inline]
pub fn renew_allowance(php: &Php) {
    BLOCKED.set(php, Duration::ZERO);
}

pub fn block(php: &Php, call: Call, fds: &mut [pollfd], timeout: Option<Duration>) -> Waited {
    if abort::refuses_wait(php, call) {
        return Err(WaitError::Abort);
    }
    let (left, start) = (ALLOWANCE.saturating_sub(BLOCKED.get(php)), Instant::now());
    let own_timeout = timeout.filter(|timeout| *timeout < left);
    let ready = loop {
        let time = own_timeout.unwrap_or(left).saturating_sub(start.elapsed());
        match descriptor::poll(fds, time.as_micros().div_ceil(1000) as i32) {
            Err(Errno(libc::EINTR)) => {}
            ready => break ready,
        }
    };
    BLOCKED.update(php, |blocked| blocked + start.elapsed());
    match ready {
        Ok(0) if own_timeout.is_some() => Err(WaitError::TimedOut),
        Ok(0) => {
            exception::unwind_fiber(php);
            Err(abort::begin(php, call))
        }
        Ok(_) => Ok(()),
        Err(_) => Err(WaitError::Block),
    }
}
