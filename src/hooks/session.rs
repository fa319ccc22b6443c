//! Lets a session that starts by itself, through `session.auto_start`, wait for its lock as session_start() does.

use std::cell::Cell;

use super::guard;
use super::libc::roles::Role;
use super::raw::synthetic_call::SyntheticCall;
use crate::engine::Php;
use crate::runtime::state;

state! {
    #[until(ProcessEnd)]
    static SESSION_START: Cell<Option<SyntheticCall>> = Cell::new(None);
}

/// For start-up, once functions are wrapped.
pub fn install(php: &Php) {
    SESSION_START.set(php, SyntheticCall::renamed(php, "session_start", c"session_start"));
}

pub fn as_session_start(php: &mut Php, start: impl FnOnce(&mut Php)) {
    let Some(function) = SESSION_START.get(php) else { return start(php) };
    function.run(php, None, |php, call| {
        start(php);
        guard::end_call(php, call, Role::Session);
    });
}
