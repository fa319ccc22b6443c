//! Calls of PHP's own functions.

use std::ptr::null_mut;

use ext_php_rs::ffi::{zend_call_known_function, zend_function};
use ext_php_rs::types::Zval;

use crate::engine::Php;
use crate::engine::members::is_user_function;
use crate::engine::raw::{find, globals};

/// Does nothing if there is no such built-in function. The result is dropped.
pub fn call_built_in(_: &mut Php, name: &str, arguments: &mut [Zval]) {
    // SAFETY: the table holds pointers to functions, and the engine copies the arguments.
    unsafe {
        let function = find::<zend_function>((*globals()).function_table, name);
        if let Some(function) = function.filter(|function| !is_user_function(function.as_ref())) {
            let (count, first) = (arguments.len() as u32, arguments.as_mut_ptr());
            zend_call_known_function(function.as_ptr(), null_mut(), null_mut(), null_mut(), count, first, null_mut());
        }
    }
}
