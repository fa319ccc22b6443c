//! What the library has said of itself. The extension has none of its names.

use std::cell::Cell;

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use super::state::{on, state};
use crate::engine::module::function;
use crate::engine::{Call, Php, Result, exception, handler};

#[derive(PartialEq)]
pub struct Library {
    /// The folder of its code, with a slash at the end.
    directory: Vec<u8>,
    /// The class of what a cancelled wait throws.
    cancellation: Vec<u8>,
    /// The class whose objects each own an isolate.
    pub isolate: Vec<u8>,
    /// The attribute that keeps a static out of isolates, in lower case.
    pub shared: Vec<u8>,
}

state! {
    /// The last request's library, which the next is all but sure to load too.
    #[until(ProcessEnd)]
    static LAST: Cell<Option<&'static Library>> = Cell::new(None);
    /// It lasts as long as the classes do, so that a session handler can still run the loop.
    #[until(ProcessEnd)]
    static LOADED: Cell<Option<&'static Library>> = Cell::new(None);
}
on!(AfterRequest, |php| LOADED.set(php, None));

pub fn register_library() -> FunctionBuilder<'static> {
    let arguments = ["directory", "cancellation", "isolate", "shared"].map(|name| (name, DataType::String));
    function("phasync\\ext\\register_library", handler!(register), &arguments, DataType::Void)
}

fn register(php: &mut Php, call: Call) -> Result {
    let given = Library {
        directory: call.text(php, 1)?,
        cancellation: call.text(php, 2)?,
        isolate: call.text(php, 3)?,
        shared: call.text(php, 4)?.to_ascii_lowercase(),
    };
    let library = LAST.get(php).filter(|last| **last == given).unwrap_or_else(|| Box::leak(Box::new(given)));
    LAST.set(php, Some(library));
    LOADED.set(php, Some(library));
    Ok(())
}

/// Returns None until the library is loaded.
#[inline]
pub fn get(php: &Php) -> Option<&'static Library> {
    LOADED.get(php)
}

impl Library {
    #[inline]
    pub fn has_file(&self, path: &[u8]) -> bool {
        path.starts_with(&self.directory)
    }
}

pub fn has_file(php: &Php, path: &[u8]) -> bool {
    get(php).is_some_and(|library| library.has_file(path))
}

pub fn is_cancellation_pending(php: &Php) -> bool {
    get(php).is_some_and(|library| exception::is_pending(&library.cancellation))
}
