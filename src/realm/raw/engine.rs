//! The engine's other globals that a realm has for itself, and the running of its scripts.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::{ManuallyDrop, zeroed};
use std::ops::Range;
use std::ptr::{null_mut, swap};

use ext_php_rs::alloc::efree;
use ext_php_rs::ffi::{self, HashTable, basic_globals, compiler_globals, core_globals, zend_arena, zend_llist};
use ext_php_rs::types::Zval;

use super::map::{Map, Template};
use crate::engine::presence::{Presence, Seat};
use crate::engine::raw::{self, c_text, direct, globals, kind};
use crate::engine::{Global, Php, bailout, data, exception, hash};

/// A realm that waits has used only a part of its last block.
const ARENA_BLOCK: usize = 16 << 10;

unsafe extern "C" {
    fn phasync_arena_new(size: usize) -> *mut zend_arena;
    fn phasync_arena_free(arena: *mut zend_arena);
    fn phasync_execute_among_globals(script: *mut ffi::zend_op_array, result: *mut Zval);
}

static SEAT: Seat = Seat::new(Cell::new(false));

fn assert_callback(php: &Php) -> *mut Zval {
    static PLACE: Global<Cell<*mut Zval>> = Global::new(Cell::new(null_mut()));
    if PLACE.get(php).is_null() {
        let setting = raw::setting(php, "assert.active").expect("PHP declares it");
        // SAFETY: the entry is live. It has the address of the globals of assert(), which start with the callback.
        PLACE.set(php, unsafe { (*setting).mh_arg2 }.cast());
    }
    PLACE.get(php)
}

/// While it is in the engine, it holds the worker's. Dropping it leaks what it holds.
pub struct Engine {
    presence: Presence,
    map: ManuallyDrop<Map>,
    arena: *mut zend_arena,
    included: HashTable,
    variance_obligations: *mut HashTable,
    unlinked_uses: *mut HashTable,
    open_files: zend_llist,
    tick_functions: zend_llist,
    user_tick_functions: *mut zend_llist,
    assert_callback: ManuallyDrop<Zval>,
    rtd_key_counter: u32,
    ticks_count: c_int,
    skip_shebang: bool,
}

impl Engine {
    /// `map` is new, or is that of a realm which has ended.
    pub fn new(php: &Php, mut map: Map, template: &Template) -> Self {
        map.reset(php, template);
        let empty =
            |list| zend_llist { head: null_mut(), tail: null_mut(), count: 0, traverse_ptr: null_mut(), ..list };
        // SAFETY: read on PHP's thread. A value of zeros is undefined.
        unsafe {
            Self {
                presence: Presence::default(),
                map: ManuallyDrop::new(map),
                arena: phasync_arena_new(ARENA_BLOCK),
                included: hash::new(8, None, false),
                variance_obligations: null_mut(),
                unlinked_uses: null_mut(),
                open_files: empty((&raw const compiler_globals.open_files).read()),
                tick_functions: empty((&raw const core_globals.tick_functions).read()),
                user_tick_functions: null_mut(),
                assert_callback: zeroed(),
                rtd_key_counter: compiler_globals.rtd_key_counter,
                ticks_count: 0,
                skip_shebang: false,
            }
        }
    }

    #[inline]
    pub fn exchange(&mut self, php: &Php) {
        self.presence.toggle(php, &SEAT);
        let (compiler, core, basic) = (&raw mut compiler_globals, &raw mut core_globals, &raw mut basic_globals);
        // SAFETY: nothing points into what is moved, and `end` frees it only once it is back.
        unsafe {
            self.map.exchange();
            swap(&raw mut (*compiler).arena, &mut self.arena);
            swap(&raw mut (*globals()).included_files, &mut self.included);
            swap(&raw mut (*compiler).delayed_variance_obligations, &mut self.variance_obligations);
            swap(&raw mut (*compiler).unlinked_uses, &mut self.unlinked_uses);
            swap(&raw mut (*compiler).open_files, &mut self.open_files);
            swap(&raw mut (*core).tick_functions, &mut self.tick_functions);
            swap(&raw mut (*basic).user_tick_functions, &mut self.user_tick_functions);
            swap(assert_callback(php), &mut *self.assert_callback);
            swap(&raw mut (*compiler).rtd_key_counter, &mut self.rtd_key_counter);
            swap(&raw mut (*globals()).ticks_count, &mut self.ticks_count);
            swap(&raw mut (*compiler).skip_shebang, &mut self.skip_shebang);
        }
    }

    /// Frees all but the map and the arena.
    pub fn end(mut self, _: &Php) -> (Map, Arena) {
        assert!(!self.presence.is_in());
        // SAFETY: what it holds is its own.
        unsafe {
            ffi::zend_hash_destroy(&mut self.included);
            hash::free(self.variance_obligations);
            hash::free(self.unlinked_uses);
            ffi::zend_llist_destroy(&mut self.tick_functions);
        }
        (ManuallyDrop::into_inner(self.map), Arena(self.arena))
    }
}

/// The addresses of an arena's blocks.
///
/// # Safety
/// `last` outlasts the result.
unsafe fn blocks(last: *const zend_arena) -> impl Iterator<Item = Range<usize>> {
    // SAFETY: each block is live, and names the one before it.
    let all = unsafe { std::iter::successors(last.as_ref(), |block| block.prev.as_ref()) };
    all.map(|block| std::ptr::from_ref(block).addr()..block.end.addr())
}

