//! Checks a call that is about to begin against those that are parked.

use super::parked::{parked_before_call, refuse};
use super::turns::{self, Turn};
use super::uses::{Id, Resource, each_use, id_of};
use super::{claims, queries};
use crate::engine::exception::{Kind, throw};
use crate::engine::stream::Stream;
use crate::engine::wrap::Wrapped;
use crate::engine::{Call, Object, Php, Result, Thrown};
use crate::hooks::libc::Hooked;
use crate::hooks::libc::manager::WaitError;
use crate::hooks::libc::roles::{Access, Role, role_of};
use crate::hooks::raw::connection::{self, Connection};
use crate::poller;
use crate::runtime::realm;
use crate::sys::{descriptor, fork};

const IN_USE: &str = "is in use by another coroutine: \
    give each coroutine its own, or share it through a phasync\\Pool or phasync\\Semaphore";

/// False if the call is not to run: it has its result or an exception.
#[inline]
pub fn make_way(php: &mut Php, wrapped: &mut Wrapped, role: Role) -> bool {
    let may_be_claimed = |stream: Stream| stream.may_be_held() || connection::of_large_object(stream).is_some();
    let is_clear =
        matches!(role, Role::Stream(_) | Role::TestsEnd) && !wrapped.call.stream(php, 1).is_some_and(may_be_claimed);
    (is_clear && !turns::any(php)) || resolve_conflicts(php, wrapped, role)
}

#[inline(never)]
fn resolve_conflicts(php: &mut Php, wrapped: &mut Wrapped, role: Role) -> bool {
    let call = wrapped.call;
    let is_being_read = |stream: Stream| claims::conflicts(php, id_of(stream), Access::READ);
    let is_in_use = |this: Object| claims::is_in_use(php, this.id());
    match role {
        Role::Closes if close_in_use(php, call) => match call.frame().name() {
            // The exit status is not known yet.
            b"pclose" => wrapped.result().set_long(-1),
            _ => wrapped.result().set_bool(true),
        },
        // Asking the peer would take TLS data from under the reader.
        Role::TestsEnd if call.stream(php, 1).is_some_and(is_being_read) => {
            wrapped.result().set_bool(call.stream(php, 1).is_none_or(Stream::is_at_end));
        }
        // At the end of the script PHP runs destructors before it unwinds the parked Fibers.
        Role::Redis if call.frame().name() == b"__destruct" && call.this().is_some_and(is_in_use) => {}
        _ => return admit(php, call, role).is_ok(),
    }
    false
}

/// Closes the call's stream for PHP code if it is claimed.
fn close_in_use(php: &Php, call: Call) -> bool {
    let Some(stream) = call.stream(php, 1) else { return false };
    let Some(has_own_users) = claims::close_resource(php, id_of(stream)) else { return false };
    poller::stream_closing(php, stream.id());
    // A call that did not get the stream as an argument waits on the bare descriptor.

    if let Some(fd) = stream.socket() {
        poller::closing(php, fd);
    }
    // The calls of a parent may never go on to finish the close, and the peer must not wait for that.
    if !has_own_users && let Some(fd) = stream.own_descriptor() {
        descriptor::disconnect(fd);
    }
    true
}

/// Returns true if a call waits for its turn with what is in use, and is not refused.
fn takes_turns(php: &Php, call: Call, role: Role, resource: Resource, access: Access) -> bool {
    match (resource, role) {
        // Whether a call on a log or a file parks is chance.
        (Resource::Stream(stream), _) => access == Access::WRITE || (stream.is_stdio() && access != Access::READ),
        (_, Role::Socket(_)) => access == Access::WRITE,
        // Programs share these, or cannot help it. The user of one keeps it until it waits for something else.
        (_, Role::Ftp | Role::Ldap | Role::Soap | Role::Computes | Role::Serial(_)) => true,
        (_, Role::Redis) => call.frame().class_name() == b"RedisArray",
        // A framework hands one connection to all the code of a request.
        (_, Role::Database) if realm::running(php) != 0 => true,
        (_, Role::Database) => call.this().is_some_and(|this| connection::is_sqlite_or_persistent(php, &this)),
        _ => false,
    }
}

