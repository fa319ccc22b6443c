//! The engine's settings and its INI parser.

use std::ffi::{CStr, CString, c_int, c_void};

use ext_php_rs::ffi::{self, core_globals, sapi_globals, zend_file_handle, zend_ini_entry};
use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::raw::{self, bytes, c_string, c_text, find, globals};

const BY_DIRECTORY: c_int = ffi::PHP_INI_PERDIR as c_int;

unsafe extern "C" {
    fn realpath_cache_clean();
}

pub struct Directive {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
}

/// The plain entries of an INI text, and whether it has no syntax error. `name` is for PHP's message.
pub fn parse_ini(php: &mut Php, name: &[u8], text: &[u8]) -> (Vec<Directive>, bool) {
    #[derive(Default)]
    struct Parsed {
        directives: Vec<Directive>,
        /// True after a `[PATH=]` or a `[HOST=]`. As in php.ini, nothing after those is for all scripts.
        is_in_section: bool,
    }
    unsafe extern "C" fn found(name: *mut Zval, value: *mut Zval, _: *mut Zval, kind: c_int, all: *mut c_void) {
        // SAFETY: the parser passes back the record below, with a string for the name, and null or one for the value.
        unsafe {
            let (all, name) = (&mut *all.cast::<Parsed>(), bytes((*name).value.str_));
            if kind == ffi::ZEND_INI_PARSER_SECTION as c_int {
                let starts_with = |word: &[u8; 4]| name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(word));
                all.is_in_section |= starts_with(b"PATH") || starts_with(b"HOST");
            } else if kind == ffi::ZEND_INI_PARSER_ENTRY as c_int && !value.is_null() && !all.is_in_section {
                all.directives.push(Directive { name: name.into(), value: bytes((*value).value.str_).into() });
            }
        }
    }
    let (mut all, name) = (Parsed::default(), CString::new(name).unwrap_or_default());
    // SAFETY: the handle is plain data, copies the name, and takes over the buffer. `found` is called only meanwhile.
    unsafe {
        let mut file: zend_file_handle = std::mem::zeroed();
        ffi::zend_stream_init_filename(&mut file, name.as_ptr());
        // The scanner reads that far past the end.
        (file.buf, file.len) = (raw::allocate(php, text.len() + ffi::ZEND_MMAP_AHEAD as usize), text.len());
        file.buf.copy_from(text.as_ptr().cast(), text.len());
        let is_whole = ffi::zend_parse_ini_file(&mut file, true, 0, Some(found), (&raw mut all).cast()) == 0;
        ffi::zend_destroy_file_handle(&mut file);
        (all.directives, is_whole)
    }
}

fn entry(name: &[u8]) -> Option<*mut zend_ini_entry> {
    // SAFETY: the table of directives holds pointers to entries.
    unsafe { find((*globals()).ini_directives, str::from_utf8(name).ok()?).map(|entry| entry.as_ptr()) }
}

pub fn is_setting(_: &Php, name: &[u8]) -> bool {
    entry(name).is_some()
}

/// Empty if there is no such setting.
pub fn setting<'a>(_: &'a Php, name: &CStr) -> &'a [u8] {
    // SAFETY: an entry owns its value, which cannot change while `Php` is borrowed.
    entry(name.to_bytes()).map_or(b"", |entry| unsafe { bytes((*entry).value) })
}

/// Returns true if php.ini or `-d` names it.
pub fn is_configured(_: &Php, name: &CStr) -> bool {
    // SAFETY: the name outlives the call.
    !unsafe { ffi::cfg_get_entry(name.as_ptr(), name.count_bytes()) }.is_null()
}

pub fn user_file_seconds(_: &Php) -> u64 {
    // SAFETY: it reads a global, on PHP's thread.
    unsafe { core_globals.user_ini_cache_ttl }.max(0) as u64
}

pub fn activate_sections(_: &mut Php, host: &[u8], directory: &[u8]) {
    // SAFETY: each text ends with a zero, and outlives the call. PHP writes to the path as it walks down that.
    unsafe {
        if i64::from(ffi::php_ini_has_per_host_config()) != 0 && !host.starts_with(b"/") {
            let name = [&host.to_ascii_lowercase()[..], b"\0"].concat();
            // PHP would take a setting that has the host's name for a section, and read its string as an array.
            let section = ffi::cfg_get_entry(name.as_ptr().cast(), host.len()).as_ref().and_then(Zval::array);
            if section.is_some_and(|section| section.u.flags & ffi::HASH_FLAG_PACKED == 0) {
                ffi::php_ini_activate_per_host_config(name.as_ptr().cast(), host.len());
            }
        }
        if i64::from(ffi::php_ini_has_per_dir_config()) != 0 {
            let mut path = [directory, b"/\0"].concat();
            ffi::php_ini_activate_per_dir_config(path.as_mut_ptr().cast(), directory.len() + 1);
        }
    }
}

