//! A call of an internal function: its arguments and its result.

use std::ffi::CStr;
use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_execute_data};
use ext_php_rs::types::Zval;

use super::array::Array;
use super::exception::{self, Kind, Result, Thrown, throw_for_argument};
use super::frame::Frame;
use super::object::{Class, Closure, Object};
use super::php::Php;
use super::raw::{kind, phasync_separate_array};
use super::stream::{self, Stream};

unsafe extern "C" {
    fn phasync_parse_float(argument: *mut Zval, number: u32, value: *mut f64) -> bool;
    fn phasync_parse_int(argument: *mut Zval, number: u32, value: *mut i64) -> bool;
    fn phasync_to_int(value: *const Zval) -> i64;
    fn phasync_parse_string(argument: *mut Zval, number: u32, value: *mut *const ffi::zend_string) -> bool;
    fn phasync_assign_reference(reference: *mut Zval, value: *const Zval);
}

/// Turns a `fn(&mut Php, Call) -> Result<impl Returned>` into the handler of an internal function.
macro_rules! handler {
    ($function:path) => {
        $crate::engine::handler!(@ $function, false)
    };
    // It takes more arguments than it declares, as a function written in PHP does.
    ($function:path, lenient) => {
        $crate::engine::handler!(@ $function, true)
    };
    (@ $function:path, $lenient:literal) => {{
        extern "C" fn handler(frame: &mut ::ext_php_rs::zend::ExecuteData, result: &mut ::ext_php_rs::types::Zval) {
            $crate::engine::Call::serve(frame, result, $lenient, $function);
        }
        handler
    }};
}
pub(crate) use handler;

pub trait Returned {
    fn store(self, result: &mut Zval);
}

impl Returned for () {
    fn store(self, _: &mut Zval) {}
}

impl Returned for bool {
    fn store(self, result: &mut Zval) {
        result.set_bool(self);
    }
}

impl Returned for i64 {
    fn store(self, result: &mut Zval) {
        result.set_long(self);
    }
}

impl Returned for f64 {
    fn store(self, result: &mut Zval) {
        result.set_double(self);
    }
}

impl Returned for Zval {
    fn store(self, result: &mut Zval) {
        // The engine passes a null.
        std::mem::forget(std::mem::replace(result, self));
    }
}

impl Returned for Option<Closure> {
    fn store(self, result: &mut Zval) {
        if let Some(closure) = self {
            *result = closure.object().to_zval();
        }
    }
}

/// The frame of an internal function that is running. Arguments are numbered from 1, as in PHP's messages.
#[derive(Clone, Copy)]
pub struct Call<'a>(Frame<'a>);

impl<'a> Call<'a> {
    /// The body of `handler!`. Only the engine has a frame to pass, and only on its thread.
    #[inline]
    pub fn serve<R: Returned>(
        frame: &mut zend_execute_data,
        result: &mut Zval,
        is_lenient: bool,
        function: impl FnOnce(&mut Php, Call) -> Result<R>,
    ) {
        // SAFETY: the frame is that of the running internal function, and `function` cannot keep it.
        unsafe {
            let call = Call(Frame::new(NonNull::from(frame)));
            let declared = &call.0.function().common;
            if call.count() < declared.required_num_args || (call.count() > declared.num_args && !is_lenient) {
                ffi::zend_wrong_parameters_count_error(declared.required_num_args, declared.num_args);
            } else if let Ok(value) = function(&mut Php::assume(), call) {
                value.store(result);
            }
        }
    }

    /// None for a frame of PHP code.
    #[inline]
    pub fn of(frame: Frame<'a>) -> Option<Self> {
        frame.is_internal().then_some(Self(frame))
    }

