//! The string that a framework keeps only to free it when memory runs out. One serves all requests.
//!
//! Laravel's and Symfony's has 32 KiB, and Yii's 256. Here a request gets room to end in without it.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use super::record;
use crate::runtime::state;
use crate::zend::Php;
use crate::zend::record::View;
use crate::zend::value::Value;
use crate::zend::wrap::{Wrapped, wrap_each};

const LENGTHS: RangeInclusive<i64> = 8 << 10..=256 << 10;

state! {
    #[until(RequestEnd)]
    static LAST: RefCell<Option<Value>> = RefCell::new(None);
}

pub fn install(php: &Php) {
    wrap_each(php, &[("str_repeat", repeat)]);
}

/// Only the first of a request is shared, so a loop that makes such strings still meets `memory_limit`.
fn repeat(php: &mut Php, mut wrapped: Wrapped) {
    let length = View::argument(wrapped.call, 2).int();
    let is_reserve = LENGTHS.contains(&length)
        && wrapped.call.count() == 2
        && View::argument(wrapped.call, 1).bytes() == Some(b"x")
        && record::current(php).is_some_and(|request| !request.has_reserve.replace(true));
    if !is_reserve {
        return wrapped.proceed(php);
    }
    let fits = |last: &&Value| last.view().bytes().is_some_and(|text| text.len() as i64 == length);
    let last = LAST.borrow(php).as_ref().filter(fits).map(|last| last.view().copy());
    match last {
        Some(text) => *wrapped.result() = text,
        None => {
            wrapped.proceed(php);
            LAST.replace(php, Some(Value::of(View::new(wrapped.result()))));
        }
    }
}
