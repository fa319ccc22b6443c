//! A callable of any form, resolved in the scope of the code that passed it, so that a private method stays callable.

use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{self, zend_fcall_info, zend_fcall_info_cache};
use ext_php_rs::types::Zval;

use super::exception::{self, Result};
use super::object::Object;
use super::php::Php;
use super::record::View;
use super::value::Value;

pub struct Callable {
    value: Value,
    target: zend_fcall_info_cache,
    /// The value may hold it through a reference, which others can assign to.
    object: Option<Value>,
}

impl Callable {
    /// May autoload.
    pub fn resolve(_: &mut Php, value: View) -> Option<Self> {
        let value = Value::new(value.copy());
        // SAFETY: the cache is plain data, and the value holds what it points to.
        unsafe {
            let mut target = std::mem::zeroed::<zend_fcall_info_cache>();
            let callable = std::ptr::from_ref(value.zval()).cast_mut();
            if !ffi::zend_is_callable_ex(callable, null_mut(), 0, null_mut(), &mut target, null_mut()) {
                return None;
            }
            // This empties the target of a call through __call(), which is then looked up each time.
            ffi::zend_release_fcall_info_cache(&mut target);
            let object = NonNull::new(target.object).map(|object| Value::new(Object::share(object).to_zval()));
            Some(Self { value, target, object })
        }
    }

    pub fn view(&self) -> View<'_> {
        self.value.view()
    }

    /// Each reference that it has.
    pub fn values(&self) -> impl Iterator<Item = View<'_>> {
        [&self.value].into_iter().chain(&self.object).map(Value::view)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let key = |of: &Self| (of.target.function_handler, of.target.object, of.target.called_scope);
        let value = |of: &Self| std::ptr::from_ref(of.value.zval()).cast_mut();
        // SAFETY: both values are live, and are only read.
        key(self) == key(other)
            && (!key(self).0.is_null() || unsafe { ffi::zend_is_identical(value(self), value(other)) })
    }

    pub fn call(&self, php: &mut Php, arguments: &mut [Zval]) -> Result {
        drop(self.call_target(php, self.target, arguments));
        exception::check()
    }

    /// Like `call`, but returns the result. The callable is looked up again, in the scope of the running code.
    pub fn give(&self, php: &mut Php, arguments: &mut [Zval]) -> Result<Zval> {
        let result =
            self.call_target(php, zend_fcall_info_cache { function_handler: null_mut(), ..self.target }, arguments);
        exception::check().map(|()| result)
    }

    fn call_target(&self, _: &mut Php, mut target: zend_fcall_info_cache, arguments: &mut [Zval]) -> Zval {
        let mut result = Zval::new();
        // SAFETY: the record of a call is plain data. `self` holds the target, and the engine copies the arguments.
        unsafe {
            let mut call = ManuallyDrop::<zend_fcall_info>::new(std::mem::zeroed());
            (&raw mut call.function_name).copy_from(self.value.zval(), 1);
            (call.size, call.retval) = (size_of::<zend_fcall_info>(), &raw mut result);
            (call.params, call.param_count) = (arguments.as_mut_ptr(), arguments.len() as u32);
            ffi::zend_call_function(
                &mut *call,
                if target.function_handler.is_null() { null_mut() } else { &mut target },
            );
        }
        result
    }
}
