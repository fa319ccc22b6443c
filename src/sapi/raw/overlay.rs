//! INI settings, and the globals of whole modules, that lie over the engine's while one request runs.
//!
//! A setting goes with the global that its handler writes to, so an exchange calls no handler. Those of the session
//! module would refuse while a session is open.

use std::ffi::{c_int, c_void};
use std::mem::swap;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_ini_entry, zend_module_entry, zend_string};

use crate::engine::Php;
use crate::engine::raw::{borrowed, find, globals, module_registry, pointers};
use crate::engine::value::{self, Value};

type OnModify =
    unsafe extern "C" fn(*mut zend_ini_entry, *mut zend_string, *mut c_void, *mut c_void, *mut c_void, c_int) -> c_int;

unsafe extern "C" {
    fn phasync_release_string(string: *mut zend_string);
    fn phasync_session_share(keeps_handler: bool);
    fn zend_ini_parse_quantity(text: *mut zend_string, error: *mut *mut zend_string) -> i64;
}

/// Hears of each value that a request gives to one setting, in the place of the setting's own handler.
pub trait Limit {
    /// False refuses it.
    fn set(php: &mut Php, value: i64) -> bool;
}

/// Which settings and modules each request has for itself.
#[derive(Default)]
pub struct Plan {
    /// Each setting, with the value that a request starts from if that is not the one outside it.
    settings: Vec<(NonNull<zend_ini_entry>, Option<Value>, Option<OnModify>)>,
    modules: Vec<NonNull<zend_module_entry>>,
}

impl Plan {
    /// Adds a module, with all of its settings. Does nothing if it is not loaded.
    pub fn add_module(&mut self, _: &Php, name: &str) {
        // SAFETY: the tables hold pointers to modules and to entries, which last as long as the process.
        unsafe {
            let Some(module) = find::<zend_module_entry>(&raw const module_registry, name) else { return };
            let all = pointers::<zend_ini_entry>((*globals()).ini_directives).into_iter();
            let own = all.filter(|entry| entry.as_ref().module_number == module.as_ref().module_number);
            self.settings.extend(own.map(|entry| (entry, None, None)));
            self.modules.push(module);
        }
    }

    /// The setting's handler is not called for `value`.
    pub fn add_setting(&mut self, _: &Php, name: &str, value: &str) {
        // SAFETY: the table holds pointers to entries.
        let entry = unsafe { find((*globals()).ini_directives, name) };
        self.settings.extend(entry.map(|entry| (entry, Some(Value::new(value::text(value))), None)));
    }

    /// Each request starts from the value outside it.
    pub fn add_present_setting(&mut self, _: &Php, name: &str) {
        // SAFETY: the table holds pointers to entries.
        let entry = unsafe { find((*globals()).ini_directives, name) };
        self.settings.extend(entry.map(|entry| (entry, None, None)));
    }

    pub fn add_limit<L: Limit>(&mut self, php: &Php, name: &str, value: &str) {
        unsafe extern "C" fn on_modify<L: Limit>(
            _: *mut zend_ini_entry,
            value: *mut zend_string,
            _: *mut c_void,
            _: *mut c_void,
            _: *mut c_void,
            _: c_int,
        ) -> c_int {
            // SAFETY: the engine passes, on its thread, null or a live string.
            if unsafe { !value.is_null() && L::set(&mut Php::assume(), parse_quantity(value)) } { 0 } else { -1 }
        }
        self.add_setting(php, name, value);
        if let Some(setting) = self.settings.last_mut() {
            setting.2 = Some(on_modify::<L>);
        }
    }
}

/// # Safety
/// `text` is live.
unsafe fn parse_quantity(text: *mut zend_string) -> i64 {
    let mut error = null_mut();
    // SAFETY: the caller vouches for the text, and the error is null or a new string.
    unsafe {
        let quantity = zend_ini_parse_quantity(text, &mut error);
        release(error);
        quantity
    }
}

/// A number such as `128M`, as PHP reads it in a setting.
pub fn quantity(_: &Php, text: &str) -> i64 {
    // SAFETY: the value holds a string.
    unsafe { parse_quantity(value::text(text).value.str_) }
}

/// Returns a setting's present value as a number.
pub fn number(_: &Php, name: &str) -> i64 {
    // SAFETY: the table holds pointers to entries, and each value is null or a string.
    unsafe {
        let value = find::<zend_ini_entry>((*globals()).ini_directives, name).map(|entry| entry.as_ref().value);
        value.filter(|value| !value.is_null()).map_or(0, |value| parse_quantity(value))
    }
}

