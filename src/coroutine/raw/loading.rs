//! What the engine is half way through loading, and the hooks at which others would use it.

use std::cell::Cell;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, HashTable, zend_class_entry, zend_string};

use super::lazy;
use crate::engine::autoload::{self, Lookup};
use crate::engine::census::{self, Handle};
use crate::engine::code::Code;
use crate::engine::entry::Entry;
use crate::engine::exception::{self, Kind, throw};
use crate::engine::frame::Frame;
use crate::engine::hash;
use crate::engine::raw::{Resolve, USER, bytes, entries, globals, phasync_is_instance, values, zend_resolve_path};
use crate::engine::value::Value;
use crate::engine::{Class, Global, Php, data};

unsafe extern "C" {
    fn phasync_forget_cached_class(class: *mut zend_class_entry);
}

/// Each may wait.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// Gets the name in lower case. False keeps the autoloaders from being called.
    pub before_autoload: fn(&mut Php, &[u8]) -> bool,
    /// Gets the real path. True if it has waited.
    pub before_require_once: fn(&mut Php, &[u8]) -> bool,
}

static HOOKS: Global<Cell<Option<Hooks>>> = Global::new(Cell::new(None));
static RESOLVE: Global<Cell<Option<Resolve>>> = Global::new(Cell::new(None));

/// Call it at start-up.
pub fn observe(php: &Php, hooks: Hooks) {
    HOOKS.set(php, Some(hooks));
    autoload::wrap(php, load);
    RESOLVE.set(php, None);
}

/// Call it as each request starts. The first is the earliest moment at which this can go around OPcache's hook.
pub fn install(php: &Php) {
    if RESOLVE.get(php).is_none() {
        // SAFETY: no PHP code is running, and `resolve` calls the function that it replaces.
        RESOLVE.set(php, Some(unsafe { (&raw mut zend_resolve_path).replace(resolve) }));
    }
}

fn load(php: &mut Php, lookup: &Lookup) -> Option<Class> {
    // SAFETY: the frame is below this call.
    let site = unsafe { Frame::current() }.and_then(Code::of).filter(|site| site.declares_class());
    // SAFETY: the engine frees no class while code that declares or uses it is running.
    let has =
        |class: *mut zend_class_entry, flags| unsafe { class.as_ref() }.is_some_and(|it| it.ce_flags & flags != 0);
    let anonymous = site.filter(|site| site.opcode() == ffi::ZEND_DECLARE_ANON_CLASS).and_then(Code::declared_key);
    let anonymous = anonymous.map(autoload::class).filter(|class| !has(*class, ffi::ZEND_ACC_LINKED));
    let is_free = (HOOKS.get(php)?.before_autoload)(php, lookup.lowercase());
    // As in the engine, only a class that is being declared may use one that is not finished.
    let nearly = site.map_or(0, |_| ffi::ZEND_ACC_NEARLY_LINKED);
    let class = match lookup.declared() {
        _ if exception::check().is_err() => None,
        None if is_free => lookup.proceed(php),
        found => found.filter(|class| has(class.as_ptr(), ffi::ZEND_ACC_LINKED | nearly)),
    };
    // The engine would link it a second time.
    if anonymous.is_some_and(|class| has(class, ffi::ZEND_ACC_LINKED)) && exception::check().is_ok() {
        throw(php, Kind::Error, "Another coroutine has declared this anonymous class meanwhile: load its parent first");
        return None;
    }
    class
}

unsafe extern "C" fn resolve(name: *mut zend_string) -> *mut zend_string {
    // SAFETY: the engine calls this on its thread with a live string, and the previous one as it would have.
    unsafe {
        let php = &mut Php::assume();
        let (Some(previous), Some(hooks)) = (RESOLVE.get(php), HOOKS.get(php)) else { return null_mut() };
        let path = previous(name);
        let site = Frame::current().and_then(Code::of);
        if path.is_null()
            || !site.is_some_and(|site| site.opcode() == ffi::ZEND_INCLUDE_OR_EVAL && site.includes_once())
        {
            return path;
        }
        let held = Value::string(name);
        if !(hooks.before_require_once)(php, bytes(path)) && exception::check().is_ok() {
            return path;
        }
        ffi::ext_php_rs_zend_string_release(path);
        // OPcache remembers the last file that it has resolved.
        if exception::check().is_ok() { previous(held.zval().value.str_) } else { null_mut() }
    }
}

