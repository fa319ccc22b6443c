//! The end of a request, and a fork. What `state!` and `on!` declare has registered itself here as the library loaded.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::engine::{Php, value};
use crate::sys::fork;

/// An event, with what to do at it. The listeners of one event are called in no particular order.
#[derive(Clone, Copy)]
pub enum Event {
    /// Destructors have run, and the request's state is still there.
    RequestEnd(fn(&mut Php)),
    /// The request's objects, streams and Fibers are gone.
    AfterRequest(fn(&mut Php)),
    /// After each of those two: PHP code can run between them, as a session handler does.
    Reset(fn(&mut Php)),
    /// No helper thread may be parked once this is over. Any code may fork, so these three cannot call PHP code.
    BeforeFork(fn(&Php)),
    InParent(fn(&Php)),
    InChild(fn(&Php)),
}

pub struct Listener {
    event: Event,
    next: OnceLock<&'static Self>,
}

static FIRST: Mutex<Option<&Listener>> = Mutex::new(None);

impl Listener {
    pub const fn new(event: Event) -> Self {
        Self { event, next: OnceLock::new() }
    }

    pub fn register(&'static self) {
        if let Some(next) = FIRST.lock().replace(self) {
            _ = self.next.set(next);
        }
    }
}

macro_rules! announce {
    ($php:expr, $event:ident) => {{
        let first = *FIRST.lock();
        for listener in std::iter::successors(first, |listener| listener.next.get().copied()) {
            if let Event::$event(action) = listener.event {
                action($php);
            }
        }
    }};
}

/// Call it at module start-up.
pub fn observe_forks() {
    struct Forks;
    impl fork::Observer for Forks {
        fn before() {
            Php::with(|php| announce!(php, BeforeFork));
        }

        fn in_parent() {
            Php::with(|php| announce!(php, InParent));
        }

        fn in_child() {
            Php::with(|php| announce!(php, InChild));
        }
    }
    fork::observe::<Forks>();
}

pub fn end_request(php: &mut Php) {
    announce!(php, RequestEnd);
    announce!(php, Reset);
}

pub fn after_request(php: &mut Php) {
    value::without_releasing(php, |php| {
        announce!(php, AfterRequest);
        announce!(php, Reset);
    });
}
