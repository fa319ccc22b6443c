//! The globals of others that the soap module changes for the length of a fetch.
//!
//! It allows URLs, forbids entities, and gives libxml a stream context with the client's credentials.

use std::mem::ManuallyDrop;

use ext_php_rs::ffi::core_globals;
use ext_php_rs::types::Zval;

use crate::engine::value::Value;
use crate::engine::{Php, stream};
use crate::hooks::raw::library;

library! {
    static LIBXML: Libxml;
    /// It moves the values, and counts no reference.
    switch_context: c"php_libxml_switch_context" unsafe extern "C" fn(*const Zval, *mut Zval),
    disable_entity_loader: c"php_libxml_disable_entity_loader" unsafe extern "C" fn(bool) -> bool,
}

/// Their values at one time.
pub struct Globals {
    allows_urls: bool,
    forbids_entities: bool,
    context: Option<Value>,
}

impl Globals {
    /// None without libxml.
    pub fn read(php: &Php) -> Option<Self> {
        let libxml = LIBXML.as_ref()?;
        // SAFETY: both are plain globals, used on PHP's thread.
        unsafe {
            let forbids_entities = (libxml.disable_entity_loader)(true);
            (libxml.disable_entity_loader)(forbids_entities);
            let allows_urls = (&raw const core_globals.allow_url_fopen).read();
            Some(Self { allows_urls, forbids_entities, context: stream::libxml_context(php) })
        }
    }

    /// Runs `wait` with the globals as they were at that time.
    pub fn restored_for<T>(&self, php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
        let Some(libxml) = LIBXML.as_ref() else { return wait(php) };
        let address = |context: &Option<Value>| context.as_ref().and_then(|context| context.zval().resource());
        let is_switched = address(&stream::libxml_context(php)) != address(&self.context);
        let mut own_context = ManuallyDrop::new(Zval::new());
        // SAFETY: all are used on PHP's thread. libxml gets a reference of its own for the wait, and whatever it has
        // afterwards is released. The module's context is only moved out and back.
        unsafe {
            if is_switched {
                let outer = self.context.as_ref().map_or_else(undefined, |context| context.zval().shallow_clone());
                (libxml.switch_context)(&*ManuallyDrop::new(outer), &mut *own_context);
            }
            let allows_urls = (&raw mut core_globals.allow_url_fopen).replace(self.allows_urls);
            let forbids_entities = (libxml.disable_entity_loader)(self.forbids_entities);
            let result = wait(php);
            (libxml.disable_entity_loader)(forbids_entities);
            (&raw mut core_globals.allow_url_fopen).write(allows_urls);
            if is_switched {
                let mut outer = Zval::new();
                (libxml.switch_context)(&*own_context, &mut outer);
            }
            result
        }
    }
}

fn undefined() -> Zval {
    let mut value = Zval::new();
    value.u1.type_info = ext_php_rs::ffi::IS_UNDEF;
    value
}
