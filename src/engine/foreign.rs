//! The globals of other modules. Most of those install no header, so this describes them as far as they are used.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, HashTable, zend_module_entry};
use ext_php_rs::types::Zval;

use super::hash;
use super::php::{Global, Php};
use super::raw::{allocate, find, module_registry};

/// The size of a module's globals, and the offset of a field in them.
#[repr(C)]
struct Field(usize, usize);

unsafe extern "C" {
    pub safe static phasync_json_error: *mut c_int;
    pub safe static phasync_pcre_error: *mut c_int;
    safe static phasync_date_errors: Field;
    safe static phasync_mb_regex: Field;
    safe static phasync_mysqli_number: Field;
    safe static phasync_mysqli_message: Field;
    pub(super) safe static phasync_soap_size: usize;
}

#[repr(C)]
pub struct Pcntl {
    handlers: HashTable,
    signals: Signals,
    pub last_error: c_int,
}

#[cfg(not(php85))]
#[repr(C)]
struct Signals {
    is_dispatching: c_int,
    /// The address of the first in the queue.
    pending: usize,
    last_and_spares: [usize; 2],
}

#[cfg(php85)]
#[repr(C)]
struct Signals {
    is_dispatching: bool,
    pending: u8,
    is_asynchronous: bool,
    count: u32,
}

#[repr(C)]
pub struct Intl {
    pub collator: *mut c_void,
    locale: *mut c_void,
    pub compare: *mut c_void,
    graphemes: *mut c_void,
    pub error: IntlError,
}

#[cfg(not(php85))]
#[repr(C)]
pub struct IntlError {
    pub code: c_int,
    pub owns_message: c_int,
    pub message: *mut c_char,
}

#[cfg(php85)]
#[repr(C)]
pub struct IntlError {
    pub message: *mut ffi::zend_string,
    pub code: c_int,
}

#[repr(C)]
pub struct Libxml {
    pub context: Zval,
    pub unfinished_message: ffi::smart_str,
    /// Null unless libxml_use_internal_errors() is on.
    pub errors: *mut ffi::zend_llist,
}

/// libxml2's `xmlError`.
#[repr(C)]
pub struct XmlError {
    domain: c_int,
    pub code: c_int,
    details: [usize; 10],
}

#[repr(C)]
pub struct MbRegex {
    /// The second and third are those of mb_regex_encoding().
    pub encodings: [usize; 3],
    pub patterns: HashTable,
    pub search: MbSearch,
    /// Those of mb_regex_set_options().
    pub options: [usize; 2],
}

#[repr(C)]
pub struct MbSearch {
    pub subject: Zval,
    unused: *mut Zval,
    pub position: usize,
    pub pattern: *mut c_void,
    pub groups: *mut c_void,
}

/// The globals of a module that is not loaded are these, which stay empty.
static mut ABSENT: [u64; 32] = [0; 32];

const fn absent<T>() -> *mut T {
    const { assert!(size_of::<T>() <= size_of::<[u64; 32]>()) };
    (&raw mut ABSENT).cast()
}

/// Each pointer is valid for as long as the process lasts, and is for PHP's thread.
#[derive(Clone, Copy)]
pub struct Modules {
    pub sockets_error: *mut c_int,
    pub posix_error: *mut c_int,
    pub pcntl: *mut Pcntl,
    pub date_errors: *mut *mut c_void,
    pub openssl_errors: *mut *mut c_void,
    pub intl: *mut Intl,
    pub libxml: *mut Libxml,
    pub mb_regex: *mut MbRegex,
    pub mysqli_number: *mut i64,
    pub mysqli_message: *mut *mut c_char,
    pub soap: Option<NonNull<c_void>>,
    pub xml_last_error: Option<unsafe extern "C" fn() -> *mut XmlError>,
    pub xml_handler: Option<unsafe extern "C" fn() -> *mut usize>,
    pub xml_reset_error: Option<unsafe extern "C" fn(*mut XmlError)>,
    pub mb_free_groups: Option<unsafe extern "C" fn(*mut c_void, c_int)>,
}

static MODULES: Global<Cell<Modules>> = Global::new(Cell::new(Modules {
    sockets_error: absent(),
    posix_error: absent(),
    pcntl: absent(),
    date_errors: absent(),
    openssl_errors: absent(),
    intl: absent(),
    libxml: absent(),
    mb_regex: absent(),
    mysqli_number: absent(),
    mysqli_message: absent(),
    soap: None,
    xml_last_error: None,
    xml_handler: None,
    xml_reset_error: None,
    mb_free_groups: None,
}));

