//! How errors are dealt with: the error handlers, the setting `error_reporting`, and whether libxml collects its own.

use std::ffi::c_int;

use ext_php_rs::ffi::{self, zend_stack_push, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::foreign::modules;
use crate::engine::raw::{allocate, borrowed, copy_string, free, globals, reporting_setting, slice};
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::engine::{Php, exception};

/// That of libxml_use_internal_errors(), while it is on.
#[derive(Clone, Copy, PartialEq)]
#[allow(unpredictable_function_pointer_comparisons)]
struct XmlMode {
    handler: usize,
    error_size: usize,
    free_error: ffi::llist_dtor_func_t,
}

/// A copy of what the engine had.
pub struct ErrorSettings {
    /// Each with its levels, the one in force last. One that is unset, or is running, is undefined.
    handlers: Vec<(Value, c_int)>,
    reporting: Option<Value>,
    /// Without the effect of `@`.
    levels: i32,
    xml: Option<XmlMode>,
}

/// # Safety
/// The result is dropped before the engine's handlers change.
unsafe fn engines_handlers<'a>() -> impl Iterator<Item = (&'a Zval, c_int)> {
    // SAFETY: the two stacks hold values and their levels.
    unsafe {
        let engine = &*globals();
        let (handlers, levels) = (&engine.user_error_handlers, &engine.user_error_handlers_error_reporting);
        let earlier = slice(handlers.elements.cast::<Zval>(), handlers.top as usize).iter();
        let earlier = earlier.zip(slice(levels.elements.cast::<c_int>(), levels.top as usize).iter().copied());
        earlier.chain([(&engine.user_error_handler, engine.user_error_handler_error_reporting)])
    }
}

fn is_same(first: &Zval, second: &Zval) -> bool {
    // SAFETY: every variant of both unions is plain data, and a handler that is set points to something.
    unsafe {
        first.u1.type_info == second.u1.type_info
            && (first.u1.type_info == ffi::IS_UNDEF || first.value.ptr == second.value.ptr)
    }
}

fn xml_mode(php: &Php) -> Option<XmlMode> {
    // SAFETY: libxml's list is null or live, and the function gives the place of this thread's handler.
    unsafe {
        let errors = (*modules(php).libxml).errors.as_ref()?;
        Some(XmlMode { handler: *modules(php).xml_handler?(), error_size: errors.size, free_error: errors.dtor })
    }
}

fn set_xml_mode(php: &Php, mode: Option<XmlMode>) {
    let Some(handler) = modules(php).xml_handler else { return };
    // SAFETY: as above. The module owns its list, on PHP's heap.
    unsafe {
        let errors = &mut (*modules(php).libxml).errors;
        match mode {
            Some(mode) if errors.is_null() => {
                (*handler(), *errors) = (mode.handler, allocate(php, 1));
                ffi::zend_llist_init(*errors, mode.error_size, mode.free_error, 0);
            }
            None if !errors.is_null() => {
                *handler() = 0;
                ffi::zend_llist_destroy(*errors);
                free(std::mem::take(errors));
            }
            _ => {}
        }
    }
}

fn reporting(php: &Php) -> *mut zend_string {
    // SAFETY: the entry is live.
    unsafe { (*reporting_setting(php)).value }
}

/// Sets it as error_reporting() does. The setting has a reference of its own to each value but the original.
///
/// # Safety
/// `value` is null or live.
unsafe fn set_reporting(php: &Php, value: *mut zend_string) {
    // SAFETY: the entry is live. The engine frees its table of changed settings at the end of the request.
    unsafe {
        let setting = reporting_setting(php);
        let is_counted = move |value: *mut zend_string| !value.is_null() && value != (*setting).orig_value;
        if (*setting).value == value {
            return;
        }
        if (*setting).modified == 0 {
            let changed = &mut (*globals()).modified_ini_directives;
            if changed.is_null() {
                *changed = allocate(php, 1);
                ffi::_zend_hash_init(*changed, 8, None, false);
            }
            ffi::zend_hash_add(*changed, (*setting).name, &mut *borrowed(ffi::IS_PTR, setting));
            ((*setting).orig_value, (*setting).orig_modifiable) = ((*setting).value, (*setting).modifiable);
            (*setting).modified = 1;
        } else if is_counted((*setting).value) {
            ffi::ext_php_rs_zend_string_release((*setting).value);
        }
        (*setting).value = if is_counted(value) { copy_string(value) } else { value };
    }
}

