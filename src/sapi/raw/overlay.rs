//! INI settings, and the globals of whole modules, that lie over the engine's while one request runs.
//!
//! A setting goes with the global that its handler writes to, so an exchange calls no handler. Those of the session
//! module would refuse while a session is open.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::mem::swap;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_ini_entry, zend_module_entry, zend_string};

use crate::engine::Php;
use crate::engine::presence::{Presence, Seat};
use crate::engine::raw::{self, borrowed, c_text, find, globals, pointers};
use crate::engine::value::{self, Value};

type OnModify =
    unsafe extern "C" fn(*mut zend_ini_entry, *mut zend_string, *mut c_void, *mut c_void, *mut c_void, c_int) -> c_int;

unsafe extern "C" {
    fn phasync_session_share(globals: *mut c_void, keeps_handler: bool);
}

static SEAT: Seat = Seat::new(Cell::new(false));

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
            let Some(module) = find::<zend_module_entry>(&raw const ffi::module_registry, name) else { return };
            let all = pointers::<zend_ini_entry>((*globals()).ini_directives).into_iter();
            let own = all.filter(|entry| entry.as_ref().module_number == module.as_ref().module_number);
            self.settings.extend(own.map(|entry| (entry, None, None)));
            self.modules.push(module);
        }
    }

    /// With None, each request starts from the value outside it. The setting's handler is not called for `value`.
    pub fn add_setting(&mut self, php: &Php, name: &str, value: Option<&str>) {
        let (entry, value) = (raw::setting(php, name).and_then(NonNull::new), value.map(value::text).map(Value::new));
        self.settings.extend(entry.map(|entry| (entry, value, None)));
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
        self.add_setting(php, name, Some(value));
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
        let quantity = ffi::zend_ini_parse_quantity(text, &mut error);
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
pub fn number(php: &Php, name: &str) -> i64 {
    // SAFETY: the entry is live, and its value is null or a string.
    unsafe {
        let value = raw::setting(php, name).map(|entry| (*entry).value);
        value.filter(|value| !value.is_null()).map_or(0, |value| parse_quantity(value))
    }
}

/// # Safety
/// `string` is null, or a reference that the caller gives up.
unsafe fn release(string: *mut zend_string) {
    if !string.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { ffi::ext_php_rs_zend_string_release(string) };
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

/// While it is in the engine, it holds what lies under it. A drop then leaks that.
pub struct Overlay {
    presence: Presence,
    /// Until then, the modules' globals only borrow what those outside the request hold.
    are_modules_started: bool,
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
            let (settings, modules) = (settings.collect(), modules.collect());
            Self { presence: Presence::default(), are_modules_started: false, settings, modules }
        }
    }

    #[inline]
    pub fn exchange(&mut self, php: &Php) {
        self.presence.toggle(php, &SEAT);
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
    pub fn start_modules(_: &mut Php, overlay: &RefCell<Self>, keeps_handler: bool) {
        assert!(!std::mem::replace(&mut overlay.borrow_mut().are_modules_started, true));
        for module in Self::started_modules(overlay) {
            // SAFETY: called as the engine would call it, on globals that are a fresh copy.
            unsafe {
                if c_text(module.name) == b"session" {
                    phasync_session_share(module.globals_ptr, keeps_handler);
                }
                module.request_startup_func.map(|start| start(module.type_.into(), module.module_number));
            }
        }
    }

    /// Writes and closes the session. Does nothing if a fatal error has kept the modules from starting.
    pub fn stop_modules(_: &mut Php, overlay: &RefCell<Self>) {
        for module in Self::started_modules(overlay) {
            // SAFETY: called as the engine would call it, on globals that are this request's alone.
            module.request_shutdown_func.map(|stop| unsafe { stop(module.type_.into(), module.module_number) });
        }
    }

    /// It is not borrowed between two of them, since a module's code may wait.
    fn started_modules(overlay: &RefCell<Self>) -> impl Iterator<Item = &zend_module_entry> {
        (0..).map_while(|index| {
            let overlay = overlay.borrow();
            let (module, _) =
                overlay.modules.get(index).filter(|_| overlay.are_modules_started && overlay.presence.is_in())?;
            // SAFETY: a module lasts as long as the process.
            Some(unsafe { module.as_ref() })
        })
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        for kept in self.settings.iter().filter(|_| value::may_release() && !self.presence.is_in()) {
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