fn await_turn(php: &mut Php, call: Call, role: Role, turn: &mut Turn) -> Result {
    // A filter or callback may write to the stream of the call that it is in, for which the others wait.
    let is_outermost =
        |php: &Php| !call.frame().and_callers().skip(1).filter_map(Call::of).any(|outer| role_of(php, outer).is_some());
    loop {
        let mut obstacle = None;
        each_use(php, call, role, |resource, access| {
            let Some(id) = resource.id() else { return };
            let is_claimed = claims::conflicts(php, id, access);
            // Writers go in order, or one in a loop would shut the others out.
            if is_claimed || (access == Access::WRITE && turn.is_behind(php, id) && is_outermost(php)) {
                obstacle = Some((resource, access, id, is_claimed));
            }
        });
        let Some((resource, access, id, is_claimed)) = obstacle else { return Ok(()) };
        let what = match (resource, role) {
            (Resource::Stream(_), _) => "stream",
            (_, Role::Hashes) => "hash context",
            (_, Role::FileObject) => "file",
            (_, Role::Socket(_)) => "socket",
            (_, Role::Curl) => "handle",
            (_, Role::Computes) => "object",
            (_, Role::Serial(_)) => "extension",
            _ => "connection",
        };
        let is_pipe = matches!(resource, Resource::Stream(stream) if stream.is_stdio() && access == Access::WRITE);
        if takes_turns(php, call, role, resource, access) {
            let wait = |hooked: &mut Hooked| {
                Some(parked_before_call(hooked, |php, manager| turn.wait(php, manager, id, None)))
            };
            match Hooked::on(php, wait).unwrap_or(Err(WaitError::Block)) {
                Ok(_) | Err(WaitError::TimedOut) => continue,
                Err(WaitError::Block) if is_pipe || !is_claimed => return Ok(()),
                Err(WaitError::Block) => {}
                Err(WaitError::Abort) => return Err(Thrown),
            }
        }
        return Err(refuse(call, &format!("the {what} {IN_USE}"), Kind::Logic));
    }
}

/// Lets `call` begin, perhaps after a wait for its turn, or throws.
pub fn admit(php: &mut Php, call: Call, role: Role) -> Result {
    let mut turn = Turn::default();
    let admitted = await_turn(php, call, role, &mut turn);
    turn.leave(php);
    admitted?;
    if fork::depth() > 0 {
        each_use(php, call, role, |resource, access| match resource {
            Resource::Other(id)
                if !matches!(role, Role::Socket(_) | Role::Curl | Role::FileObject | Role::Hashes | Role::Computes) =>
            {
                take_over_connection(php, id, access);
            }
            _ => {
                if let Some(id) = resource.id() {
                    claims::take_over(php, id, access);
                }
            }
        });
    }
    Ok(())
}

/// As `admit`, for a step of `foreach` over a statement or a result.
pub fn admit_iteration(php: &Php, rows: &Object, may_wait: bool) -> Result {
    if let Some(Connection::Exclusive(id)) = claims::any(php).then(|| Connection::of(php, rows)).flatten() {
        let takes_turns = realm::running(php) != 0 || connection::is_sqlite_or_persistent(php, rows);
        if claims::conflicts(php, id, Access::WHOLE) && !(may_wait && takes_turns) {
            return Err(throw(php, Kind::Logic, &format!("foreach: the connection {IN_USE}")));
        }
        take_over_connection(php, id, Access::WHOLE);
    }
    Ok(())
}

/// A forked child gets a connection with a query under way as a shutdown function does after a fatal error: cut.
fn take_over_connection(php: &Php, id: Id, access: Access) {
    if claims::take_over(php, id, access) {
        queries::abandon_inherited(php);
        connection::forget_pgsql_results(php, |connection| connection == id);
    }
}
