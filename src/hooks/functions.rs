//! What is put around each PHP function under which a call may park.

use std::cell::Cell;

use super::libc::family::Family;
use super::libc::roles::{self, Role};
use super::libc::{Hooked, manager};
use super::{abandoned, guard, multi_select, processes, redis, select};
use crate::runtime::state;
use crate::zend::frame::Frame;
use crate::zend::stand_in::StandIn;
use crate::zend::wrap::{Function, Wrapped};
use crate::zend::{Object, Php, bailout, connection_hooks, every_call, fiber, libcurl, persistent, stream};

state! {
    /// Also once their lack has been logged.
    #[until(ProcessEnd)]
    static HAS_HEADERS: Cell<bool> = Cell::new(true);
}

/// Whether the build had the headers of the database modules that are loaded.
pub fn note_headers(php: &Php, has_all: bool) {
    HAS_HEADERS.set(php, has_all);
}

pub fn wrap_all(php: &Php) {
    Function::named(php, "get_resources").inspect(|function| function.wrap(php, list_resources, roles::NO_TAG));
    roles::each_listed(php, |function, tag| match function.name() {
        b"stream_select" => function.wrap(php, select::streams, tag),
        b"socket_select" => function.wrap(php, select::sockets, tag),
        b"pcntl_waitid" => function.wrap(php, processes::wait_by_kind, tag),
        _ => function.wrap(php, around, tag),
    });
}

/// Those that nothing else has wrapped.
pub fn wrap_fetching(php: &Php) {
    roles::each_fetching(php, |function, tag| function.wrap(php, around, tag));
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
pub fn around(php: &mut Php, mut wrapped: Wrapped) {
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
    match role {
        Role::Opens | Role::ReadsSecond => {
            let _pinned = call.context_options();
            wrapped.proceed(php);
        }
        Role::Fetches if call.has_url_and_no_object() => {
            let _pinned = (call.context_options(), stream::libxml_context(php));
            wrapped.proceed(php);
        }
        Role::Curl => {
            if matches!(call.frame().name(), b"curl_exec" | b"curl_multi_add_handle") {
                Hooked::on(php, |hooked| hooked.is_enabled(Family::Curl).then(|| libcurl::leave_lookups_behind(call)));
            }
            proceed_or_escape(php, &wrapped);
        }
        Role::Database | Role::Pgsql => use_database(php, &wrapped),
        Role::Redis => redis::run(php, &mut wrapped, proceed_or_escape),
        _ if role.waits_between_two_runs() => multi_select::run(php, &mut wrapped),
        _ if role.keeps_unknown_state() => proceed_or_escape(php, &wrapped),
        _ => wrapped.proceed(php),
    }
    guard::end_call(php, call, role);
}

fn proceed_or_escape(php: &mut Php, wrapped: &Wrapped) {
    bailout::allow_escape(php, |php| wrapped.proceed(php));
}

fn observe_frees(php: &Php) {
    connection_hooks::on_destroy(php, |php, object| {
        guard::defer_if_in_use(php, object);
        abandoned::note_free(php, object);
    });
}

fn use_database(php: &mut Php, wrapped: &Wrapped) {
    observe_frees(php);
    if !HAS_HEADERS.replace(php, true) {
        every_call::log(
            php,
            "phasync: queries may block, since PDO or mysqlnd was added to PHP after phasync was built. Build it again",
        );
    }
    // A DSN with no driver's name stands for one that is elsewhere.
    let is_to_server = |name: &Vec<u8>| {
        let dsn = name.split(|byte| *byte == 0).next().unwrap_or_default();
        !dsn.contains(&b':') || [&b"mysql:"[..], b"pgsql:", b"uri:"].iter().any(|driver| dsn.starts_with(driver))
    };
    let name = persistent::asked_for(wrapped.call)
        .filter(|name| is_to_server(name) && manager::any(php) && Family::Databases.is_enabled(php));
    name.as_ref().inspect(|name| guard::persistent::begin(php, wrapped.call, name, guard::is_in_use));
    proceed_or_escape(php, wrapped);
    name.inspect(|_| guard::persistent::end(php, wrapped.call));
}

/// A step of `foreach` over a statement or a result runs as a call of `fetch` would.
pub fn around_step(php: &mut Php, rows: &Object, fetch: StandIn, step: &mut dyn FnMut()) {
    // Other code can reach an iterator that is an object, and would find it half way through a step.
    let is_private = |_: &mut Php, frame: Frame| !frame.is_internal() || frame.name() == b"iterator_to_array";
    let may_wait = fiber::is_inside() && manager::any(php) && Frame::with_current(php, is_private) == Some(true);
    if guard::admit_iteration(php, rows, may_wait).is_err() {
        return;
    }
    if !may_wait {
        return step();
    }
    observe_frees(php);
    fetch.run(php, Some(rows), |php, call| {
        if !guard::any_parked(php) || guard::admit(php, call, Role::Database).is_ok() {
            bailout::allow_escape(php, |_| step());
            guard::end_call(php, call, Role::Database);
        }
    });
}
