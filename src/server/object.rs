//! The state of a `phasync\ext\HttpServer`.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::cases::{IoStatus, ServerEvent};
use super::origin::Origins;
use crate::engine::data::Template;
use crate::engine::exception::{Kind, throw};
use crate::engine::{Call, Native, Php, Result};
use crate::http::{Id, Reply, Server};
use crate::runtime::state;
use crate::sys::fork;

/// The properties of the library's Request that `next()` fills.
pub const PROPERTIES: [&str; 7] = ["method", "path", "query", "id", "head", "origin", "exchanges"];

state! {
    /// Each of this process's servers holds a reference.
    #[until(Fork)]
    static SERVING: RefCell<Weak<()>> = RefCell::new(Weak::new());
}

pub struct State {
    pub server: Server,
    /// Every reply's head is put together in this.
    pub reply: Reply,
    pub template: Template<{ PROPERTIES.len() }>,
    pub origins: Origins,
    pub statuses: IoStatus,
    pub events: ServerEvent,
    /// The request that the last event was for.
    pub event_id: Id,
    pub was_binary: bool,
}

struct Guarded {
    state: RefCell<State>,
    fork_depth: u32,
    _serving: Rc<()>,
}

pub fn is_serving(php: &Php) -> bool {
    SERVING.borrow(php).strong_count() > 0
}

pub fn attach(php: &Php, call: Call, state: State) -> Result {
    let this = call.this().filter(|this| Native::<Guarded>::new(this.clone()).is_none());
    let this = this.ok_or_else(|| throw(php, Kind::Error, "An HttpServer's __construct() cannot be called twice"))?;
    let serving = SERVING.borrow(php).upgrade().unwrap_or_default();
    SERVING.replace(php, Rc::downgrade(&serving));
    Native::attach(&this, Guarded { state: RefCell::new(state), fork_depth: fork::depth(), _serving: serving }, []);
    Ok(())
}

/// Returns true in a child that has the server from its parent.
pub fn is_inherited(call: Call) -> bool {
    call.this().and_then(Native::<Guarded>::new).is_some_and(|native| native.state().fork_depth != fork::depth())
}

/// `action` has no way to run PHP code, since `php` is shared.
#[inline]
pub fn with<T>(php: &Php, call: Call, action: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
    let native = call.this().and_then(Native::<Guarded>::new);
    let native = native.ok_or_else(|| throw(php, Kind::Error, "The HttpServer's constructor has not run"))?;
    if native.state().fork_depth != fork::depth() {
        return Err(throw(
            php,
            Kind::Logic,
            "A forked process cannot use its parent's requests: read the body before the fork",
        ));
    }
    let state = native.state().state.try_borrow_mut();
    action(
        &mut *state
            .map_err(|_| throw(php, Kind::Error, "A fatal error has left the HttpServer in the middle of a call"))?,
    )
}