/// PHP ignores it unless a directory may change that setting.
pub fn set_for_directory(_: &mut Php, Directive { name, value }: &Directive) {
    if let Some(entry) = entry(name) {
        let stage = ffi::ZEND_INI_STAGE_HTACCESS as c_int;
        // SAFETY: the entry is live, and the engine copies the value.
        unsafe {
            ffi::zend_alter_ini_entry_chars((*entry).name, value.as_ptr().cast(), value.len(), BY_DIRECTORY, stage)
        };
    }
}

/// Changes the value that each request starts with. For a setting that no request has modified.
pub fn set_for_process(_: &mut Php, name: &CStr, value: &[u8]) {
    if let Some(entry) = entry(name.to_bytes()) {
        let (value, stage) = (raw::permanent_string(value), ffi::ZEND_INI_STAGE_STARTUP as c_int);
        // SAFETY: the entry is live, and its handler is called as the engine would call it.
        unsafe {
            let zend_ini_entry { on_modify, mh_arg1, mh_arg2, mh_arg3, .. } = *entry;
            if on_modify.is_none_or(|apply| apply(entry, value, mh_arg1, mh_arg2, mh_arg3, stage) == 0) {
                (*entry).value = value;
            }
        }
    }
}

/// Gives `to` the value of `from` for this request, unless that is empty.
pub fn copy_for_request(_: &mut Php, from: &CStr, to: &CStr) {
    // SAFETY: both entries are live, and the engine takes a reference to the value.
    unsafe {
        if let Some(value) = entry(from.to_bytes()).map(|from| (*from).value).filter(|value| !bytes(*value).is_empty())
            && let Some(to) = entry(to.to_bytes())
        {
            ffi::zend_alter_ini_entry_ex((*to).name, value, BY_DIRECTORY, ffi::ZEND_INI_STAGE_ACTIVATE as c_int, true);
        }
    }
}

/// Turns the cache of real paths off for the process, if the request has an `open_basedir`, as PHP does: a cached path
/// could lead through a link that has been moved since.
pub fn guard_basedir(php: &mut Php) {
    // SAFETY: the first setting is null or a C string, and the second writes to an integer.
    unsafe {
        if !c_text(core_globals.open_basedir).is_empty()
            && let Some(limit) = raw::global_of_setting::<i64>(php, "realpath_cache_size")
            && limit.replace(0) != 0
        {
            realpath_cache_clean();
        }
    }
}

/// Has `ffi.enable` mean what it does under a web server.
pub fn restrict_ffi(_: &mut Php) {
    /// The start of the module's globals. On the command line, `preload` allows FFI to any script.
    #[repr(C)]
    struct Globals {
        restriction: c_int,
        is_cli: bool,
    }
    // SAFETY: the table holds pointers to modules.
    unsafe {
        if let Some(module) = find::<ffi::zend_module_entry>(&raw const ffi::module_registry, "ffi") {
            (*module.as_ref().globals_ptr.cast::<Globals>()).is_cli = false;
        }
    }
}

/// The real path of the script that PHP was started with, and that script's arguments. Empty if there is no script.
pub fn command_line(_: &Php) -> Vec<Vec<u8>> {
    // SAFETY: the path is null or a C string, and there are that many arguments.
    unsafe {
        let request = &raw const sapi_globals.request_info;
        let (script, arguments) =
            (c_text((*request).path_translated), raw::slice((*request).argv, (*request).argc as usize));
        match arguments.split_first().filter(|_| script.starts_with(b"/")) {
            Some((_, rest)) => {
                [script].into_iter().chain(rest.iter().map(|word| c_text(*word))).map(Vec::from).collect()
            }
            None => Vec::new(),
        }
    }
}

pub fn has_function(_: &Php, name: &str) -> bool {
    // SAFETY: the table holds pointers, and the one that is found is not followed.
    unsafe { find::<c_void>((*globals()).function_table, name).is_some() }
}

pub fn is_within_basedir(_: &Php, path: &[u8]) -> bool {
    // SAFETY: the path outlives the call.
    CString::new(path).map_or(true, |path| unsafe { ffi::php_check_open_basedir_ex(path.as_ptr(), 0) } == 0)
}

/// Writes to the error log of the running request.
pub fn log(_: &mut Php, message: &str) {
    // SAFETY: the message outlives the call.
    unsafe { ffi::php_log_err_with_severity(c_string(message).as_ptr(), libc::LOG_WARNING) }
}
