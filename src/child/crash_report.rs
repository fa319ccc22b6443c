//! Tells the parent where a child was when it crashed, was aborted or had a fatal error.
//!
//! The report is in the library's form: the byte of `Report::Trace`, a length in 8 bytes, and the text.

use std::cell::Cell;
use std::io::Cursor;
use std::os::fd::RawFd;

use crate::engine::{Php, trace};
use crate::runtime::state;
use crate::sys::crash;

const HEAD: usize = 9;

state! {
    #[until(RequestEnd, Fork)]
    static SOCKET: Cell<Option<RawFd>> = Cell::new(None);
}

struct Reporter;

impl trace::Observer for Reporter {
    fn fatal_error(php: &Php) {
        report(php);
    }
}

/// Call it at module start-up.
pub fn observe() {
    trace::observe_fatal_errors::<Reporter>();
}

pub fn send_to(php: &Php, socket: RawFd) {
    SOCKET.set(php, Some(socket));
    crash::report_with(|| _ = Php::with(report));
}

fn report(php: &Php) {
    let Some(socket) = SOCKET.get(php) else { return };
    let mut report = [b'S'; 8192];
    let mut text = Cursor::new(&mut report[HEAD..]);
    // The outermost frames of a deep stack do not fit.
    _ = trace::write(php, &mut text);
    let length = text.position();
    report[1..HEAD].copy_from_slice(&length.to_be_bytes());
    crash::send(socket, &report[..HEAD + length as usize]);
}
