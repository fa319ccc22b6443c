//! Serves the engine's Fiber stacks from a pool, through its imports of mmap, mprotect and munmap.

mod arena;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::mem::ManuallyDrop;

use arena::Arena;

use crate::zend::fiber::Switch;
use crate::zend::patch::{self, redirects};
use crate::zend::settings;

/// A program that sets `fiber.stack_size` to more values than this gets the engine's own stacks for the rest.
const MOST_SIZES: usize = 8;
/// A chunk of larger stacks would take more address space than the pool is worth.
const LARGEST_STACK: usize = 64 << 20;
/// With fewer Fibers, the frames of one that is resumed are likely still in the processor's cache.
const FEWEST_TO_PREFETCH: usize = 1024;

const REFUSAL: &CStr = c"no more memory mappings: raise the sysctl vm.max_map_count, or the limit on address space";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Absent,
    CheapGuards,
    ProtectedGuards,
}

thread_local! {
    /// Absent on every thread but PHP's.
    static MODE: Cell<Mode> = const { Cell::new(Mode::Absent) };
    /// A pool of php-fpm applies its own value after start-up.
    static WANTED: Cell<bool> = const { Cell::new(false) };
    /// Never dropped: exit() may be called on one of these stacks.
    static ARENAS: ManuallyDrop<RefCell<Vec<Arena>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    /// The stack that the engine is setting up. It has its guard, and needs no name.
    static NEWEST: Cell<usize> = const { Cell::new(0) };
    static REFUSED: Cell<bool> = const { Cell::new(false) };
}

/// The setting `phasync.stack_pool`.
pub fn configure(value: &str) -> Result<(), String> {
    WANTED.set(settings::as_switch(value).ok_or("must be On or Off")?);
    Ok(())
}

pub fn install() {
    // Until both of these are ours, no stack may come from the pool.
    let releasing = redirects!["munmap" => munmap, "mprotect" => mprotect];
    if !WANTED.get() || patch::redirect_in_engine(&releasing) < releasing.len() {
        return;
    }
    patch::redirect_in_engine(&redirects!["prctl" => prctl, "madvise" => madvise, "strerror" => strerror]);
    if patch::redirect_in_engine(&redirects!["mmap" => mmap, "mmap64" => mmap]) > 0 {
        MODE.set(if arena::has_cheap_guards() { Mode::CheapGuards } else { Mode::ProtectedGuards });
    }
}

/// After a fatal error the engine frees suspended Fibers without their stacks.
pub fn forget_request() {
    ARENAS.with(|arenas| arenas.borrow_mut().iter_mut().for_each(Arena::reclaim));
}

pub fn note_switch(switch: &Switch) {
    if ARENAS.with(|arenas| arenas.borrow().iter().any(|arena| arena.capacity() >= FEWEST_TO_PREFETCH)) {
        switch.prefetch();
    }
}

pub fn describe() -> String {
    match MODE.get() {
        _ if !WANTED.get() => "not pooled (phasync.stack_pool is off)",
        Mode::Absent => "not pooled (it was off at start-up, or this PHP does not import mmap)",
        Mode::CheapGuards => "pooled, with guard regions",
        Mode::ProtectedGuards => "pooled, with protected pages (limited by vm.max_map_count)",
    }
    .into()
}

/// None if the pool does not serve that size, or gets no chunk. There may still be room for a single stack.
fn take(size: usize, cheap_guards: bool) -> Option<usize> {
    ARENAS.with(|arenas| {
        let mut arenas = arenas.borrow_mut();
        if arenas.len() < MOST_SIZES && size <= LARGEST_STACK && arenas.iter().all(|arena| arena.size() != size) {
            arenas.push(Arena::new(size));
        }
        arenas.iter_mut().find(|arena| arena.size() == size)?.take(cheap_guards).ok()
    })
}

unsafe extern "C" fn mmap(
    at: *mut c_void,
    size: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    let mode = MODE.get();
    let pooled = WANTED.get() && mode != Mode::Absent && flags & libc::MAP_STACK != 0 && at.is_null();
    let stack = pooled.then(|| take(size, mode == Mode::CheapGuards)).flatten();
    if pooled {
        NEWEST.set(stack.unwrap_or(0));
    }
    if let Some(stack) = stack {
        return std::ptr::with_exposed_provenance_mut(stack);
    }
    // SAFETY: the engine's own call, unchanged.
    let start = unsafe { libc::mmap(at, size, protection, flags, fd, offset) };
    REFUSED.set(pooled && start == libc::MAP_FAILED);
    start
}

unsafe extern "C" fn mprotect(start: *mut c_void, size: usize, protection: c_int) -> c_int {
    let is_guard = protection == libc::PROT_NONE && size == patch::page_size() && !start.is_null();
    if is_guard && NEWEST.replace(0) == start.addr() {
        return 0;
    }
    // SAFETY: the engine's own call, unchanged.
    let result = unsafe { libc::mprotect(start, size, protection) };
    REFUSED.set(is_guard && result != 0);
    result
}

/// The engine words its exception with this, right after a failed mmap() or mprotect().
extern "C" fn strerror(error: c_int) -> *const c_char {
    // SAFETY: the engine's own call, unchanged.
    if error == libc::ENOMEM && REFUSED.take() { REFUSAL.as_ptr() } else { unsafe { libc::strerror(error) } }
}

unsafe extern "C" fn madvise(start: *mut c_void, size: usize, advice: c_int) -> c_int {
    if advice == libc::MADV_NOHUGEPAGE && !start.is_null() && start.addr() == NEWEST.get() {
        return 0;
    }
    // SAFETY: the engine's own call, unchanged.
    unsafe { libc::madvise(start, size, advice) }
}

/// Naming a stack would split its chunk into two mappings.
unsafe extern "C" fn prctl(option: c_int, second: c_ulong, third: c_ulong, fourth: c_ulong, fifth: c_ulong) -> c_int {
    if option == libc::PR_SET_VMA && third != 0 && third as usize == NEWEST.get() {
        return 0;
    }
    // SAFETY: the engine's own call, unchanged. Variadic integers arrive in the same registers.
    unsafe { libc::prctl(option, second, third, fourth, fifth) }
}

unsafe extern "C" fn munmap(start: *mut c_void, size: usize) -> c_int {
    let pooled = ARENAS.with(|arenas| {
        let mut arenas = arenas.borrow_mut();
        let arena = arenas.iter_mut().find(|arena| arena.size() == size && arena.owns(start.addr()));
        arena.map(|arena| arena.give_back(start.addr())).is_some()
    });
    // SAFETY: the engine's own call, unchanged.
    if pooled { 0 } else { unsafe { libc::munmap(start, size) } }
}