/// Where the code and the caches of a realm that has ended are. Dropping it leaks it.
pub struct Arena(*mut zend_arena);

impl Arena {
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the result borrows the arena.
        unsafe { blocks(self.0) }
    }

    /// # Safety
    /// Nothing in it is used again.
    pub(super) unsafe fn free(self) {
        // SAFETY: the caller vouches for it.
        unsafe { phasync_arena_free(self.0) };
    }
}

/// What the compiler and the caches of the running realm take, in bytes.
pub fn arena_size(_: &Php) -> usize {
    // SAFETY: the engine has an arena.
    unsafe { blocks(compiler_globals.arena) }.map(|block| block.len()).sum()
}

/// It changes when a function runs for the first time, since that gets its run-time cache there.
pub fn arena_top(_: &Php) -> usize {
    // SAFETY: the engine has an arena.
    unsafe { (*compiler_globals.arena).ptr }.addr()
}

/// As a script of the request's own: among the globals, and with no caller.
/// Without `result`, what the script returns is freed in its own frame.
pub fn run_script(php: &mut Php, path: &[u8], result: Option<&mut Zval>) {
    let result = result.map_or(null_mut(), |result| {
        *result = Zval::new();
        std::ptr::from_mut(result)
    });
    // SAFETY: the script is compiled, run and freed as PHP does that for a request's. The handle shares its name.
    unsafe {
        let (mut file, caller): (ffi::zend_file_handle, _) = (zeroed(), (*globals()).current_execute_data);
        ffi::zend_stream_init_filename_ex(&mut file, data::string(php, [path]).value.str_);
        let script =
            ffi::zend_compile_file.map_or(null_mut(), |compile| compile(&mut file, ffi::ZEND_REQUIRE as c_int));
        if !file.opened_path.is_null() {
            ffi::zend_hash_add_empty_element(&raw mut (*globals()).included_files, file.opened_path);
        }
        ffi::zend_destroy_file_handle(&mut file);
        if script.is_null() {
            return;
        }
        if exception::check().is_ok() {
            // A script that ends binds the globals to the next one below it, which would be the worker's own.
            (*globals()).current_execute_data = null_mut();
            phasync_execute_among_globals(script, result);
            (*globals()).current_execute_data = caller;
        }
        ffi::zend_destroy_static_vars(script);
        ffi::destroy_op_array(script);
        efree(script.cast());
    }
}

/// The files of `auto_prepend_file` and `auto_append_file`.
pub fn surrounding_scripts(_: &Php) -> [Option<Vec<u8>>; 2] {
    // SAFETY: each name is null or a C string.
    let names = unsafe { [c_text(core_globals.auto_prepend_file), c_text(core_globals.auto_append_file)] };
    names.map(|name| (!name.is_empty()).then(|| name.into()))
}

/// Drops each object that only a global holds, the last first. That is PHP's first step towards the destructors.
pub fn release_lone_globals(_: &mut Php) {
    unsafe extern "C" fn judge(variable: *mut Zval) -> c_int {
        // SAFETY: the engine passes a live variable, which holds its object.
        let is_lone = unsafe {
            let value = direct(&*variable);
            kind(value) == ffi::IS_OBJECT && (*value.value.obj).gc.refcount == 1
        };
        (if is_lone { ffi::ZEND_HASH_APPLY_REMOVE } else { ffi::ZEND_HASH_APPLY_KEEP }) as c_int
    }
    // SAFETY: the engine's table is live, and allows for destructors that change it.
    unsafe {
        let (table, mut count) = (&raw mut (*globals()).symbol_table, 0);
        while count != (*table).nNumOfElements && exception::check().is_ok() {
            count = (*table).nNumOfElements;
            ffi::zend_hash_reverse_apply(table, Some(judge));
        }
    }
}

/// Those that a fatal error has left the compiler with.
///
/// # Safety
/// The running realm is not compiling a file.
pub unsafe fn close_files(_: &mut Php) {
    // SAFETY: the caller vouches for it.
    unsafe { ffi::zend_llist_clean(&raw mut compiler_globals.open_files) };
}

/// The running realm's globals, tick functions and callback of `assert()`.
///
/// # Safety
/// No frame of the realm is running or waiting.
pub unsafe fn release_values(php: &mut Php) {
    // SAFETY: nothing else uses these. The table keeps its header, since the collector may know it by its address.
    unsafe {
        let table = &raw mut (*globals()).symbol_table;
        ffi::zend_hash_graceful_reverse_destroy(table);
        let header = (*table).gc.u;
        table.write(hash::new(0, Some(ffi::zval_ptr_dtor), false));
        (*table).gc.u = header;
        if !basic_globals.user_tick_functions.is_null() {
            ffi::zend_llist_destroy(basic_globals.user_tick_functions);
            efree((&raw mut basic_globals.user_tick_functions).replace(null_mut()).cast());
        }
        hash::release(assert_callback(php));
    }
}

/// The engine calls no PHP code meanwhile, as after a request's resources are closed. No Fiber may switch.
pub fn without_code(php: &mut Php, action: impl FnOnce(&mut Php)) {
    // SAFETY: a plain field, written on PHP's thread.
    let set = |is_active| unsafe { std::mem::replace(&mut (*globals()).active, is_active) };
    let was_active = set(false);
    bailout::guard(php, action, |_| _ = set(was_active));
    set(was_active);
}
