//! The globals that a C function sets for the length of its call, and that Fibers do not switch.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_stack};
use ffi::{basic_globals, compiler_globals, core_globals, executor_globals, file_globals};

use super::foreign::{self, modules, phasync_soap_size};
use super::hash;
use super::php::{Global, Php};
use super::raw::{allocate, exchange, free};
use super::value;

unsafe extern "C" {
    fn php_pcre_create_match_data(groups: u32, pattern: *mut c_void) -> *mut c_void;
    fn php_pcre_free_match_data(data: *mut c_void);
    fn phasync_empty_pattern() -> *mut c_void;
    fn phasync_match_offsets(data: *mut c_void, count: &mut usize) -> *mut usize;
    static phasync_idle_soap: c_void;
    fn phasync_exchange_soap(globals: NonNull<c_void>, kept: *mut c_void);
}

/// Those of a function that blocks.
#[derive(Default)]
struct OfCall {
    error_handling: ffi::zend_error_handling_t,
    exception_class: *mut zend_class_entry,
    wrapper_errors: *mut HashTable,
    user_stream_filename: *const c_char,
    host_buffer: *mut c_char,
    host_buffer_length: usize,
    pclose_wait: c_int,
}

impl OfCall {
    #[inline(always)]
    fn exchange(&mut self, _: &Php) {
        // SAFETY: plain fields, on PHP's thread.
        unsafe {
            exchange! {
                executor_globals.error_handling, self.error_handling;
                executor_globals.exception_class, self.exception_class;
                file_globals.wrapper_errors, self.wrapper_errors;
                file_globals.user_stream_current_filename, self.user_stream_filename;
                file_globals.tmp_host_buf, self.host_buffer;
                file_globals.tmp_host_buf_len, self.host_buffer_length;
                file_globals.pclose_wait, self.pclose_wait;
            }
        }
    }

    /// Also frees what the engine has made in their place.
    #[inline(always)]
    fn put(mut self, php: &Php) {
        self.exchange(php);
        // SAFETY: the engine no longer has either.
        unsafe {
            hash::free(self.wrapper_errors);
            if !self.host_buffer.is_null() {
                libc::free(self.host_buffer.cast());
            }
        }
    }
}

/// Runs `wait`, which may switch Fibers in the middle of a C function, with that function's globals put aside.
#[inline]
pub fn with_globals_aside<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    let mut kept = OfCall::default();
    kept.exchange(php);
    // The http wrapper clears these when it starts, and overwrites them unseen when it ends.
    // SAFETY: a zeroed value is undefined.
    #[cfg(php84)]
    let headers = unsafe { (&raw mut basic_globals.last_http_headers).replace(std::mem::zeroed()) };
    let result = wait(php);
    // SAFETY: the engine takes its reference back.
    #[cfg(php84)]
    super::record::discard(unsafe { (&raw mut basic_globals.last_http_headers).replace(headers) });
    kept.put(php);
    result
}

/// Those of the compiler, under an error handler.
struct OfCompiler {
    scanner: ffi::zend_php_scanner_globals,
    compiler: ffi::zend_compiler_globals,
}

impl OfCompiler {
    fn stacks(of: *mut ffi::zend_compiler_globals) -> [*mut zend_stack; 3] {
        // SAFETY: only addresses are taken, within the globals or a copy of them.
        unsafe {
            [
                &raw mut (*of).loop_var_stack,
                &raw mut (*of).delayed_oplines_stack,
                &raw mut (*of).short_circuiting_opnums,
            ]
        }
    }

    fn exchange(&mut self, _: &Php) {
        macro_rules! fields {
            ($($name:ident),+) => { exchange! { $(compiler_globals.$name, self.compiler.$name;)+ } };
        }
        // SAFETY: plain fields, on PHP's thread.
        unsafe {
            exchange! { ffi::language_scanner_globals, self.scanner; }
            fields!(loop_var_stack, delayed_oplines_stack, short_circuiting_opnums);
            fields!(active_class_entry, active_op_array, compiled_filename, zend_lineno);
            fields!(parse_error, in_compilation, increment_lineno, encoding_declared);
            fields!(doc_comment, extra_fn_flags, context, file_context, ast, ast_arena, memoized_exprs, memoize_mode);
        }
    }