/// The classes that the running stack has called the autoloader for, in lower case.
pub fn autoloading(_: &Php) -> impl Iterator<Item = &[u8]> {
    // SAFETY: the table is null or live, and has strings for keys.
    unsafe {
        (*globals()).in_autoload.as_ref().into_iter().flat_map(|table| entries(table)).map(|(key, _)| bytes(key.name))
    }
}

/// The engine's table of those, while its stack is not running.
pub struct Autoloads(*mut HashTable);

impl Autoloads {
    pub fn take(_: &Php) -> Self {
        // SAFETY: the engine makes a new table when it needs one.
        Self(unsafe { (&raw mut (*globals()).in_autoload).replace(null_mut()) })
    }

    pub fn put(self, _: &Php) {
        // SAFETY: the table is null or is this one's alone, and the engine's has only names.
        unsafe { hash::free((&raw mut (*globals()).in_autoload).replace(self.0)) };
    }
}

pub enum Unfinished<'a> {
    /// A class that is being linked, under this name in lower case.
    Class(&'a [u8]),
    /// By require_once or include_once.
    File(&'a [u8]),
    /// A lazy object, whose initializer is running.
    Object(Handle),
}

/// What `frame` is in the middle of.
pub fn unfinished<'a>(_: &Php, frame: Frame<'a>) -> impl Iterator<Item = Unfinished<'a>> + use<'a> {
    let script = Code::of(frame).filter(|_| frame.is_script());
    let class = script.filter(|code| code.opcode() != ffi::ZEND_DECLARE_ANON_CLASS).and_then(Code::declared_key);
    let file = script.filter(|_| Entry::of(frame) == Entry::IncludedOnce);
    // SAFETY: a script owns its name.
    let file = file.map(|_| Unfinished::File(unsafe { bytes(frame.function().op_array.filename) }));
    [class.map(Unfinished::Class), file, lazy::initialized_by(frame).map(Unfinished::Object)].into_iter().flatten()
}

/// A hidden class is not found, so a use of it calls the autoloader. One that has objects stays as it is.
pub fn set_class_hidden(php: &Php, lowercase: &[u8], is_hidden: bool) {
    // It keeps its place in the table, under a key that starts with a null byte, as those of undeclared classes do.
    let (shown, hidden) = (data::string(php, [lowercase]), data::string(php, [b"\0\0", lowercase]));
    let (from, to) = if is_hidden { (shown, hidden) } else { (hidden, shown) };
    // SAFETY: the table holds pointers to classes, each at the start of its bucket. It takes a reference to the key.
    unsafe {
        let table = (*globals()).class_table;
        let entry = ffi::zend_hash_find(table, from.value.str_);
        let Some(class) = entry.as_ref().map(|entry| entry.value.ce) else { return };
        let mut objects = (1..census::top(php)).filter_map(census::object);
        let is_linked = (*class).ce_flags & ffi::ZEND_ACC_LINKED != 0;
        if !(is_hidden && is_linked && objects.any(|object| phasync_is_instance(object, class))) {
            ffi::zend_hash_set_bucket_key(table, entry.cast(), to.value.str_);
            phasync_forget_cached_class(class);
        }
    }
}

fn included_files() -> *mut HashTable {
    // SAFETY: only the address is taken.
    unsafe { &raw mut (*globals()).included_files }
}

pub fn is_included(_: &Php, path: &[u8]) -> bool {
    // SAFETY: the table is live, and the path outlives the call.
    unsafe { !ffi::zend_hash_str_find(included_files(), path.as_ptr().cast(), path.len()).is_null() }
}

pub fn forget_included(_: &Php, path: &[u8]) {
    // SAFETY: the table is live and holds no values, and the path outlives the call.
    unsafe { ffi::zend_hash_str_del(included_files(), path.as_ptr().cast(), path.len()) };
}

/// Returns true if a named class or function is of that file.
pub fn has_declared(_: &Php, file: &[u8]) -> bool {
    // SAFETY: the tables hold pointers to functions and to classes, and those of PHP code have a file.
    unsafe {
        let mut functions = values((*globals()).function_table).map(|function| &*function.value.func);
        let classes = entries((*globals()).class_table).filter(|(key, _)| !bytes(key.name).starts_with(b"\0"));
        let mut named =
            classes.map(|(_, class)| &*class.value.ce).filter(|it| it.ce_flags & ffi::ZEND_ACC_ANON_CLASS == 0);
        functions.any(|function| function.type_ == USER && bytes(function.op_array.filename) == file)
            || named.any(|class| class.type_ as u8 == USER && bytes(class.info.user.filename) == file)
    }
}
