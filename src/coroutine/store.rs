//! The states that are not in the engine. A number names each: a Fiber keeps it, or the library does for a task.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::loading::Key;
use super::nested::Nested;
use super::raw::cursors::{Cursors, Directory};
use super::raw::errors::ErrorSettings;
use super::raw::output::{self, Buffer};
use crate::engine::Php;
use crate::engine::value::Value;
use crate::runtime::state;

/// Never 0, and never used again.
pub type Id = usize;

/// What a coroutine gets from its starter. A change makes a new one.
#[derive(Clone)]
pub struct Inherited {
    /// The number of each state which has this and nothing else.
    pub id: Id,
    pub errors: Rc<ErrorSettings>,
    /// The buffers of others that its output goes to, outermost first.
    pub enclosing: Vec<Rc<Buffer>>,
    /// What its starters were loading, and may be waiting for it to finish.
    pub within: Vec<Key>,
    /// The HTTP request whose output it writes, or 0.
    pub request: i64,
}

/// What the engine knows nothing of, or does not hold.
#[derive(Default)]
pub struct Held {
    /// The one that readdir() takes if it is given none.
    pub directory: Option<Directory>,
    /// What C code on this stack is going through, and all others have let go of.
    pub values: Vec<Value>,
}

impl Held {
    pub fn is_empty(&self) -> bool {
        self.directory.is_none() && self.values.is_empty()
    }
}

#[derive(Default)]
pub struct Own {
    pub buffers: output::Own,
    pub cursors: Option<Cursors>,
    pub held: Held,
    /// Only a Fiber has it, since it goes with a stack.
    pub nested: Option<Box<Nested>>,
    /// True if the state's stack is in the middle of a C function, which may change the state unseen as it goes on.
    pub is_in_call: bool,
}

impl Own {
    pub fn is_empty(&self) -> bool {
        !self.is_in_call && self.buffers.is_empty() && self.cursors.is_none() && self.held.is_empty()
    }
}

pub struct State {
    pub inherited: Rc<Inherited>,
    pub own: Own,
}

impl From<Rc<Inherited>> for State {
    fn from(inherited: Rc<Inherited>) -> Self {
        Self { inherited, own: Own::default() }
    }
}

enum Kept {
    /// A state that several share, and the number of its holders.
    Shared(Rc<Inherited>, usize),
    Single(Box<State>),
}

state! {
    /// `present` empties it.
    #[until(ProcessEnd)]
    static KEPT: RefCell<FxHashMap<Id, Kept>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    #[until(ProcessEnd)]
    static LAST_ID: Cell<Id> = Cell::new(0);
}

pub fn new_id(php: &Php) -> Id {
    LAST_ID.update(php, |last| last + 1);
    LAST_ID.get(php)
}

pub fn keep(php: &Php, state: State) -> Id {
    let mut kept = KEPT.borrow_mut(php);
    if !state.own.is_empty() {
        let id = new_id(php);
        kept.insert(id, Kept::Single(Box::new(state)));
        return id;
    }
    let id = state.inherited.id;
    if let Kept::Shared(_, holders) = kept.entry(id).or_insert(Kept::Shared(state.inherited, 0)) {
        *holders += 1;
    }
    id
}

pub fn fetch(php: &Php, id: Id) -> Option<State> {
    let mut kept = KEPT.borrow_mut(php);
    let Entry::Occupied(mut entry) = kept.entry(id) else { return None };
    if let Kept::Shared(inherited, holders @ 2..) = entry.get_mut() {
        *holders -= 1;
        return Some(inherited.clone().into());
    }
    Some(match entry.remove() {
        Kept::Shared(inherited, _) => inherited.into(),
        Kept::Single(state) => *state,
    })
}

/// Returns true if the state can go to any stack.
pub fn is_movable(php: &Php, id: Id) -> bool {
    KEPT.borrow(php).get(&id).is_some_and(|kept| match kept {
        Kept::Shared(..) => true,
        Kept::Single(state) => !state.own.is_in_call && !state.own.buffers.is_paused(),
    })
}

pub fn holders(php: &Php, id: Id) -> usize {
    match KEPT.borrow(php).get(&id) {
        Some(Kept::Shared(_, holders)) => *holders,
        _ => 0,
    }
}

pub fn set_holders(php: &Php, inherited: &Rc<Inherited>, holders: usize) {
    let mut kept = KEPT.borrow_mut(php);
    match holders {
        0 => kept.remove(&inherited.id),
        _ => kept.insert(inherited.id, Kept::Shared(inherited.clone(), holders)),
    };
}

pub fn take_all(php: &Php) -> impl Sized + use<> {
    KEPT.take(php)
}
