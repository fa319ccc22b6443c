//! One request, and those that are in hand.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::runtime::state;
use crate::state::{coroutine, isolate};
use crate::sys::environment::Environment;
use crate::zend::fiber::Context;
use crate::zend::overlay::Overlay;
use crate::zend::record::Shared;
use crate::zend::sapi::{Globals, Head};
use crate::zend::scripts::Included;
use crate::zend::value::Value;
use crate::zend::{Object, Php};

state! {
    /// By the number of the isolate of each, which is also its own.
    #[until(ProcessEnd)]
    pub static ALL: RefCell<FxHashMap<i64, Rc<Request>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// The one that is in the engine.
    #[until(ProcessEnd)]
    pub static CURRENT: RefCell<Option<Rc<Request>>> = RefCell::new(None);
}

#[inline]
pub fn current(php: &Php) -> Option<Rc<Request>> {
    CURRENT.borrow(php).clone()
}

/// How far it has come on its way to an early end. Each is graver than the one before.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Stop {
    #[default]
    No,
    /// Its time has run out, and the error has yet to be raised.
    Overdue,
    Exit,
    /// A fatal error is jumping over its frames.
    Fatal,
}

#[derive(Default)]
pub struct Output {
    /// Not yet handed to the server.
    pub head: Option<Head>,
    pub pending: std::collections::VecDeque<u8>,
    pub unlogged: Vec<Vec<u8>>,
    /// The reply is complete, or is not this process's to send.
    pub is_closed: bool,
}

/// A string, or a stream at its start.
pub struct Body {
    pub source: Value,
    pub offset: Cell<usize>,
}

#[derive(Default)]
pub struct Usage {
    /// 0 for no limit, as is the next.
    pub max_bytes: Cell<usize>,
    pub max_nanoseconds: Cell<u64>,
    /// Until its present turn, which began with these readings.
    pub bytes: Cell<usize>,
    pub nanoseconds: Cell<u64>,
    pub turn: Cell<(usize, u64)>,
}

/// What a request for a script has of its own.
pub struct Script {
    pub included: Included,
    /// The constants that it has defined, by the number of each. While it runs, the values that they displace.
    pub constants: Vec<(usize, Value)>,
    /// The numbers of the conditional declarations that it has come to.
    pub declared: rustc_hash::FxHashSet<u32>,
}

pub struct Request {
    pub isolate: isolate::Id,
    /// The library's side of it.
    pub page: Shared,
    pub globals: Globals,
    pub overlay: RefCell<Overlay>,
    pub body: Body,
    pub output: RefCell<Output>,
    pub usage: Usage,
    pub script: Option<RefCell<Script>>,
    /// Its working directory, if that is not the worker's.
    pub directory: RefCell<Option<Rc<[u8]>>>,
    /// Once it has called putenv().
    pub environment: RefCell<Option<Environment>>,
    /// What the coroutine had before it.
    pub outer: RefCell<Option<(isolate::Id, coroutine::Outer)>>,
    pub stop: Cell<Stop>,
    /// What stands in for exit() in the library's frames, and the exceptions that exit() has stood in for.
    pub exceptions: RefCell<Vec<Object>>,
    /// The Fiber that can outlive a fatal error, while it can.
    pub survivor: Cell<Option<Context>>,
    /// Whether it has been given the string that `reserve` shares.
    pub has_reserve: Cell<bool>,
    pub is_started: Cell<bool>,
    /// False while PHP reads the form, and while it reports a fatal error.
    pub can_call_page: Cell<bool>,
    /// It came with a fork. Its end is the end of this process.
    pub is_inherited: Cell<bool>,
}
