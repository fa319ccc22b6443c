//! The state of an HTTP request, which takes the place of the running coroutine's for a while.

use std::rc::Rc;

use super::present;
use super::store::{self, Inherited, State};
use crate::engine::Php;

/// What the coroutine had before.
pub struct Outer(State);

/// Starts a request's state, which inherits no output buffer.
pub fn enter_request(php: &Php, request: i64, keeps_handlers: bool) -> Outer {
    let present = present::inherited(php);
    let errors = if keeps_handlers { present.errors.clone() } else { Rc::new(present.errors.without_handlers()) };
    let fresh =
        Inherited { id: store::new_id(php), errors, enclosing: Vec::new(), within: present.within.clone(), request };
    Outer(present::exchange(php, Rc::new(fresh).into()))
}

pub fn leave_request(php: &mut Php, outer: Outer) {
    present::discard(php, present::exchange(php, outer.0));
    present::release(php);
}
