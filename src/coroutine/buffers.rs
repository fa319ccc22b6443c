//! PHP's functions on output buffers. A coroutine does not see, and cannot close, those that capture it.

use std::ffi::CStr;

use super::raw::output;
use crate::engine::Php;
use crate::engine::wrap::{Around, Wrapped, wrap_each};
use crate::preempt;

/// The functions that run a callback or close a buffer, each with PHP's notice for when there is none.
const CHANGING: [(&str, Option<&CStr>); 6] = [
    ("ob_flush", Some(c"Failed to flush buffer. No buffer to flush")),
    ("ob_clean", Some(c"Failed to delete buffer. No buffer to delete")),
    ("ob_end_flush", Some(c"Failed to delete and flush buffer. No buffer to delete or flush")),
    ("ob_end_clean", Some(c"Failed to delete buffer. No buffer to delete")),
    ("ob_get_flush", Some(c"Failed to delete and flush buffer. No buffer to delete or flush")),
    ("ob_get_clean", None),
];
const READING: [&str; 5] = ["ob_get_contents", "ob_get_level", "ob_get_length", "ob_get_status", "ob_list_handlers"];

pub fn install(php: &Php) {
    let wrap = |name, around: Around| wrap_each(php, &[(name, around)]);
    for (name, _) in CHANGING {
        wrap(name, change);
    }
    for name in READING {
        wrap(name, read);
    }
    wrap("ob_start", start);
}

fn start(php: &mut Php, mut wrapped: Wrapped) {
    output::settle(php);
    wrapped.proceed(php);
    if wrapped.result().is_true() {
        crate::engine::output::sign(php);
    }
}

fn change(php: &mut Php, mut wrapped: Wrapped) {
    output::settle(php);
    if matches!(output::hidden(php), (1.., false)) && wrapped.call.count() == 0 {
        let function = CHANGING.into_iter().find(|(name, _)| name.as_bytes() == wrapped.call.frame().name());
        if let Some(notice) = function.and_then(|(_, notice)| notice) {
            output::notice(php, notice);
        }
        return wrapped.result().set_bool(false);
    }
    wrapped.proceed(php);
    output::settle(php);
    preempt::look_again(php);
}

fn read(php: &mut Php, wrapped: Wrapped) {
    output::settle(php);
    match output::hidden(php).0 {
        0 => wrapped.proceed(php),
        _ => output::without_hidden(php, |php| wrapped.proceed(php)),
    }
}
