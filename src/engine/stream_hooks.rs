//! What is put around the operations of streams: to hear of a close or a transfer, and to refuse a mapping.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, php_stream, php_stream_ops, php_stream_stdio_ops};

use super::php::{Global, Php};
use super::stream::Stream;
use crate::sys::imports;

type Close = unsafe extern "C" fn(*mut php_stream, c_int) -> c_int;
type OnClose = fn(&Php, NonZeroUsize);

/// The operations whose `close` has been replaced.
static CLOSERS: Global<RefCell<Vec<(*const php_stream_ops, Close)>>> = Global::new(RefCell::new(Vec::new()));
static ON_CLOSE: Global<Cell<Option<OnClose>>> = Global::new(Cell::new(None));

/// Has `closing` called with the id of each reporting stream, just before its descriptor is closed.
pub fn on_close(php: &Php, closing: OnClose) {
    ON_CLOSE.set(php, Some(closing));
}

fn original_close(php: &Php, stream: Stream) -> Option<Close> {
    CLOSERS.borrow(php).iter().find(|known| known.0 == stream.data().ops).map(|known| known.1)
}

/// Sees to it that the function given to `on_close` hears of this stream's close, and gives its id. None if it will not.
pub fn report_close(php: &Php, stream: Stream) -> Option<NonZeroUsize> {
    if original_close(php, stream).is_none() {
        let ops = stream.data().ops;
        // SAFETY: `close` has the signature of what it replaces, and calls that.
        unsafe {
            let original = (*ops).close?;
            if !imports::overwrite((&raw const (*ops).close).cast_mut().cast(), close as Close as usize) {
                return None;
            }
            CLOSERS.borrow_mut(php).push((ops, original));
        }
    }
    Some(stream.id())
}

unsafe extern "C" fn close(stream: *mut php_stream, close_handle: c_int) -> c_int {
    // SAFETY: the engine calls this on its thread with an open stream, and the original as it would have.
    unsafe {
        let (php, Some(open)) = (&Php::assume(), NonNull::new(stream).map(|stream| Stream::new(stream))) else {
            return 0;
        };
        if let Some(closing) = ON_CLOSE.get(php) {
            closing(php, open.id());
        }
        original_close(php, open).map_or(0, |original| original(stream, close_handle))
    }
}

/// The operations of files and pipes as they were, and the question whether a file may be mapped.
#[derive(Clone, Copy)]
struct Stdio {
    read: unsafe extern "C" fn(*mut php_stream, *mut c_char, usize) -> isize,
    write: unsafe extern "C" fn(*mut php_stream, *const c_char, usize) -> isize,
    set_option: unsafe extern "C" fn(*mut php_stream, c_int, c_int, *mut c_void) -> c_int,
    may_map: fn(&mut Php) -> bool,
}

static STDIO: Global<Cell<Option<Stdio>>> = Global::new(Cell::new(None));
static TRANSFERRING: Global<Cell<Option<NonNull<php_stream>>>> = Global::new(Cell::new(None));

/// The file or pipe stream for which the engine is calling read() or write() now. Answers once.
/// None for its other calls, such as those of the output layer, which must not be parked.
#[inline]
pub fn take_transferring(php: &Php) -> Option<Stream<'_>> {
    // SAFETY: it is set only while an operation of that stream runs.
    TRANSFERRING.replace(php, None).map(|stream| unsafe { Stream::new(stream) })
}

/// Like `take_transferring`, but leaves the answer in place.
#[inline]
pub fn transferring(php: &Php) -> Option<Stream<'_>> {
    // SAFETY: as above.
    TRANSFERRING.get(php).map(|stream| unsafe { Stream::new(stream) })
}

/// Makes `take_transferring` work, and has the engine read a file, and not map it, whenever `may_map` says no.
/// Call it at start-up.
pub fn wrap_files(php: &Php, may_map: fn(&mut Php) -> bool) {
    const MMAP_SUPPORTED: c_int = 0;
    /// # Safety
    /// This is PHP's thread.
    unsafe fn announced(stream: *mut php_stream, transfer: impl FnOnce(Stdio) -> isize) -> isize {
        // SAFETY: the caller vouches for the thread.
        let php = &unsafe { Php::assume() };
        TRANSFERRING.set(php, NonNull::new(stream));
        let count = STDIO.get(php).map_or(-1, transfer);
        TRANSFERRING.set(php, None);
        count
    }
    unsafe extern "C" fn read(stream: *mut php_stream, buffer: *mut c_char, size: usize) -> isize {
        // SAFETY: called as the engine would have called it.
        unsafe { announced(stream, |stdio| (stdio.read)(stream, buffer, size)) }
    }
    unsafe extern "C" fn write(stream: *mut php_stream, buffer: *const c_char, size: usize) -> isize {
        // SAFETY: called as the engine would have called it.
        unsafe { announced(stream, |stdio| (stdio.write)(stream, buffer, size)) }
    }
    unsafe extern "C" fn set_option(stream: *mut php_stream, option: c_int, value: c_int, data: *mut c_void) -> c_int {
        let asks_to_map = option == ffi::PHP_STREAM_OPTION_MMAP_API as c_int && value == MMAP_SUPPORTED;
        // SAFETY: called as the engine would have called it.
        unsafe {
            let php = &mut Php::assume();
            let stdio = STDIO.get(php).filter(|stdio| !asks_to_map || (stdio.may_map)(php));
            stdio.map_or(ffi::PHP_STREAM_OPTION_RETURN_ERR, |stdio| (stdio.set_option)(stream, option, value, data))
        }
    }
    // SAFETY: the engine keeps these operations writable for this purpose, and start-up has one thread.
    let ops = unsafe { &mut *std::ptr::addr_of_mut!(php_stream_stdio_ops) };
    // Apache starts its modules again on a reload, and the engine does not reset these.
    if let (None, Some(read_op), Some(write_op), Some(option_op)) =
        (STDIO.get(php), ops.read, ops.write, ops.set_option)
    {
        STDIO.set(php, Some(Stdio { read: read_op, write: write_op, set_option: option_op, may_map }));
        ops.read = Some(read);
        ops.write = Some(write);
        ops.set_option = Some(set_option);
    }
}
