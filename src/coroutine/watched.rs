//! The functions that can change a coroutine's state, so that a switch need not look for a change.

use super::present::{self, HELD};
use super::raw::cursors::Directory;
use crate::engine::exception::{Kind, throw};
use crate::engine::wrap::{Function, Wrapped, wrap_each};
use crate::engine::{Php, running};

/// Any of their functions and methods can leave a last error.
const MODULES: [&[u8]; 13] = [
    b"dom",
    b"intl",
    b"libxml",
    b"openssl",
    b"pcntl",
    b"posix",
    b"SimpleXML",
    b"soap",
    b"sockets",
    b"xml",
    b"xmlreader",
    b"xmlwriter",
    b"xsl",
];

fn is_watched(function: &Function) -> bool {
    let (name, (module, _)) = (function.name(), function.origin());
    let has = |part: &[u8]| name.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part));
    match module {
        b"Core" => name == b"error_reporting" || name.ends_with(b"_error_handler"),
        b"standard" => {
            matches!(name, b"ini_set" | b"ini_alter" | b"ini_restore") || name.starts_with(b"stream_socket_")
        }
        b"date" => name.starts_with(b"__") || has(b"create") || has(b"modify"),
        b"mysqli" => name == b"__construct" || has(b"connect"),
        b"mbstring" => name.starts_with(b"mb_ereg_search"),
        // The loop calls these in each round.
        _ if matches!(name, b"pcntl_async_signals" | b"pcntl_signal_dispatch" | b"posix_getpid") => false,
        _ => MODULES.contains(&module),
    }
}

pub fn install(php: &Php) {
    wrap_each(
        php,
        &[
            ("restore_error_handler", restore_handler),
            ("opendir", open_directory),
            ("dir", open_directory),
            ("readdir", use_directory),
            ("rewinddir", use_directory),
            ("closedir", use_directory),
        ],
    );
    let all = Function::all(php).into_iter().chain(Function::all_methods(php));
    for function in all.filter(is_watched) {
        function.watch(php);
    }
}

fn restore_handler(php: &mut Php, wrapped: Wrapped) {
    wrapped.proceed(php);
    present::release_old_handlers(php);
}

fn open_directory(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    if let Some(directory) = Directory::opened(wrapped.result()) {
        running::touch(php);
        let previous = HELD.borrow_mut(php).directory.replace(directory);
        drop(previous);
    }
}

/// PHP keeps the last directory that was opened where only these functions reach it.
fn use_directory(php: &mut Php, wrapped: Wrapped) {
    if wrapped.call.count() > 1 || !wrapped.call.is_null(1) || !running::is_under_coroutine() {
        return wrapped.proceed(php);
    }
    let handle = HELD.borrow(php).directory.as_ref().filter(|own| !own.is_closed()).map(Directory::handle);
    match handle {
        Some(handle) => wrapped.call_with(php, handle),
        None => _ = throw(php, Kind::Type, "No resource supplied"),
    }
}
