//! Files that are compiled once and run again and again, and the record of which ones a request has included.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, HashTable, zend_file_handle, zend_op_array, zend_string};

use super::php::Php;
use super::raw::{bytes, compiler_globals, globals};
use super::value::{self, Value};

pub(super) type Compile = unsafe extern "C" fn(*mut zend_file_handle, c_int) -> *mut zend_op_array;

unsafe extern "C" {
    static zend_resolve_path: unsafe extern "C" fn(*mut zend_string) -> *mut zend_string;
    fn phasync_script_copy(script: *const zend_op_array, is_per_request: bool) -> *mut zend_op_array;
    fn phasync_script_empty() -> *mut zend_op_array;
    fn phasync_script_run(path: *const u8, length: usize);
    fn phasync_script_calls(
        script: *const zend_op_array,
        found: unsafe extern "C" fn(*mut c_void, *const zend_string),
        argument: *mut c_void,
    );
    fn phasync_has_declared_since(functions: u32, classes: u32) -> bool;
    fn phasync_release_lone_globals();
    fn phasync_release_string(string: *mut zend_string);
    fn phasync_declared_in(
        is_class: bool,
        name: *const u8,
        length: usize,
        line: *mut u32,
        exists: *mut bool,
    ) -> *const zend_string;
    fn _zend_hash_init(table: *mut HashTable, size: u32, destructor: *const c_void, persistent: bool);
    fn zend_hash_destroy(table: *mut HashTable);
    fn zend_hash_add_empty_element(table: *mut HashTable, key: *mut zend_string) -> *mut c_void;
    fn zend_get_executed_filename_ex() -> *const zend_string;
}

/// The body of a file, which is never run or freed itself. It lasts as long as the process's request.
#[derive(Clone, Copy)]
pub struct Compiled(NonNull<zend_op_array>);

/// One inclusion of it, for the engine to run and to free.
pub struct Inclusion(pub(super) *mut zend_op_array);

impl Inclusion {
    /// The file could not be compiled.
    pub const FAILED: Self = Self(null_mut());
}

impl Compiled {
    /// One that only returns true.
    pub fn empty(_: &mut Php) -> Option<Self> {
        // SAFETY: the shim gives null or a new script.
        NonNull::new(unsafe { phasync_script_empty() }).map(Self)
    }

    /// One that `is_per_request` is not told to the listeners of `includes`, and is never `Entry::IncludedOnce`.
    pub fn include(self, _: &Php, is_per_request: bool) -> Inclusion {
        // SAFETY: the script is never freed.
        Inclusion(unsafe { phasync_script_copy(self.0.as_ptr(), is_per_request) })
    }

    /// The names of the functions and methods that it calls, and the classes that it makes. Empty for a variable.
    pub fn calls(self, _: &Php) -> Vec<&[u8]> {
        unsafe extern "C" fn add(all: *mut c_void, name: *const zend_string) {
            // SAFETY: the shim passes back the vector below, and null or a string that the script owns.
            unsafe { (*all.cast::<Vec<&[u8]>>()).push(bytes(name)) };
        }
        let mut all = Vec::new();
        // SAFETY: `add` takes the vector.
        unsafe { phasync_script_calls(self.0.as_ptr(), add, (&raw mut all).cast()) };
        all
    }
}

pub(super) fn is_per_request(script: &zend_op_array) -> bool {
    script.required_num_args != 0
}

/// A file that the engine wants compiled.
pub struct Wanted {
    pub(super) file: *mut zend_file_handle,
    pub(super) kind: c_int,
    pub(super) compile: Compile,
    /// Whether by require_once or include_once.
    pub is_once: bool,
}

/// The real path of a file.
pub struct Path(Value);

impl Path {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the value is a string.
        unsafe { bytes(self.0.zval().value.str_) }
    }
}

impl Wanted {
    /// None if there is no such file, or if a wrapper has it.
    pub fn path(&self, _: &mut Php) -> Option<Path> {
        // SAFETY: the handle holds its strings, and the engine gives null or a reference to one.
        unsafe {
            let (opened, name) = ((*self.file).opened_path, (*self.file).filename);
            if !opened.is_null() {
                return Some(Path(Value::string(opened)));
            }
            let resolved = NonNull::new(name).and_then(|name| NonNull::new(zend_resolve_path(name.as_ptr())))?;
            let path = Path(Value::string(resolved.as_ptr()));
            phasync_release_string(resolved.as_ptr());
            Some(path)
        }
    }

