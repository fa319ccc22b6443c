//! INI settings: the extension's own, and a look at those of others.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};

use ext_php_rs::ffi::{self, zend_ini_entry, zend_string};
use ext_php_rs::flags::IniEntryPermission;
use ext_php_rs::zend::IniEntryDef;

use super::php::{Global, Php};
use super::raw::{bytes, c_string, find, globals, report};
use super::value;

type OnModify =
    unsafe extern "C" fn(*mut zend_ini_entry, *mut zend_string, *mut c_void, *mut c_void, *mut c_void, c_int) -> c_int;

/// Takes a new value, or says what is wrong with it.
pub type Apply = fn(&Php, &str) -> Result<(), String>;

pub struct Setting {
    pub name: &'static CStr,
    pub default: &'static CStr,
    /// True if ini_set() may change it.
    pub at_run_time: bool,
    pub apply: Apply,
}

/// # Safety
/// `value` is null or a live engine string.
unsafe fn text(value: *const zend_string) -> String {
    // SAFETY: the caller vouches for the string.
    String::from_utf8_lossy(unsafe { bytes(value) }).trim().to_ascii_lowercase()
}

pub fn register(settings: &'static [Setting], module: i32) {
    unsafe extern "C" fn on_modify(
        _: *mut zend_ini_entry,
        value: *mut zend_string,
        setting: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        _: c_int,
    ) -> c_int {
        // SAFETY: the engine passes, on its thread, the new value and the first argument that `register` stored.
        let (php, setting, value) = unsafe { (&mut Php::assume(), &*setting.cast::<Setting>(), text(value)) };
        let Err(problem) = (setting.apply)(php, &value) else { return 0 };
        report(php, ffi::E_WARNING, &c_string(&format!("{} {problem}", setting.name.to_string_lossy())));
        -1
    }
    let entries = settings.iter().map(|setting| {
        let permission = if setting.at_run_time { IniEntryPermission::All } else { IniEntryPermission::System };
        let mut entry = IniEntryDef::new(setting.name, setting.default, permission);
        entry.on_modify = Some(on_modify);
        entry.mh_arg1 = std::ptr::from_ref(setting).cast_mut().cast();
        entry
    });
    IniEntryDef::register(entries.chain([IniEntryDef::end()]).collect::<Vec<_>>().leak(), module);
}

/// php.ini turns On, yes and true into "1" and their opposites into "". ini_set() and quotes do not.
pub fn as_switch(value: &str) -> Option<bool> {
    match value {
        "1" | "on" | "yes" | "true" => Some(true),
        "" | "0" | "off" | "no" | "false" | "none" => Some(false),
        _ => None,
    }
}

fn entry(name: &str) -> Option<std::ptr::NonNull<zend_ini_entry>> {
    // SAFETY: the table of directives holds pointers to entries.
    unsafe { find((*globals()).ini_directives, name) }
}

/// In lower case. None if no module has such a setting.
pub fn get(name: &str) -> Option<String> {
    // SAFETY: an entry owns its value.
    entry(name).map(|entry| unsafe { text(entry.as_ref().value) })
}

/// Has the module that owns a numeric setting work with `value`. ini_get() gives what it did before.
pub fn tell_owner(_: &mut Php, name: &str, value: i64) {
    let Some(entry) = entry(name).map(std::ptr::NonNull::as_ptr) else { return };
    let text = value::text(&value.to_string());
    // SAFETY: called as the engine would call it, with a live string. A numeric setting does not keep that.
    unsafe {
        let zend_ini_entry { on_modify, mh_arg1, mh_arg2, mh_arg3, .. } = *entry;
        if let Some(on_modify) = on_modify {
            on_modify(entry, text.value.str_, mh_arg1, mh_arg2, mh_arg3, ffi::ZEND_INI_STAGE_RUNTIME as c_int);
        }
    }
}

/// Has `changed` hear of each value that another module's setting takes. For one setting, at start-up.
pub fn observe(php: &Php, name: &str, changed: fn(&str)) {
    type Observed = (OnModify, fn(&str));
    static OBSERVED: Global<Cell<Option<Observed>>> = Global::new(Cell::new(None));
    unsafe extern "C" fn on_modify(
        entry: *mut zend_ini_entry,
        value: *mut zend_string,
        a: *mut c_void,
        b: *mut c_void,
        c: *mut c_void,
        stage: c_int,
    ) -> c_int {
        // SAFETY: the engine changes a setting on its thread.
        let Some((original, changed)) = OBSERVED.get(&unsafe { Php::assume() }) else { return -1 };
        // SAFETY: called as the engine would have called it.
        let status = unsafe { original(entry, value, a, b, c, stage) };
        if status == 0 {
            // SAFETY: the engine passes null or a live string.
            changed(&unsafe { text(value) });
        }
        status
    }
    let Some(mut entry) = entry(name) else { return };
    // SAFETY: start-up has one thread, and `on_modify` calls the function that it replaces.
    let entry = unsafe { entry.as_mut() };
    if let Some(original) = entry.on_modify {
        OBSERVED.set(php, Some((original, changed)));
        entry.on_modify = Some(on_modify);
    }
}

/// Returns true if OPcache reads `opcache.enable_cli` in this kind of process.
pub fn is_command_line() -> bool {
    // SAFETY: every SAPI has a static name.
    let name = unsafe { CStr::from_ptr(ext_php_rs::zend::SapiModule::get().name) };
    name == c"cli" || name == c"phpdbg"
}

/// Keeps OPcache from loading files that it cached under another value of the setting `name`.
/// Call it at module start-up, when only the configured text of another module's setting is known.
pub fn separate_cached_code_by(name: &CStr) {
    unsafe extern "C" {
        fn zend_add_system_entropy(
            module: *const c_char,
            hook: *const c_char,
            data: *const c_char,
            size: usize,
        ) -> c_int;
    }
    let mut value = std::ptr::null_mut();
    // SAFETY: a configured value is a C string that lives as long as the process.
    unsafe {
        if ffi::cfg_get_string(name.as_ptr(), &mut value) == 0 {
            zend_add_system_entropy(c"phasync".as_ptr(), name.as_ptr(), value, CStr::from_ptr(value).count_bytes());
        }
    }
}
