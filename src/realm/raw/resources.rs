//! The resources that a realm has made. The engine numbers them in order, and uses no number twice.

use std::ops::Range;

use ext_php_rs::ffi::{self, php_stream, zend_resource};

use crate::engine::raw::{c_text, globals};
use crate::engine::{Php, bailout, hash};

const IN_RESOURCE_SHUTDOWN: u8 = ffi::EG_FLAGS_IN_RESOURCE_SHUTDOWN as u8;

#[derive(Default)]
pub struct Resources {
    earlier: Vec<Range<i64>>,
    first_of_turn: i64,
    /// Those of other realms that pass for closed, each with its type.
    hidden: Vec<(*mut zend_resource, i32)>,
}

fn next_number(_: &Php) -> i64 {
    // SAFETY: read on PHP's thread.
    unsafe { (*globals()).regular_list.nNextFreeElement }.max(1)
}

/// None if it has been closed or freed.
fn open(_: &Php, number: i64) -> Option<*mut zend_resource> {
    // SAFETY: the list holds resources.
    unsafe {
        let entry = ffi::zend_hash_index_find(&raw const (*globals()).regular_list, number as u64).as_ref()?;
        Some(entry.value.res).filter(|resource| (**resource).type_ >= 0)
    }
}

impl Resources {
    #[inline]
    pub fn begin_turn(&mut self, php: &Php) {
        self.first_of_turn = next_number(php);
    }

    #[inline]
    pub fn end_turn(&mut self, php: &Php) {
        self.reveal_others(php);
        let made = self.first_of_turn..next_number(php);
        self.first_of_turn = made.end;
        if !made.is_empty() {
            if self.earlier.len() == self.earlier.capacity() {
                self.earlier.retain(|turn| turn.clone().any(|number| open(php, number).is_some()));
                self.earlier.reserve(self.earlier.len());
            }
            self.earlier.push(made);
        }
    }

    /// The numbers of those that are open, the newest first. For the running realm.
    pub fn made(&mut self, php: &Php) -> Vec<i64> {
        self.end_turn(php);
        self.earlier.iter().flat_map(Range::clone).rev().filter(|number| open(php, *number).is_some()).collect()
    }

    /// Has the resources of other realms pass for closed, if the name of their type starts with `kind`. That lasts until
    /// `reveal_others`, or the end of the turn.
    pub fn hide_others(&mut self, php: &Php, kind: &str) {
        let own = self.made(php);
        for resource in all_but(php, &own).into_iter().filter_map(|number| open(php, number)) {
            // SAFETY: the resource is live, and a type's name is static. Only its own realm can free it, which does not run.
            unsafe {
                if c_text(ffi::zend_rsrc_list_get_rsrc_type(resource)).starts_with(kind.as_bytes()) {
                    self.hidden.push((resource, std::mem::replace(&mut (*resource).type_, -1)));
                }
            }
        }
    }

    #[inline]
    pub fn reveal_others(&mut self, _: &Php) {
        while let Some((resource, kind)) = self.hidden.pop() {
            // SAFETY: its realm has not run since it was hidden.
            unsafe { (*resource).type_ = kind };
        }
    }
}

/// Returns the numbers of all resources but `own`, which is as `made` gives it.
pub fn all_but(_: &Php, own: &[i64]) -> Vec<i64> {
    // SAFETY: the list holds live resources.
    let numbers = unsafe { hash::each::<zend_resource>(&raw const (*globals()).regular_list).map(|it| (*it).handle) };
    numbers.filter(|number| own.binary_search_by(|other| number.cmp(other)).is_err()).collect()
}

fn stream(php: &Php, number: i64) -> Option<*mut zend_resource> {
    // SAFETY: the resource is live.
    open(php, number).filter(|resource| unsafe { (**resource).type_ == ffi::php_file_le_stream() })
}

/// Whether closing it may run PHP code.
fn is_users(php: &Php, number: i64) -> bool {
    // SAFETY: a resource of that type has a stream, whose operations have a static label.
    stream(php, number).is_some_and(|resource| unsafe {
        let stream = &*(*resource).ptr.cast::<php_stream>();
        c_text((*stream.ops).label).starts_with(b"user-space")
            || !stream.writefilters.head.is_null()
            || !stream.readfilters.head.is_null()
    })
}

/// Runs `release`, which is to let go of the streams. If `must_close`, or if one of them may run PHP code, all are first closed
/// as PHP closes them at the end of a request: whatever then points to one frees it no more.
pub fn with_streams_closed(php: &mut Php, numbers: &[i64], must_close: bool, release: impl FnOnce(&mut Php)) {
    if !must_close && !numbers.iter().any(|number| is_users(php, *number)) {
        return release(php);
    }
    // SAFETY: a plain field, written on PHP's thread.
    let finish = |_: &mut Php| unsafe { (*globals()).flags &= !IN_RESOURCE_SHUTDOWN };
    let close = |php: &mut Php| {
        // SAFETY: as above. Each resource is looked up anew, since closing one may free others.
        unsafe {
            (*globals()).flags |= IN_RESOURCE_SHUTDOWN;
            // The request's body is among them, and the request must not close it again.
            let body = ffi::sapi_globals.request_info.request_body;
            if body.as_ref().is_some_and(|body| numbers.contains(&(*body.res).handle)) {
                ffi::sapi_globals.request_info.request_body = std::ptr::null_mut();
            }
            for number in numbers {
                if let Some(resource) = stream(php, *number) {
                    ffi::zend_list_close(resource);
                }
            }
        }
        release(php);
    };
    bailout::guard(php, close, finish);
    finish(php);
}
