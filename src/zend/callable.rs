//! A callable of any form, resolved in the scope of the code that passed it, so that a private method stays callable.

use std::ptr::NonNull;

use ext_php_rs::ffi::zend_fcall_info_cache;
use ext_php_rs::types::Zval;

use super::exception::{self, Result};
use super::object::Object;
use super::php::Php;
use super::record::View;
use super::value::Value;

unsafe extern "C" {
    fn phasync_resolve_callable(callable: *const Zval, target: *mut zend_fcall_info_cache) -> bool;
    fn phasync_call_callable(
        callable: *const Zval,
        target: *mut zend_fcall_info_cache,
        count: u32,
        arguments: *mut Zval,
    );
    fn zend_is_identical(first: *const Zval, second: *const Zval) -> bool;
}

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
            phasync_resolve_callable(value.zval(), &mut target).then(|| {
                let object = NonNull::new(target.object).map(|object| Value::new(Object::share(object).to_zval()));
                Self { value, target, object }
            })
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
        // SAFETY: both values are live.
        key(self) == key(other)
            && (!key(self).0.is_null() || unsafe { zend_is_identical(self.value.zval(), other.value.zval()) })
    }

    pub fn call(&self, _: &mut Php, arguments: &mut [Zval]) -> Result {
        // SAFETY: `self` holds the target, and the engine copies the arguments.
        unsafe {
            phasync_call_callable(
                self.value.zval(),
                &mut { self.target },
                arguments.len() as u32,
                arguments.as_mut_ptr(),
            )
        };
        exception::check()
    }
}
