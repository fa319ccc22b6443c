//! Declares the module, its classes and its page of phpinfo().

use std::cell::Cell;
use std::ffi::{CString, c_int};

use ext_php_rs::builders::{ClassBuilder, ModuleBuilder};
use ext_php_rs::ffi::{self, zend_class_entry};
use ext_php_rs::flags::ClassFlags;
use ext_php_rs::zend::ModuleEntry;

unsafe extern "C" {
    fn phasync_make_attribute(class: *mut zend_class_entry, for_classes: bool);
    fn phasync_make_native(class: *mut zend_class_entry);
}

/// The entry that `get_module` hands to PHP. Null, which PHP reports, if a declaration is wrong.
pub fn entry(module: ModuleBuilder) -> *mut ModuleEntry {
    let Ok((entry, _, allocations)) = module.try_into() else { return std::ptr::null_mut() };
    let _: &mut ext_php_rs::zend::ModuleAllocations = Box::leak(Box::new(allocations));
    Box::into_raw(Box::new(entry))
}

/// Declares the final class whose objects are `Native`.
pub fn declare_native(class: ClassBuilder) -> ext_php_rs::error::Result<()> {
    let class = class.flags(ClassFlags::Final).registration(|class, arguments| {
        std::mem::forget(arguments);
        // SAFETY: the class has just been declared, and has no objects.
        unsafe { phasync_make_native(class) };
    });
    class.register()
}

pub fn declare_attribute<const FOR_CLASSES: bool>(name: &str) -> ext_php_rs::error::Result<()> {
    // SAFETY: the class has just been declared.
    let class = ClassBuilder::new(name).registration(|class, _| unsafe { phasync_make_attribute(class, FOR_CLASSES) });
    class.flags(ClassFlags::Final).register()
}

/// Has `ready` run once every module has started, and before OPcache starts its JIT or preloads.
pub fn after_startup(ready: fn()) {
    type Previous = Option<unsafe extern "C" fn() -> ffi::zend_result>;
    type Chain = (Option<fn()>, Previous);
    thread_local!(static CHAIN: Cell<Chain> = const { Cell::new((None, None)) });
    unsafe extern "C" fn started() -> ffi::zend_result {
        let (ready, previous) = CHAIN.take();
        ready.inspect(|ready| ready());
        // SAFETY: called as the engine would have called it.
        previous.map_or(0, |previous| unsafe { previous() })
    }
    // SAFETY: start-up has one thread, and `started` calls the function that it replaces.
    CHAIN.set((Some(ready), unsafe { (&raw mut ffi::zend_post_startup_cb).replace(Some(started)) }));
}

pub fn api_version() -> u32 {
    ffi::ZEND_MODULE_API_NO
}

/// Says why the module cannot start.
pub fn refuse(reason: &str) -> c_int {
    let reason = CString::new(reason).unwrap_or_default();
    // SAFETY: the format takes exactly the one string that is passed.
    unsafe { super::zend_error(ffi::E_CORE_WARNING as c_int, c"phasync: %s".as_ptr(), reason.as_ptr()) };
    -1
}

/// Prints `rows`, then the settings of `module`, which PHP passed to its info function.
pub fn print_info(module: &mut ModuleEntry, rows: &[(&str, String)]) {
    // SAFETY: each row has the two strings that it announces.
    unsafe {
        ffi::php_info_print_table_start();
        for (name, value) in rows {
            let [name, value] = [*name, value].map(|text| CString::new(text).unwrap_or_default());
            ffi::php_info_print_table_row(2, name.as_ptr(), value.as_ptr());
        }
        ffi::php_info_print_table_end();
        ffi::display_ini_entries(module);
    }
}
