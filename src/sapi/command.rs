//! Keeps the settings of php.ini that are meant for pages from stopping `phasync serve` itself.
//!
//! The command is started again with `-d phasync.limit_pages_only=1` before any PHP code has run. With that, the module's
//! start-up moves each of `FOR_PAGES` aside, and `config` puts it in force for each page. No script can ask for the
//! restart, and it is given only to a command that the limits could not have kept from lifting them.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{Access, access};

use super::raw::config as raw;
use crate::engine::Php;
use crate::engine::settings::{self, Setting};

const SWITCH: &CStr = c"phasync.limit_pages_only";
const XDEBUG_START: &CStr = c"xdebug.start_with_request";

/// Each setting, and the one that holds its value for pages.
const FOR_PAGES: [(&CStr, &CStr); 4] = [
    (c"open_basedir", c"phasync.page_open_basedir"),
    (c"disable_functions", c"phasync.page_disable_functions"),
    (c"auto_prepend_file", c"phasync.page_auto_prepend_file"),
    (c"auto_append_file", c"phasync.page_auto_append_file"),
];

const fn setting(name: &'static CStr) -> Setting {
    Setting { name, default: c"", at_run_time: false, apply: |_, _| Ok(()) }
}

const SETTINGS: &[Setting] = &[
    Setting { default: c"0", ..setting(SWITCH) },
    setting(FOR_PAGES[0].1),
    setting(FOR_PAGES[1].1),
    setting(FOR_PAGES[2].1),
    setting(FOR_PAGES[3].1),
];

/// Call it at module start-up, which is before PHP removes the disabled functions.
pub fn start(php: &mut Php, module_number: i32) {
    settings::register(SETTINGS, module_number);
    let switch = settings::get(&SWITCH.to_string_lossy()).and_then(|value| settings::as_switch(&value));
    if switch != Some(true) || !settings::is_command_line() {
        return;
    }
    for (name, of_pages) in FOR_PAGES {
        let value = raw::setting(php, name).to_vec();
        if !value.is_empty() {
            raw::set_for_process(php, of_pages, &value);
            raw::set_for_process(php, name, b"");
        }
    }
}

/// Call it as a request starts. It does not return if the command is started again.
pub fn start_request(php: &mut Php) {
    let words = raw::command_line(php);
    let [script, command, arguments @ ..] = &words[..] else { return };
    let script = Path::new(OsStr::from_bytes(script));
    if command != b"serve" || !script.ends_with("phasync") || !settings::is_command_line() {
        return;
    }
    let is_limited = FOR_PAGES.iter().any(|(name, _)| !raw::setting(php, name).is_empty());
    if is_limited && !raw::is_configured(php, SWITCH) && may_lift_limits(php, script) {
        restart();
    }
    // Xdebug's sessions and profiles are for the pages, and the pool has this setting as it was.
    if raw::is_setting(php, XDEBUG_START.to_bytes()) && names_directory(arguments) {
        raw::set_for_process(php, XDEBUG_START, b"no");
    }
}

/// The word after a flag may be its value, so such a word counts only if there is no other.
fn names_directory(arguments: &[Vec<u8>]) -> bool {
    let follows_flag =
        |index: usize| index > 0 && arguments[index - 1].starts_with(b"-") && !arguments[index - 1].contains(&b'=');
    let plain = (0..arguments.len()).filter(|index| !arguments[*index].starts_with(b"-"));
    let (doubtful, certain): (Vec<_>, Vec<_>) = plain.partition(|index| follows_flag(*index));
    let operands = if certain.is_empty() { doubtful } else { certain };
    operands.into_iter().any(|index| Path::new(OsStr::from_bytes(&arguments[index])).is_dir())
}

/// Returns false if a script could gain by planting a file of that name.
fn may_lift_limits(php: &Php, script: &Path) -> bool {
    if raw::has_function(php, "pcntl_exec") {
        return true;
    }
    if !raw::setting(php, c"open_basedir").is_empty() {
        return !raw::is_within_basedir(php, script.as_os_str().as_bytes());
    }
    // Root could as well rewrite php.ini. An owner could make its file writable.
    let user = rustix::process::geteuid().as_raw();
    let is_out_of_reach = |path: &Path| {
        std::fs::metadata(path).is_ok_and(|it| it.uid() != user) && access(path, Access::WRITE_OK).is_err()
    };
    user == 0 || script.ancestors().take(2).all(is_out_of_reach)
}

/// If it fails, the command goes on under its limits, and says what it lacks.
fn restart() {
    let (Ok(line), Ok(binary)) = (std::fs::read("/proc/self/cmdline"), std::env::current_exe()) else { return };
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|byte| *byte == 0).skip(1).map(OsStr::from_bytes);
    _ = Command::new(binary).arg(format!("-d{}=1", SWITCH.to_string_lossy())).args(words).exec();
}

/// Puts back the settings that were set aside, at the module start-up of a PHP that runs nothing but pages.
pub fn bind_process(php: &mut Php) {
    for (name, of_pages) in FOR_PAGES {
        let value = raw::setting(php, of_pages).to_vec();
        if !value.is_empty() {
            raw::set_for_process(php, name, &value);
            raw::set_for_process(php, of_pages, b"");
        }
    }
}

/// Gives the running request the values that were set aside. Removing the disabled functions is up to its isolation.
pub fn bind_page(php: &mut Php) {
    for (name, of_pages) in FOR_PAGES {
        raw::copy_for_request(php, of_pages, name);
    }
}