#[inline]
pub fn modules(php: &Php) -> Modules {
    MODULES.get(php)
}

fn module<'a>(_: &'a Php, name: &str) -> Option<&'a zend_module_entry> {
    // SAFETY: the table holds pointers to modules.
    unsafe { find(&raw const module_registry, name).map(|module| module.as_ref()) }
}

/// None if the module is not loaded, or its globals are smaller than that.
fn globals_of(php: &Php, name: &str, least_size: usize) -> Option<NonNull<c_void>> {
    NonNull::new(module(php, name).filter(|module| module.globals_size >= least_size)?.globals_ptr)
}

fn field<T>(php: &Php, name: &str, &Field(size, offset): &Field) -> *mut T {
    globals_of(php, name, size).map_or(absent(), |globals| globals.as_ptr().wrapping_byte_add(offset).cast())
}

fn start<T>(php: &Php, name: &str) -> *mut T {
    field(php, name, &Field(size_of::<T>(), 0))
}

/// A function of a library that the module uses.
///
/// # Safety
/// `F` is the type of a pointer to that function.
unsafe fn function<F>(php: &Php, name: &str, symbol: &CStr) -> Option<F> {
    // SAFETY: the handle is live, or is null for a module that is built in, which searches the whole process.
    unsafe { std::mem::transmute_copy(&libc::dlsym(module(php, name)?.handle, symbol.as_ptr())) }
}

/// Call it at start-up, once every module has been loaded.
pub fn find_modules(php: &Php) {
    // SAFETY: the fields have the types of those functions, and mbstring's field is null or points to its own globals.
    unsafe {
        let mb_free_groups = function(php, "mbstring", c"onig_region_free");
        let mb_regex = NonNull::new(*field::<*mut MbRegex>(php, "mbstring", &phasync_mb_regex));
        let modules = Modules {
            sockets_error: start(php, "sockets"),
            posix_error: start(php, "posix"),
            pcntl: start(php, "pcntl"),
            date_errors: field(php, "date", &phasync_date_errors),
            openssl_errors: start(php, "openssl"),
            intl: start(php, "intl"),
            libxml: start(php, "libxml"),
            mb_regex: mb_free_groups.and(mb_regex).map_or(absent(), NonNull::as_ptr),
            mysqli_number: field(php, "mysqli", &phasync_mysqli_number),
            mysqli_message: field(php, "mysqli", &phasync_mysqli_message),
            soap: globals_of(php, "soap", phasync_soap_size),
            xml_last_error: function(php, "libxml", c"__xmlLastError"),
            xml_handler: function(php, "libxml", c"__xmlStructuredError"),
            xml_reset_error: function(php, "libxml", c"xmlResetError"),
            mb_free_groups,
        };
        MODULES.set(php, modules);
    }
}

/// Returns true if pcntl has yet to call the handler for a signal.
#[inline]
pub fn has_pending_signal(php: &Php) -> bool {
    // SAFETY: a plain field, which only a signal's handler on this thread writes meanwhile.
    unsafe { (&raw const (*modules(php).pcntl).signals.pending).read_volatile() != 0 }
}

/// Leaves mbstring a new table of compiled patterns, since another use of the same text, with other options, frees one.
/// Returns the old table, or null if there is nothing to keep.
pub fn take_mb_patterns(php: &Php) -> *mut HashTable {
    // SAFETY: the table moves to a new block, and its place gets an empty one.
    unsafe {
        let patterns = &raw mut (*modules(php).mb_regex).patterns;
        if (*patterns).nNumOfElements == 0 {
            return null_mut();
        }
        let taken = allocate::<HashTable>(php, 1);
        taken.copy_from(patterns, 1);
        patterns.write(hash::new(0, (*taken).pDestructor, false));
        taken
    }
}

/// # Safety
/// `taken` is from `take_mb_patterns`, and is not used again.
pub unsafe fn put_mb_patterns(php: &Php, taken: *mut HashTable) {
    if !taken.is_null() {
        // SAFETY: the caller vouches for the table.
        unsafe {
            taken.swap(&raw mut (*modules(php).mb_regex).patterns);
            hash::free(taken);
        }
    }
}
