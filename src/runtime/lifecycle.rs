//! The end of a request, and a fork. What `state!` and `on!` declare has registered itself here as the library loaded.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::sys::fork;
use crate::zend::{Php, value};

/// The listeners of one event are called in no particular order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// Destructors have run, and the request's state is still there.
    RequestEnd,
    /// The request's objects, streams and Fibers are gone.
    AfterRequest,
    /// After each of those two: PHP code can run between them, as a session handler does.
    Reset,
    /// No helper thread may be parked once this is over.
    BeforeFork,
    InParent,
    InChild,
}

pub struct Listener {
    event: Event,
    action: fn(&mut Php),
    next: OnceLock<&'static Self>,
}

static FIRST: Mutex<Option<&Listener>> = Mutex::new(None);

impl Listener {
    pub const fn new(event: Event, action: fn(&mut Php)) -> Self {
        Self { event, action, next: OnceLock::new() }
    }

    pub fn register(&'static self) {
        FIRST.lock().replace(self).inspect(|next| _ = self.next.set(next));
    }
}

fn announce(php: &mut Php, event: Event) {
    let first = *FIRST.lock();
    let listeners = std::iter::successors(first, |listener| listener.next.get().copied());
    listeners.filter(|listener| listener.event == event).for_each(|listener| (listener.action)(php));
}

/// For module start-up.
pub fn observe_forks() {
    struct Forks;
    impl fork::Observer for Forks {
        fn before() {
            Php::enter(|php| announce(php, Event::BeforeFork));
        }

        fn in_parent() {
            Php::enter(|php| announce(php, Event::InParent));
        }

        fn in_child() {
            Php::enter(|php| announce(php, Event::InChild));
        }
    }
    fork::observe::<Forks>();
}

pub fn end_request(php: &mut Php) {
    announce(php, Event::RequestEnd);
    announce(php, Event::Reset);
}

pub fn after_request(php: &mut Php) {
    value::without_releasing(php, |php| {
        announce(php, Event::AfterRequest);
        announce(php, Event::Reset);
    });
}
