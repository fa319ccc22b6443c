//! OPcache's flags, functions and shared memory. It installs no header, and exports none of them.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::io;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;

use ext_php_rs::ffi::{self, zend_function, zend_internal_function};
use ext_php_rs::types::Zval;
use rustix::mm::{MapFlags, MprotectFlags, MremapFlags, ProtFlags, mmap_anonymous, mprotect, mremap_fixed, munmap};

use crate::engine::code::Code;
use crate::engine::frame::Frame;
use crate::engine::raw::{c_text, compiler_globals, find, global_of_setting};
use crate::engine::{Global, Php, data, value};
use crate::sys::memory::page_size;

unsafe extern "C" {
    fn phasync_call_unobserved(function: *mut zend_function, result: *mut Zval, count: u32, arguments: *const Zval);
    fn realpath_cache_clean();
}

/// Three flags of OPcache's globals.
#[repr(C)]
struct Flags {
    is_enabled: bool,
    is_locked: bool,
    /// On while the running request uses the shared memory.
    is_in_use: bool,
}

#[derive(Clone, Copy)]
struct Module {
    flags: *mut Flags,
    restrict_api: *mut *const c_char,
    /// Copies from before they were wrapped or disabled.
    invalidate: *mut zend_function,
    get_status: *mut zend_function,
}

static MODULE: Global<Cell<Option<Module>>> = Global::new(Cell::new(None));

pub struct Status {
    pub is_full: bool,
    /// True if OPcache wants to restart.
    pub is_pending: bool,
}

/// Call it at start-up, once every module has been loaded.
pub fn prepare(php: &Php) {
    // SAFETY: at start-up the table holds pointers to internal functions, which are plain data.
    let copy = |name| unsafe {
        let original = find::<zend_internal_function>(compiler_globals.function_table, name)?;
        let copy = Box::into_raw(Box::<zend_function>::new(std::mem::zeroed()));
        copy.cast::<zend_internal_function>().copy_from(original.as_ptr(), 1);
        Some(copy)
    };
    let module = || {
        Some(Module {
            flags: global_of_setting(php, "opcache.enable")?,
            restrict_api: global_of_setting(php, "opcache.restrict_api")?,
            invalidate: copy("opcache_invalidate").unwrap_or(null_mut()),
            get_status: copy("opcache_get_status").unwrap_or(null_mut()),
        })
    };
    MODULE.set(php, module());
}

fn with_flags<T>(php: &Php, action: impl FnOnce(&mut Flags) -> T) -> Option<T> {
    // SAFETY: OPcache's globals last as long as the process, and no action calls PHP.
    MODULE.get(php).map(|module| action(unsafe { &mut *module.flags }))
}

pub fn is_on(php: &Php) -> bool {
    with_flags(php, |flags| flags.is_enabled && flags.is_in_use) == Some(true)
}

/// While it is off, this process adds no code to the cache. It may be turned on only where `is_on` has held.
pub fn set_on(php: &mut Php, is_on: bool) {
    with_flags(php, |flags| (flags.is_enabled, flags.is_in_use) = (is_on, is_on));
}

/// Has the running request compile its files for itself, as `ini_set('opcache.enable', 0)` does.
pub fn bypass(php: &mut Php) {
    with_flags(php, |flags| flags.is_in_use = false);
}

/// Returns true if `opcache.restrict_api` lets the running script call OPcache's functions.
pub fn allows_api(php: &Php) -> bool {
    // SAFETY: each is null or a C string.
    MODULE.get(php).is_none_or(|module| unsafe {
        c_text(ffi::sapi_globals.request_info.path_translated).starts_with(c_text(*module.restrict_api))
    })
}

/// The server's own calls are not subject to `opcache.restrict_api`.
fn call(php: &mut Php, pick: fn(Module) -> *mut zend_function, arguments: &[Zval]) -> Zval {
    let mut result = Zval::new();
    if let Some(module) = MODULE.get(php).filter(|module| !pick(*module).is_null()) {
        // SAFETY: the function is internal, and the frame only borrows the arguments. The setting is put back.
        unsafe {
            let prefix = module.restrict_api.replace(std::ptr::null());
            phasync_call_unobserved(pick(module), &mut result, arguments.len() as u32, arguments.as_ptr());
            *module.restrict_api = prefix;
        }
    }
    result
}

pub fn invalidate(php: &mut Php, path: &[u8]) {
    let arguments = [data::string(php, [path]), value::boolean(true)];
    call(php, |module| module.invalidate, &arguments);
}

pub fn status(php: &mut Php) -> Status {
    let status = call(php, |module| module.get_status, &[value::boolean(false)]);
    let says = |name| status.array().and_then(|entries| entries.get(name)).is_some_and(Zval::is_true);
    Status { is_full: says("cache_full"), is_pending: says("restart_pending") }
}

pub fn clear_real_paths(_: &mut Php) {
    // SAFETY: called on PHP's thread, as clearstatcache() calls it.
    unsafe { realpath_cache_clean() }
}

fn map_shared(size: usize) -> io::Result<*mut c_void> {
    // SAFETY: the kernel chooses an address that nothing uses.
    Ok(unsafe { mmap_anonymous(null_mut(), size, ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED) }?)
}

#[repr(C)]
pub struct Counters {
    pub generations: AtomicU64,
    /// The generation that new workers get.
    pub latest: AtomicU64,
    pub resets: AtomicU64,
    /// The length of the journal.
    pub journal: AtomicU64,
}

