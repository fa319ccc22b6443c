//! Keeps alive, until a parked call has ended, what other coroutines free under it.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::uses::{Id, connection_of};
use crate::engine::frame::FrameId;
use crate::engine::value::Value;
use crate::engine::{Call, Object, Php};
use crate::hooks::libc::roles::Role;
use crate::hooks::raw::connection::Connection;
use crate::hooks::raw::held::ClosedStream;
use crate::runtime::state;

/// What one call keeps until it ends.
#[derive(Default)]
struct Kept {
    /// The closed streams that it is still inside. PHP code in its callbacks can catch the error and go on.
    streams: Vec<Id>,
    /// The values that were bound to a parked PDOStatement: its driver points into them.
    values: Vec<Value>,
}

#[derive(Default)]
struct Closed {
    /// How often it is in a `Kept`.
    users: u32,
    /// None while a parked call still holds it.
    stream: Option<ClosedStream>,
}

struct Deferred {
    by_call: FxHashMap<FrameId, Kept>,
    streams: FxHashMap<Id, Closed>,
    /// By their connection: objects that would have talked on a claimed one by being freed.
    objects: FxHashMap<Id, Vec<Object>>,
}

const NOTHING: Deferred = Deferred {
    by_call: FxHashMap::with_hasher(FxBuildHasher),
    streams: FxHashMap::with_hasher(FxBuildHasher),
    objects: FxHashMap::with_hasher(FxBuildHasher),
};

state! {
    #[until(RequestEnd)]
    static DEFERRED: RefCell<Deferred> = RefCell::new(NOTHING);
    /// True if the end of a call may have something to free.
    #[until(RequestEnd)]
    static ANY: Cell<bool> = Cell::new(false);
}

fn add(php: &Php, change: impl FnOnce(&mut Deferred)) {
    change(&mut DEFERRED.borrow_mut(php));
    ANY.set(php, true);
}

/// `call` is inside a stream that has been closed.
pub fn note_user(php: &Php, stream: Id, call: FrameId) {
    add(php, |all| {
        all.by_call.entry(call).or_default().streams.push(stream);
        all.streams.entry(stream).or_default().users += 1;
    });
}

pub fn keep_stream(php: &Php, stream: ClosedStream) {
    add(php, |all| _ = all.streams.entry(stream.id()).or_default().stream.insert(stream));
}

pub fn keep_object(php: &Php, connection: Id, object: Object) {
    add(php, |all| all.objects.entry(connection).or_default().push(object));
}

pub fn keep_values(php: &Php, call: Call, values: Vec<Value>) {
    if !values.is_empty() {
        add(php, |all| all.by_call.entry(call.frame().id()).or_default().values.extend(values));
    }
}

/// Frees what had to wait for the end of `call`.
#[inline]
pub fn call_ended(php: &mut Php, call: Call, role: Role) {
    if ANY.get(php) {
        finish(php, call, role);
    }
}

#[cold]
fn finish(php: &mut Php, call: Call, role: Role) {
    let connection = (role == Role::Database).then(|| connection_of(php, call)).flatten();
    let mut all = DEFERRED.borrow_mut(php);
    let kept = all.by_call.remove(&call.frame().id()).unwrap_or_default();
    let leave = |id: &Id| {
        let closed = all.streams.get_mut(id)?;
        closed.users -= 1;
        if closed.users == 0 { all.streams.remove(id)?.stream } else { None }
    };
    let streams: Vec<ClosedStream> = kept.streams.iter().filter_map(leave).collect();
    let objects = if let Some(Connection::Exclusive(id)) = connection { all.objects.remove(&id) } else { None };
    ANY.set(php, !all.by_call.is_empty() || !all.objects.is_empty());
    drop(all);

    for stream in streams {
        stream.finish_close(php);
    }
    drop((kept, objects));
}

pub fn free_all(php: &mut Php) {
    ANY.set(php, false);
    let Deferred { by_call, streams, objects } = DEFERRED.replace(php, NOTHING);

    for stream in streams.into_values().filter_map(|closed| closed.stream) {
        stream.finish_close(php);
    }
    drop((by_call, objects));
}