/// # Safety
/// `string` is null, or a reference that the caller gives up.
unsafe fn release(string: *mut zend_string) {
    if !string.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { phasync_release_string(string) };
    }
}

/// Brings the engine's list of the settings that it is to restore into line with `entry`.
///
/// # Safety
/// `entry` is live, and some setting has been modified in this request, so that there is such a list.
unsafe fn note_modified(entry: *mut zend_ini_entry) {
    // SAFETY: the caller vouches for both. The list holds pointers.
    unsafe {
        let list = (*globals()).modified_ini_directives;
        if (*entry).modified != 0 {
            ffi::zend_hash_add(list, (*entry).name, &mut *borrowed(ffi::IS_PTR, entry));
        } else {
            ffi::zend_hash_del(list, (*entry).name);
        }
    }
}

struct Setting {
    entry: NonNull<zend_ini_entry>,
    value: *mut zend_string,
    original: *mut zend_string,
    on_modify: Option<OnModify>,
    modified: u8,
    was_modifiable: u8,
}

/// While it is in the engine, it holds what lies under it. It must not be dropped then.
pub struct Overlay {
    settings: Vec<Setting>,
    modules: Vec<(NonNull<zend_module_entry>, Box<[u8]>)>,
}

/// # Safety
/// `module` is live, and nothing else uses its globals meanwhile.
unsafe fn globals_of<'a>(module: NonNull<zend_module_entry>) -> &'a mut [u8] {
    // SAFETY: a module has that many bytes of globals.
    unsafe { std::slice::from_raw_parts_mut(module.as_ref().globals_ptr.cast(), module.as_ref().globals_size) }
}

impl Overlay {
    /// A copy of what is in the engine.
    pub fn new(_: &Php, plan: &Plan) -> Self {
        // SAFETY: entries and modules last as long as the process, and each value is null or a string.
        unsafe {
            let settings = plan.settings.iter().map(|(entry, value, on_modify)| {
                let value = value.as_ref().map_or(entry.as_ref().value, |value| value.zval().value.str_);
                if !value.is_null() {
                    std::mem::forget(Value::string(value));
                }
                let on_modify = on_modify.or(entry.as_ref().on_modify);
                Setting { entry: *entry, value, original: null_mut(), on_modify, modified: 0, was_modifiable: 0 }
            });
            let modules = plan.modules.iter().map(|module| (*module, Box::from(&*globals_of(*module))));
            Self { settings: settings.collect(), modules: modules.collect() }
        }
    }

    #[inline]
    pub fn exchange(&mut self, _: &Php) {
        // SAFETY: entries and modules last as long as the process. What points into their globals stays right.
        unsafe {
            for kept in &mut self.settings {
                let entry = kept.entry.as_mut();
                swap(&mut entry.value, &mut kept.value);
                swap(&mut entry.on_modify, &mut kept.on_modify);
                if entry.modified | kept.modified != 0 {
                    swap(&mut entry.orig_value, &mut kept.original);
                    swap(&mut entry.modified, &mut kept.modified);
                    swap(&mut entry.orig_modifiable, &mut kept.was_modifiable);
                    note_modified(entry);
                }
            }
            for (module, kept) in &mut self.modules {
                kept.swap_with_slice(globals_of(*module));
            }
        }
    }

    /// What each request does first, for the one that is in the engine. May start a session.
    /// A realm cannot use the session handler that the code outside has set.
    pub fn start_modules(php: &mut Php, plan: &Plan, keeps_handler: bool) {
        // SAFETY: the session's globals are a fresh copy.
        unsafe { phasync_session_share(keeps_handler) };
        Self::tell(php, plan, |module| module.request_startup_func);
    }

    /// Writes and closes the session.
    pub fn stop_modules(php: &mut Php, plan: &Plan) {
        Self::tell(php, plan, |module| module.request_shutdown_func);
    }

    fn tell(
        _: &mut Php,
        plan: &Plan,
        event: fn(&zend_module_entry) -> Option<unsafe extern "C" fn(c_int, c_int) -> c_int>,
    ) {
        for module in &plan.modules {
            // SAFETY: called as the engine would call it, on globals that are this request's alone.
            unsafe {
                if let Some(tell) = event(module.as_ref()) {
                    tell(module.as_ref().type_.into(), module.as_ref().module_number);
                }
            }
        }
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        for kept in self.settings.iter().filter(|_| value::may_release()) {
            // SAFETY: it has one reference to each. An entry whose change was refused has the same in both places.
            unsafe {
                release(kept.value);
                if kept.modified != 0 && kept.original != kept.value {
                    release(kept.original);
                }
            }
        }
    }
}
