//! The settings that a page starts with, beyond those of its process.
//!
//! They are changed as PHP-FPM changes them, so the engine lists them as modified and restores them with the request.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::command;
use super::raw::config::{self as raw, Directive};
use crate::engine::Php;
use crate::runtime::state;

/// The entry of a page's `$server` array that holds INI lines. It must be left out of `$_SERVER`.
pub const PHP_VALUE: &str = "PHP_VALUE";

/// Both caches start again at this size.
const MAX_CACHED: usize = 4096;

struct UserFiles {
    root: PathBuf,
    read_at: Instant,
    directives: Rc<[Directive]>,
}

state! {
    /// What the `.user.ini` files say for the scripts of a directory.
    #[until(ProcessEnd)]
    static USER_FILES: RefCell<BTreeMap<Vec<u8>, UserFiles>> = RefCell::new(BTreeMap::new());
    /// Each text of `PHP_VALUE`, parsed.
    #[until(ProcessEnd)]
    static VALUES: RefCell<BTreeMap<Vec<u8>, Rc<[Directive]>>> = RefCell::new(BTreeMap::new());
}

/// Applies, in this order: what the command has set aside for pages, php.ini's `[HOST=]` and `[PATH=]` sections,
/// `values`, and the `.user.ini` files from `root` down to the script. Nothing later overrides a section.
///
/// Call it from the SAPI's `activate` callback, which is before PHP parses a form and before the modules' RINIT.
/// `script` is an absolute path, `host` is `SERVER_NAME`, and `values` is the entry `PHP_VALUE` or empty.
pub fn apply(php: &mut Php, script: &[u8], root: &[u8], host: &[u8], values: &[u8]) {
    let directory = Path::new(OsStr::from_bytes(script)).parent().unwrap_or(Path::new("/"));
    // A file's `${name}` must not depend on the page that happens to read it first, so both are parsed before any change.
    let of_server = (!values.is_empty()).then(|| parsed_values(php, values));
    let of_files = user_files(php, Path::new(OsStr::from_bytes(root)), directory);
    command::bind_page(php);
    raw::activate_sections(php, host, directory.as_os_str().as_bytes());
    for directive in of_server.iter().chain(&of_files).flat_map(|directives| directives.iter()) {
        raw::set_for_directory(php, directive);
    }
    raw::guard_basedir(php);
    raw::restrict_ffi(php);
}

fn parsed_values(php: &mut Php, text: &[u8]) -> Rc<[Directive]> {
    if let Some(known) = VALUES.borrow(php).get(text) {
        return known.clone();
    }
    let directives: Rc<[Directive]> = parse(php, Path::new(PHP_VALUE), text).into();
    remember(&mut VALUES.borrow_mut(php), text, directives.clone());
    directives
}

fn remember<T>(cache: &mut BTreeMap<Vec<u8>, T>, key: &[u8], value: T) {
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(key.to_vec(), value);
}

/// None if `user_ini.filename` is empty.
fn user_files(php: &mut Php, root: &Path, directory: &Path) -> Option<Rc<[Directive]>> {
    let key = directory.as_os_str().as_bytes();
    let lifetime = Duration::from_secs(raw::user_file_seconds(php));
    if let Some(known) = USER_FILES.borrow(php).get(key)
        && known.root.as_os_str() == root.as_os_str()
        && known.read_at.elapsed() < lifetime
    {
        return Some(known.directives.clone());
    }
    let name = raw::setting(php, c"user_ini.filename").to_vec();
    if name.is_empty() {
        return None;
    }
    let folders: Vec<&Path> =
        directory.ancestors().take_while(|folder| *folder == directory || folder.starts_with(root)).collect();
    let mut directives: Vec<Directive> = Vec::new();
    for path in folders.iter().rev().map(|folder| folder.join(OsStr::from_bytes(&name))) {
        for directive in read(php, &path) {
            // Only the last value is applied, so a subdirectory can widen its parent's `open_basedir`.
            match directives.iter_mut().find(|earlier| earlier.name == directive.name) {
                Some(earlier) => *earlier = directive,
                None => directives.push(directive),
            }
        }
    }
    let directives: Rc<[Directive]> = directives.into();
    let files = UserFiles { root: root.into(), read_at: Instant::now(), directives: directives.clone() };
    remember(&mut USER_FILES.borrow_mut(php), key, files);
    Some(directives)
}

fn read(php: &mut Php, path: &Path) -> Vec<Directive> {
    if !path.is_file() {
        return Vec::new();
    }
    match std::fs::read(path) {
        Ok(content) => parse(php, path, &as_utf8(content)),
        Err(error) => {
            raw::log(php, &format!("phasync: Cannot read {}, so its settings do not apply: {error}", path.display()));
            Vec::new()
        }
    }
}

fn parse(php: &mut Php, name: &Path, text: &[u8]) -> Vec<Directive> {
    let (mut directives, is_whole) = raw::parse_ini(php, name.as_os_str().as_bytes(), text);
    if !is_whole {
        raw::log(
            php,
            &format!("phasync: {} has a syntax error, and the settings after it do not apply", name.display()),
        );
    }
    for directive in &mut directives {
        trim(&mut directive.name);
        trim(&mut directive.value);
        if !raw::is_setting(php, &directive.name) {
            directive.name.make_ascii_lowercase();
        }
        if directive.value.windows(3).any(|three| three == b" # ") {
            let (file, setting) = (name.display(), String::from_utf8_lossy(&directive.name));
            raw::log(
                php,
                &format!("phasync: In {file}, the # is part of the value of {setting}. A comment starts with ;"),
            );
        }
    }
    directives
}

/// A line that is pasted from a web page may have no-break spaces around its `=`, which PHP's parser keeps.
fn trim(text: &mut Vec<u8>) {
    const NO_BREAK_SPACE: char = '\u{a0}';
    if let Ok(whole) = str::from_utf8(text)
        && (whole.starts_with(NO_BREAK_SPACE) || whole.ends_with(NO_BREAK_SPACE))
    {
        *text = whole.trim().into();
    }
}

/// Windows saves "Unicode" text as UTF-16, of which PHP's parser would read nothing.
fn as_utf8(content: Vec<u8>) -> Vec<u8> {
    let unit: fn([u8; 2]) -> u16 = match content[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return content,
    };
    let units: Vec<u16> = content[2..].chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
    String::from_utf16_lossy(&units).into_bytes()
}
