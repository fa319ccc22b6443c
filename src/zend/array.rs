//! A private copy of a PHP array, mostly of streams or sockets.

use std::num::NonZeroUsize;
use std::os::fd::RawFd;

use ext_php_rs::types::Zval;

use super::object::Object;
use super::php::Php;
use super::stream::{self, Stream};
use super::value::Value;
use super::{connection, stream_hooks};

unsafe extern "C" {
    fn phasync_filter_array(array: *const Zval, keep: *const bool, result: *mut Zval);
}

pub struct Array(Value);

/// An element that select can wait on.
#[derive(Clone, Copy)]
pub struct Selectable {
    pub fd: RawFd,
    /// The id of the stream, if it reports its close.
    pub stream: Option<NonZeroUsize>,
    pub has_buffered_data: bool,
}

fn socket_descriptor(php: &Php, value: &Zval) -> Option<RawFd> {
    connection::socket_descriptor(php, &Object::of(value)?)
}

impl Array {
    pub(super) fn of(value: &Zval) -> Option<Self> {
        value.is_array().then(|| Self(Value::copy(value)))
    }

    pub(super) fn zval(&self) -> &Zval {
        self.0.zval()
    }

    fn values(&self) -> impl Iterator<Item = &Zval> {
        self.zval().array().into_iter().flat_map(|array| array.values())
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.values().map(Zval::dereference).filter_map(Object::of)
    }

    /// None if an element is not a stream that has a descriptor. May run a userland wrapper.
    pub fn streams(&self, php: &mut Php) -> Option<Vec<Selectable>> {
        let selectable = |value: &Zval| {
            let fd = stream::select_descriptor(php, value.dereference())?;
            let stream = Stream::of(php, value.dereference())?;
            let id = stream_hooks::report_close(php, stream);
            Some(Selectable { fd, stream: id, has_buffered_data: stream.has_buffered_data() })
        };
        self.values().map(selectable).collect()
    }

    /// None if an element is not an open Socket.
    pub fn sockets(&self, php: &mut Php) -> Option<Vec<Selectable>> {
        let selectable =
            |value| Some(Selectable { fd: socket_descriptor(php, value)?, stream: None, has_buffered_data: false });
        self.values().map(Zval::dereference).map(selectable).collect()
    }

    /// Of the elements that are socket streams or Sockets.
    pub fn socket_descriptors(&self, php: &Php) -> Vec<RawFd> {
        let descriptor = |value| socket_descriptor(php, value).or_else(|| Stream::of(php, value)?.socket());
        self.values().map(Zval::dereference).filter_map(descriptor).collect()
    }

    /// The elements whose place in `keep` is true, under their own keys.
    pub fn filter(&self, keep: &[bool]) -> Self {
        assert_eq!(self.zval().array().map(|array| array.len()), Some(keep.len()));
        let mut result = Zval::new();
        // SAFETY: it is an array, with a place in `keep` for each element.
        unsafe { phasync_filter_array(self.zval(), keep.as_ptr(), &mut result) };
        Self(Value::new(result))
    }
}
