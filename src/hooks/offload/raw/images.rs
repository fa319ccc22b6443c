//! GD's encoders and decoders, on another thread.
//!
//! They call PHP in two ways. An encoder writes to a stream, so there it writes to memory, which is passed on afterwards.
//! And any of them may warn, so a warning on that thread is kept, and raised once the call is back.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_long, c_void};
use std::ptr::null_mut;

use libc::FILE;

use super::computations::{Image, Offloaded, offload, replacements};
use crate::engine::{Global, Php, exception};
use crate::hooks::raw::library;
use crate::sys::file;
use crate::sys::imports::{Redirect, redirects};

type Pointer = *mut c_void;

/// Below this, a file is decoded in about a millisecond.
const LEAST_FILE_SIZE: i64 = 16 << 10;

/// The start of GD's `gdIOCtx`.
#[repr(C)]
struct Context {
    readers_and_put_byte: [Pointer; 3],
    put: unsafe extern "C" fn(*mut Context, Pointer, c_int) -> c_int,
    seek: Pointer,
    tell: unsafe extern "C" fn(*mut Context) -> c_long,
    free: unsafe extern "C" fn(*mut Context),
}

// GD's functions for a context in memory.
library! {
    static MEMORY: Memory;
    new: c"gdNewDynamicCtxEx" unsafe extern "C" fn(c_int, Pointer, c_int) -> *mut Context,
    extract: c"gdDPExtractData" unsafe extern "C" fn(*mut Context, *mut c_int) -> Pointer,
    free: c"gdFree" unsafe extern "C" fn(Pointer),
}

/// The last context that PHP has made around a string, if that string is long. It decodes one right after it has made it.
static LONG_STRING: Global<Cell<*mut Context>> = Global::new(Cell::new(null_mut()));

thread_local! {
    /// Each with its level, and with a null at its end.
    static WARNINGS: RefCell<Vec<(c_int, [c_char; 1024])>> = const { RefCell::new(Vec::new()) };
}

unsafe extern "C" {
    fn php_verror(
        reference: *const c_char,
        parameters: *const c_char,
        level: c_int,
        format: *const c_char,
        values: Pointer,
    );
    fn php_error_docref(reference: *const c_char, level: c_int, format: *const c_char, ...);
    fn vsnprintf(into: *mut c_char, size: usize, format: *const c_char, values: Pointer) -> c_int;
}

/// Must be in place before any of `codecs`.
pub fn warnings() -> [Redirect; 1] {
    redirects!["php_verror" => warn]
}

/// A `va_list` is passed as a pointer on x86-64 and on AArch64.
unsafe extern "C" fn warn(
    reference: *const c_char,
    parameters: *const c_char,
    level: c_int,
    format: *const c_char,
    values: Pointer,
) {
    // SAFETY: the caller's own call, or its format and values into a buffer of the size given.
    unsafe {
        if Php::with(|_| ()).is_some() {
            return php_verror(reference, parameters, level, format, values);
        }
        let mut text = [0; 1024];
        vsnprintf(text.as_mut_ptr(), text.len(), format, values);
        WARNINGS.with_borrow_mut(|warnings| warnings.push((level, text)));
    }
}

/// # Safety
/// As for `offload`, but that `call` may warn.
unsafe fn offload_with_warnings<T>(call: impl Fn() -> T) -> Offloaded<T> {
    // SAFETY: the caller vouches for the call, and each text is a C string.
    unsafe {
        let (result, warnings) = match offload(|| Some((call(), WARNINGS.take()))) {
            Offloaded::Done(done) => done,
            Offloaded::Declined => return Offloaded::Declined,
            Offloaded::Aborted => return Offloaded::Aborted,
        };
        for (level, text) in warnings {
            php_error_docref(std::ptr::null(), level, c"%s".as_ptr(), text.as_ptr());
        }
        Offloaded::Done(result)
    }
}

