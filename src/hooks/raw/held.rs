//! A stream that cannot be freed, because a C function is parked half way through using it.

use std::ffi::{c_int, c_void};
use std::num::NonZeroUsize;
use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, php_stream, zend_list_close};

use crate::engine::Php;
use crate::engine::raw::globals;
use crate::engine::stream::Stream;

unsafe extern "C" {
    /// Removes each entry for which `is_removed` gives 1.
    fn zend_hash_apply_with_argument(
        table: *mut ffi::HashTable,
        is_removed: extern "C" fn(*mut ffi::zval, *mut c_void) -> c_int,
        argument: *mut c_void,
    );
}

/// It holds its resource too, which can still be closed. Whoever releases it last must then finish the close.
pub struct HeldStream(NonNull<php_stream>);

/// A stream whose resource is closed, and that the last call on it has yet to leave. It holds the resource.
pub struct ClosedStream(NonNull<php_stream>);

/// Where a read would put its data.
#[derive(Clone, Copy, PartialEq)]
pub struct ReadPosition(usize, i64);

impl HeldStream {
    /// None if the stream is being freed.
    pub fn new(stream: Stream) -> Option<Self> {
        let held = (!stream.may_be_held()).then(|| Self(stream.pointer()))?;
        // SAFETY: the stream is open, and has its resource. php_stream_free() leaves one alone that says it is being freed.
        unsafe {
            (*held.0.as_ptr()).set_in_free(1);
            (*stream.data().res).gc.refcount += 1;
        }
        Some(held)
    }

    fn stream(&self) -> Stream<'_> {
        // SAFETY: it is not freed while it is held.
        unsafe { Stream::new(self.0) }
    }

    pub fn id(&self) -> NonZeroUsize {
        self.0.addr()
    }

    pub fn is_closed(&self) -> bool {
        // SAFETY: the resource is held.
        unsafe { (*self.stream().data().res).type_ < 0 }
    }

    /// Closes it for PHP code. Runs none, since the stream itself is left alone.
    pub fn close_resource(&self) {
        extern "C" fn is_entry_of(entry: *mut ffi::zval, stream: *mut c_void) -> c_int {
            // SAFETY: the list holds resources.
            unsafe { (*(*entry).value.res).ptr == stream }.into()
        }
        // SAFETY: the stream is held, so the destructors of its resource and of its entry leave it alone.
        unsafe {
            zend_list_close(self.stream().data().res);
            // Or pfsockopen() would hand it out again, under another resource, before its close is finished.
            if self.0.as_ref().is_persistent() != 0 {
                zend_hash_apply_with_argument(
                    &raw mut (*globals()).persistent_list,
                    is_entry_of,
                    self.0.as_ptr().cast(),
                );
            }
        }
    }

    pub fn read_position(&self) -> ReadPosition {
        ReadPosition(self.stream().data().readbuf.addr(), self.stream().data().writepos)
    }

    /// A TLS stream makes itself non-blocking for the length of a call. If this one has, on `fd`,
    /// lets it say that it blocks, for the sake of a call in the other direction.
    pub fn show_as_blocking(&self, fd: RawFd) -> bool {
        let is_non_blocking = self.stream().socket_state() == Some((fd, false));
        if is_non_blocking {
            self.stream().say_blocking(true);
        }
        is_non_blocking
    }

    /// Undoes `show_as_blocking`.
    pub fn show_as_non_blocking(&self) {
        self.stream().say_blocking(false);
    }

    pub fn release(self) -> Option<ClosedStream> {
        let resource = self.stream().data().res;
        // SAFETY: both are held until this. The reference to the resource is given up only if another is left, and
        // otherwise lasts until the close is finished.
        let is_closed = unsafe {
            if (*resource).gc.refcount == 1 {
                self.close_resource();
            }
            let is_closed = self.is_closed();
            (*self.0.as_ptr()).set_in_free(0);
            (*resource).gc.refcount -= u32::from(!is_closed);
            is_closed
        };
        is_closed.then_some(ClosedStream(self.0))
    }
}

impl ClosedStream {
    pub fn id(&self) -> NonZeroUsize {
        self.0.addr()
    }

    /// No call may be using the stream.
    pub fn finish_close(self, _: &mut Php) {
        // SAFETY: its resource is closed, so nothing else reaches it.
        unsafe {
            let (resource, is_persistent) = (self.0.as_ref().res, self.0.as_ref().is_persistent() != 0);
            let how = if is_persistent { ffi::PHP_STREAM_FREE_CLOSE_PERSISTENT } else { ffi::PHP_STREAM_FREE_CLOSE };
            ffi::_php_stream_free(self.0.as_ptr(), (how | ffi::PHP_STREAM_FREE_KEEP_RSRC) as i32);
            ffi::zend_list_delete(resource);
        }
    }
}
