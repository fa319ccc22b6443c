//! A call of an internal function: its arguments and its result.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_execute_data};
use ext_php_rs::types::Zval;

use super::exception::{Kind, throw_for_argument};
use super::frame::Frame;
use super::stream::Stream;
use super::{Array, Class, Closure, Object, Result, Thrown, exception};

unsafe extern "C" {
    fn phasync_argument(call: *mut zend_execute_data, number: u32) -> *mut Zval;
    fn phasync_this(call: *mut zend_execute_data) -> *mut ffi::zend_object;
    fn phasync_parse_float(argument: *mut Zval, number: u32, value: *mut f64) -> bool;
    fn phasync_parse_int(argument: *mut Zval, number: u32, value: *mut i64) -> bool;
    fn phasync_type_name(value: *const Zval) -> *const c_char;
    fn phasync_assign_argument(call: *mut zend_execute_data, number: u32, value: *const Zval);
    fn phasync_reference_type(call: *mut zend_execute_data, number: u32) -> u8;
    fn phasync_restore_reference(call: *mut zend_execute_data, number: u32, kind: u8);
    fn phasync_context_options(call: *mut zend_execute_data) -> *const Zval;
    fn phasync_find_class(name: *const Zval) -> *mut ffi::zend_class_entry;
}

/// Turns a `fn(Call) -> Result<impl Returned>` into the handler of an internal function.
macro_rules! handler {
    ($function:path) => {{
        extern "C" fn handler(frame: &mut ::ext_php_rs::zend::ExecuteData, result: &mut ::ext_php_rs::types::Zval) {
            $crate::zend::Call::serve(frame, result, $function);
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
        *result = self;
    }
}

impl Returned for Option<Closure> {
    fn store(self, result: &mut Zval) {
        if let Some(closure) = self {
            // SAFETY: the object is live, and `set_object` takes a reference of its own.
            result.set_object(unsafe { &mut *closure.object().as_ptr() });
        }
    }
}

/// The frame of an internal function that is running. Arguments are numbered from 1, as in PHP's messages.
#[derive(Clone, Copy)]
pub struct Call(pub(super) NonNull<zend_execute_data>);

impl Call {
    pub fn serve<R: Returned>(frame: &mut zend_execute_data, result: &mut Zval, function: fn(Call) -> Result<R>) {
        let call = Call(NonNull::from(frame));
        // SAFETY: the frame of an internal function has that function.
        let (least, most) = unsafe {
            ((*(*call.0.as_ptr()).func).common.required_num_args, (*(*call.0.as_ptr()).func).common.num_args)
        };
        if !(least..=most).contains(&call.count()) {
            // SAFETY: throws for the running function.
            unsafe { ffi::zend_wrong_parameters_count_error(least, most) };
        } else if let Ok(value) = function(call) {
            value.store(result);
        }
    }

    pub fn frame(self) -> Frame {
        Frame(self.0)
    }

    pub fn count(self) -> u32 {
        self.frame().argument_count()
    }

    /// Null if it was not passed. Looks through a reference.
    pub(super) fn raw(self, number: u32) -> *mut Zval {
        // SAFETY: the frame is live, and the shim checks the number.
        unsafe { phasync_argument(self.0.as_ptr(), number) }
    }

    /// Do not hold the result across a call into PHP: a reference can be assigned to.
    pub(super) fn value(&self, number: u32) -> Option<&Zval> {
        // SAFETY: the frame owns its arguments.
        unsafe { self.raw(number).as_ref() }
    }

    pub fn is_null(self, number: u32) -> bool {
        self.value(number).is_none_or(Zval::is_null)
    }

    pub fn this(self) -> Option<Object> {
        // SAFETY: the frame holds its `$this`.
        unsafe { NonNull::new(phasync_this(self.0.as_ptr())).map(|this| Object::share(this)) }
    }

    pub fn wrong_type(self, number: u32, expected: &str) -> Thrown {
        if exception::check().is_err() {
            return Thrown;
        }
        let given = match self.value(number) {
            Some(value) if value.is_resource() => "a closed or other resource".into(),
            // SAFETY: the engine names every type with a C string.
            Some(value) => unsafe { CStr::from_ptr(phasync_type_name(value)) }.to_string_lossy(),
            None => "nothing".into(),
        };
        throw_for_argument(Kind::Type, number, &format!("must be {expected}, {given} given"))
    }

    pub fn int(self, number: u32) -> Result<i64> {
        let (argument, mut value) = (self.raw(number), 0);
        // SAFETY: the argument is live.
        let parsed = !argument.is_null() && unsafe { phasync_parse_int(argument, number, &mut value) };
        if parsed { Ok(value) } else { Err(self.wrong_type(number, "of type int")) }
    }

    pub fn seconds(self, number: u32, default: f64) -> Result<f64> {
        let (argument, mut value) = (self.raw(number), default);
        // SAFETY: the argument is live.
        if !argument.is_null() && !unsafe { phasync_parse_float(argument, number, &mut value) } {
            return Err(self.wrong_type(number, "of type float"));
        }
        if value >= 0.0 {
            return Ok(value);
        }
        Err(throw_for_argument(Kind::Value, number, "must be a number of seconds that is 0 or more"))
    }

    pub fn object(self, number: u32) -> Option<Object> {
        let value = self.value(number).filter(|value| value.is_object())?;
        // SAFETY: the argument holds the object.
        unsafe { NonNull::new(value.value.obj).map(|object| Object::share(object)) }
    }

    pub fn closure(self, number: u32) -> Result<Closure> {
        self.object(number).and_then(Closure::new).ok_or_else(|| self.wrong_type(number, "of type Closure"))
    }

    pub fn stream(self, number: u32) -> Option<Stream> {
        Stream::of(self.value(number)?)
    }

    /// The stream that the argument is a filter of.
    pub fn filtered_stream(self, number: u32) -> Option<Stream> {
        Stream::of_filter(self.value(number)?)
    }

    /// Whether the argument is a path with no wrapper in front of it.
    pub fn is_plain_path(self, number: u32) -> bool {
        let path = self.value(number).and_then(Zval::zend_str);
        path.is_some_and(|path| !path.as_bytes().windows(3).any(|part| part == b"://"))
    }

    /// The argument if it is exactly an integer.
    pub fn exact_int(self, number: u32) -> Option<i64> {
        self.value(number)?.long()
    }

    /// A copy of the argument if it is an array.
    pub fn array(self, number: u32) -> Option<Array> {
        self.value(number).filter(|value| value.is_array()).map(|value| Array(value.shallow_clone()))
    }

    fn is_by_reference(self, number: u32) -> bool {
        // SAFETY: the arguments follow the frame, and the number is checked first.
        (1..=self.count()).contains(&number)
            && unsafe { (*self.0.as_ptr().add(1).cast::<Zval>().add(number as usize - 1)).is_reference() }
    }

    /// Assigns to an argument that was passed by reference.
    pub fn assign(self, number: u32, array: &Array) {
        if self.is_by_reference(number) {
            // SAFETY: the argument is a reference, and the shim copies the value.
            unsafe { phasync_assign_argument(self.0.as_ptr(), number, &array.0) };
        }
    }

    /// The types of those among the first arguments that were passed by reference.
    pub fn reference_types(self) -> [u8; 4] {
        // SAFETY: the frame is live, and the shim checks the number.
        [1, 2, 3, 4].map(|number| unsafe { phasync_reference_type(self.0.as_ptr(), number) })
    }

    /// For a function that takes its arrays and integers to be still that, though other code may have assigned to them.
    pub fn restore_references(self, types: [u8; 4]) {
        for (number, kind) in (1..).zip(types).filter(|(number, _)| self.is_by_reference(*number)) {
            // SAFETY: the argument is a reference.
            unsafe { phasync_restore_reference(self.0.as_ptr(), number, kind) };
        }
    }

    /// A copy of the options of the stream context that the call uses. While it lives, a change to
    /// the context leaves the old values, into which C code may point, where they are.
    pub fn context_options(self) -> Option<Array> {
        // SAFETY: the shim gives null or the options of a live context.
        unsafe { phasync_context_options(self.0.as_ptr()).as_ref() }.map(|options| Array(options.shallow_clone()))
    }

    /// The class of Throwable that the argument names. May autoload.
    pub fn throwable_class(self, number: u32) -> Result<Class> {
        let name = self
            .value(number)
            .filter(|name| name.is_string())
            .ok_or_else(|| self.wrong_type(number, "of type string"))?;
        // SAFETY: `name` is a string that the frame owns.
        let class = NonNull::new(unsafe { phasync_find_class(name) });
        exception::check()?;
        class.map(Class).ok_or_else(|| throw_for_argument(Kind::Value, number, "must name a class of Throwable"))
    }
}
