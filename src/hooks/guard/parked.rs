//! What is done around every wait of a hooked call, during which other coroutines run.

use std::os::fd::RawFd;

use smallvec::SmallVec;

use super::claims::{self, Claim, Loss, PARKED};
use super::uses::{Resource, each_use};
use super::{deferred, queries, turns};
use crate::engine::exception::{self, Kind};
use crate::engine::frame::Frame;
use crate::engine::stream::Stream;
use crate::engine::value::Value;
use crate::engine::{Call, Object, Php, Result, Thrown, aside, bailout, fiber};
use crate::hooks::libc::manager::{Manager, WaitError, Waited};
use crate::hooks::libc::obstacle::Obstacle;
use crate::hooks::libc::roles::{Access, Role, role_of};
use crate::hooks::libc::{Hooked, abort, closing};
use crate::hooks::raw::connection::{self, Connection};
use crate::reactor::{CLOSED, Events};
use crate::sys::Errno;

/// What the hooked functions on one Fiber's stack have claimed.
#[must_use]
#[derive(Default)]
struct Claims {
    taken: SmallVec<[Claim; 2]>,
    curl_files: Vec<Value>,
}

impl Claims {
    /// For `top` and its callers. False if something cannot be claimed, and then nothing is.
    #[inline]
    fn take(&mut self, php: &Php, top: Option<Frame>, polled: Option<RawFd>) -> bool {
        PARKED.update(php, |parked| parked + 1);
        let mut is_complete = true;
        for call in top.into_iter().flat_map(Frame::and_callers).filter_map(Call::of) {
            let Some(role) = role_of(php, call) else { continue };
            let mut add =
                |resource: Resource, access| match Claim::take(php, call.frame().id(), resource, access, polled) {
                    Some(claim) => self.taken.push(claim),
                    None => is_complete = false,
                };
            let mut add_streams = |values: &[Value], access| {
                for stream in values.iter().filter_map(|value| Stream::of_value(php, value)) {
                    add(Resource::Stream(stream), access);
                }
            };
            if role == Role::Curl
                && let Some(files) = call.object(1).map(|handle| connection::curl_files(php, &handle))
            {
                add_streams(&files, Access::SHARED);
                self.curl_files.extend(files);
            } else if role == Role::Database {
                let values = call.this().map(|this| connection::bound_values(php, &this)).unwrap_or_default();
                add_streams(&values, Access::READ);
                deferred::keep_values(php, call, values);
            }
            each_use(php, call, role, add);
        }
        if !is_complete {
            Obstacle::Unclaimable.note(php);
            self.release(php, None);
        }
        is_complete
    }

    /// Returns the gravest loss, and whether `call` itself has had something taken over.
    #[inline]
    fn release(&mut self, php: &Php, call: Option<Call>) -> (Option<Loss>, bool) {
        PARKED.update(php, |parked| parked.saturating_sub(1));
        let (mut gravest, mut is_taken_over) = (None, false);
        while let Some(claim) = self.taken.pop() {
            let (user, loss) = (claim.user, claim.release(php));
            is_taken_over |= loss == Some(Loss::TakenOver) && call.is_some_and(|call| call.frame().id() == user);
            gravest = gravest.max(loss);
        }
        (gravest, is_taken_over)
    }
}

/// Ends a hooked call. The order is so that closing the pipe of an aborted one does not wait for its process.
#[inline]
pub fn end_call(php: &mut Php, call: Call, role: Role) {
    deferred::call_ended(php, call, role);
    abort::call_ended(php, call);
}

/// Keeps an object that is being freed alive, if a parked call is using its connection.
pub fn defer_if_in_use(php: &Php, object: &Object) {
    if claims::any(php)
        && let Some(Connection::Exclusive(id)) = Connection::of(php, object)
        && claims::is_in_use(php, id)
    {
        deferred::keep_object(php, id, object.clone());
    }
}

