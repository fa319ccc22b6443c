//! The user and the password that imap_open() leaves in its module's globals, for when the server asks for them.

use std::ffi::c_char;
use std::ptr::null_mut;

use ext_php_rs::ffi::zend_module_entry;

use crate::engine::Php;
use crate::engine::raw::{find, module_registry};

/// Runs `wait` with both put aside. The destructor of any connection would free them, and the login then read null.
pub fn with_login_aside<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    // SAFETY: the table holds pointers to modules, and the globals of this one start with those two strings. No other
    // call of the module can set them meanwhile, since this one has its turn.
    unsafe {
        let module = find::<zend_module_entry>(&raw const module_registry, "imap");
        let login = module.map_or(null_mut(), |module| module.as_ref().globals_ptr.cast::<[*mut c_char; 2]>());
        if login.is_null() {
            return wait(php);
        }
        let own = login.replace([null_mut(); 2]);
        let result = wait(php);
        login.write(own);
        result
    }
}
