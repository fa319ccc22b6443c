//! What pages ask of OPcache, across generations.
//!
//! After `opcache_reset()`, a page that starts does without the cache, and one that has started keeps it, as under
//! PHP-FPM. `opcache_invalidate()` in a worker that is being replaced is repeated by the newer ones.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::SeqCst;

use rustix::fs::{MemfdFlags, OFlags, fcntl_setfl, memfd_create};

use super::raw::{self, Counters};
use crate::engine::Php;
use crate::engine::data::Data;
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::runtime::state;

/// How far a generation has followed the `Counters`.
#[derive(Clone, Copy, Default)]
pub struct Position {
    generation: u64,
    resets: u64,
    journal: u64,
}

struct Shared {
    counters: &'static Counters,
    /// The paths that older generations have invalidated. Each ends with a zero.
    journal: File,
}

state! {
    /// What all the processes of a server share.
    #[until(ProcessEnd)]
    static SHARED: RefCell<Option<Shared>> = RefCell::new(None);
    #[until(ProcessEnd)]
    static POSITION: Cell<Position> = Cell::new(Position { generation: 0, resets: 0, journal: 0 });
    /// The number of resets for which the cache of real paths has been cleared.
    #[until(ProcessEnd)]
    static CLEARED: Cell<u64> = Cell::new(0);
    /// The number of resets that `trouble` has told of, and whether it has told of a full cache.
    #[until(ProcessEnd)]
    static TOLD: Cell<(u64, bool)> = Cell::new((0, false));
}

/// Call it at start-up, once every module has been loaded.
pub fn install(php: &Php) {
    raw::prepare(php);
    wrap_each(php, &[("opcache_reset", reset), ("opcache_invalidate", invalidate)]);
}

fn counters(php: &Php) -> Option<&'static Counters> {
    SHARED.borrow(php).as_ref().map(|shared| shared.counters)
}

fn share(php: &Php) -> io::Result<&'static Counters> {
    if let Some(counters) = counters(php) {
        return Ok(counters);
    }
    let journal = memfd_create("phasync-opcache", MemfdFlags::CLOEXEC)?;
    fcntl_setfl(&journal, OFlags::APPEND)?;
    let counters = Counters::new()?;
    SHARED.replace(php, Some(Shared { counters, journal: journal.into() }));
    Ok(counters)
}

pub fn begin_generation(php: &Php) -> io::Result<Position> {
    let counters = share(php)?;
    let (resets, journal) = (counters.resets.load(SeqCst), counters.journal.load(SeqCst));
    let start = Position { generation: counters.generations.fetch_add(1, SeqCst) + 1, resets, journal };
    make_latest(php, start);
    Ok(start)
}

pub fn make_latest(php: &Php, start: Position) {
    if let Some(counters) = counters(php) {
        counters.latest.store(start.generation, SeqCst);
    }
}

pub fn enter_generation(php: &Php, start: Position) {
    POSITION.set(php, start);
    TOLD.set(php, (start.resets, false));
}

/// Call it for a page that has its own flag of OPcache's in the engine, and has yet to load a file.
pub fn start_page(php: &mut Php) {
    // A server without workers has not made them before.
    let Ok(counters) = share(php) else { return };
    let (position, resets) = (POSITION.get(php), counters.resets.load(SeqCst));
    let end = counters.journal.load(SeqCst);
    if resets != position.resets {
        raw::bypass(php);
    } else if end > position.journal && position.generation == counters.latest.load(SeqCst) {
        for path in read_journal(php, position.journal..end).split(|byte| *byte == 0).filter(|path| !path.is_empty()) {
            raw::invalidate(php, path);
        }
        POSITION.set(php, Position { journal: end, ..position });
    }
    if CLEARED.replace(php, resets) != resets {
        raw::clear_real_paths(php);
    }
}

fn read_journal(php: &Php, part: std::ops::Range<u64>) -> Vec<u8> {
    let mut paths = vec![0; (part.end - part.start) as usize];
    if let Some(shared) = SHARED.borrow(php).as_ref() {
        _ = shared.journal.read_exact_at(&mut paths, part.start);
    }
    paths
}

fn reset(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    // OPcache refuses while a restart is pending, but this one may be for files that the next generation has by now.
    if let Some(counters) = counters(php).filter(|_| wrapped.call.count() == 0 && raw::allows_api(php)) {
        let is_pending = counters.resets.load(SeqCst) != POSITION.get(php).resets || raw::status(php).is_pending;
        if is_pending {
            counters.resets.fetch_add(1, SeqCst);
            wrapped.result().set_bool(true);
        }
    }
}

fn invalidate(php: &mut Php, wrapped: Wrapped) {
    wrapped.proceed(php);
    let shared = SHARED.borrow(php);
    let Some(Shared { counters, journal }) = shared.as_ref() else { return };
    if counters.latest.load(SeqCst) != POSITION.get(php).generation
        && raw::allows_api(php)
        && let Data::Bytes(path) = Data::argument(php, wrapped.call, 1)
    {
        let real = std::fs::canonicalize(std::ffi::OsStr::from_bytes(path));
        let path = real.as_ref().map_or(path, |real| real.as_os_str().as_bytes());
        let mut writer = journal;
        if let Ok(file) = writer.write_all(&[path, b"\0"].concat()).and_then(|()| journal.metadata()) {
            counters.journal.fetch_max(file.len(), SeqCst);
        }
    }
}

/// Returns why this generation should be replaced, once for each cause.
pub fn trouble(php: &mut Php) -> Option<&'static str> {
    let (told, has_told_full) = TOLD.get(php);
    let resets = counters(php)?.resets.load(SeqCst);
    if resets != told {
        TOLD.set(php, (resets, true));
        return Some("reset");
    }
    if has_told_full {
        return None;
    }
    let status = raw::status(php);
    TOLD.set(php, (told, status.is_full || status.is_pending));
    match (status.is_pending, status.is_full) {
        (true, _) => Some("wasted"),
        (false, true) => Some("full"),
        (false, false) => None,
    }
}
