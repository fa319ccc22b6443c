//! Keeps other coroutines off what a parked call is half way through using.
//!
//! A call claims its stream, handle or connection for as long as it is parked. So a claim that a
//! running call finds is always another coroutine's.

use std::cell::{Cell, RefCell};
use std::os::fd::RawFd;
use std::time::Duration;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::functions::{Role, role_of};
use super::spared;
use super::uses::{ANY_PGSQL, Access, Id, Thing, each_use};
use super::wait::{Hooked, Stop};
use crate::poller;
use crate::zend::exception::{Kind, throw};
use crate::zend::frame::Frame;
use crate::zend::handle::{self, Connection};
use crate::zend::held::{Held, ReadPosition};
use crate::zend::{Array, Call, Object, Result, Thrown};

const IN_USE: &str = "is in use by another coroutine: \
    give each coroutine its own, or share it through a phasync\\Pool or phasync\\Semaphore";
const TURN: Duration = Duration::from_millis(1);

#[derive(Default)]
struct Claim {
    calls: u32,
    readers: u32,
    writers: u32,
    stream: Option<Held>,
}

thread_local! {
    static CLAIMS: RefCell<FxHashMap<Id, Claim>> = RefCell::default();
    static PARKED: Cell<usize> = const { Cell::new(0) };
}

pub fn any() -> bool {
    PARKED.get() > 0
}

fn conflicts(id: Id, access: Access) -> bool {
    CLAIMS.with_borrow(|claims| {
        claims.get(&id).is_some_and(|claim| match access {
            Access::READ => claim.readers > 0,
            Access::WRITE => claim.writers > 0,
            Access::WHOLE => id == ANY_PGSQL || claim.readers + claim.writers > 0,
            _ => false,
        })
    })
}

fn refuse(call: Call, problem: &str, kind: Kind) -> Thrown {
    let frame = call.frame();
    let separator = if frame.class_name().is_empty() { "" } else { "::" };
    let (class, name) = (String::from_utf8_lossy(frame.class_name()), String::from_utf8_lossy(frame.name()));
    throw(kind, &format!("{class}{separator}{name}(): {problem}"))
}

/// Lets `call` begin, perhaps after a wait for its turn, or throws.
pub fn admit(call: Call, role: Role) -> Result {
    loop {
        let mut conflict = None;
        each_use(call, role, |thing, access| {
            if access != Access::SHARED && thing.id().is_some_and(|id| conflicts(id, access)) {
                conflict = Some((thing, access));
            }
        });
        let what = match conflict {
            None => return Ok(()),
            // Whether a call on a log or a file parks is chance, so the next one takes its turn.
            Some((Thing::Stream(stream), access)) if stream.is_stdio() && access != Access::READ => {
                match Hooked::now().map_or(Err(Stop::Block), |hooked| hooked.sleep_unclaimed(TURN)) {
                    Ok(()) => continue,
                    Err(Stop::Block) if access == Access::WRITE => return Ok(()),
                    Err(Stop::Block) => "stream",
                    Err(_) => return Err(Thrown),
                }
            }
            Some((Thing::Stream(_), _)) => "stream",
            Some(_) if role == Role::Hashes => "hash context",
            Some(_) if role == Role::FileObject => "file",
            Some(_) if matches!(role, Role::Socket(_)) => "socket",
            Some(_) if role == Role::Curl => "handle",
            Some(_) => "connection",
        };
        return Err(refuse(call, &format!("the {what} {IN_USE}"), Kind::Logic));
    }
}

/// As `admit`, for a step of `foreach` over a statement or a result.
pub fn admit_iteration(rows: Object) -> Result {
    match any().then(|| rows.connection()).flatten() {
        Some(Connection::Exclusive(id)) if conflicts(id, Access::WHOLE) => {
            Err(throw(Kind::Logic, &format!("foreach: the connection {IN_USE}")))
        }
        _ => Ok(()),
    }
}

pub fn is_claimed(call: Call) -> bool {
    call.this().is_some_and(|this| conflicts(this.id(), Access::WHOLE))
}

pub fn is_being_read(call: Call) -> bool {
    call.stream(1).is_some_and(|stream| conflicts(stream.id(), Access::READ))
}

/// Closes the call's stream for PHP code if it is claimed. The parked calls fail, and the last one frees it.
pub fn close_in_use(call: Call) -> bool {
    let Some((id, socket)) = call.stream(1).map(|stream| (stream.id(), stream.socket())) else { return false };
    let claimed = CLAIMS.with_borrow(|claims| {
        claims.get(&id).and_then(|claim| claim.stream.as_ref()).map(Held::close_resource).is_some()
    });
    if claimed {
        poller::stream_closing(id);
        // A call that did not get the stream as an argument waits on the bare descriptor.
        socket.into_iter().for_each(poller::closing);
    }
    claimed
}

/// Wakes the calls whose stream was closed by something else than fclose(), such as the end of its process.
pub fn wake_closed() {
    if any() {
        CLAIMS.with_borrow(|claims| {
            let held = claims.values().filter_map(|claim| claim.stream.as_ref());
            held.filter(|stream| stream.is_closed()).for_each(|stream| poller::stream_closing(stream.id()));
        });
    }
}

