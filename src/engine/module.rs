//! Declares the module and its classes, and passes on what the engine tells it of its life.

use std::cell::Cell;
use std::ffi::c_int;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder, ModuleBuilder};
use ext_php_rs::ffi::{self, zend_class_entry};
use ext_php_rs::flags::{ClassFlags, DataType};
use ext_php_rs::types::Zval;
use ext_php_rs::zend::{ExecuteData, ModuleEntry};

use super::php::{Global, Php};
use super::raw::{c_string, report};
use super::{autoload, entry, fiber, includes, native, observer, wrap};
use crate::sys::imports::{self, Redirect};

/// The name of this extension, which is also what `PHP_SAPI` says in a page.
pub const NAME: &str = "phasync";

type FunctionHandler = extern "C" fn(&mut ExecuteData, &mut Zval);

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

unsafe extern "C" {
    fn phasync_make_attribute(class: *mut zend_class_entry, for_classes: bool);
}

pub trait Module: fiber::Observer {
    /// The error says why the module cannot start.
    fn start(php: &mut Php, module_number: i32) -> Result<(), String>;
    /// Every module has started, and OPcache has yet to start its JIT or to preload.
    fn after_startup(php: &mut Php);
    fn start_request(php: &mut Php);
    /// Destructors have run. Other modules may still run PHP code, as a session handler is.
    fn end_request(php: &mut Php);
    /// The request's objects and streams are gone.
    fn after_request(php: &mut Php);
    /// The rows of its page in phpinfo().
    fn describe(php: &Php) -> Vec<(&'static str, String)>;
}

/// The entry that `get_module` hands to PHP. Null, which PHP reports, if a declaration is wrong.
pub fn declare<M: Module>(module: ModuleBuilder) -> *mut ModuleEntry {
    fn notify(event: fn(&mut Php)) -> c_int {
        // SAFETY: the engine calls this between two requests' code, under no frame of ours.
        unsafe { Php::enter(event) }.map_or(FAILURE, |()| SUCCESS)
    }
    extern "C" fn start_request<M: Module>(_: c_int, _: c_int) -> c_int {
        // SAFETY: the engine starts a request on the one thread that runs PHP.
        let php = &mut unsafe { Php::claim_thread() };
        includes::install(php);
        M::start_request(php);
        SUCCESS
    }
    extern "C" fn end_request<M: Module>(_: c_int, _: c_int) -> c_int {
        notify(M::end_request)
    }
    extern "C" fn after_request<M: Module>() -> c_int {
        notify(M::after_request)
    }
    let module = module
        .startup_function(start::<M>)
        .request_startup_function(start_request::<M>)
        .request_shutdown_function(end_request::<M>)
        .post_deactivate_function(after_request::<M>)
        .info_function(print_info::<M>);
    let Ok((entry, _, allocations)) = module.try_into() else { return std::ptr::null_mut() };
    let _: &mut ext_php_rs::zend::ModuleAllocations = Box::leak(Box::new(allocations));
    Box::into_raw(Box::new(entry))
}

/// Declares a function whose parameters are all required. More can be added to the result.
pub fn function(
    name: &str,
    handler: FunctionHandler,
    parameters: &[(&'static str, DataType)],
    returns: DataType,
) -> FunctionBuilder<'static> {
    let mut function = FunctionBuilder::new(name, handler).returns(returns, false, false);
    for (name, kind) in parameters {
        function = function.arg(Arg::new(*name, *kind));
    }
    function
}

/// Declares a final class whose objects are `Native`.
pub fn declare_native(class: ClassBuilder) -> ext_php_rs::error::Result<()> {
    let class = class.flags(ClassFlags::Final).registration(|class, arguments| {
        std::mem::forget(arguments);
        // SAFETY: the class has just been declared, and has no objects.
        unsafe { native::adapt(class) };
    });
    class.register()
}

/// Declares a class whose objects have no state of the extension's.
pub fn declare_plain(class: ClassBuilder) -> ext_php_rs::error::Result<()> {
    class.registration(|_, arguments| std::mem::forget(arguments)).register()
}

pub fn declare_attribute<const FOR_CLASSES: bool>(name: &str) -> ext_php_rs::error::Result<()> {
    // SAFETY: the class has just been declared.
    let class = ClassBuilder::new(name).registration(|class, _| unsafe { phasync_make_attribute(class, FOR_CLASSES) });
    class.flags(ClassFlags::Final).register()
}

extern "C" fn start<M: Module>(kind: c_int, module_number: c_int) -> c_int {
    // SAFETY: start-up has one thread.
    let php = &mut unsafe { Php::claim_thread() };
    let Err(reason) = try_start::<M>(php, kind, module_number) else { return SUCCESS };
    report(php, ffi::E_CORE_WARNING, &c_string(&format!("phasync: {reason}")));
    FAILURE
}

fn try_start<M: Module>(php: &mut Php, kind: c_int, module_number: c_int) -> Result<(), String> {
    type Started = Option<unsafe extern "C" fn() -> ffi::zend_result>;
    static PREVIOUS: Global<Cell<Started>> = Global::new(Cell::new(None));
    unsafe extern "C" fn started<M: Module>() -> ffi::zend_result {
        // SAFETY: the engine calls this on its thread, and the previous one as it would have.
        unsafe {
            let php = &mut Php::assume();
            M::after_startup(php);
            PREVIOUS.replace(php, None).map_or(SUCCESS, |previous| previous())
        }
    }
    if kind == ffi::MODULE_TEMPORARY as c_int {
        return Err("dl() is too late: load it with extension=phasync.so in php.ini, or with php -d".into());
    }
    // SAFETY: the name is static.
    let slot = usize::try_from(unsafe { ffi::zend_get_resource_handle(c"phasync".as_ptr()) });
    let slot = slot.map_err(|_| "other extensions have taken every reserved slot of the engine")?;
    wrap::use_slot(php, slot);
    includes::reset(php);
    autoload::reset(php);
    M::start(php, module_number)?;
    entry::observe_errors(php);
    observer::install::<M>(php, slot);
    // SAFETY: start-up has one thread, and `started` calls the function that it replaces.
    PREVIOUS.set(php, unsafe { (&raw mut ffi::zend_post_startup_cb).replace(Some(started::<M>)) });
    Ok(())
}

extern "C" fn print_info<M: Module>(module: *mut ModuleEntry) {
    // SAFETY: the engine calls this on its thread with this module's entry. Each row has the strings that it announces.
    unsafe {
        let rows = M::describe(&Php::assume());
        ffi::php_info_print_table_start();
        for (name, value) in rows {
            ffi::php_info_print_table_row(2, c_string(name).as_ptr(), c_string(&value).as_ptr());
        }
        ffi::php_info_print_table_end();
        ffi::display_ini_entries(module);
    }
}

/// Redirects the engine's own imports from libc, and returns how many it has of them.
pub fn redirect_in_engine(redirects: &[Redirect]) -> usize {
    imports::redirect_in_image_of(ffi::zend_clear_exception as *const () as usize, redirects)
}
