//! The table of what parked calls are half way through using.
//!
//! A call claims its stream, handle or connection for as long as it is parked. So a claim that a
//! running call finds is always another coroutine's.
//!
//! A claim keeps others off only in the process that made it. In a forked child it still keeps its stream
//! from being freed, and tells its call, should that go on there, whether the child has taken the resource over.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::os::fd::RawFd;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::uses::{Id, Resource};
use super::{deferred, turns};
use crate::engine::Php;
use crate::engine::frame::FrameId;
use crate::hooks::libc::roles::Access;
use crate::hooks::raw::held::{HeldStream, ReadPosition};
use crate::poller;
use crate::runtime::state;
use crate::sys::{descriptor, fork};

#[derive(Clone, Copy, Default)]
struct Users {
    all: u32,
    readers: u32,
    writers: u32,
}

#[derive(Default)]
struct Record {
    /// The claims of this process and of its ancestors.
    claims: u32,
    /// The users in the process at `depth`.
    users: Users,
    depth: u32,
    /// The depth of the last process that has taken it over, for reading and for writing.
    taken_over: [u32; 2],
    stream: Option<HeldStream>,
}

impl Record {
    #[inline]
    fn own_users(&self) -> Users {
        if self.depth == fork::depth() { self.users } else { Users::default() }
    }
}

state! {
    #[until(RequestEnd)]
    static TABLE: RefCell<FxHashMap<Id, Record>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// How many calls are parked, with or without a claim.
    #[until(RequestEnd)]
    pub(super) static PARKED: Cell<usize> = Cell::new(0);
}

#[inline]
pub fn any(php: &Php) -> bool {
    PARKED.get(php) > 0
}

pub fn conflicts(php: &Php, id: Id, access: Access) -> bool {
    TABLE
        .borrow(php)
        .get(&id)
        .map(Record::own_users)
        .is_some_and(|users| (access.reads() && users.readers > 0) || (access.writes() && users.writers > 0))
}

/// Returns true if a call is parked on the resource, here or in an ancestor from which it has not been taken over.
pub fn is_in_use(php: &Php, id: Id) -> bool {
    let is_left_alone = |record: &Record| record.own_users().all > 0 || record.taken_over == [0; 2];
    TABLE.borrow(php).get(&id).is_some_and(is_left_alone)
}

/// Notes that a forked child is about to use it. True if a call of an ancestor has claimed it, and did not know yet.
pub fn take_over(php: &Php, id: Id, access: Access) -> bool {
    let mut table = TABLE.borrow_mut(php);
    let Some(record) = table.get_mut(&id).filter(|record| record.claims > record.own_users().all) else {
        return false;
    };
    let before = record.taken_over;
    for (depth, is_used) in record.taken_over.iter_mut().zip([access.reads(), access.writes()]) {
        *depth = if is_used { fork::depth() } else { *depth };
    }
    record.taken_over != before
}

/// Closes a stream for PHP code if it is claimed. The parked calls fail, and the last one frees it.
/// Returns whether any of them is this process's own.
pub fn close_resource(php: &Php, id: Id) -> Option<bool> {
    let table = TABLE.borrow(php);
    let record = table.get(&id)?;
    record.stream.as_ref()?.close_resource();
    Some(record.own_users().all > 0)
}

/// Wakes the calls whose stream was closed by something else than fclose(), such as the end of its process.
pub fn wake_closed(php: &Php) {
    let table = TABLE.borrow(php);
    let held = table.values().filter_map(|record| record.stream.as_ref());

    for stream in held.filter(|stream| stream.is_closed()) {
        poller::stream_closing(php, stream.id());
    }
}

/// For when no parked call will go on. A stream that stayed held would never be closed.
pub fn release_all(php: &Php) {
    let closed = TABLE.take(php).into_values().filter_map(|record| record.stream?.release());

    for stream in closed {
        deferred::keep_stream(php, stream);
    }
}

/// What has happened to a resource that a parked call cannot go on from. The later is the graver.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Read,
    TakenOver,
    Closed,
}

/// One call's claim on one resource.
#[must_use]
pub struct Claim {
    pub user: FrameId,
    id: Id,
    access: Access,
    depth: u32,
    read_position: Option<ReadPosition>,
    /// The descriptor of a TLS stream that says it blocks while this is parked.
    shown_as_blocking: Option<RawFd>,
}

impl Claim {
    /// None if it cannot be claimed. `polled` is the descriptor that the innermost call gave to poll().
    #[inline]
    pub fn take(php: &Php, user: FrameId, resource: Resource, access: Access, polled: Option<RawFd>) -> Option<Self> {
        let (id, depth) = (resource.id()?, fork::depth());
        let mut table = TABLE.borrow_mut(php);
        let record = match (table.entry(id), resource) {
            (Entry::Occupied(known), _) => known.into_mut(),
            (Entry::Vacant(new), Resource::Stream(stream)) => {
                new.insert(Record { stream: Some(HeldStream::new(stream)?), ..Record::default() })
            }
            (Entry::Vacant(new), _) => new.insert(Record::default()),
        };
        let Users { all, readers, writers } = record.own_users();
        let (reads, writes) = (u32::from(access.reads()), u32::from(access.writes()));
        record.users = Users { all: all + 1, readers: readers + reads, writers: writers + writes };
        record.depth = depth;
        record.claims += 1;
        let held = record.stream.as_ref().filter(|_| access != Access::SHARED);
        let read_position = held.filter(|_| access.reads()).map(HeldStream::read_position);
        let shown_as_blocking = polled.filter(|fd| held.is_some_and(|held| held.show_as_blocking(*fd)));
        Some(Self { user, id, access, depth, read_position, shown_as_blocking })
    }

    #[inline]
    pub fn release(self, php: &Php) -> Option<Loss> {
        let mut table = TABLE.borrow_mut(php);
        let Entry::Occupied(mut known) = table.entry(self.id) else { return None };
        let record = known.get_mut();
        let access = self.access;
        let [read_at, written_at] = record.taken_over;
        let is_taken_over = (access.reads() && read_at > self.depth) || (access.writes() && written_at > self.depth);
        let mut loss = is_taken_over.then_some(Loss::TakenOver);
        if let Some(stream) = &record.stream {
            if let Some(fd) = self.shown_as_blocking {
                stream.show_as_non_blocking();
                descriptor::set_non_blocking(fd, true);
            }
            if stream.is_closed() {
                loss = Some(Loss::Closed);
                deferred::note_user(php, stream.id(), self.user);
            } else if self.read_position.is_some_and(|position| position != stream.read_position()) {
                loss = loss.or(Some(Loss::Read));
            }
        }
        if self.depth == record.depth {
            record.users.all -= 1;
            record.users.readers -= u32::from(self.access.reads());
            record.users.writers -= u32::from(self.access.writes());
        }
        record.claims -= 1;
        turns::wake_first(php, self.id);
        if record.claims == 0
            && let Some(closed) = known.remove().stream.and_then(HeldStream::release)
        {
            deferred::keep_stream(php, closed);
        }
        loss
    }
}
