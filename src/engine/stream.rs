//! PHP streams.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, php_netstream_data_t, php_plain_files_wrapper, php_stream, php_stream_stdio_ops};
use ext_php_rs::types::Zval;

use super::object::Object;
use super::php::Php;
use super::raw::{kind, phasync_separate_array};
use super::value::Value;

/// What a resource of a wanted type holds.
#[inline]
pub(super) fn resource<T>(value: &Zval, is_wanted: impl FnOnce(c_int) -> bool) -> Option<NonNull<T>> {
    // SAFETY: the value holds the resource.
    let resource = (kind(value) == ffi::IS_RESOURCE).then(|| unsafe { &*value.value.res })?;
    NonNull::new(resource.ptr.cast()).filter(|_| is_wanted(resource.type_))
}

/// Not php_stream_cast(), which refuses a filtered stream.
///
/// # Safety
/// `stream` is open. It may run PHP code unless it is a socket, a file or a pipe.
unsafe fn raw_descriptor(stream: *mut php_stream) -> Option<RawFd> {
    let mut fd: RawFd = -1;
    // SAFETY: the caller vouches for the stream, and this kind of cast writes a descriptor.
    let status =
        unsafe { (*(*stream).ops).cast?(stream, ffi::PHP_STREAM_AS_FD_FOR_SELECT as c_int, (&raw mut fd).cast()) };
    (status == 0 && fd >= 0).then_some(fd)
}

#[derive(Clone, Copy)]
pub struct Timeout(ffi::timeval);

impl Timeout {
    pub const SHORTEST: Self = Self(ffi::timeval { tv_sec: 0, tv_usec: 1 });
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
        unsafe {
            resource(value, |it| it == ffi::php_file_le_stream() || it == ffi::php_file_le_pstream())
                .map(|stream| Self::new(stream))
        }
    }

    pub fn of_value(php: &'a Php, value: &'a Value) -> Option<Self> {
        Self::of(php, value.zval())
    }

    pub fn of_filter(_: &'a Php, value: &'a Zval) -> Option<Self> {
        // SAFETY: the value is live, and only PHP code closes the stream.
        unsafe {
            let filter = resource::<ffi::php_stream_filter>(value, |it| it == ffi::php_file_le_stream_filter())?;
            NonNull::new(filter.as_ref().chain.as_ref()?.stream).map(|stream| Self::new(stream))
        }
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
        let of_stdio = || self.is_stdio().then(|| unsafe { raw_descriptor(self.0.as_ptr()) })?;
        self.socket().or_else(of_stdio).filter(|fd| *fd >= 0)
    }

    /// Sets the timeout of a socket stream and returns the last one. It no longer counts as timed out.
    pub fn replace_timeout(self, timeout: Timeout) -> Option<Timeout> {
        let socket = self.socket_data()?;
        // SAFETY: the stream is open.
        unsafe {
            (*socket).timeout_event = false as _;
            Some(Timeout((&raw mut (*socket).timeout).replace(timeout.0)))
        }
    }

    /// Every kind of socket stream starts with the same data. Its flags are bytes, whose type differs between versions.
    #[inline]
    fn socket_data(self) -> Option<*mut php_netstream_data_t> {
        self.is_socket().then(|| self.data().abstract_.cast())
    }

    /// The descriptor, and whether the stream says that it blocks.
    pub fn socket_state(self) -> Option<(RawFd, bool)> {
        // SAFETY: the stream is open.
        self.socket_data().map(|socket| unsafe { ((*socket).socket, (*socket).is_blocked as u8 != 0) })
    }

    /// Changes what a socket stream says, and leaves its descriptor as it is.
    pub fn say_blocking(self, is_blocking: bool) {
        if let Some(socket) = self.socket_data() {
            // SAFETY: the stream is open.
            unsafe { (*socket).is_blocked = is_blocking as _ };
        }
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
        // SAFETY: every stream has operations.
        self.data().flags & ffi::PHP_STREAM_FLAG_NO_SEEK == 0 && unsafe { (*self.data().ops).seek.is_some() }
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
    unsafe { raw_descriptor(stream.as_ptr()) }
}

/// Like `descriptor`, but None wherever stream_select() would refuse.
pub fn select_descriptor(php: &mut Php, value: &Zval) -> Option<RawFd> {
    const HOW: c_int = (ffi::PHP_STREAM_AS_FD_FOR_SELECT | ffi::PHP_STREAM_CAST_INTERNAL) as c_int;
    let (stream, mut fd) = (Stream::of(php, value)?.0, -1);
    // SAFETY: the stream is open, and this kind of cast writes a descriptor.
    let status = unsafe { ffi::_php_stream_cast(stream.as_ptr(), HOW, (&raw mut fd).cast(), 0) };
    (status == 0 && fd >= 0).then_some(fd)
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

/// Fills `buffer` from a plain file, as far as that goes. 0 for any other value. A filter may run PHP code.
pub fn read_file(php: &mut Php, file: &Value, buffer: &mut [u8]) -> usize {
    let Some(stream) = Stream::of_value(php, file).filter(|stream| stream.is_plain_file()) else { return 0 };
    // SAFETY: the stream is open, and the buffer has that much room.
    unsafe { ffi::_php_stream_read(stream.0.as_ptr(), buffer.as_mut_ptr().cast(), buffer.len()) }
        .try_into()
        .unwrap_or(0)
}

/// None unless it is an open Socket.
pub fn socket_descriptor(socket: &Object) -> Option<RawFd> {
    // SAFETY: a Socket starts with its descriptor.
    Some(unsafe { socket.data_if_of_class::<c_int>(b"Socket")?.read() }).filter(|fd| *fd >= 0)
}
