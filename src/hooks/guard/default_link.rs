//! The calls of pgsql that are using a default link, and so have no argument that names their connection.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::frame::FrameId;
use crate::engine::{Call, Object, Php};
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    static CALLS: RefCell<FxHashMap<FrameId, Object>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

pub fn during(php: &mut Php, call: Call, link: Option<&Object>, proceed: impl FnOnce(&mut Php)) {
    let frame = call.frame().id();
    // A fatal error may have left one behind at this address.
    let stale = match link {
        Some(link) => CALLS.borrow_mut(php).insert(frame, link.clone()),
        None => CALLS.borrow_mut(php).remove(&frame),
    };
    drop(stale);
    proceed(php);
    CALLS.borrow_mut(php).remove(&frame);
}

pub fn of(php: &Php, call: Call) -> Option<Object> {
    CALLS.borrow(php).get(&call.frame().id()).filter(|_| call.frame().name().starts_with(b"pg_")).cloned()
}