/// # Safety
/// The caller is a redirected encoder with these arguments, and `call` is that for a given context.
unsafe fn encode(image: *mut Image, output: *mut Context, call: impl Fn(*mut Context)) {
    // SAFETY: the context in memory is this function's own, and the other is used on this thread, as GD would use it.
    unsafe {
        let memory = MEMORY.as_ref().filter(|_| image.as_ref().is_some_and(Image::is_large));
        let Some((memory, buffer)) =
            memory.map(|it| (it, (it.new)(64 << 10, null_mut(), 1))).filter(|it| !it.1.is_null())
        else {
            return call(output);
        };
        let offloaded = offload_with_warnings(|| call(buffer));
        let mut size = 0;
        // GD frees an empty buffer twice if that is extracted.
        let data = if ((*buffer).tell)(buffer) > 0 { (memory.extract)(buffer, &mut size) } else { null_mut() };
        ((*buffer).free)(buffer);
        match offloaded {
            Offloaded::Declined => call(output),
            Offloaded::Done(()) if size > 0 && exception::check().is_ok() => _ = ((*output).put)(output, data, size),
            _ => {}
        }
        (memory.free)(data);
    }
}

/// # Safety
/// The caller is a redirected decoder, and `call` is that. If `is_long`, it reads a file or a string, and no stream of PHP's.
unsafe fn decode(is_long: bool, call: impl Fn() -> Pointer) -> Pointer {
    // SAFETY: the caller vouches for the call.
    match if is_long { unsafe { offload_with_warnings(&call) } } else { Offloaded::Declined } {
        Offloaded::Done(image) => image,
        Offloaded::Declined => call(),
        Offloaded::Aborted => null_mut(),
    }
}

/// # Safety
/// `input` is open. One that PHP has made around a stream of its own has no descriptor.
unsafe fn is_long_file(input: *mut FILE) -> bool {
    // SAFETY: the caller vouches for the file.
    let fd = unsafe { libc::fileno(input) };
    fd >= 0 && file::status(fd).st_size >= LEAST_FILE_SIZE
}

fn is_long_string(input: *mut Context) -> bool {
    Php::with(|php| LONG_STRING.replace(php, null_mut()) == input) == Some(true)
}

/// Nothing unless GD is loaded as a library of its own.
pub fn codecs() -> Vec<Redirect> {
    if MEMORY.is_none() {
        return Vec::new();
    }
    replacements! { original;
        gdImagePngCtxEx(image: *mut Image, output: *mut Context, level: c_int) -> () =
            encode(image, output, |output| original(image, output, level));
        gdImageJpegCtx(image: *mut Image, output: *mut Context, quality: c_int) -> () =
            encode(image, output, |output| original(image, output, quality));
        gdImageWebpCtx(image: *mut Image, output: *mut Context, quality: c_int) -> () =
            encode(image, output, |output| original(image, output, quality));
        gdImageAvifCtx(image: *mut Image, output: *mut Context, quality: c_int, speed: c_int) -> () =
            encode(image, output, |output| original(image, output, quality, speed));
        gdImageGifCtx(image: *mut Image, output: *mut Context) -> () =
            encode(image, output, |output| original(image, output));

        gdImageCreateFromJpegEx(input: *mut FILE, is_quiet: c_int) -> Pointer =
            decode(is_long_file(input), || original(input, is_quiet));
        gdImageCreateFromPng(input: *mut FILE) -> Pointer = decode(is_long_file(input), || original(input));
        gdImageCreateFromWebp(input: *mut FILE) -> Pointer = decode(is_long_file(input), || original(input));
        gdImageCreateFromAvif(input: *mut FILE) -> Pointer = decode(is_long_file(input), || original(input));
        gdImageCreateFromGif(input: *mut FILE) -> Pointer = decode(is_long_file(input), || original(input));

        gdNewDynamicCtxEx(size: c_int, data: Pointer, frees: c_int) -> *mut Context = {
            let context = original(size, data, frees);
            Php::with(|php| LONG_STRING.set(php, if i64::from(size) >= LEAST_FILE_SIZE { context } else { null_mut() }));
            context
        };
        gdImageCreateFromJpegCtx(input: *mut Context) -> Pointer = decode(is_long_string(input), || original(input));
        gdImageCreateFromPngCtx(input: *mut Context) -> Pointer = decode(is_long_string(input), || original(input));
        gdImageCreateFromWebpCtx(input: *mut Context) -> Pointer = decode(is_long_string(input), || original(input));
        gdImageCreateFromAvifCtx(input: *mut Context) -> Pointer = decode(is_long_string(input), || original(input));
        gdImageCreateFromGifCtx(input: *mut Context) -> Pointer = decode(is_long_string(input), || original(input));
    }
}
