//! Whom a connection is lent to: one coroutine, within one page or outside any.
//!
//! An owner ends with its coroutine or its page. No PHP code may run in a switch, so what it has borrowed is
//! given back a little later, by `release_ended`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::engine::fiber::{self, Context};
use crate::engine::{Php, running};
use crate::reactor::Waker;
use crate::runtime::{on, state};
use crate::server;

type Task = Box<dyn FnOnce(&mut Php)>;

pub struct Owner {
    /// No other owner has had it.
    pub serial: u64,
    /// 0 outside a page.
    pub page: i64,
    has_ended: Cell<bool>,
    /// A call of its has been cancelled, and may have left a reply unread.
    pub was_interrupted: Cell<bool>,
    at_end: RefCell<Vec<Task>>,
}

state! {
    #[until(RequestEnd)]
    static PAGE: Cell<i64> = Cell::new(0);
    #[until(ProcessEnd)]
    static LAST_SERIAL: Cell<u64> = Cell::new(0);
    /// A coroutine that runs a page has two. A forked child must not give back what its parent has borrowed.
    #[until(RequestEnd, Fork)]
    static OWNERS: RefCell<FxHashMap<Context, SmallVec<[Rc<Owner>; 2]>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    #[until(RequestEnd, Fork)]
    static ENDED: RefCell<Vec<Rc<Owner>>> = RefCell::new(Vec::new());
    /// The coroutines that wait to call `release_ended`: one for each server.
    #[until(RequestEnd, Fork)]
    static RELEASERS: RefCell<FxHashMap<Context, Waker>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

on!(RequestEnd, |php| {
    for owner in OWNERS.take(php).into_values().flatten() {
        end(php, owner);
    }
    release_ended(php);
});

/// The running coroutine, also from a Fiber that it has started. Under another loop, the running Fiber.
pub fn context() -> Context {
    running::host().unwrap_or_else(fiber::current)
}

pub fn page(php: &Php) -> i64 {
    PAGE.get(php)
}

/// Takes the number of the page that runs from now on, or 0.
#[inline]
pub fn enter_page(php: &Php, number: i64) {
    PAGE.set(php, number);
}

impl Owner {
    fn new(php: &Php, page: i64) -> Rc<Self> {
        LAST_SERIAL.update(php, |last| last + 1);
        let (has_ended, was_interrupted) = Default::default();
        Rc::new(Self { serial: LAST_SERIAL.get(php), page, has_ended, was_interrupted, at_end: RefCell::default() })
    }

    /// None if the running code has never borrowed anything.
    pub fn existing(php: &Php) -> Option<Rc<Self>> {
        OWNERS.borrow(php).get(&context())?.iter().find(|owner| owner.page == page(php)).cloned()
    }

    pub fn current(php: &Php) -> Rc<Self> {
        Self::existing(php).unwrap_or_else(|| {
            let owner = Self::new(php, page(php));
            // A server runs its next request on the same Fiber, unless something has kept that.
            if owner.page == 0 && server::is_serving(php) && running::is_coroutine() {
                let kept = fiber::object(php);
                owner.at_end(move |_| drop(kept));
            }
            OWNERS.borrow_mut(php).entry(context()).or_default().push(Rc::clone(&owner));
            owner
        })
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.get()
    }

    pub fn at_end(&self, task: impl FnOnce(&mut Php) + 'static) {
        self.at_end.borrow_mut().push(Box::new(task));
    }
}

fn end(php: &Php, owner: Rc<Owner>) {
    owner.has_ended.set(true);
    ENDED.borrow_mut(php).push(owner);
}

/// Ends the owners of a Fiber, in the switch that leaves it for good. Returns true if it had any.
#[inline]
pub fn end_fiber(php: &Php, context: Context) -> bool {
    let mut all = OWNERS.borrow_mut(php);
    let Some(owners) = (if all.is_empty() { None } else { all.remove(&context) }) else { return false };

    for owner in owners {
        end(php, owner);
    }
    wake_releaser(php);
    true
}

/// Keeps a value that a switch must not drop. It is dropped by `release_ended`, or at the latest when that page ends.
pub fn drop_later(php: &Php, page: i64, value: impl Sized + 'static) {
    let owner = Owner::new(php, page);
    owner.at_end(move |_| drop(value));
    end(php, owner);
    wake_releaser(php);
}

/// Gives back what the running page has borrowed, once its other coroutines have ended.
pub fn end_page(php: &mut Php) {
    if let Some(owner) = Owner::existing(php) {
        OWNERS.borrow_mut(php).entry(context()).or_default().retain(|other| other.page != owner.page);
        end(php, owner);
    }
    let own: Vec<_> = ENDED.borrow_mut(php).extract_if(.., |owner| owner.page == page(php)).collect();
    give_back(php, own);
}

/// Gives back what the owners that have ended had borrowed.
pub fn release_ended(php: &mut Php) {
    while !ENDED.borrow(php).is_empty() {
        give_back(php, ENDED.take(php));
    }
}

fn give_back(php: &mut Php, owners: Vec<Rc<Owner>>) {
    for task in owners.iter().flat_map(|owner| owner.at_end.take()) {
        task(php);
    }
}

pub fn set_releaser(php: &Php, waker: Waker) {
    RELEASERS.borrow_mut(php).insert(context(), waker);
}

pub fn wake_releaser(php: &Php) {
    for (_, waker) in RELEASERS.borrow_mut(php).drain() {
        waker.wake();
    }
}
