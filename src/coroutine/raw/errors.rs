//! How errors are dealt with: the error handlers, the setting `error_reporting`, and whether libxml collects its own.

use std::ffi::{c_int, c_void};

use ext_php_rs::ffi::{self, zend_stack, zend_string};
use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::raw::{globals, slice};
use crate::engine::record::View;
use crate::engine::value::Value;

#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq)]
struct XmlMode {
    handler: usize,
    error_size: usize,
    free_error: usize,
}

unsafe extern "C" {
    fn zend_stack_push(stack: *mut zend_stack, element: *const c_void) -> c_int;
    safe fn phasync_read_xml_mode(mode: &mut XmlMode);
    fn phasync_set_xml_mode(mode: &XmlMode);
    safe fn phasync_reporting_setting() -> *mut zend_string;
    fn phasync_set_reporting_setting(value: *mut zend_string);
    safe fn phasync_inherited_levels() -> c_int;
}

/// A copy of what the engine had.
pub struct ErrorSettings {
    /// Each with its levels, the one in force last. One that is unset, or is running, is undefined.
    handlers: Vec<(Value, c_int)>,
    reporting: Option<Value>,
    /// Without the effect of `@`.
    levels: i32,
    xml: XmlMode,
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

fn xml_mode() -> XmlMode {
    let mut mode = XmlMode::default();
    phasync_read_xml_mode(&mut mode);
    mode
}

impl ErrorSettings {
    pub fn copy(_: &Php) -> Self {
        let reporting = Some(phasync_reporting_setting()).filter(|value| !value.is_null());
        // SAFETY: nothing changes the handlers or the setting meanwhile.
        unsafe {
            let handlers = engines_handlers().map(|(handler, levels)| (Value::exact_copy(handler), levels)).collect();
            let reporting = reporting.map(|value| Value::string(value));
            Self { handlers, reporting, levels: phasync_inherited_levels(), xml: xml_mode() }
        }
    }

    /// Returns a copy with the same `error_reporting`, and nothing else.
    pub fn without_handlers(&self) -> Self {
        let mut none = Zval::new();
        none.u1.type_info = ffi::IS_UNDEF;
        let reporting = self.reporting.as_ref().map(|value| Value::exact_copy(value.zval()));
        Self { handlers: vec![(Value::new(none), 0)], reporting, levels: self.levels, xml: XmlMode::default() }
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
        self.xml != XmlMode::default()
    }

    pub fn is_in_force(&self, _: &Php) -> bool {
        // SAFETY: nothing changes the handlers meanwhile.
        let (mut engines, mut own) = (unsafe { engines_handlers() }, self.handlers.iter());
        let agrees = |(handler, levels): (&Zval, c_int)| {
            // SAFETY: every variant of the union is plain data.
            let is_unset = unsafe { handler.u1.type_info } == ffi::IS_UNDEF;
            own.next().is_some_and(|own| is_same(handler, own.0.zval()) && (is_unset || levels == own.1))
        };
        engines.all(agrees)
            && own.len() == 0
            && self.reporting() == phasync_reporting_setting()
            && self.xml == xml_mode()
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
            phasync_set_reporting_setting(self.reporting());
            phasync_set_xml_mode(&self.xml);
        }
    }
}
