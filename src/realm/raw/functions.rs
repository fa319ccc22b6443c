//! Calls of PHP's own functions.

use std::ptr::null_mut;

use ext_php_rs::ffi::{self, zend_function};
use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::raw::{find, globals};

pub struct Builtin;

impl Builtin {
    /// Does nothing if there is no such built-in function. The result is dropped.
    pub fn call(_: &mut Php, name: &str, arguments: &mut [Zval]) {
        const INTERNAL: u8 = 1;
        // SAFETY: the table holds pointers to functions, and the engine copies the arguments.
        unsafe {
            let function = find::<zend_function>((*globals()).function_table, name);
            if let Some(function) = function.filter(|function| function.as_ref().type_ == INTERNAL) {
                let (count, first) = (arguments.len() as u32, arguments.as_mut_ptr());
                ffi::zend_call_known_function(
                    function.as_ptr(),
                    null_mut(),
                    null_mut(),
                    null_mut(),
                    count,
                    first,
                    null_mut(),
                );
            }
        }
    }
}
