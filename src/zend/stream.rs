//! PHP streams.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::ffi::{php_stream, php_stream_ops, php_stream_wrapper};
use ext_php_rs::types::Zval;

use super::patch;

unsafe extern "C" {
    fn phasync_stream(value: *const Zval) -> *mut php_stream;
    fn phasync_filtered_stream(value: *const Zval) -> *mut php_stream;
    static php_plain_files_wrapper: php_stream_wrapper;
    static mut php_stream_stdio_ops: php_stream_ops;
    fn phasync_stream_select_descriptor(stream: *mut php_stream) -> c_int;
    fn phasync_stream_is_socket(stream: *mut php_stream) -> bool;
    fn phasync_stream_socket(stream: *mut php_stream, fd: *mut c_int, blocking: *mut bool);
    fn phasync_stream_swap_timeout(stream: *mut php_stream, timeout: *mut libc::timeval);
    fn phasync_remove_private_streams(resources: *mut Zval);
    fn phasync_stream_connection(stream: *mut php_stream) -> *mut c_void;
    fn phasync_limit_mapping(may_map: extern "C" fn() -> bool);
    fn phasync_stream_at_end(stream: *mut php_stream) -> bool;
    fn phasync_stream_descriptor(stream: *mut php_stream) -> c_int;
}

type Close = unsafe extern "C" fn(*mut php_stream, c_int) -> c_int;

