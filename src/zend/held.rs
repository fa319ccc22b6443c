//! A stream that cannot be freed, because a C function is parked half way through using it.

use std::num::NonZeroUsize;
use std::os::fd::RawFd;

use ext_php_rs::ffi::php_stream;

use super::stream::Stream;

unsafe extern "C" {
    fn phasync_stream_hold(stream: *mut php_stream) -> bool;
    fn phasync_stream_let_go(stream: *mut php_stream);
    fn phasync_stream_close_resource(stream: *mut php_stream);
    fn phasync_stream_finish_close(stream: *mut php_stream);
    fn phasync_stream_say_blocking(stream: *mut php_stream, blocking: bool);
}

/// Its resource can still be closed. Whoever lets go of it last must then finish the close.
pub struct Held(Stream);

/// A stream whose resource is closed, and that the last call on it has yet to leave. It holds the resource.
pub struct Doomed(Stream);

/// Where a read would put its data.
#[derive(Clone, Copy, PartialEq)]
pub struct ReadPosition(usize, i64);

impl Held {
    /// None if the stream is being freed.
    pub fn new(stream: Stream) -> Option<Self> {
        // SAFETY: the stream is open.
        unsafe { phasync_stream_hold(stream.0.as_ptr()) }.then_some(Self(stream))
    }

    pub fn id(&self) -> NonZeroUsize {
        self.0.id()
    }

    pub fn is_closed(&self) -> bool {
        // SAFETY: the parked call has the resource as an argument, or its claims hold it.
        unsafe { (*self.0.data().res).type_ < 0 }
    }

    /// Closes it for PHP code. Runs none, since the stream itself is left alone.
    pub fn close_resource(&self) {
        // SAFETY: the stream is held.
        unsafe { phasync_stream_close_resource(self.0.0.as_ptr()) };
    }

    pub fn read_position(&self) -> ReadPosition {
        ReadPosition(self.0.data().readbuf.addr(), self.0.data().writepos)
    }

    /// A TLS stream makes itself non-blocking for the length of a call. If this one has, on `fd`,
    /// lets it say that it blocks, for the sake of a call in the other direction.
    pub fn show_as_blocking(&self, fd: RawFd) -> bool {
        let disguised = self.0.socket_state() == Some((fd, false));
        if disguised {
            // SAFETY: the stream is held, and is a socket.
            unsafe { phasync_stream_say_blocking(self.0.0.as_ptr(), true) };
        }
        disguised
    }

    /// Undoes `show_as_blocking`.
    pub fn show_as_non_blocking(&self) {
        if self.0.socket_state().is_some() {
            // SAFETY: the stream is held, and is a socket.
            unsafe { phasync_stream_say_blocking(self.0.0.as_ptr(), false) };
        }
    }

    pub fn let_go(self) -> Option<Doomed> {
        // SAFETY: the stream is held until this.
        unsafe { phasync_stream_let_go(self.0.0.as_ptr()) };
        self.is_closed().then_some(Doomed(self.0))
    }
}

impl Doomed {
    pub fn id(&self) -> NonZeroUsize {
        self.0.id()
    }

    /// No call may be using the stream.
    pub fn finish_close(self) {
        // SAFETY: its resource is closed, so nothing else reaches it.
        unsafe { phasync_stream_finish_close(self.0.0.as_ptr()) };
    }
}
