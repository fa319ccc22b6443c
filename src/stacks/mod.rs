//! Serves the engine's Fiber stacks from a pool, through its imports of mmap, mprotect and munmap.

mod arena;

use std::cell::{Cell, RefCell};
use std::ffi::CStr;

use arena::Arena;

use crate::runtime::{on, state};
use crate::sys::redirect::memory::{self, Stacks};
use crate::zend::module::redirect_in_engine;
use crate::zend::{Php, settings};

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
on!(AfterRequest, |php| ARENAS.borrow_mut(php).iter_mut().for_each(Arena::reclaim));

/// The setting `phasync.stack_pool`.
pub fn configure(php: &Php, value: &str) -> Result<(), String> {
    WANTED.set(php, settings::as_switch(value).ok_or("must be On or Off")?);
    Ok(())
}

pub fn install(php: &Php) {
    let releases = memory::releases::<Pool>();
    if !WANTED.get(php) || redirect_in_engine(&releases) < releases.len() {
        return;
    }
    redirect_in_engine(&memory::details::<Pool>());
    if redirect_in_engine(&memory::maps::<Pool>()) > 0 {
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
        Php::enter(|php| {
            NEWEST.set(php, take(php, size));
            NEWEST.get(php)
        })?
    }

    fn give_back(start: usize, size: usize) -> bool {
        let give_back = |php: &mut Php| {
            let mut arenas = ARENAS.borrow_mut(php);
            arenas.iter_mut().any(|arena| arena.size() == size && arena.give_back(start))
        };
        Php::enter(give_back) == Some(true)
    }

    fn is_being_set_up(start: usize) -> bool {
        Php::enter(|php| NEWEST.get(php)) == Some(Some(start))
    }

    fn end_set_up() {
        Php::enter(|php| NEWEST.set(php, None));
    }

    fn note_refusal() {
        Php::enter(|php| REFUSED.set(php, true));
    }

    /// The engine words its exception with strerror(), right after a failed mmap() or mprotect().
    fn explain_refusal() -> Option<&'static CStr> {
        Php::enter(|php| REFUSED.replace(php, false))?.then_some(REFUSAL)
    }
}
