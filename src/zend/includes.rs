//! Tells listeners when the top-level code of a file that `include` or `require` has compiled ends.
//!
//! It costs no other call anything, and holds with OPcache and both JITs. `eval()`, the main script and the default
//! `spl_autoload()` are not told of. Nor is the end of a file in which a fatal error comes.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;

use ext_php_rs::ffi::{self, zend_file_handle, zend_op_array};

use super::code::Code;
use super::exception;
use super::frame::Frame;
use super::php::{Global, Php};
use super::raw::bytes;
use super::scripts::{self, Compile, Inclusion, Wanted};

/// Gives the script in the place of the compiler. None leaves it to that.
pub type Provider = fn(&mut Php, &Wanted) -> Option<Inclusion>;

unsafe extern "C" {
    static mut zend_compile_file: Compile;
    fn phasync_on_script_end(script: *mut zend_op_array, ended: unsafe extern "C" fn(*mut zend_op_array));
}

/// One inclusion of a file.
#[derive(Clone, Copy)]
pub struct Script<'a>(&'a zend_op_array);

impl<'a> Script<'a> {
    /// As the classes and functions that it declares have it.
    pub fn file(self) -> &'a [u8] {
        // SAFETY: a script owns its name.
        unsafe { bytes(self.0.filename) }
    }
}

/// Is called on the Fiber that included the file, and must not throw. The file has returned, or else an exception is
/// pending: one that it threw, or that of exit().
pub type Listener = fn(&mut Php, Script);

static LISTENERS: Global<RefCell<Vec<Listener>>> = Global::new(RefCell::new(Vec::new()));
static PREVIOUS: Global<Cell<Option<Compile>>> = Global::new(Cell::new(None));
static PROVIDER: Global<Cell<Option<Provider>>> = Global::new(Cell::new(None));

pub fn provide(php: &Php, provider: Provider) {
    PROVIDER.set(php, Some(provider));
}

/// For start-up. The last listener hears first.
pub fn observe(php: &Php, listener: Listener) {
    LISTENERS.borrow_mut(php).push(listener);
}

/// For the start of each request. The first is the earliest moment at which this can go around OPcache's hook.
pub(super) fn install(php: &Php) {
    if PREVIOUS.get(php).is_none() {
        // SAFETY: no PHP code is running, and `compile` calls the function that it replaces.
        PREVIOUS.set(php, Some(unsafe { (&raw mut zend_compile_file).replace(compile) }));
    }
}

/// For the start of the module, which finds the engine's own hooks again if it is not the first of the process.
pub(super) fn reset(php: &Php) {
    PREVIOUS.set(php, None);
    LISTENERS.take(php);
}

fn listener(php: &Php, index: usize) -> Option<Listener> {
    LISTENERS.borrow(php).get(index).copied()
}

unsafe extern "C" fn compile(file: *mut zend_file_handle, kind: c_int) -> *mut zend_op_array {
    // SAFETY: the engine calls this on its thread, and the previous one as it would have. An include frees its script
    // only in the way that the shim counts on, unless an exception is pending.
    unsafe {
        let php = &mut Php::assume();
        let Some(previous) = PREVIOUS.get(php) else { return std::ptr::null_mut() };
        let site = Frame::current().and_then(Code::of).filter(|code| code.opcode() == ffi::ZEND_INCLUDE_OR_EVAL);
        let wanted = Wanted { file, kind, compile: previous, is_once: site.is_some_and(Code::includes_once) };
        let provided = PROVIDER.get(php).and_then(|provider| provider(php, &wanted));
        let script = provided.map_or_else(|| previous(file, kind), |inclusion| inclusion.0);
        let is_told = |script: &zend_op_array| site.is_some() && !scripts::is_per_request(script);
        if script.as_ref().is_some_and(is_told) && exception::check().is_ok() {
            phasync_on_script_end(script, ended);
        }
        script
    }
}

unsafe extern "C" fn ended(script: *mut zend_op_array) {
    // SAFETY: the engine calls this on its thread, before it frees the script.
    let (php, script) = unsafe { (&mut Php::assume(), Script(&*script)) };
    let count = LISTENERS.borrow(php).len();
    for index in (0..count).rev() {
        listener(php, index).inspect(|listener| listener(php, script));
    }
}
