//! PHP streams.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::ffi::{php_stream, php_stream_ops, php_stream_wrapper};
use ext_php_rs::types::Zval;

use super::object::Object;
use super::php::Php;
use super::value::Value;

unsafe extern "C" {
    fn _php_stream_read(stream: *mut php_stream, buffer: *mut u8, size: usize) -> isize;
    fn phasync_stream(value: *const Zval) -> *mut php_stream;
    fn phasync_filtered_stream(value: *const Zval) -> *mut php_stream;
    static php_plain_files_wrapper: php_stream_wrapper;
    pub static mut php_stream_stdio_ops: php_stream_ops;
    fn phasync_stream_descriptor(stream: *mut php_stream) -> c_int;
    fn phasync_stream_select_descriptor(stream: *mut php_stream) -> c_int;
    fn phasync_stream_socket(stream: *mut php_stream, fd: *mut c_int, blocking: *mut bool);
    fn phasync_stream_swap_timeout(stream: *mut php_stream, timeout: *mut libc::timeval);
    fn phasync_separate_array(array: *mut Zval);
}

#[derive(Clone, Copy)]
pub struct Timeout(libc::timeval);

impl Timeout {
    pub const SHORTEST: Self = Self(libc::timeval { tv_sec: 0, tv_usec: 1 });
}

/// An open stream. It borrows `Php`, since any call into PHP may close it. Only its id can be kept.
#[derive(Clone, Copy)]
pub struct Stream<'a>(NonNull<php_stream>, PhantomData<&'a Php>);

impl<'a> Stream<'a> {
    /// # Safety
    /// `stream` is open for `'a`.
    #[inline]
    pub unsafe fn new(stream: NonNull<php_stream>) -> Self {
        Self(stream, PhantomData)
    }

    #[inline]
    pub fn of(_: &'a Php, value: &'a Zval) -> Option<Self> {
        // SAFETY: the value holds the stream, and only PHP code closes it.
        unsafe { NonNull::new(phasync_stream(value)).map(|stream| Self::new(stream)) }
    }

    pub fn of_value(php: &'a Php, value: &'a Value) -> Option<Self> {
        Self::of(php, value.zval())
    }

    pub fn of_filter(_: &'a Php, value: &'a Zval) -> Option<Self> {
        // SAFETY: the value is live, and only PHP code closes the stream.
        unsafe { NonNull::new(phasync_filtered_stream(value)).map(|stream| Self::new(stream)) }
    }

    #[inline]
    pub fn pointer(self) -> NonNull<php_stream> {
        self.0
    }

    #[inline]
    pub fn data(&self) -> &php_stream {
        // SAFETY: the stream is open.
        unsafe { self.0.as_ref() }
    }

    /// Differs from that of every other open stream.
    #[inline]
    pub fn id(self) -> NonZeroUsize {
        self.0.addr()
    }

    /// Returns true if the name of its kind starts with `prefix`. Mostly reads one byte.
    #[inline]
    pub fn has_label(self, prefix: &CStr) -> bool {
        // SAFETY: every kind of stream has a static label, and the comparison ends at its terminator.
        unsafe {
            let label = (*self.data().ops).label.cast::<u8>();
            prefix.to_bytes().iter().enumerate().all(|(index, byte)| label.add(index).read() == *byte)
        }
    }

    /// Returns true if the stream's data is in the process. Asking such a stream for a descriptor would spill it to a file.
    pub fn is_in_memory(self) -> bool {
        self.has_label(c"MEMORY") || self.has_label(c"TEMP") || self.has_label(c"RFC2397") || self.has_label(c"Input")
    }

    /// Returns true if a class of PHP code implements it.
    pub fn is_userland(self) -> bool {
        self.has_label(c"user-space") && !self.has_label(c"user-space-dir")
    }

    #[inline]
    fn is_socket(self) -> bool {
        self.has_label(c"tcp_socket")
            || self.has_label(c"generic_socket")
            || self.has_label(c"unix_socket")
            || self.has_label(c"udp_socket")
            || self.has_label(c"udg_socket")
    }

    pub fn has_buffered_data(self) -> bool {
        self.data().writepos > self.data().readpos
    }

    /// The descriptor of a socket stream, found without running anything.
    pub fn socket(self) -> Option<RawFd> {
        self.socket_state().map(|state| state.0)
    }

    /// Returns the descriptor of a socket, file or pipe.
    pub fn own_descriptor(self) -> Option<RawFd> {
        // SAFETY: the stream is open, and this kind runs no PHP code.
        let of_stdio = || self.is_stdio().then(|| unsafe { phasync_stream_descriptor(self.0.as_ptr()) });
        self.socket().or_else(of_stdio).filter(|fd| *fd >= 0)
    }

    /// Sets the timeout of a socket stream and returns the last one. It no longer counts as timed out.
    pub fn replace_timeout(self, mut timeout: Timeout) -> Option<Timeout> {
        self.socket()?;
        // SAFETY: the stream is open, and is a socket.
        unsafe { phasync_stream_swap_timeout(self.0.as_ptr(), &mut timeout.0) };
        Some(timeout)
    }

