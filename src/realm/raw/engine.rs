//! The engine's other globals that a realm has for itself, and the running of its scripts.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr::NonNull;

use ext_php_rs::types::Zval;

use crate::engine::raw::globals;
use crate::engine::{Php, bailout};

/// As the engine's `zend_arena`.
#[repr(C)]
struct Block {
    next: usize,
    end: usize,
    previous: *mut Block,
}

unsafe extern "C" {
    safe fn phasync_engine_new() -> NonNull<c_void>;
    fn phasync_engine_start(engine: NonNull<c_void>);
    fn phasync_engine_exchange(engine: NonNull<c_void>);
    fn phasync_engine_end(engine: NonNull<c_void>) -> *mut Block;
    fn phasync_engine_free(engine: NonNull<c_void>);
    fn phasync_arena_free(arena: *mut Block);
    fn phasync_close_files();
    fn phasync_release_request_values();
    fn phasync_release_lone_globals();
    fn phasync_script_run(path: *const u8, length: usize, result: *mut Zval);
    fn phasync_surrounding_scripts(names: *mut [*const c_char; 2]);
}

/// The map of pointers, the arena, the included files, tick functions and a few more. While it is in the engine, it
/// holds the worker's. Between two realms it keeps only the memory of its map.
pub struct Engine {
    kept: NonNull<c_void>,
    is_started: bool,
    is_in_engine: bool,
}

impl Engine {
    pub fn new() -> Self {
        Self { kept: phasync_engine_new(), is_started: false, is_in_engine: false }
    }

    /// Once the library's code is shared.
    pub fn start(&mut self, _: &Php) {
        assert!(!std::mem::replace(&mut self.is_started, true));
        // SAFETY: it has nothing but its map.
        unsafe { phasync_engine_start(self.kept) };
    }

    #[inline]
    pub fn exchange(&mut self, _: &Php) {
        assert!(self.is_started);
        self.is_in_engine = !self.is_in_engine;
        // SAFETY: it is started, and nothing points into what is moved.
        unsafe { phasync_engine_exchange(self.kept) };
    }

    pub fn end(&mut self, _: &Php) -> Arena {
        assert!(std::mem::take(&mut self.is_started) && !self.is_in_engine);
        // SAFETY: what it holds is its own.
        Arena(unsafe { phasync_engine_end(self.kept) })
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !self.is_in_engine {
            // SAFETY: the map is its own.
            unsafe { phasync_engine_free(self.kept) };
        }
    }
}

/// Where the code and the caches of a realm are. Dropping it leaks it.
pub struct Arena(*mut Block);

impl Arena {
    /// Their addresses.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: each block is live, and names the one before it.
        unsafe {
            let all = std::iter::successors(self.0.as_ref(), |block| block.previous.as_ref());
            all.map(|block| std::ptr::from_ref(block).addr()..block.end)
        }
    }

    pub(super) fn free(self, _: &mut Php) {
        // SAFETY: its realm has ended, and `Entries::free` has freed the code in it.
        unsafe { phasync_arena_free(self.0) };
    }
}

/// As a script of the request's own: among the globals, and with no caller.
pub fn run_script(_: &mut Php, path: &[u8]) -> Zval {
    let mut result = Zval::new();
    // SAFETY: the path outlives the call.
    unsafe { phasync_script_run(path.as_ptr(), path.len(), &mut result) };
    result
}

/// The files of `auto_prepend_file` and `auto_append_file`.
pub fn surrounding_scripts(_: &Php) -> [Option<Vec<u8>>; 2] {
    let mut names = [std::ptr::null(); 2];
    // SAFETY: each name is null or a C string.
    unsafe {
        phasync_surrounding_scripts(&mut names);
        names.map(|name| name.as_ref().filter(|first| **first != 0).map(|name| CStr::from_ptr(name).to_bytes().into()))
    }
}

/// Drops each object that only a global holds, the last first.
pub fn release_lone_globals(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_release_lone_globals() };
}

/// Those that a fatal error has left the compiler with.
pub fn close_files(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_close_files() };
}

/// The running realm's globals, tick functions and callback of `assert()`.
pub fn release_values(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_release_request_values() };
}

/// The engine calls no PHP code meanwhile, as after a request's resources are closed. No Fiber may switch.
pub fn without_code(php: &mut Php, action: impl FnOnce(&mut Php)) {
    // SAFETY: a plain field, written on PHP's thread.
    let set = |is_active| unsafe { std::mem::replace(&mut (*globals()).active, is_active) };
    let was_active = set(false);
    bailout::guard(php, action, |_| _ = set(was_active));
    set(was_active);
}
