//! Where PHP code is, for a process that is about to die. Nothing here allocates, so a signal handler may use it.

use std::ffi::c_int;
use std::io::{self, Write};

use ext_php_rs::ffi::{self, zend_string};

use super::code::Code;
use super::frame::Frame;
use super::php::Php;
use super::raw::bytes;

/// The file and line that it is at. None for an internal function.
pub fn place_of(frame: Frame<'_>) -> Option<(&[u8], u32)> {
    let code = Code::of(frame)?;
    // SAFETY: the function is PHP code, and owns the name of its file.
    let (file, first) = unsafe { (bytes(frame.function().op_array.filename), frame.function().op_array.line_start) };
    Some((file, code.position().map_or(first, |at| code.ops()[at].lineno)))
}

/// A line for each frame of the running Fiber, the innermost first: `#0 FILE(LINE): FUNCTION()`, for that place in it.
pub fn write(php: &Php, out: &mut impl Write) -> io::Result<()> {
    for (depth, frame) in Frame::innermost(php).into_iter().flat_map(Frame::and_callers).enumerate() {
        write!(out, "#{depth} ")?;
        if let Some((file, line)) = place_of(frame) {
            out.write_all(file)?;
            write!(out, "({line}): ")?;
        } else {
            out.write_all(b"[internal function]: ")?;
        }
        let separator: &[u8] = if frame.class_name().is_empty() { b"" } else { b"::" };
        let name = if frame.name().is_empty() { b"{main}" } else { frame.name() };
        for part in [frame.class_name(), separator, name, b"()\n"] {
            out.write_all(part)?;
        }
    }
    Ok(())
}

pub trait Observer {
    /// PHP is about to report an error that ends the request, unless a handler takes it.
    fn fatal_error(php: &Php);
}

/// Call it at module start-up.
pub fn observe_fatal_errors<O: Observer>() {
    const FATAL: c_int = (ffi::E_ERROR | ffi::E_CORE_ERROR | ffi::E_COMPILE_ERROR) as c_int;
    extern "C" fn raised<O: Observer>(level: c_int, _: *mut zend_string, _: u32, _: *mut zend_string) {
        if level & FATAL != 0 {
            Php::with(O::fatal_error);
        }
    }
    // SAFETY: the library is never unloaded, so the observer stays valid.
    unsafe { ffi::zend_observer_error_register(Some(raised::<O>)) };
}
