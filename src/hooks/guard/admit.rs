//! Settles a call that is about to begin with those that are parked.

use std::time::Duration;

use super::parked::{parked_before_call, refuse};
use super::uses::{Id, Resource, each_use, id_of};
use super::{claims, queries};
use crate::hooks::libc::Hooked;
use crate::hooks::libc::manager::WaitError;
use crate::hooks::libc::roles::{Access, Role};
use crate::poller;
use crate::sys::{descriptor, fork};
use crate::zend::connection::{self, Connection};
use crate::zend::exception::{Kind, throw};
use crate::zend::stream::Stream;
use crate::zend::wrap::Wrapped;
use crate::zend::{Call, Object, Php, Result, Thrown};

const IN_USE: &str = "is in use by another coroutine: \
    give each coroutine its own, or share it through a phasync\\Pool or phasync\\Semaphore";
const TURN: Duration = Duration::from_millis(1);

/// False if the call is not to run: it has its result or an exception.
#[inline]
pub fn make_way(php: &mut Php, wrapped: &mut Wrapped, role: Role) -> bool {
    let may_be_claimed = |stream: Stream| stream.may_be_held() || connection::of_large_object(stream).is_some();
    let is_clear =
        matches!(role, Role::Stream(_) | Role::TestsEnd) && !wrapped.call.stream(php, 1).is_some_and(may_be_claimed);
    is_clear || settle(php, wrapped, role)
}

#[inline(never)]
fn settle(php: &mut Php, wrapped: &mut Wrapped, role: Role) -> bool {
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
    stream.socket().inspect(|fd| poller::closing(php, *fd));
    // The calls of a parent may never go on to finish the close, and the peer must not wait for that.
    stream.own_descriptor().filter(|_| !has_own_users).inspect(|fd| descriptor::disconnect(*fd));
    true
}

/// Lets `call` begin, perhaps after a wait for its turn, or throws.
fn admit(php: &mut Php, call: Call, role: Role) -> Result {
    loop {
        let mut conflict = None;
        each_use(php, call, role, |resource, access| {
            if resource.id().is_some_and(|id| claims::conflicts(php, id, access)) {
                conflict = Some((resource, access));
            }
        });
        let what = match conflict {
            None => break,
            // Whether a call on a log or a file parks is chance, so the next one takes its turn.
            Some((Resource::Stream(stream), access)) if stream.is_stdio() && access != Access::READ => {
                let sleep =
                    |hooked: &mut Hooked| Some(parked_before_call(hooked, |php, manager| manager.sleep(php, TURN)));
                match Hooked::on(php, sleep).unwrap_or(Err(WaitError::Block)) {
                    Ok(()) => continue,
                    Err(WaitError::Block) if access == Access::WRITE => break,
                    Err(WaitError::Block) => "stream",
                    Err(_) => return Err(Thrown),
                }
            }
            Some((Resource::Stream(_), _)) => "stream",
            Some(_) if role == Role::Hashes => "hash context",
            Some(_) if role == Role::FileObject => "file",
            Some(_) if matches!(role, Role::Socket(_)) => "socket",
            Some(_) if role == Role::Curl => "handle",
            Some(_) => "connection",
        };
        return Err(refuse(call, &format!("the {what} {IN_USE}"), Kind::Logic));
    }
    if fork::depth() > 0 {
        each_use(php, call, role, |resource, access| match resource {
            Resource::Other(id) if !matches!(role, Role::Socket(_) | Role::Curl | Role::FileObject | Role::Hashes) => {
                take_over_connection(php, id, access);
            }
            _ => _ = resource.id().map(|id| claims::take_over(php, id, access)),
        });
    }
    Ok(())
}

/// As `admit`, for a step of `foreach` over a statement or a result.
pub fn admit_iteration(php: &Php, rows: &Object) -> Result {
    if let Some(Connection::Exclusive(id)) = claims::any(php).then(|| Connection::of(php, rows)).flatten() {
        if claims::conflicts(php, id, Access::WHOLE) {
            return Err(throw(Kind::Logic, &format!("foreach: the connection {IN_USE}")));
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
