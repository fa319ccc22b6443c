//! A private copy of a PHP array, mostly of streams or sockets.

use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::os::fd::RawFd;

use ext_php_rs::ffi;
use ext_php_rs::types::Zval;

use super::object::Object;
use super::php::Php;
use super::raw::{entries, referent};
use super::stream::{self, Stream};
use super::stream_hooks;
use super::value::Value;

pub struct Array(Value);

/// An element that select can wait on.
#[derive(Clone, Copy)]
pub struct Selectable {
    pub fd: RawFd,
    /// The id of the stream, if it reports its close.
    pub stream: Option<NonZeroUsize>,
    pub has_buffered_data: bool,
}

fn socket_descriptor(value: &Zval) -> Option<RawFd> {
    stream::socket_descriptor(&Object::of(value)?)
}

impl Array {
    pub fn of(value: &Zval) -> Option<Self> {
        value.is_array().then(|| Self(Value::copy(value)))
    }

    pub fn zval(&self) -> &Zval {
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
    pub fn sockets(&self, _: &mut Php) -> Option<Vec<Selectable>> {
        let selectable =
            |value| Some(Selectable { fd: socket_descriptor(value)?, stream: None, has_buffered_data: false });
        self.values().map(Zval::dereference).map(selectable).collect()
    }

    /// Returns the descriptors of the elements that are socket streams or Sockets.
    pub fn socket_descriptors(&self, php: &Php) -> Vec<RawFd> {
        let descriptor = |value| socket_descriptor(value).or_else(|| Stream::of(php, value)?.socket());
        self.values().map(Zval::dereference).filter_map(descriptor).collect()
    }

    /// The elements whose place in `keep` is true, under their own keys.
    pub fn filter(&self, keep: &[bool]) -> Self {
        let result = Zval::new_array();
        // SAFETY: both are arrays, and the new one takes over each copy.
        unsafe {
            for ((key, value), _) in entries(self.zval().value.arr).zip(keep).filter(|(_, is_kept)| **is_kept) {
                let mut copy = ManuallyDrop::new(referent(value).shallow_clone());
                match key.name.is_null() {
                    true => ffi::zend_hash_index_update(result.value.arr, key.number, &mut *copy),
                    false => ffi::zend_hash_update(result.value.arr, key.name, &mut *copy),
                };
            }
        }
        Self(Value::new(result))
    }
}
