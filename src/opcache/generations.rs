//! The supervisor's copies of OPcache's memory.

use std::cell::RefCell;
use std::io;
use std::time::Duration;

use super::changes::{self, Position};
use super::raw::{self, Copy, Memory};
use crate::child;
use crate::engine::{Php, bottom};
use crate::runtime::state;
use crate::sys::fork;

/// Milliseconds for which a copy waits until no process is writing.
const MAX_WAIT_MILLISECONDS: u32 = 1000;

struct Generation {
    copy: Copy,
    start: Position,
}

struct Supervisor {
    depth: u32,
    original: Memory,
    /// The one that new workers get.
    current: Generation,
    previous: Option<Generation>,
}

state! {
    #[until(ProcessEnd)]
    static SUPERVISOR: RefCell<Option<Supervisor>> = RefCell::new(None);
}

/// Makes the first generation, which will not have `files` cached. Returns false if OPcache shares no memory.
pub fn separate(php: &mut Php, files: &[Vec<u8>]) -> io::Result<bool> {
    let is_free = SUPERVISOR.borrow(php).is_none() && raw::is_on(php);
    let Some(original) = Memory::find(php).filter(|_| is_free) else { return Ok(false) };
    for file in files {
        raw::invalidate(php, file);
    }
    let current = next(php, &original)?;
    // Code that came into the original from now on would be missing from the copy, under a worker that has inherited it.
    raw::set_on(php, false);
    SUPERVISOR.replace(php, Some(Supervisor { depth: fork::depth(), original, current, previous: None }));
    Ok(true)
}

fn next(php: &Php, original: &Memory) -> io::Result<Generation> {
    let mut copy = None;
    // The JIT still writes to the original, also in a worker that has yet to enter its generation.
    for _ in 0..MAX_WAIT_MILLISECONDS {
        if child::with_writers_out(php, || copy = Some(original.copy())) {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let copy = copy.unwrap_or_else(|| Err(io::ErrorKind::TimedOut.into()))?;
    Ok(Generation { copy, start: changes::begin_generation(php)? })
}

pub fn renew(php: &Php) -> io::Result<()> {
    if let Some(supervisor) = SUPERVISOR.borrow_mut(php).as_mut() {
        let new = next(php, &supervisor.original)?;
        supervisor.previous = Some(std::mem::replace(&mut supervisor.current, new));
    }
    Ok(())
}

/// Returns to the generation before, when its workers go on after all.
pub fn revert(php: &Php) {
    if let Some(supervisor) = SUPERVISOR.borrow_mut(php).as_mut()
        && let Some(previous) = supervisor.previous.take()
    {
        changes::make_latest(php, previous.start);
        supervisor.current = previous;
    }
}

pub fn release(php: &mut Php) {
    if SUPERVISOR.take(php).is_some() {
        raw::set_on(php, true);
    }
}

/// Call it in a new worker before any Fiber is suspended. Such a Fiber could resume in machine code that only the original has.
pub fn enter(php: &mut Php) -> io::Result<()> {
    let inherited = SUPERVISOR.borrow_mut(php).take_if(|supervisor| supervisor.depth < fork::depth());
    if let Some(Supervisor { original, current, .. }) = inherited {
        original.replace_with(php, current.copy)?;
        // The supervisor's frames, too, may return to machine code that only the original has.
        bottom::abandon_resumers(php);
        raw::set_on(php, true);
        changes::enter_generation(php, current.start);
    }
    Ok(())
}
