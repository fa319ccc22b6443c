//! Keeps the loop's frames out of the traces of exceptions, where they would cost more than the application's own.
//!
//! Between two frames of the application, the library's frames become one. It is the call that the application made, and
//! it shows as a built-in function does:
//!
//! ```text
//! #0 [internal function]: {closure}()
//! #1 app.php(5): phasync::scope()
//! ```
//!
//! Frames above the application's innermost stay, since they say where in the library an exception came from.

#[allow(unsafe_code)]
mod raw;

use crate::engine::Php;
use crate::runtime::library::{self, Library};
use crate::sapi;

/// For module start-up, before any script can declare an exception.
pub fn start(php: &mut Php) {
    raw::wrap_creation(php, library_to_hide);
}

/// A page's traces already end at its script. And a page outlives a fatal error, which could leave its frames unlinked.
fn library_to_hide(php: &Php) -> Option<&'static Library> {
    library::get(php).filter(|_| !sapi::is_in_request(php))
}