    fn take(php: &Php) -> *mut Self {
        let kept = allocate::<Self>(php, 1);
        // SAFETY: the block is new and zeroed, which is an idle compiler once it has its stacks.
        unsafe {
            let engines = Self::stacks(&raw mut compiler_globals);
            for (stack, engines) in Self::stacks(&raw mut (*kept).compiler).into_iter().zip(engines) {
                ffi::zend_stack_init(stack, (*engines).size);
            }
            (*kept).exchange(php);
        }
        kept
    }

    /// # Safety
    /// `kept` is from `take`, and is not used again.
    unsafe fn put(php: &Php, kept: *mut Self) {
        // SAFETY: the caller vouches for it.
        unsafe {
            (*kept).exchange(php);
            for stack in Self::stacks(&raw mut (*kept).compiler) {
                ffi::zend_stack_destroy(stack);
            }
            free(kept);
        }
    }
}

/// The match that PCRE lends to one call at a time, and a pattern with which to ask for it.
#[derive(Clone, Copy)]
struct Match {
    pattern: *mut c_void,
    lent: *mut c_void,
}

static MATCH: Global<Cell<Match>> = Global::new(Cell::new(Match { pattern: null_mut(), lent: null_mut() }));

/// Call it at start-up, before anything else here.
pub fn find_match(php: &Php) {
    // SAFETY: no match is under way, so PCRE gives the one that it lends, and then takes it back.
    unsafe {
        let pattern = NonNull::new(MATCH.get(php).pattern).map_or_else(|| phasync_empty_pattern(), NonNull::as_ptr);
        let lent = php_pcre_create_match_data(1, pattern);
        php_pcre_free_match_data(lent);
        MATCH.set(php, Match { pattern, lent });
    }
}

/// Frees the match for others, and returns a copy of its offsets. Null if it is not lent.
fn take_match(php: &Php) -> *mut usize {
    let (Match { pattern, lent }, mut count) = (MATCH.get(php), 0);
    // SAFETY: PCRE makes a new match only while its own is lent, and freeing its own only marks that as free.
    unsafe {
        let offered = php_pcre_create_match_data(1, pattern);
        php_pcre_free_match_data(offered);
        if offered == lent {
            return null_mut();
        }
        php_pcre_free_match_data(lent);
        let offsets = phasync_match_offsets(lent, &mut count);
        let copy = allocate::<usize>(php, count);
        copy.copy_from(offsets, count);
        copy
    }
}

/// # Safety
/// `copy` is from `take_match`, is not null, and is not used again.
unsafe fn put_match(php: &Php, copy: *mut usize) {
    let (Match { pattern, lent }, mut count) = (MATCH.get(php), 0);
    // SAFETY: the caller vouches for the copy, which has that many offsets.
    unsafe {
        let offered = php_pcre_create_match_data(1, pattern);
        if offered != lent {
            php_pcre_free_match_data(offered);
        }
        phasync_match_offsets(lent, &mut count).copy_from(copy, count);
        free(copy);
    }
}

/// Those of any function that calls PHP code.
struct Kept {
    call: OfCall,
    fake_scope: usize,
    previous_exception: *mut ffi::zend_object,
    filename_override: *mut ffi::zend_string,
    line_override: i64,
    records_errors: bool,
    error_count: u32,
    errors: *mut *mut ffi::zend_error_info,
    in_error_log: bool,
    in_user_include: bool,
    compare: ffi::zend_fcall_info,
    compare_cache: ffi::zend_fcall_info_cache,
    serialize_lock: c_uint,
    serialize: ffi::_php_basic_globals__bindgen_ty_1,
    unserialize: ffi::_php_basic_globals__bindgen_ty_2,
    linking: *mut zend_class_entry,
    delayed_autoloads: *mut HashTable,
    collator: *mut c_void,
    collate: *mut c_void,
    // Each of these is null unless it is in use.
    soap: *mut c_void,
    compiler: *mut OfCompiler,
    offsets: *mut usize,
    mb_patterns: *mut HashTable,
}

