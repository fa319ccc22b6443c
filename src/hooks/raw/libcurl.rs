//! The libcurl handle inside a CurlHandle.

use std::ffi::{c_int, c_long, c_void};
use std::sync::LazyLock;

use crate::engine::Call;
use crate::sys::imports;

type SetOption = unsafe extern "C" fn(*mut c_void, c_int, ...) -> c_int;

/// From libcurl 7.87. An older one refuses it.
const CURLOPT_QUICK_EXIT: c_int = 322;

/// Has the handle among the arguments of `call` end a transfer without joining the thread that looks its host up.
/// That thread then frees its own data, and `find` keeps its code loaded.
pub fn leave_lookups_behind(call: Call) {
    // SAFETY: that is the function's signature.
    static SET_OPTION: LazyLock<Option<SetOption>> = LazyLock::new(|| unsafe { imports::find(c"curl_easy_setopt") });
    for (handle, set_option) in (1..=2).filter_map(|number| call.object(number).zip(*SET_OPTION)) {
        if let Some(start) = handle.data_if_of_class::<*mut c_void>(b"CurlHandle") {
            // SAFETY: a CurlHandle starts with libcurl's. The option takes a long.
            unsafe { set_option(start.read(), CURLOPT_QUICK_EXIT, 1 as c_long) };
        }
    }
}
