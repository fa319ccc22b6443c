//! Keeps alive, until a parked call has ended, what other coroutines free under it.

use std::cell::{Cell, RefCell};

use super::functions::Role;
use super::uses::{Id, connection_of};
use crate::zend::frame::Frame;
use crate::zend::handle::Connection;
use crate::zend::held::Doomed;
use crate::zend::{Array, Call, Object};

thread_local! {
    /// Whether a list below has something.
    static UNFINISHED: Cell<bool> = const { Cell::new(false) };
    static DOOMED: RefCell<Vec<Doomed>> = const { RefCell::new(Vec::new()) };
    /// The calls that are still inside a closed stream. PHP code in their callbacks can catch the error and go on.
    static USERS: RefCell<Vec<(Id, Frame)>> = const { RefCell::new(Vec::new()) };
    /// Objects that would have talked on a claimed connection by being freed.
    static SPARED: RefCell<Vec<(Id, Object)>> = const { RefCell::new(Vec::new()) };
    /// The values that were bound to a parked PDOStatement: its driver points into them until the call ends.
    static PINNED: RefCell<Vec<(Frame, Array)>> = const { RefCell::new(Vec::new()) };
}

pub fn keep_stream(stream: Doomed) {
    DOOMED.with_borrow_mut(|all| all.push(stream));
    UNFINISHED.set(true);
}

pub fn note_user(stream: Id, call: Frame) {
    USERS.with_borrow_mut(|all| all.push((stream, call)));
    UNFINISHED.set(true);
}

pub fn keep_object(connection: Id, object: Object) {
    SPARED.with_borrow_mut(|all| all.push((connection, object)));
    UNFINISHED.set(true);
}

pub fn keep_values(call: Call, values: Array) {
    PINNED.with_borrow_mut(|all| all.push((call.frame(), values)));
    UNFINISHED.set(true);
}

/// Frees what had to wait for the end of `call`.
#[inline]
pub fn call_ended(call: Call, role: Role) {
    if UNFINISHED.get() {
        finish(call, role);
    }
}

#[cold]
fn finish(call: Call, role: Role) {
    let pinned: Vec<_> = PINNED.with_borrow_mut(|all| all.extract_if(.., |pin| pin.0 == call.frame()).collect());
    let doomed: Vec<Doomed> = USERS.with_borrow_mut(|users| {
        users.retain(|user| user.1 != call.frame());
        let is_left = |doomed: &mut Doomed| users.iter().all(|user| user.0 != doomed.id());
        DOOMED.with_borrow_mut(|all| all.extract_if(.., is_left).collect())
    });
    let spared: Vec<(Id, Object)> = match connection_of(call).filter(|_| role == Role::Database) {
        Some(Connection::Exclusive(id)) => {
            SPARED.with_borrow_mut(|all| all.extract_if(.., |spared| spared.0 == id).collect())
        }
        _ => Vec::new(),
    };
    UNFINISHED.set(
        USERS.with_borrow(|all| !all.is_empty())
            || SPARED.with_borrow(|all| !all.is_empty())
            || PINNED.with_borrow(|all| !all.is_empty()),
    );
    doomed.into_iter().for_each(Doomed::finish_close);
    drop((pinned, spared));
}

pub fn free_all() {
    UNFINISHED.set(false);
    USERS.take();
    DOOMED.take().into_iter().for_each(Doomed::finish_close);
    drop((PINNED.take(), SPARED.take()));
}
