//! Each realm's instance of the modules' globals.
//!
//! A module that can be built thread-safe keeps its request's state in those globals. So a realm gets them as a new
//! thread would, by GINIT and the handlers of the settings, and the module's RINIT and RSHUTDOWN are called for it.

use std::ffi::{CStr, c_int};
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_ini_entry, zend_module_entry};

use super::opcache;
use crate::engine::raw::{globals, pointers};
use crate::engine::{Php, quietly, settings};
use crate::isolate::ini;

/// These keep caches for the whole process in their globals, or state in statics. Their request's state moves field by
/// field: with a coroutine, an isolate or a page. `session` and `zlib` move whole, with any page.
const SHARED: [&str; 24] = [
    "core",
    "standard",
    "date",
    "pcre",
    "spl",
    "json",
    "random",
    "filter",
    "session",
    "zlib",
    "mbstring",
    "intl",
    "soap",
    "openssl",
    "sockets",
    "posix",
    "pcntl",
    "mysqli",
    "mysqlnd",
    "pdo_mysql",
    "readline",
    "zend opcache",
    "xdebug",
    "phasync",
];
/// In libxml's globals, the entity loader follows the context, the unfinished message and the list of errors.
const LIBXML_LOADER: usize = 40;

/// Bytes of a module's globals.
#[derive(Clone)]
struct Part {
    place: NonNull<u8>,
    /// As they were before any request.
    pristine: Box<[u8]>,
    module: Option<NonNull<zend_module_entry>>,
    /// Whether it is all of them. They then last from one realm to the next, as from one request to the next.
    is_whole: bool,
}

impl Part {
    /// # Safety
    /// `place` has that many bytes for as long as the process runs.
    unsafe fn new(
        place: NonNull<u8>,
        length: usize,
        module: Option<NonNull<zend_module_entry>>,
        is_whole: bool,
    ) -> Self {
        // SAFETY: the caller vouches for the bytes.
        Self { place, pristine: unsafe { std::slice::from_raw_parts(place.as_ptr(), length) }.into(), module, is_whole }
    }
}

pub struct Pristine(Vec<Part>);

impl Pristine {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// For start-up.
    pub fn copy(_: &Php) -> Self {
        // What FFI has preloaded is in the globals that the process started with.
        let has_preloaded =
            ["ffi.preload", "opcache.preload"].iter().any(|name| settings::get(name).is_some_and(|it| !it.is_empty()));
        // SAFETY: the table holds pointers to modules, which last as long as the process, and have globals of that size.
        unsafe {
            let parts =
                pointers::<zend_module_entry>(&raw const ffi::module_registry).into_iter().filter_map(|pointer| {
                    let module = pointer.as_ref();
                    let name = CStr::from_ptr(module.name).to_string_lossy().to_ascii_lowercase();
                    let has_request_state = module.request_startup_func.is_some()
                        || module.request_shutdown_func.is_some()
                        || module.post_deactivate_func.is_some();
                    let is_own = has_request_state && !SHARED.contains(&&*name) && !(name == "ffi" && has_preloaded);
                    // APCu declares no globals. All that it does for a request is to forget the time.
                    if name == "apcu" && module.globals_size == 0 {
                        return Some(Part::new(NonNull::dangling(), 0, Some(pointer), true));
                    }
                    let place = NonNull::new(module.globals_ptr.cast::<u8>()).filter(|_| is_own)?;
                    let start = if name == "libxml" { LIBXML_LOADER } else { 0 };
                    Some(Part::new(
                        place.add(start),
                        module.globals_size.checked_sub(start)?,
                        Some(pointer),
                        start == 0,
                    ))
                });
            Self(parts.collect())
        }
    }
}

pub struct Modules(Vec<Part>);

/// While it is in the engine, it holds the worker's.
pub struct Instances {
    bytes: Box<[u8]>,
    is_constructed: bool,
    /// From RINIT until the request is over.
    pub are_started: bool,
}

