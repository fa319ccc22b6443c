//! Tells listeners when the top-level code of a file that `include` or `require` has compiled ends.
//!
//! It costs no other call anything, and holds with OPcache and both JITs. `eval()`, the main script and the default
//! `spl_autoload()` are not told of. Nor is the end of a file in which a fatal error comes.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_file_handle, zend_op_array};
use ext_php_rs::types::Zval;

use super::code::Code;
use super::copies::Text;
use super::frame::Frame;
use super::php::{Global, Php};
use super::raw::{Compile, borrowed, bytes, globals, kind, zend_compile_file, zend_resolve_path};
use super::{data, exception};

/// One inclusion of a file.
#[derive(Clone, Copy)]
pub struct Script<'a>(&'a zend_op_array);

impl<'a> Script<'a> {
    /// Returns the file's name, as the classes and functions that it declares have it.
    pub fn file(self) -> &'a [u8] {
        // SAFETY: a script owns its name.
        unsafe { bytes(self.0.filename) }
    }

    pub fn code(self) -> &'a zend_op_array {
        self.0
    }
}

#[derive(Clone, Copy)]
pub struct Interceptor {
    /// Returns true if the other functions are to be called.
    pub is_on: fn(&Php) -> bool,
    /// Gets the real path of a file. It may give PHP code to run in the place of that, without an opening tag.
    pub substitute: fn(&mut Php, &[u8]) -> Option<Vec<u8>>,
    /// Gets any other file before that runs.
    pub compiled: fn(&mut Php, Script),
}

static INTERCEPTOR: Global<Cell<Option<Interceptor>>> = Global::new(Cell::new(None));

/// Call it at start-up.
pub fn intercept(php: &Php, interceptor: Interceptor) {
    INTERCEPTOR.set(php, Some(interceptor));
}

/// Is called on the Fiber that included the file, and must not throw. The file has returned, or else an exception is
/// pending: one that it threw, or that of exit().
pub type Listener = fn(&mut Php, Script);

static LISTENERS: Global<RefCell<Vec<Listener>>> = Global::new(RefCell::new(Vec::new()));
static PREVIOUS: Global<Cell<Option<Compile>>> = Global::new(Cell::new(None));
static BEFORE_EACH: Global<Cell<fn(&Php)>> = Global::new(Cell::new(|_| ()));

/// Has `action` called before any file is compiled, or taken from OPcache. For start-up.
pub fn before_each(php: &Php, action: fn(&Php)) {
    BEFORE_EACH.set(php, action);
}

/// Call it at start-up. The last listener hears first.
pub fn observe(php: &Php, listener: Listener) {
    LISTENERS.borrow_mut(php).push(listener);
}

/// Call it as each request starts. The first is the earliest moment at which this can go around OPcache's hook.
pub(super) fn install(php: &Php) {
    if PREVIOUS.get(php).is_none() {
        // SAFETY: no PHP code is running, and `compile` calls the function that it replaces.
        PREVIOUS.set(php, Some(unsafe { (&raw mut zend_compile_file).replace(compile) }));
    }
}

/// Call it as the module starts, which finds the engine's own hooks again if it is not the first of the process.
pub(super) fn reset(php: &Php) {
    PREVIOUS.set(php, None);
    LISTENERS.take(php);
}

fn listener(php: &Php, index: usize) -> Option<Listener> {
    LISTENERS.borrow(php).get(index).copied()
}

unsafe extern "C" fn compile(file: *mut zend_file_handle, kind: c_int) -> *mut zend_op_array {
    // SAFETY: the engine calls this on its thread, and the previous one as it would have. An include frees its script
    // only in the way that `watch_end` counts on, unless an exception is pending.
    unsafe {
        let php = &mut Php::assume();
        let Some(previous) = PREVIOUS.get(php) else { return std::ptr::null_mut() };
        let site = Frame::current().and_then(Code::of).filter(|code| code.opcode() == ffi::ZEND_INCLUDE_OR_EVAL);
        BEFORE_EACH.get(php)(php);
        let interceptor = INTERCEPTOR.get(php).filter(|it| (it.is_on)(php));
        if let Some(interceptor) = interceptor
            && let Some(path) = real_path(file)
            && let Some(code) = (interceptor.substitute)(php, &path)
        {
            return compile_instead(php, &path, &code);
        }
        let script = previous(file, kind);
        if let Some((interceptor, script)) = interceptor.zip(script.as_ref()) {
            (interceptor.compiled)(php, Script(script));
        }
        if !script.is_null() && site.is_some() && exception::check().is_ok() {
            watch_end(script);
        }
        script
    }
}

/// # Safety
/// `file` is live.
unsafe fn real_path(file: *mut zend_file_handle) -> Option<Text> {
    // SAFETY: the caller vouches for the file. The engine gives null or a new reference.
    unsafe {
        if !(*file).opened_path.is_null() {
            return Some(Text::share((*file).opened_path));
        }
        let resolved = NonNull::new(zend_resolve_path((*file).filename))?.as_ptr();
        let path = Text::share(resolved);
        ffi::ext_php_rs_zend_string_release(resolved);
        Some(path)
    }
}

fn compile_instead(php: &mut Php, path: &Text, code: &[u8]) -> *mut zend_op_array {
    let (source, position) =
        (data::string(php, [code]), ffi::_zend_compile_position_ZEND_COMPILE_POSITION_AFTER_OPEN_TAG);
    // SAFETY: both are strings, which end with a null byte. The engine takes references of its own.
    unsafe {
        let Some(compile) = ffi::zend_compile_string else { return std::ptr::null_mut() };
        let script = compile(source.value.str_, (&raw const (*path.as_ptr()).val).cast(), position);
        ffi::zend_hash_add_empty_element(&raw mut (*globals()).included_files, path.as_ptr());
        script
    }
}

/// Has the listeners told when the engine frees `script`. Every way out of an include destroys its table of static
/// variables first. This makes that table ahead of its first use, with a last element that points to the script.
///
/// # Safety
/// `script` is an include's own copy, and has yet to run.
unsafe fn watch_end(script: *mut zend_op_array) {
    // SAFETY: the caller vouches for the script. The table is new, and has only names for keys.
    unsafe {
        let defaults = (*script).static_variables;
        let variables = if defaults.is_null() { ffi::_zend_new_array(1) } else { ffi::zend_array_dup(defaults) };
        ffi::zend_hash_index_add_new(variables, 0, &mut *borrowed(ffi::IS_PTR, script));
        (*variables).pDestructor = Some(free_variable);
        (*script).static_variables_ptr__ptr = variables;
    }
}

unsafe extern "C" fn free_variable(variable: *mut Zval) {
    // SAFETY: the engine calls this on its thread for each element, and before it frees the script.
    unsafe {
        if kind(&*variable) != ffi::IS_PTR {
            return ffi::zval_ptr_dtor(variable);
        }
        let (php, script) = (&mut Php::assume(), Script(&*(*variable).value.ptr.cast()));
        let count = LISTENERS.borrow(php).len();
        for index in (0..count).rev() {
            if let Some(listener) = listener(php, index) {
                listener(php, script);
            }
        }
    }
}