/// Such as `PDO::query`.
pub fn name_of(frame: Frame) -> String {
    let separator: &[u8] = if frame.class_name().is_empty() { b"" } else { b"::" };
    String::from_utf8_lossy(&[frame.class_name(), separator, frame.name()].concat()).into_owned()
}

/// Throws "function(): problem".
pub fn refuse(call: Call, problem: &str, kind: Kind) -> Thrown {
    call.throw(kind, &format!("{}(): {problem}", name_of(call.frame())))
}

/// Throws in `call` for a loss, unless it has an exception already.
#[inline]
fn check(call: Call, loss: Option<Loss>) -> Result {
    exception::check()?;
    let problem = match loss {
        None => return Ok(()),
        Some(Loss::Read) => "another coroutine read from the stream while this call waited",
        Some(Loss::TakenOver) => "this call began before a fork, and the child has since used its stream or connection",
        Some(Loss::Closed) => "the stream or socket was closed by another coroutine while this call waited",
    };
    Err(refuse(call, problem, Kind::Error))
}

#[inline]
fn suspended<T>(php: &mut Php, wait: impl FnOnce(&mut Php) -> T) -> T {
    fiber::despite_destructors(php, |php| aside::with_globals_aside(php, wait))
}

/// Runs `wait`, which gives the events that ended it. `polled` is for a call of poll() on that one descriptor.
#[inline]
pub fn parked(
    hooked: &mut Hooked,
    polled: Option<RawFd>,
    wait: impl FnOnce(&mut Php, &Manager) -> Result<Waited<Events>>,
) -> Waited<Events> {
    let manager = hooked.manager()?;
    let (php, call, role) = (&mut *hooked.php, hooked.call, hooked.role);
    let mut claims = Claims::default();
    if !claims.take(php, Some(call.frame()), polled) {
        return Err(WaitError::Block);
    }
    closing::renew_allowance(php);
    let own_errno = Errno::last();
    let references = matches!(role, Role::Fills | Role::Redis).then(|| call.reference_types());
    let outcome = suspended(php, |php| wait(php, &manager));
    if let Some(types) = references {
        call.restore_references(php, types);
    }
    let (loss, is_taken_over) = claims.release(php, Some(call));
    let has_lost_socket = matches!(role, Role::Socket(_))
        && call.object(1).is_some_and(|socket| crate::engine::stream::socket_descriptor(&socket).is_none());
    let is_closed = matches!(outcome, Ok(Ok(events)) if events & CLOSED != 0) && !role.waits_between_two_runs();
    drop((claims, manager));
    let checked = check(call, if has_lost_socket || is_closed { Some(Loss::Closed) } else { loss });
    if is_taken_over && role.keeps_unknown_state() {
        // Even to fail, its C code would touch what the child may have freed.
        bailout::escape(php);
    }
    // Some C code looks at errno after a success, as socket_read() does for a line.
    own_errno.set();
    checked.and(outcome).unwrap_or_else(|_| Err(abort::begin(php, call)))
}

/// As `parked`, for a call that has not begun, and so has nothing to claim or to abort.
pub fn parked_before_call(
    hooked: &mut Hooked,
    wait: impl FnOnce(&mut Php, &Manager) -> Result<Waited<Events>>,
) -> Waited<Events> {
    let (manager, mut claims) = (hooked.manager()?, Claims::default());
    if !claims.take(hooked.php, hooked.call.frame().caller(), None) {
        return Err(WaitError::Block);
    }
    let outcome = suspended(hooked.php, |php| wait(php, &manager));
    check(hooked.call, claims.release(hooked.php, None).0).and(outcome).unwrap_or(Err(WaitError::Abort))
}

/// For when no parked call will go on.
pub fn abandon_all(php: &mut Php) {
    queries::abandon_all(php);
    if PARKED.replace(php, 0) > 0 {
        connection::forget_pgsql_results(php, |connection| claims::is_in_use(php, connection));
    }
    claims::release_all(php);
    turns::forget(php);
    deferred::free_all(php);
}