impl Modules {
    /// Outside any realm.
    pub fn new(php: &Php, pristine: &Pristine) -> Self {
        // SAFETY: the flag is one byte of OPcache's globals.
        let flag = opcache::flag_of_request(php).map(|place| unsafe { Part::new(place, 1, None, false) });
        let modules = Self(pristine.0.iter().cloned().chain(flag).collect());
        ini::MODULES_OF_REALMS.replace(php, modules.whole().map(|module| module.module_number).collect());
        modules
    }

    fn all(&self, is_meant: fn(&Part) -> bool) -> impl DoubleEndedIterator<Item = &zend_module_entry> {
        // SAFETY: a module lasts as long as the process.
        self.0
            .iter()
            .filter(move |part| is_meant(part))
            .filter_map(|part| part.module.map(|module| unsafe { module.as_ref() }))
    }

    fn whole(&self) -> impl DoubleEndedIterator<Item = &zend_module_entry> {
        self.all(|part| part.is_whole)
    }

    /// For a new realm: those of an earlier one, or else new ones.
    pub fn instances(&self, earlier: Option<Instances>) -> Instances {
        let Some(mut instances) = earlier else {
            let bytes = self.0.iter().flat_map(|part| part.pristine.iter().copied()).collect();
            return Instances { bytes, is_constructed: false, are_started: false };
        };
        self.renew(&mut instances);
        instances
    }

    /// For those that are not in the engine, before another request.
    pub fn renew(&self, instances: &mut Instances) {
        for (part, bytes) in instances.parts(self).filter(|(part, _)| !part.is_whole) {
            bytes.copy_from_slice(&part.pristine);
        }
    }

    /// For the running realm, as are the next two.
    pub fn start_request(&self, _: &mut Php) {
        for module in self.whole() {
            // SAFETY: called as the engine would call it, on globals that are this realm's alone.
            module.request_startup_func.map(|start| unsafe { start(module.type_.into(), module.module_number) });
        }
    }

    pub fn end_request(&self, _: &mut Php) {
        for module in self.all(|_| true).rev() {
            // SAFETY: as above. That of libxml only releases the entity loader.
            module.request_shutdown_func.map(|end| unsafe { end(module.type_.into(), module.module_number) });
        }
    }

    pub fn after_request(&self, _: &mut Php) {
        for module in self.whole().rev() {
            // SAFETY: as above.
            module.post_deactivate_func.map(|finish| unsafe { finish() });
        }
    }
}

impl Instances {
    #[inline]
    fn parts<'a>(&'a mut self, modules: &'a Modules) -> impl Iterator<Item = (&'a Part, &'a mut [u8])> {
        let mut rest = &mut self.bytes[..];
        modules.0.iter().map_while(move |part| Some((part, rest.split_off_mut(..part.pristine.len())?)))
    }

    #[inline]
    pub fn exchange(&mut self, _: &Php, modules: &Modules) {
        for (part, kept) in self.parts(modules) {
            // SAFETY: the place has that many bytes. What points into them is used only while they are in that place.
            kept.swap_with_slice(unsafe { std::slice::from_raw_parts_mut(part.place.as_ptr(), kept.len()) });
        }
    }

    /// For those that are in the engine. Does nothing after the first time.
    pub fn construct(&mut self, php: &Php, modules: &Modules) {
        if std::mem::replace(&mut self.is_constructed, true) {
            return;
        }
        let stage = ffi::ZEND_INI_STAGE_STARTUP as c_int;
        // SAFETY: as the engine starts a thread: the constructor, and then each handler with its setting's value.
        quietly(php, || unsafe {
            let settings = pointers::<zend_ini_entry>((*globals()).ini_directives);
            for module in modules.whole() {
                let Some(construct) = module.globals_ctor else { continue };
                construct(module.globals_ptr);
                for entry in settings.iter().filter(|entry| entry.as_ref().module_number == module.module_number) {
                    let zend_ini_entry { on_modify, value, mh_arg1, mh_arg2, mh_arg3, .. } = *entry.as_ptr();
                    on_modify.map(|on_modify| on_modify(entry.as_ptr(), value, mh_arg1, mh_arg2, mh_arg3, stage));
                }
            }
        });
    }
}
