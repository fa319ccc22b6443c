//! One request, and those that are in hand.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::raw::overlay::Overlay;
use super::raw::request::Globals;
use super::raw::server::Head;
use crate::coroutine::cursors::Cursors;
use crate::engine::fiber::Context;
use crate::engine::record::Shared;
use crate::engine::value::Value;
use crate::engine::{Object, Php, Text};
use crate::runtime::state;
use crate::sys::environment::Environment;
use crate::{coroutine, isolate};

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

/// Where a request is in its life. It only goes forward, and skips what it has no need of.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    /// The request has its isolate, and none of PHP's steps has begun.
    New,
    /// PHP reads its form and makes its superglobals.
    Starting,
    /// Its script or handler runs.
    Script,
    /// Its shutdown functions, destructors and output handlers run.
    Shutdown,
    /// Its realm's values are being freed.
    Freeing,
    /// What is left of its log and its reply goes to the library.
    Closing,
}

/// Why the code of a request's present phase is ending early. Each is graver than the one before.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Stop {
    #[default]
    No,
    /// The request's time has run out, and the error has yet to be raised.
    Overdue,
    Exit,
    /// A fatal error is jumping over its frames, or unwinding them.
    Fatal,
}

/// A fatal error that came where nothing could be allocated to report it.
pub struct Overflow {
    pub text: &'static [u8],
    /// The file and the line.
    pub place: Option<(Text, u32)>,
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
    /// The limit of the heap at which it has used all that it may.
    pub ceiling: Cell<usize>,
    pub peak_bytes: Cell<usize>,
    pub nanoseconds: Cell<u64>,
    pub turn: Cell<(usize, u64)>,
}

/// What decides the settings of a script.
pub struct Site {
    pub script: Vec<u8>,
    pub root: Vec<u8>,
    pub host: Vec<u8>,
    /// Lines of INI from the server.
    pub values: Vec<u8>,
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
    /// True if the request is for a script, and so has a realm.
    pub has_realm: bool,
    /// Where the request's script is. Only kept until that starts.
    pub site: Cell<Option<Site>>,
    /// The request's working directory, if that is not the worker's.
    pub directory: RefCell<Option<Rc<[u8]>>>,
    /// Once it has called putenv().
    pub environment: RefCell<Option<Environment>>,
    /// What the coroutine had before it.
    pub outer: RefCell<Option<(isolate::Id, coroutine::Outer)>>,
    pub phase: Cell<Phase>,
    pub stop: Cell<Stop>,
    /// What stands in for exit() in the library's frames, and the exceptions that exit() has stood in for.
    pub exceptions: RefCell<Vec<Object>>,
    /// The Fiber that can outlive a fatal error, while it can.
    pub catching_fiber: Cell<Option<Context>>,
    /// What getmypid() gives it, once it has asked.
    pub process_id: Cell<Option<i64>>,
    /// Until that is reported.
    pub overflow: Cell<Option<Overflow>>,
    /// True if a fatal error has left frames of the loop's, or has come in the middle of C code.
    pub has_harmed_worker: Cell<bool>,
    /// True if a fatal error has jumped over frames, whose temporaries may hold any of its objects for ever.
    pub has_failed: Cell<bool>,
    /// The fatal error of one of the request's coroutines, for its shutdown functions.
    pub last_error: Cell<Option<Cursors>>,
    /// True if the request came with a fork. Its end is the end of this process.
    pub is_inherited: Cell<bool>,
}

impl Request {
    /// Moves the request on to `phase`, unless it is past that.
    pub fn advance(&self, phase: Phase) {
        if self.phase.get() < phase {
            self.phase.set(phase);
        }
    }

    /// Has the request end as by exit(), unless a fatal error is ending it.
    pub fn note_exit(&self) {
        if self.stop.get() < Stop::Exit {
            self.stop.set(Stop::Exit);
        }
    }

    /// Returns true if the library's `page` may be called now. Until it may, output and messages are kept.
    pub fn can_call_page(&self) -> bool {
        matches!(self.phase.get(), Phase::Script | Phase::Shutdown | Phase::Closing) && self.stop.get() != Stop::Fatal
    }
}