    /// The descriptor, and whether the stream says that it blocks.
    pub fn socket_state(self) -> Option<(RawFd, bool)> {
        let (mut fd, mut blocking) = (-1, false);
        if !self.is_socket() {
            return None;
        }
        // SAFETY: the stream is open, and every kind of socket stream starts with the same data.
        unsafe { phasync_stream_socket(self.0.as_ptr(), &mut fd, &mut blocking) };
        Some((fd, blocking))
    }

    /// Returns true if the stream is a file, a pipe or a device.
    pub fn is_stdio(self) -> bool {
        self.data().ops == &raw const php_stream_stdio_ops
    }

    /// Returns true if the stream was opened by a plain path. PHP reads such a stream until it has all that was asked for.
    pub fn is_plain_file(self) -> bool {
        std::ptr::eq(self.data().wrapper, &raw const php_plain_files_wrapper)
    }

    /// Returns true if C code has been given it as a FILE, as libcurl is.
    pub fn is_cast_to_file(self) -> bool {
        !self.data().stdiocast.is_null()
    }

    /// True of every `HeldStream`.
    #[inline]
    pub fn may_be_held(self) -> bool {
        self.data().in_free() != 0
    }

    pub fn is_seekable(self) -> bool {
        const NO_SEEK: u32 = 1;
        // SAFETY: every stream has operations.
        self.data().flags & NO_SEEK == 0 && unsafe { (*self.data().ops).seek.is_some() }
    }

    /// What feof() says when it does not ask the peer.
    pub fn is_at_end(self) -> bool {
        self.data().eof() != 0 && !self.has_buffered_data()
    }
}

/// A TLS stream moves what it has decrypted into the buffer. A userland wrapper runs PHP code.
pub fn descriptor(php: &mut Php, value: &Zval) -> Option<RawFd> {
    let stream = Stream::of(php, value)?.0;
    // SAFETY: the stream is open.
    Some(unsafe { phasync_stream_descriptor(stream.as_ptr()) }).filter(|fd| *fd >= 0)
}

/// Like `descriptor`, but None wherever stream_select() would refuse.
pub fn select_descriptor(php: &mut Php, value: &Zval) -> Option<RawFd> {
    let stream = Stream::of(php, value)?.0;
    // SAFETY: the stream is open.
    Some(unsafe { phasync_stream_select_descriptor(stream.as_ptr()) }).filter(|fd| *fd >= 0)
}

/// Takes from the result of get_resources() the streams that C code has opened for itself.
pub fn remove_private(php: &Php, resources: &mut Zval) {
    let private_id = |value: &Zval| {
        let stream = Stream::of(php, value).filter(|stream| stream.data().__exposed() == 0)?;
        // SAFETY: an open stream has its resource, whose number is its key in the array.
        Some(unsafe { (*stream.data().res).handle })
    };
    let Some(private) = resources.array().map(|all| all.values().filter_map(private_id).collect::<Vec<_>>()) else {
        return;
    };
    // SAFETY: the value is an array.
    unsafe { phasync_separate_array(resources) };
    if let Some(all) = resources.array_mut() {
        for id in private {
            _ = all.remove_index(id);
        }
    }
}

/// A reference to the context of libxml_set_streams_context(), under which libxml opens a URL.
pub fn libxml_context(_: &Php) -> Option<Value> {
    type Switch = unsafe extern "C" fn(*const Zval, *mut Zval);
    // SAFETY: that is the function's signature.
    static SWITCH: std::sync::LazyLock<Option<Switch>> =
        std::sync::LazyLock::new(|| unsafe { crate::sys::imports::find(c"php_libxml_switch_context") });
    let mut present = std::mem::ManuallyDrop::new(Zval::new());
    // SAFETY: with no new context it only shows the present one, and takes no reference.
    unsafe { (*SWITCH)?(std::ptr::null(), &mut *present) };
    present.is_resource().then(|| Value::copy(&present))
}

/// Fills `buffer` from a plain file, as far as that goes. 0 for any other value.
pub fn read_file(php: &Php, file: &Value, buffer: &mut [u8]) -> usize {
    let Some(stream) = Stream::of_value(php, file).filter(|stream| stream.is_plain_file()) else { return 0 };
    // SAFETY: the stream is open, and the buffer has that much room.
    unsafe { _php_stream_read(stream.0.as_ptr(), buffer.as_mut_ptr(), buffer.len()) }.try_into().unwrap_or(0)
}

/// None unless it is an open Socket.
pub fn socket_descriptor(socket: &Object) -> Option<RawFd> {
    // SAFETY: a Socket starts with its descriptor.
    Some(unsafe { socket.data_if_of_class::<c_int>(b"Socket")?.read() }).filter(|fd| *fd >= 0)
}
