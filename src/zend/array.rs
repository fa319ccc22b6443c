//! A private copy of a PHP array, mostly of streams or sockets.

use std::os::fd::RawFd;
use std::ptr::NonNull;

use ext_php_rs::types::Zval;

use super::Object;
use super::stream::Stream;

unsafe extern "C" {
    fn phasync_filter_array(array: *const Zval, keep: *const bool, result: *mut Zval);
}

pub struct Array(pub(super) Zval);

/// An element that select can wait on.
#[derive(Clone, Copy)]
pub struct Selectable {
    pub fd: RawFd,
    /// The id of the stream, if it reports its close.
    pub stream: Option<std::num::NonZeroUsize>,
    pub has_buffered_data: bool,
}

impl Array {
    fn values(&self) -> impl Iterator<Item = &Zval> {
        self.0.array().into_iter().flat_map(|array| array.values())
    }

    /// False if the element is missing, null, false or 0.
    pub fn may_be_true(&self, index: i64) -> bool {
        let value = self.0.array().and_then(|array| array.get_index(index)).map(Zval::dereference);
        value.is_some_and(|value| !value.is_null() && !value.is_false() && value.long() != Some(0))
    }

    pub fn open_streams(&self) -> impl Iterator<Item = Stream> {
        self.values().filter_map(Stream::of)
    }

    /// None if an element is not a stream that has a descriptor. May run a userland wrapper.
    pub fn streams(&self) -> Option<Vec<Selectable>> {
        let selectable = |value: &Zval| {
            let fd = Stream::of(value.dereference())?.select_descriptor()?;
            let stream = Stream::of(value.dereference())?;
            Some(Selectable {
                fd,
                stream: stream.report_close().then(|| stream.id()),
                has_buffered_data: stream.has_buffered_data(),
            })
        };
        self.values().map(selectable).collect()
    }

    /// None if an element is not an open Socket.
    pub fn sockets(&self) -> Option<Vec<Selectable>> {
        let selectable = |value: &Zval| {
            let value = Some(value.dereference()).filter(|value| value.is_object())?;
            // SAFETY: the array holds the object.
            let object = unsafe { Object::share(NonNull::new(value.value.obj)?) };
            Some(Selectable { fd: object.socket_descriptor()?, stream: None, has_buffered_data: false })
        };
        self.values().map(selectable).collect()
    }

    /// Of the elements that are socket streams or Sockets. Runs nothing.
    pub fn socket_descriptors(&self) -> Vec<RawFd> {
        let descriptor = |value: &Zval| {
            if !value.is_object() {
                return Stream::of(value)?.socket();
            }
            // SAFETY: the array holds the object.
            unsafe { Object::share(NonNull::new(value.value.obj)?) }.socket_descriptor()
        };
        self.values().map(Zval::dereference).filter_map(descriptor).collect()
    }

    /// The elements whose place in `keep` is true, under their own keys.
    pub fn filter(&self, keep: &[bool]) -> Self {
        assert_eq!(self.0.array().map(|array| array.len()), Some(keep.len()));
        let mut result = Zval::new();
        // SAFETY: it is an array, with a place in `keep` for each element.
        unsafe { phasync_filter_array(&self.0, keep.as_ptr(), &mut result) };
        Self(result)
    }
}