thread_local! {
    /// The operations whose `close` has been replaced. Never freed: streams are closed until the process ends.
    static CLOSERS: RefCell<ManuallyDrop<Vec<(*const php_stream_ops, Close)>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static ON_CLOSE: Cell<Option<fn(NonZeroUsize)>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub struct Timeout(libc::timeval);

impl Timeout {
    pub const SHORTEST: Self = Self(libc::timeval { tv_sec: 0, tv_usec: 1 });
}

/// Takes from the result of get_resources() the streams that C code has opened for itself.
pub fn remove_private(resources: &mut Zval) {
    // SAFETY: the value is live, and the shim checks its type.
    unsafe { phasync_remove_private_streams(resources) };
}

/// An open stream. Good until the next call into PHP, which may close it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stream(pub(super) NonNull<php_stream>);

impl Stream {
    pub(super) fn of(value: &Zval) -> Option<Self> {
        // SAFETY: the value is live.
        NonNull::new(unsafe { phasync_stream(value) }).map(Self)
    }

    pub(super) fn of_filter(value: &Zval) -> Option<Self> {
        // SAFETY: the value is live.
        NonNull::new(unsafe { phasync_filtered_stream(value) }).map(Self)
    }

    pub(super) fn data(&self) -> &php_stream {
        // SAFETY: a `Stream` is used only while the stream is open.
        unsafe { self.0.as_ref() }
    }

    /// Differs from that of every other open stream.
    pub fn id(self) -> NonZeroUsize {
        self.0.addr()
    }

    pub(super) fn label(&self) -> &CStr {
        // SAFETY: every kind of stream has a static label.
        unsafe { CStr::from_ptr((*self.data().ops).label) }
    }

    /// Whether its data is in the process. Asking such a stream for a descriptor would spill it to a file.
    pub fn is_in_memory(self) -> bool {
        // SAFETY: every kind of stream has a static label, of at least a terminator.
        let initial = unsafe { (*self.data().ops).label.read() } as u8;
        initial.is_ascii_uppercase() && [c"MEMORY", c"TEMP", c"RFC2397", c"Input"].contains(&self.label())
    }

    /// Whether a class of PHP code implements it.
    pub fn is_userland(self) -> bool {
        self.label() == c"user-space"
    }

    pub fn has_buffered_data(self) -> bool {
        self.data().writepos > self.data().readpos
    }

    /// A TLS stream moves what it has decrypted into the buffer. A userland wrapper runs PHP code.
    pub fn descriptor(self) -> Option<RawFd> {
        // SAFETY: the stream is open.
        Some(unsafe { phasync_stream_descriptor(self.0.as_ptr()) }).filter(|fd| *fd >= 0)
    }

    /// As `descriptor`, and None wherever stream_select() would refuse.
    pub(super) fn select_descriptor(self) -> Option<RawFd> {
        // SAFETY: the stream is open.
        Some(unsafe { phasync_stream_select_descriptor(self.0.as_ptr()) }).filter(|fd| *fd >= 0)
    }

    /// The descriptor of a socket stream, found without running anything.
    pub fn socket(self) -> Option<RawFd> {
        self.socket_state().map(|state| state.0)
    }

    /// Sets the timeout of a socket stream and returns the last one. It no longer counts as timed out.
    pub fn replace_timeout(self, mut timeout: Timeout) -> Option<Timeout> {
        self.socket()?;
        // SAFETY: the stream is open, and is a socket.
        unsafe { phasync_stream_swap_timeout(self.0.as_ptr(), &mut timeout.0) };
        Some(timeout)
    }

    /// The descriptor, and whether the stream says that it blocks.
    pub(super) fn socket_state(self) -> Option<(RawFd, bool)> {
        let (mut fd, mut blocking) = (-1, false);
        // SAFETY: the stream is open, and every kind of socket stream starts with the same data.
        unsafe {
            phasync_stream_is_socket(self.0.as_ptr())
                .then(|| phasync_stream_socket(self.0.as_ptr(), &mut fd, &mut blocking))?
        };
        Some((fd, blocking))
    }

    /// Whether it is a file, a pipe or a device.
    pub fn is_stdio(self) -> bool {
        self.data().ops == &raw const php_stream_stdio_ops
    }

    /// Whether it was opened by a plain path. PHP reads such a stream until it has all that was asked for.
    pub fn is_plain_file(self) -> bool {
        std::ptr::eq(self.data().wrapper, &raw const php_plain_files_wrapper)
    }

    /// True of every stream that is `Held`.
    pub fn may_be_held(self) -> bool {
        self.data().in_free() != 0
    }

    pub fn is_seekable(self) -> bool {
        const NO_SEEK: u32 = 1;
        // SAFETY: every stream has operations.
        self.data().flags & NO_SEEK == 0 && unsafe { (*self.data().ops).seek.is_some() }
    }

    /// The connection of PDO that it talks on, if it is a large object of PostgreSQL.
    pub fn connection(self) -> Option<NonZeroUsize> {
        // SAFETY: the stream is open.
        NonZeroUsize::new(unsafe { phasync_stream_connection(self.0.as_ptr()) }.addr())
    }

    /// What feof() says when it does not ask the peer.
    pub fn is_at_end(self) -> bool {
        // SAFETY: the stream is open.
        unsafe { phasync_stream_at_end(self.0.as_ptr()) }
    }

    /// Sees to it that the function given to `on_close` hears of this stream's close. False if it will not.
    pub fn report_close(self) -> bool {
        let ops = self.data().ops;
        CLOSERS.with_borrow_mut(|closers| {
            if closers.iter().any(|known| known.0 == ops) {
                return true;
            }
            // SAFETY: `close` has the signature of what it replaces, and calls that.
            unsafe {
                let Some(original) = (*ops).close else { return false };
                let replaced = patch::overwrite((&raw const (*ops).close).cast_mut().cast(), close as Close as usize);
                if replaced {
                    closers.push((ops, original));
                }
                replaced
            }
        })
    }
}

/// Has `closing` called with the id of each reporting stream, just before its descriptor is closed.
pub fn on_close(closing: fn(NonZeroUsize)) {
    ON_CLOSE.set(Some(closing));
}

unsafe extern "C" fn close(stream: *mut php_stream, close_handle: c_int) -> c_int {
    let Some(stream) = NonNull::new(stream).map(Stream) else { return 0 };
    ON_CLOSE.get().inspect(|closing| closing(stream.id()));
    let original =
        CLOSERS.with_borrow(|closers| closers.iter().find(|known| known.0 == stream.data().ops).map(|known| known.1));
    // SAFETY: called as the engine would have called it.
    original.map_or(0, |original| unsafe { original(stream.0.as_ptr(), close_handle) })
}

/// Has the engine read a file, and not map it, whenever `may_map` says no. For start-up.
pub fn limit_mapping(may_map: extern "C" fn() -> bool) {
    // SAFETY: start-up has one thread.
    unsafe { phasync_limit_mapping(may_map) };
}

type Read = unsafe extern "C" fn(*mut php_stream, *mut c_char, usize) -> isize;
type Write = unsafe extern "C" fn(*mut php_stream, *const c_char, usize) -> isize;

thread_local! {
    static STDIO: Cell<(Option<Read>, Option<Write>)> = const { Cell::new((None, None)) };
    static TRANSFERRING: Cell<Option<Stream>> = const { Cell::new(None) };
}

/// The file or pipe stream for which the engine is calling read() or write() now. Answers once.
/// None for its other calls, such as those of the output layer, which must not be parked.
pub fn take_transferring() -> Option<Stream> {
    TRANSFERRING.take()
}

/// Makes `take_transferring` work. For start-up.
pub fn announce_transfers() {
    fn announced(stream: *mut php_stream, transfer: impl FnOnce() -> Option<isize>) -> isize {
        TRANSFERRING.set(NonNull::new(stream).map(Stream));
        let count = transfer();
        TRANSFERRING.set(None);
        count.unwrap_or(-1)
    }
    unsafe extern "C" fn read(stream: *mut php_stream, buffer: *mut c_char, size: usize) -> isize {
        // SAFETY: called as the engine would have called it.
        announced(stream, || STDIO.get().0.map(|read| unsafe { read(stream, buffer, size) }))
    }
    unsafe extern "C" fn write(stream: *mut php_stream, buffer: *const c_char, size: usize) -> isize {
        // SAFETY: called as the engine would have called it.
        announced(stream, || STDIO.get().1.map(|write| unsafe { write(stream, buffer, size) }))
    }
    // SAFETY: the engine keeps these operations writable for this purpose, and start-up has one thread.
    unsafe {
        let ops = &raw mut php_stream_stdio_ops;
        if (*ops).read.map(|read| read as usize) != Some(read as Read as usize) {
            STDIO.set(((*ops).read.replace(read), (*ops).write.replace(write)));
        }
    }
}