impl Counters {
    /// Forks of this process share them.
    pub fn new() -> io::Result<&'static Self> {
        // SAFETY: the mapping is aligned, is never removed, and starts as zeros.
        Ok(unsafe { &*map_shared(size_of::<Self>())?.cast() })
    }
}

/// An entry of /proc/self/smaps.
struct Part {
    range: Range<usize>,
    protection: MprotectFlags,
    /// The device and the inode of shared memory; empty for any other.
    file: String,
    is_swapped: bool,
}

fn parts() -> io::Result<Vec<Part>> {
    let mut all: Vec<Part> = Vec::new();
    for line in String::from_utf8_lossy(&std::fs::read("/proc/self/smaps")?).lines() {
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        match (&words[..], all.last_mut()) {
            (["Swap:", size, _], Some(last)) => last.is_swapped = *size != "0",
            ([range, mode, _, device, inode, name @ ..], _) => {
                let number = |text| usize::from_str_radix(text, 16).ok();
                let Some((start, end)) = range.split_once('-').and_then(|it| number(it.0).zip(number(it.1))) else {
                    continue;
                };
                let mut protection = MprotectFlags::READ;
                protection.set(MprotectFlags::WRITE, mode.contains('w'));
                protection.set(MprotectFlags::EXEC, mode.contains('x'));
                // OPcache's other ways to share memory may take several segments.
                let is_anonymous = mode.ends_with('s') && matches!(name, ["/dev/zero" | "/anon_hugepage", ..]);
                let file = if is_anonymous { format!("{device} {inode}") } else { String::new() };
                all.push(Part { range: start..end, protection, file, is_swapped: false });
            }
            _ => {}
        }
    }
    Ok(all)
}

/// The one mapping that has the scripts, the interned strings and the JIT's code.
pub struct Memory {
    range: Range<usize>,
}

/// Shared memory at an address of its own.
pub struct Copy {
    start: *mut c_void,
    size: usize,
}

impl Drop for Copy {
    fn drop(&mut self) {
        // SAFETY: nothing points into it at this address.
        _ = unsafe { munmap(self.start, self.size) };
    }
}

impl Memory {
    /// Call it from an internal function that PHP code has called.
    pub fn find(php: &Php) -> Option<Self> {
        // One of these is in it, unless strings are not interned there and the caller's file is not cached.
        let caller = Frame::innermost(php).and_then(Frame::caller).and_then(Code::of);
        // SAFETY: the engine has that table of strings from start-up on.
        let interned = unsafe { *ffi::zend_known_strings.add(ffi::_zend_known_string_id_ZEND_STR_FILE as usize) };
        let addresses = [interned.addr(), caller.map_or(0, |code| code.ops().as_ptr().addr())];
        let all = parts().ok()?;
        let has_code = |part: &&Part| !part.file.is_empty() && addresses.iter().any(|at| part.range.contains(at));
        let file = &all.iter().find(has_code)?.file;
        let own: Vec<&Part> = all.iter().filter(|part| part.file == *file).collect();
        let is_whole = own.windows(2).all(|pair| pair[0].range.end == pair[1].range.start);
        is_whole.then(|| Self { range: own[0].range.start..own[own.len() - 1].range.end })
    }

    fn parts(&self) -> io::Result<Vec<Part>> {
        Ok(parts()?.into_iter().filter(|part| self.range.contains(&part.range.start)).collect())
    }

    /// Returns true if each page may have been written to. Reading one that has not would make the kernel allocate it.
    fn used_pages(&self) -> io::Result<Vec<u8>> {
        let mut pages = vec![0; self.range.len() / page_size()];
        // SAFETY: the kernel writes one byte for each page.
        let is_known =
            unsafe { libc::mincore(self.range.start as *mut c_void, self.range.len(), pages.as_mut_ptr()) } == 0;
        if !is_known || self.parts()?.iter().any(|part| part.is_swapped) {
            pages.fill(1);
        }
        Ok(pages)
    }

    pub fn copy(&self) -> io::Result<Copy> {
        let copy = Copy { start: map_shared(self.range.len())?, size: self.range.len() };
        let size = page_size();
        for (index, _) in self.used_pages()?.iter().enumerate().filter(|page| page.1 & 1 == 1) {
            // SAFETY: both mappings have this page, and the copy is this function's alone.
            unsafe {
                let page = std::slice::from_raw_parts((self.range.start + index * size) as *const u8, size);
                if page.iter().any(|byte| *byte != 0) {
                    copy.start.cast::<u8>().add(index * size).copy_from_nonoverlapping(page.as_ptr(), size);
                }
            }
        }
        Ok(copy)
    }

    /// Puts one of its own copies in its place, for this process.
    pub fn replace_with(self, _: &mut Php, copy: Copy) -> io::Result<()> {
        let parts = self.parts()?;
        // SAFETY: the copy has all that was in the original when the cache was turned off, at the same offsets, and
        // OPcache never moves or frees what it has stored. Only the JIT has added since, which `generations` allows for.
        unsafe {
            mremap_fixed(copy.start, copy.size, copy.size, MremapFlags::MAYMOVE, self.range.start as *mut c_void)?;
            std::mem::forget(copy);
            for part in parts {
                mprotect(part.range.start as *mut c_void, part.range.len(), part.protection)?;
            }
        }
        Ok(())
    }
}