    /// Also says whether the compiler has declared a function or a class of it.
    pub fn compile(&self, _: &mut Php) -> Option<(Compiled, bool)> {
        // SAFETY: called as the engine would have called it. The tables are live.
        unsafe {
            let counts = ((*(*globals()).function_table).nNumUsed, (*(*globals()).class_table).nNumUsed);
            let script = NonNull::new((self.compile)(self.file, self.kind))?;
            Some((Compiled(script), phasync_has_declared_since(counts.0, counts.1)))
        }
    }

    /// What the compiler has read of it. None if it came from OPcache.
    pub fn source(&self, _: &Php) -> Option<Vec<u8>> {
        // SAFETY: the handle owns that many bytes, once it has any, until whoever has asked for the script destroys it.
        unsafe {
            let (start, length) = ((*self.file).buf, (*self.file).len);
            (!start.is_null()).then(|| std::slice::from_raw_parts(start.cast(), length).to_vec())
        }
    }
}

/// The files that `require_once` counts as loaded. While it is in the engine, it holds those of the process.
pub struct Included(HashTable);

impl Included {
    pub fn new(_: &Php) -> Self {
        let mut table = MaybeUninit::uninit();
        // SAFETY: the engine initialises it.
        unsafe {
            _zend_hash_init(table.as_mut_ptr(), 64, std::ptr::null(), false);
            Self(table.assume_init())
        }
    }

    #[inline]
    pub fn exchange(&mut self, _: &Php) {
        // SAFETY: nothing points into a table's struct.
        unsafe { std::mem::swap(&mut (*globals()).included_files, &mut self.0) };
    }

    pub fn has(&self, path: &[u8]) -> bool {
        // SAFETY: the table is live, and the path outlives the call.
        unsafe { !ffi::zend_hash_str_find(&self.0, path.as_ptr().cast(), path.len()).is_null() }
    }

    /// To those that are in the engine.
    pub fn add(_: &Php, path: &Path) {
        // SAFETY: the table is live, and takes its own reference to the string.
        unsafe { zend_hash_add_empty_element(&raw mut (*globals()).included_files, path.0.zval().value.str_) };
    }
}

impl Drop for Included {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        value::may_release().then(|| unsafe { zend_hash_destroy(&mut self.0) });
    }
}

/// As the main script: among the globals, and with no caller.
pub fn run(_: &mut Php, path: &[u8]) {
    // SAFETY: the path outlives the call.
    unsafe { phasync_script_run(path.as_ptr(), path.len()) };
}

/// Drops each object that only a global holds, the last first.
pub fn release_lone_globals(_: &mut Php) {
    // SAFETY: called on PHP's thread.
    unsafe { phasync_release_lone_globals() };
}

/// From now on, the compiler does not put the value of a script's constant in the place of its name.
pub fn keep_constants_by_name(_: &Php) {
    const NO_CONSTANT_SUBSTITUTION: u32 = 1 << 6;
    // SAFETY: a plain field, written on PHP's thread.
    unsafe { compiler_globals.compiler_options |= NO_CONSTANT_SUBSTITUTION };
}

#[derive(PartialEq)]
pub enum Declared<'a> {
    No,
    BuiltIn,
    At { file: &'a [u8], line: u32 },
}

pub fn find_declared<'a>(_: &'a Php, is_class: bool, lowercase: &[u8]) -> Declared<'a> {
    let (mut line, mut exists) = (0, false);
    // SAFETY: the name outlives the call, and what is declared owns the name of its file.
    unsafe {
        match phasync_declared_in(is_class, lowercase.as_ptr(), lowercase.len(), &mut line, &mut exists) {
            _ if !exists => Declared::No,
            file if file.is_null() => Declared::BuiltIn,
            file => Declared::At { file: bytes(file), line },
        }
    }
}

/// That of the innermost PHP code.
pub fn running_file(_: &Php) -> &[u8] {
    // SAFETY: the engine gives null, or a name that the running code owns.
    unsafe { bytes(zend_get_executed_filename_ex()) }
}

pub fn file_being_compiled(_: &Php) -> &[u8] {
    // SAFETY: it is null or a string that the compiler holds.
    unsafe { bytes(compiler_globals.compiled_filename) }
}

pub fn is_compiling(_: &Php) -> bool {
    // SAFETY: read on PHP's thread.
    unsafe { compiler_globals.in_compilation }
}
