//! What is put around each PHP function under which a call may park.

use super::libc::family::Family;
use super::libc::roles::{self, Role};
use super::libc::{Hooked, abort, manager};
use super::{guard, multi_select, processes, select};
use crate::zend::wrap::{Function, Wrapped};
use crate::zend::{Php, bailout, libcurl, stream};

pub fn wrap_all(php: &Php) {
    Function::named(php, "get_resources").inspect(|function| function.wrap(php, list_resources, roles::NO_TAG));
    roles::each_listed(php, |function, tag| match function.name() {
        b"stream_select" => function.wrap(php, select::streams, tag),
        b"socket_select" => function.wrap(php, select::sockets, tag),
        b"pcntl_waitid" => function.wrap(php, processes::wait_by_kind, tag),
        _ => function.wrap(php, around, tag),
    });
}

pub fn wrap_driver_method(php: &Php, method: Function) {
    method.wrap(php, around, roles::DATABASE_TAG);
}

/// The stream of a parked file_get_contents() is in PHP's list too, and must not be closed under it.
fn list_resources(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    if guard::any_parked(php) {
        stream::remove_private(php, wrapped.result());
    }
}

/// Runs for every call of a listed function, so it does little unless something is parked.
fn around(php: &mut Php, mut wrapped: Wrapped) {
    let Some(role) = Role::of_tag(wrapped.tag).filter(|_| manager::has_been_used(php)) else {
        return wrapped.proceed(php);
    };
    let call = wrapped.call;
    if guard::any_parked(php) {
        if !guard::make_way(php, &mut wrapped, role) {
            return;
        }
        if role == Role::Curl {
            multi_select::note_change(php, call);
        }
    }
    if role == Role::Curl && matches!(call.frame().name(), b"curl_exec" | b"curl_multi_add_handle") {
        Hooked::on(php, |hooked| hooked.is_enabled(Family::Curl).then(|| libcurl::leave_lookups_behind(call)));
    }
    match role {
        Role::Opens | Role::ReadsSecond => {
            let _pinned = call.context_options();
            wrapped.proceed(php);
        }
        _ if role.waits_between_two_runs() => multi_select::run(php, &mut wrapped),
        _ if role.keeps_unknown_state() => bailout::allow_escape(php, |php| wrapped.proceed(php)),
        _ => wrapped.proceed(php),
    }
    // In this order, so that closing the pipe of an aborted call does not wait for its process.
    guard::call_ended(php, call, role);
    abort::call_ended(php, call);
}
