//! The state of a `phasync\ext\HttpServer`.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use crate::http::{Reply, Server};
use crate::runtime::state;
use crate::sys::fork;
use crate::zend::data::Template;
use crate::zend::exception::{Kind, throw};
use crate::zend::{Call, Native, Php, Result};

/// The properties of the library's Request that `next()` fills.
pub const PROPERTIES: [&str; 6] = ["method", "path", "query", "id", "head", "exchanges"];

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
    let this = this.ok_or_else(|| throw(Kind::Error, "An HttpServer's __construct() cannot be called twice"))?;
    let serving = SERVING.borrow(php).upgrade().unwrap_or_default();
    SERVING.replace(php, Rc::downgrade(&serving));
    Native::attach(&this, Guarded { state: RefCell::new(state), fork_depth: fork::depth(), _serving: serving }, []);
    Ok(())
}

/// `action` has no way to run PHP code, since `php` is shared.
#[inline]
pub fn with<T>(_: &Php, call: Call, action: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
    let native = call.this().and_then(Native::<Guarded>::new);
    let native = native.ok_or_else(|| throw(Kind::Error, "The HttpServer's constructor has not run"))?;
    if native.state().fork_depth != fork::depth() {
        return Err(throw(
            Kind::Logic,
            "A forked process cannot use its parent's requests: read the body before the fork",
        ));
    }
    let state = native.state().state.try_borrow_mut();
    action(
        &mut *state.map_err(|_| throw(Kind::Error, "A fatal error has left the HttpServer in the middle of a call"))?,
    )
}
