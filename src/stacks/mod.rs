//! Serves the engine's Fiber stacks from a pool, through its imports of mmap, mprotect and munmap.

mod arena;
#[allow(unsafe_code)]
mod raw;

use std::cell::{Cell, RefCell};
use std::ffi::CStr;

use arena::Arena;
pub use arena::WIDE_GUARD;

use self::raw::Stacks;
use crate::engine::module::redirect_in_engine;
use crate::engine::{Php, settings};
use crate::runtime::{on, state};

/// A program that sets `fiber.stack_size` to more values than this gets the engine's own stacks for the rest.
const MAX_SIZES: usize = 8;
/// A chunk of larger stacks would take more address space than the pool is worth.
const MAX_STACK_SIZE: usize = 64 << 20;

const REFUSAL: &CStr = c"no more memory mappings: raise the sysctl vm.max_map_count, or the limit on address space";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Absent,
    CheapGuards,
    ProtectedGuards,
}

state! {
    #[until(ProcessEnd)]
    static MODE: Cell<Mode> = Cell::new(Mode::Absent);
    /// A pool of php-fpm applies its own value after start-up.
    #[until(ProcessEnd)]
    static WANTED: Cell<bool> = Cell::new(false);
    #[until(ProcessEnd)]
    static ARENAS: RefCell<Vec<Arena>> = RefCell::new(Vec::new());
    /// The stack that the engine is setting up.
    #[until(RequestEnd)]
    static NEWEST: Cell<Option<usize>> = Cell::new(None);
    #[until(RequestEnd)]
    static REFUSED: Cell<bool> = Cell::new(false);
}

// After a fatal error the engine frees suspended Fibers without their stacks.
on!(AfterRequest, |php| {
    for arena in ARENAS.borrow_mut(php).iter_mut() {
        arena.reclaim();
    }
});

/// The setting `phasync.stack_pool`.
pub fn configure(php: &Php, value: &str) -> Result<(), String> {
    WANTED.set(php, settings::as_switch(value).ok_or("must be On or Off")?);
    Ok(())
}

pub fn install(php: &Php) {
    let releases = raw::releases::<Pool>();
    if !WANTED.get(php) || redirect_in_engine(&releases) < releases.len() {
        return;
    }
    redirect_in_engine(&raw::details::<Pool>());
    if redirect_in_engine(&raw::maps::<Pool>()) > 0 {
        MODE.set(php, if arena::has_cheap_guards() { Mode::CheapGuards } else { Mode::ProtectedGuards });
    }
}

pub fn describe(php: &Php) -> String {
    match MODE.get(php) {
        _ if !WANTED.get(php) => "not pooled (phasync.stack_pool is off)",
        Mode::Absent => "not pooled (it was off at start-up, or this PHP does not import mmap)",
        Mode::CheapGuards => "pooled, with guard regions",
        Mode::ProtectedGuards => "pooled, with protected pages (limited by vm.max_map_count)",
    }
    .into()
}

/// None if the pool does not serve that size, or gets no chunk. There may still be room for a single stack.
fn take(php: &Php, size: usize) -> Option<usize> {
    let mode = Some(MODE.get(php)).filter(|mode| *mode != Mode::Absent && WANTED.get(php))?;
    let mut arenas = ARENAS.borrow_mut(php);
    if arenas.len() < MAX_SIZES && size <= MAX_STACK_SIZE && arenas.iter().all(|arena| arena.size() != size) {
        arenas.push(Arena::new(size));
    }
    arenas.iter_mut().find(|arena| arena.size() == size)?.take(mode == Mode::CheapGuards).ok()
}

struct Pool;

impl Stacks for Pool {
    fn take(size: usize) -> Option<usize> {
        Php::with(|php| {
            NEWEST.set(php, take(php, size));
            NEWEST.get(php)
        })?
    }

    fn give_back(start: usize, size: usize) -> bool {
        let give_back = |php: &Php| {
            let mut arenas = ARENAS.borrow_mut(php);
            arenas.iter_mut().any(|arena| arena.size() == size && arena.give_back(start))
        };
        Php::with(give_back) == Some(true)
    }

    fn is_being_set_up(start: usize) -> bool {
        Php::with(|php| NEWEST.get(php)) == Some(Some(start))
    }

    fn end_set_up() {
        Php::with(|php| NEWEST.set(php, None));
    }

    fn note_refusal() {
        Php::with(|php| REFUSED.set(php, true));
    }

    /// The engine words its exception with strerror(), right after a failed mmap() or mprotect().
    fn explain_refusal() -> Option<&'static CStr> {
        Php::with(|php| REFUSED.replace(php, false))?.then_some(REFUSAL)
    }
}