struct Taken {
    user: Frame,
    id: Id,
    access: Access,
    read_position: Option<ReadPosition>,
    /// The descriptor of a TLS stream that says it blocks while this is parked.
    disguised: Option<RawFd>,
}

/// What the hooked functions on one Fiber's stack have claimed.
#[must_use]
pub struct Claims {
    taken: SmallVec<[Taken; 2]>,
    curl_files: Vec<Array>,
}

impl Claims {
    /// None if something cannot be claimed. `polled` is the descriptor that the innermost call gave to poll().
    pub fn take(top: Frame, polled: Option<RawFd>) -> Option<Self> {
        let (mut claims, mut complete) = (Self { taken: SmallVec::new(), curl_files: Vec::new() }, true);
        PARKED.set(PARKED.get() + 1);
        for call in top.and_callers().filter_map(Frame::as_call) {
            let Some(role) = role_of(call) else { continue };
            let user = call.frame();
            if role == Role::Curl
                && let Some(files) = call.object(1).and_then(|handle| handle.curl_files())
            {
                for stream in files.open_streams() {
                    complete &= claims.add(user, Thing::Stream(stream), Access::SHARED, polled).is_some();
                }
                claims.curl_files.push(files);
            }
            if role == Role::Database {
                handle::on_destroy(spare_if_claimed);
                if let Some(values) = call.this().and_then(|this| this.bound_values()) {
                    for stream in values.open_streams() {
                        complete &= claims.add(user, Thing::Stream(stream), Access::READ, polled).is_some();
                    }
                    spared::keep_values(call, values);
                }
            }
            each_use(call, role, |thing, access| complete &= claims.add(user, thing, access, polled).is_some());
        }
        if !complete {
            claims.give_up();
            return None;
        }
        Some(claims)
    }

    fn add(&mut self, user: Frame, thing: Thing, access: Access, polled: Option<RawFd>) -> Option<()> {
        let id = thing.id()?;
        CLAIMS.with_borrow_mut(|claims| {
            let claim = claims.entry(id).or_default();
            claim.calls += 1;
            claim.readers += u32::from(access.reads());
            claim.writers += u32::from(access.writes());
            self.taken.push(Taken { user, id, access, read_position: None, disguised: None });
            if let Thing::Stream(stream) = thing {
                if claim.stream.is_none() {
                    claim.stream = Held::new(stream);
                }
                let (held, taken) = (claim.stream.as_ref()?, self.taken.last_mut()?);
                taken.read_position = access.reads().then(|| held.read_position());
                taken.disguised = polled.filter(|fd| access != Access::SHARED && held.show_as_blocking(*fd));
            }
            Some(())
        })
    }

    /// Returns what has happened meanwhile that the parked call cannot go on from.
    fn give_up(self) -> Option<&'static str> {
        let mut problem = None;
        PARKED.set(PARKED.get().saturating_sub(1));
        for taken in self.taken {
            let ended = CLAIMS.with_borrow_mut(|claims| {
                let claim = claims.get_mut(&taken.id)?;
                if let Some(stream) = &claim.stream {
                    if let Some(fd) = taken.disguised {
                        stream.show_as_non_blocking();
                        super::sockets::set_non_blocking(fd, true);
                    }
                    if stream.is_closed() {
                        problem = Some(CLOSED);
                        spared::note_user(taken.id, taken.user);
                    } else if taken.read_position.is_some_and(|position| position != stream.read_position()) {
                        problem = Some("another coroutine read from the stream while this call waited");
                    }
                }
                claim.calls -= 1;
                claim.readers -= u32::from(taken.access.reads());
                claim.writers -= u32::from(taken.access.writes());
                if claim.calls == 0 { claims.remove(&taken.id) } else { None }
            });
            if let Some(doomed) = ended.and_then(|claim| claim.stream?.let_go()) {
                spared::keep_stream(doomed);
            }
        }
        problem
    }

    /// Ends the claims. Throws in `call` if it cannot go on, unless it has an exception already.
    pub fn release(self, call: Call, descriptor_closed: bool) -> Result {
        let problem = self.give_up().or(descriptor_closed.then_some(CLOSED));
        crate::zend::exception::check()?;
        problem.map_or(Ok(()), |problem| Err(refuse(call, problem, Kind::Error)))
    }
}

const CLOSED: &str = "the stream or socket was closed by another coroutine while this call waited";

fn spare_if_claimed(object: Object) {
    if let Some(Connection::Exclusive(id)) = object.connection().filter(|_| any())
        && conflicts(id, Access::WHOLE)
    {
        spared::keep_object(id, object);
    }
}

/// For when no parked call will go on. A stream that stayed held would never be closed.
pub fn release_all() {
    if PARKED.replace(0) > 0 {
        handle::forget_pgsql_results(|connection| conflicts(connection, Access::WHOLE));
    }
    CLAIMS.take().into_values().filter_map(|claim| claim.stream?.let_go()).for_each(spared::keep_stream);
    spared::free_all();
}