    #[inline]
    pub fn frame(self) -> Frame<'a> {
        self.0
    }

    #[inline]
    pub fn count(self) -> u32 {
        self.0.argument_count()
    }

    /// None if it was not passed. May be a reference.
    #[inline]
    fn slot(self, number: u32) -> Option<*mut Zval> {
        let first = self.0.as_ptr().wrapping_add(1).cast::<Zval>();
        (1..=self.count()).contains(&number).then(|| first.wrapping_add(number as usize - 1))
    }

    /// Looks through a reference. Do not hold the result across a call into PHP: a reference can be assigned to.
    #[inline]
    pub(super) fn value(self, number: u32) -> Option<&'a Zval> {
        const IS_REFERENCE: u8 = ffi::IS_REFERENCE as u8;
        // SAFETY: the arguments follow the frame, which owns them.
        unsafe {
            let slot = &*self.slot(number)?;
            Some(if slot.u1.v.type_ == IS_REFERENCE { &(*slot.value.ref_).val } else { slot })
        }
    }

    pub fn is_null(self, number: u32) -> bool {
        self.value(number).is_none_or(Zval::is_null)
    }

    #[inline]
    pub fn this(self) -> Option<Object> {
        Object::of(&self.0.data().This)
    }

    /// A frame exists only on PHP's thread. This stays private: a borrow of it would not keep PHP code from running.
    fn php(&self) -> &Php {
        // SAFETY: the token has no size, and a shared one only proves the thread.
        unsafe { NonNull::dangling().as_ref() }
    }

    pub fn throw(self, kind: Kind, message: &str) -> Thrown {
        exception::throw(self.php(), kind, message)
    }

    pub fn wrong_type(self, number: u32, expected: &str) -> Thrown {
        if exception::check().is_err() {
            return Thrown;
        }
        let given = match self.value(number) {
            Some(value) if value.is_resource() => "a closed or other resource".into(),
            // SAFETY: the engine names every type with a C string.
            Some(value) => unsafe { CStr::from_ptr(ffi::zend_zval_type_name(value)) }.to_string_lossy(),
            None => "nothing".into(),
        };
        throw_for_argument(self.php(), Kind::Type, number, &format!("must be {expected}, {given} given"))
    }

    /// A conversion may raise a deprecation, and so run an error handler.
    pub fn int(self, _: &mut Php, number: u32) -> Result<i64> {
        let mut value = 0;
        // SAFETY: the argument is live.
        let parsed = self.slot(number).is_some_and(|slot| unsafe { phasync_parse_int(slot, number, &mut value) });
        if parsed { Ok(value) } else { Err(self.wrong_type(number, "of type int")) }
    }

    /// A conversion may run PHP code.
    pub fn text(self, _: &mut Php, number: u32) -> Result<Vec<u8>> {
        let mut text = std::ptr::null();
        // SAFETY: the argument is live, and holds the string by then.
        unsafe {
            let parsed = self.slot(number).is_some_and(|slot| phasync_parse_string(slot, number, &mut text));
            if parsed { Ok(super::raw::bytes(text).to_vec()) } else { Err(self.wrong_type(number, "of type string")) }
        }
    }

    fn duration(self, number: u32, default: f64, expected: &str) -> Result<f64> {
        let mut value = default;
        // SAFETY: the argument is live.
        if self.slot(number).is_some_and(|slot| !unsafe { phasync_parse_float(slot, number, &mut value) }) {
            return Err(self.wrong_type(number, expected));
        }
        if value >= 0.0 {
            return Ok(value);
        }
        Err(throw_for_argument(self.php(), Kind::Value, number, "must be a number of seconds that is 0 or more"))
    }

    pub fn seconds(self, _: &mut Php, number: u32, default: f64) -> Result<f64> {
        self.duration(number, default, "of type float")
    }

    /// In seconds. `f64::MAX` if it is null or was not passed.
    pub fn timeout(self, _: &mut Php, number: u32) -> Result<f64> {
        if self.is_null(number) { Ok(f64::MAX) } else { self.duration(number, f64::MAX, "of type ?float") }
    }

    #[inline]
    pub fn object(self, number: u32) -> Option<Object> {
        Object::of(self.value(number)?)
    }

    pub fn optional_closure(self, number: u32) -> Result<Option<Closure>> {
        if self.is_null(number) { Ok(None) } else { self.closure(number).map(Some) }
    }

    pub fn closure(self, number: u32) -> Result<Closure> {
        self.object(number).and_then(Closure::new).ok_or_else(|| self.wrong_type(number, "of type Closure"))
    }

    #[inline]
    pub fn stream<'p>(self, php: &'p Php, number: u32) -> Option<Stream<'p>>
    where
        'a: 'p,
    {
        Stream::of(php, self.value(number)?)
    }

    /// The stream that the argument is a filter of.
    pub fn filtered_stream<'p>(self, php: &'p Php, number: u32) -> Option<Stream<'p>>
    where
        'a: 'p,
    {
        Stream::of_filter(php, self.value(number)?)
    }

    /// Returns a stream argument's descriptor. A TLS stream moves what it has decrypted into the buffer, and a userland
    /// wrapper runs PHP code.
    pub fn descriptor(self, php: &mut Php, number: u32) -> Option<RawFd> {
        stream::descriptor(php, self.value(number)?)
    }

    /// Returns true if the argument is a path with no wrapper in front of it.
    pub fn is_plain_path(self, number: u32) -> bool {
        let path = self.value(number).and_then(Zval::zend_str);
        path.is_some_and(|path| !path.as_bytes().windows(3).any(|part| part == b"://"))
    }

    /// Makes the argument of another module's function an integer, as that would. May run an error handler.
    /// None if it is missing, or if that function will refuse it.
    pub fn coerce_int(self, _: &mut Php, number: u32) -> Option<i64> {
        let (slot, mut value) = (self.slot(number)?, 0);
        // SAFETY: the frame owns the argument.
        unsafe {
            if !phasync_parse_int(slot, number, &mut value) {
                return None;
            }
            drop(slot.replace(super::value::int(value)));
        }
        Some(value)
    }

    /// Calls another method, in lower case, of the class that declares this one. It passes over what overrides that.
    pub fn call_sibling<const N: usize>(self, _: &mut Php, name: &str, mut arguments: [Zval; N]) -> Result<Zval> {
        let mut result = Zval::new();
        // SAFETY: a method has a class, whose table holds pointers to functions. The engine copies the arguments.
        unsafe {
            if let Some((class, this)) = self.0.function().common.scope.as_ref().zip(self.this())
                && let Some(method) = super::raw::find(&class.function_table, name)
            {
                let (count, none) = (N as u32, std::ptr::null_mut());
                ffi::zend_call_known_function(
                    method.as_ptr(),
                    this.as_ptr(),
                    this.class(),
                    &mut result,
                    count,
                    arguments.as_mut_ptr(),
                    none,
                );
            }
        }
        exception::check().map(|()| result)
    }

    /// Returns true if an argument names a wrapper, and none is an object, whose state other code could reach.
    pub fn has_url_and_no_object(self) -> bool {
        let arguments = || (1..=self.count()).filter_map(|number| self.value(number));
        let is_url = |text: &[u8]| memchr::memmem::find(text, b"://").is_some();
        arguments().filter_map(Zval::zend_str).any(|text| is_url(text.as_bytes())) && !arguments().any(Zval::is_object)
    }

    /// What a parameter of type int would make of the argument, if it took it. Runs nothing. 0 if it is missing.
    pub fn as_int(self, number: u32) -> i64 {
        let scalar = self.value(number).filter(|value| kind(value) <= ffi::IS_STRING);
        // SAFETY: the argument is live.
        scalar.map_or(0, |value| unsafe { phasync_to_int(value) })
    }

    /// Changes the call's own copy of an argument that was passed by value.
    pub fn replace_argument(self, _: &mut Php, number: u32, value: Zval) {
        if let Some(slot) = self.slot(number).filter(|_| self.reference(number).is_none()) {
            // SAFETY: the frame owns the argument.
            drop(unsafe { slot.replace(value) });
        }
    }

    /// A copy of the argument if it is an array.
    pub fn array(self, number: u32) -> Option<Array> {
        Array::of(self.value(number)?)
    }

    /// None unless the argument was passed by reference.
    fn reference(self, number: u32) -> Option<*mut Zval> {
        // SAFETY: the frame owns its arguments.
        self.slot(number).filter(|slot| unsafe { (**slot).is_reference() })
    }

    /// Assigns to an argument that was passed by reference.
    pub fn assign(self, _: &mut Php, number: u32, array: &Array) {
        if let Some(reference) = self.reference(number) {
            // SAFETY: the argument is a reference, and the shim copies the value.
            unsafe { phasync_assign_reference(reference, array.zval()) };
        }
    }

    /// What is in those among the first arguments that were passed by reference.
    pub fn reference_types(self) -> [ReferenceType; 4] {
        [1, 2, 3, 4].map(|number| ReferenceType::of(self.reference(number).and(self.value(number))))
    }

    /// Restores the types of by-reference arguments that other code may have assigned to, since the function relies on them.
    /// Each array is the call's alone afterwards.
    pub fn restore_references(self, _: &mut Php, types: [ReferenceType; 4]) {
        for (number, wanted) in (1..).zip(types).filter(|(_, wanted)| *wanted != ReferenceType::Other) {
            let Some(reference) = self.reference(number) else { continue };
            // SAFETY: the frame holds the reference, and no borrow of its value lasts across a destructor.
            unsafe {
                let value = &raw mut (*(*reference).value.ref_).val;
                // A destructor may assign again.
                while ReferenceType::of(value.as_ref()) != wanted {
                    let blank = if wanted == ReferenceType::Array { Zval::new_array() } else { super::value::int(0) };
                    drop(value.replace(blank));
                }
                if wanted == ReferenceType::Array {
                    phasync_separate_array(value);
                }
            }
        }
    }

    /// A copy of the options of the stream context that the call uses. While it lives, a change to
    /// the context leaves the old values, into which C code may point, where they are.
    pub fn context_options(self) -> Option<Array> {
        // SAFETY: the arguments are live, and so is a context that a resource or the engine has.
        unsafe {
            let context = |number| stream::resource(&*self.slot(number)?, |it| it == ffi::php_le_stream_context());
            let given = (1..=self.count()).rev().find_map(context);
            Array::of(&given.or(NonNull::new(ffi::file_globals.default_context))?.as_ref().options)
        }
    }

    /// The class of Throwable that the argument names. May autoload.
    pub fn throwable_class(self, _: &mut Php, number: u32) -> Result<Class> {
        let name = self.value(number).filter(|name| name.is_string());
        let name = name.ok_or_else(|| self.wrong_type(number, "of type string"))?;
        // SAFETY: `name` is a string that the frame owns, and the engine gives null or a class.
        let class = unsafe {
            NonNull::new(ffi::zend_lookup_class(name.value.str_)).filter(|class| {
                class.as_ptr() == ffi::zend_ce_throwable
                    || ffi::instanceof_function_slow(class.as_ptr(), ffi::zend_ce_throwable)
            })
        };
        exception::check()?;
        class
            .map(Class)
            .ok_or_else(|| throw_for_argument(self.php(), Kind::Value, number, "must name a class of Throwable"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReferenceType {
    Array,
    Int,
    Other,
}

impl ReferenceType {
    fn of(value: Option<&Zval>) -> Self {
        match value {
            Some(value) if value.is_array() => Self::Array,
            Some(value) if value.is_long() => Self::Int,
            _ => Self::Other,
        }
    }
}