impl ErrorSettings {
    pub fn copy(php: &Php) -> Self {
        let reporting = Some(reporting(php)).filter(|value| !value.is_null());
        // SAFETY: nothing changes the handlers or the setting meanwhile.
        unsafe {
            let handlers = engines_handlers().map(|(handler, levels)| (Value::exact_copy(handler), levels)).collect();
            let reporting = reporting.map(|value| Value::string(value));
            Self { handlers, reporting, levels: exception::inherited_levels(php), xml: xml_mode(php) }
        }
    }

    /// Returns a copy with the same `error_reporting`, and nothing else.
    pub fn without_handlers(&self) -> Self {
        let mut none = Zval::new();
        none.u1.type_info = ffi::IS_UNDEF;
        let reporting = self.reporting.as_ref().map(|value| Value::exact_copy(value.zval()));
        Self { handlers: vec![(Value::new(none), 0)], reporting, levels: self.levels, xml: None }
    }

    fn reporting(&self) -> *mut zend_string {
        // SAFETY: it is a string.
        self.reporting.as_ref().map_or(std::ptr::null_mut(), |value| unsafe { value.zval().value.str_ })
    }

    /// Returns the levels that are reported. Each Fiber has its own word for them, which `replace` leaves alone.
    pub fn levels(&self) -> i32 {
        self.levels
    }

    pub fn handlers(&self) -> impl Iterator<Item = View<'_>> {
        self.handlers.iter().map(|(handler, _)| handler.view())
    }

    pub fn into_handlers(self) -> impl Iterator<Item = Value> {
        self.handlers.into_iter().map(|(handler, _)| handler)
    }

    pub fn has_handlers(&self) -> bool {
        self.handlers().any(View::is_counted)
    }

    /// If this is true, the engine can get an error of libxml's that no function has been called for.
    pub fn collects_xml_errors(&self) -> bool {
        self.xml.is_some()
    }

    pub fn is_in_force(&self, php: &Php) -> bool {
        // SAFETY: nothing changes the handlers meanwhile.
        let (mut engines, mut own) = (unsafe { engines_handlers() }, self.handlers.iter());
        let agrees = |(handler, levels): (&Zval, c_int)| {
            // SAFETY: every variant of the union is plain data.
            let is_unset = unsafe { handler.u1.type_info } == ffi::IS_UNDEF;
            own.next().is_some_and(|own| is_same(handler, own.0.zval()) && (is_unset || levels == own.1))
        };
        engines.all(agrees) && own.len() == 0 && self.reporting() == reporting(php) && self.xml == xml_mode(php)
    }

    /// Returns true if the engine has let go of one of its handlers.
    pub fn outlasts_engines(&self, _: &Php) -> bool {
        // SAFETY: nothing changes the handlers meanwhile.
        let mut engines = unsafe { engines_handlers() };
        !self.handlers.iter().all(|own| engines.next().is_some_and(|(handler, _)| is_same(handler, own.0.zval())))
    }

    /// Puts it in the place of `previous`, which must be in force. Runs no PHP code.
    pub fn replace(&self, php: &Php, previous: &Self) {
        debug_assert!(previous.is_in_force(php));
        // SAFETY: the engine gives up a reference to each of its handlers, which `previous` holds too, and gets one to
        // each of these.
        unsafe {
            for (handler, _) in engines_handlers().filter(|(handler, _)| View::new(handler).is_counted()) {
                (*handler.value.counted).gc.refcount -= 1;
            }
            let engine = globals();
            (*engine).user_error_handlers.top = 0;
            (*engine).user_error_handlers_error_reporting.top = 0;
            for (index, (handler, levels)) in self.handlers.iter().enumerate() {
                let handler = std::mem::ManuallyDrop::new(Value::exact_copy(handler.zval()));
                if index + 1 < self.handlers.len() {
                    zend_stack_push(&raw mut (*engine).user_error_handlers, std::ptr::from_ref(handler.zval()).cast());
                    zend_stack_push(
                        &raw mut (*engine).user_error_handlers_error_reporting,
                        (&raw const *levels).cast(),
                    );
                } else {
                    (&raw mut (*engine).user_error_handler).copy_from(handler.zval(), 1);
                    (*engine).user_error_handler_error_reporting = *levels;
                }
            }
            set_reporting(php, self.reporting());
            set_xml_mode(php, self.xml);
        }
    }
}