impl Kept {
    fn exchange(&mut self, php: &Php) {
        let of = modules(php);
        // SAFETY: plain fields, on PHP's thread. The scope is a pointer, to a constant in some versions.
        unsafe {
            exchange! {
                *(&raw mut executor_globals.fake_scope).cast(), self.fake_scope;
                executor_globals.prev_exception, self.previous_exception;
                executor_globals.filename_override, self.filename_override;
                executor_globals.lineno_override, self.line_override;
                executor_globals.record_errors, self.records_errors;
                executor_globals.num_errors, self.error_count;
                executor_globals.errors, self.errors;
                core_globals.in_error_log, self.in_error_log;
                core_globals.in_user_include, self.in_user_include;
                basic_globals.user_compare_fci, self.compare;
                basic_globals.user_compare_fci_cache, self.compare_cache;
                basic_globals.serialize_lock, self.serialize_lock;
                basic_globals.serialize, self.serialize;
                basic_globals.unserialize, self.unserialize;
                compiler_globals.current_linking_class, self.linking;
                compiler_globals.delayed_autoloads, self.delayed_autoloads;
                (*of.intl).collator, self.collator;
                (*of.intl).compare, self.collate;
            }
            if let Some(soap) = of.soap.filter(|_| !self.soap.is_null()) {
                phasync_exchange_soap(soap, self.soap);
            }
        }
    }
}

/// Returns true if a global shows that a function is half way through its call.
fn is_any_set(php: &Php) -> bool {
    // SAFETY: read on PHP's thread, and each table is null or live.
    unsafe {
        let has_entries = |table: *mut HashTable| table.as_ref().is_some_and(|table| table.nNumOfElements > 0);
        executor_globals.error_handling != ffi::zend_error_handling_t_EH_NORMAL
            || !executor_globals.fake_scope.is_null()
            || !executor_globals.prev_exception.is_null()
            || !executor_globals.filename_override.is_null()
            || executor_globals.record_errors
            || core_globals.in_error_log
            || core_globals.in_user_include
            || !file_globals.user_stream_current_filename.is_null()
            || has_entries(file_globals.wrapper_errors)
            || basic_globals.user_compare_fci.size != 0
            || basic_globals.serialize_lock | basic_globals.serialize.level | basic_globals.unserialize.level != 0
            || has_entries(compiler_globals.delayed_autoloads)
            || !compiler_globals.current_linking_class.is_null()
            || !compiler_globals.compiled_filename.is_null()
            || !(*modules(php).intl).collator.is_null()
    }
}

/// The functions on a stack whose state no global gives away.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Callers {
    pub pcre: bool,
    pub mb_regex: bool,
    pub soap: bool,
}

/// The globals of one stack, while it is not running. They are on PHP's heap, so a fatal error leaks nothing for long.
pub struct Aside(NonNull<Kept>);

impl Aside {
    /// Leaves them as they are outside any call. None if they are.
    pub fn take(php: &Php, callers: Callers) -> Option<Self> {
        if callers == Callers::default() && !is_any_set(php) {
            return None;
        }
        // SAFETY: the block is new, and all zeros is a valid `Kept`.
        let kept = unsafe { &mut *allocate::<Kept>(php, 1) };
        kept.line_override = -1;
        if callers.soap && modules(php).soap.is_some() {
            kept.soap = allocate::<u8>(php, phasync_soap_size).cast();
            // SAFETY: both have that size.
            unsafe { kept.soap.copy_from(&raw const phasync_idle_soap, phasync_soap_size) };
        }
        // SAFETY: read on PHP's thread.
        if !unsafe { compiler_globals.compiled_filename }.is_null() {
            kept.compiler = OfCompiler::take(php);
        }
        if callers.pcre {
            kept.offsets = take_match(php);
        }
        if callers.mb_regex {
            kept.mb_patterns = foreign::take_mb_patterns(php);
        }
        kept.call.exchange(php);
        kept.exchange(php);
        Some(Self(NonNull::from(kept)))
    }

    /// Puts the globals back, just before their stack goes on.
    pub fn put(self, php: &Php) {
        // SAFETY: each part is this one's alone, and is not used again.
        unsafe {
            let kept = ManuallyDrop::new(self).0.as_mut();
            kept.exchange(php);
            std::mem::take(&mut kept.call).put(php);
            hash::free(kept.delayed_autoloads);
            free(kept.soap);
            if !kept.compiler.is_null() {
                OfCompiler::put(php, kept.compiler);
            }
            if !kept.offsets.is_null() {
                put_match(php, kept.offsets);
            }
            foreign::put_mb_patterns(php, kept.mb_patterns);
            free(kept);
        }
    }
}

/// For a call that will never go on: frees what the end of the request does not.
impl Drop for Aside {
    fn drop(&mut self) {
        if value::may_release() {
            // SAFETY: neither is used again.
            unsafe {
                libc::free(self.0.as_ref().call.host_buffer.cast());
                hash::free(self.0.as_ref().mb_patterns);
            }
        }
    }
}
