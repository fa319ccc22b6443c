//! In a realm, the coroutines that take part in a transaction of another's: those that were started inside it.
//!
//! A rollback to a savepoint would undo the work of all. So one that makes a savepoint keeps the others out until it ends.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::Php;
use crate::engine::fiber::{Context, Switch};
use crate::hooks::guard::{self, Id};
use crate::runtime::{realm, state};

struct Sharers {
    /// The first has begun the transaction.
    all: Vec<Context>,
    /// The first has made a savepoint, and has started the rest since.
    inner: Vec<Context>,
}

state! {
    /// By the connection.
    #[until(RequestEnd)]
    static SHARERS: RefCell<FxHashMap<Id, Sharers>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

pub fn begin(php: &Php, id: Id, owner: Context) {
    end(php, id);
    if realm::running(php) != 0 {
        SHARERS.borrow_mut(php).insert(id, Sharers { all: vec![owner], inner: Vec::new() });
    }
}

pub fn end(php: &Php, id: Id) {
    SHARERS.borrow_mut(php).remove(&id);
}

pub fn admits(php: &Php, id: Id, coroutine: Context) -> bool {
    let admits = |it: &Sharers| if it.inner.is_empty() { &it.all } else { &it.inner }.contains(&coroutine);
    SHARERS.borrow(php).get(&id).is_some_and(admits)
}

pub fn note_savepoint(php: &Php, id: Id, maker: Context) {
    if let Some(sharers) = SHARERS.borrow_mut(php).get_mut(&id)
        && sharers.inner.is_empty()
        && sharers.all.iter().skip(1).any(|sharer| *sharer == maker)
    {
        sharers.inner.push(maker);
    }
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    if !SHARERS.borrow(php).is_empty() && (switch.from_has_ended || switch.is_start()) {
        update(php, switch);
    }
}

fn update(php: &Php, switch: &Switch) {
    SHARERS.borrow_mut(php).retain(|id, Sharers { all, inner }| {
        if switch.from_has_ended && inner.first() == Some(&switch.from) {
            inner.clear();
            guard::wake_first(php, *id);
        }
        let is_abandoned = switch.from_has_ended && all.first() == Some(&switch.from);
        for list in [all, inner] {
            if switch.from_has_ended {
                list.retain(|sharer| *sharer != switch.from);
            } else if list.contains(&switch.from) {
                list.push(switch.to());
            }
        }
        !is_abandoned
    });
}
