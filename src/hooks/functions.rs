//! What is put around each PHP function under which a call may park.

use std::cell::Cell;

use super::databases::{abandoned, persistent, pgsql, sessions, transactions};
use super::libc::family::Family;
use super::libc::roles::{self, Role};
use super::libc::{Hooked, manager};
use super::raw::synthetic_call::SyntheticCall;
use super::raw::{connection_hooks, every_call, libcurl};
use super::{guard, libraries, library_settings, multi_select, offload, processes, redis, select, soap};
use crate::engine::frame::Frame;
use crate::engine::wrap::{Function, Wrapped};
use crate::engine::{Object, Php, bailout, fiber, stream};
use crate::runtime::state;

state! {
    /// Also once their lack has been logged.
    #[until(ProcessEnd)]
    static HAS_HEADERS: Cell<bool> = Cell::new(true);
}

/// Notes whether the build had the headers of the database modules that are loaded.
pub fn note_headers(php: &Php, has_all: bool) {
    HAS_HEADERS.set(php, has_all);
}

pub fn wrap_all(php: &Php) {
    if let Some(function) = Function::named(php, "get_resources") {
        function.wrap(php, list_resources, roles::NO_TAG);
    }
    roles::each_listed(php, |function, tag| match function.name() {
        b"stream_select" => function.wrap(php, select::streams, tag),
        b"socket_select" => function.wrap(php, select::sockets, tag),
        b"pcntl_waitid" => function.wrap(php, processes::wait_by_kind, tag),
        b"password_hash" | b"password_verify" | b"crypt" | b"hash_pbkdf2" => {
            function.wrap(php, offload::around_password, tag);
        }
        b"pg_connect" | b"pg_pconnect" => function.wrap(php, |php, it| pgsql::around_connect(php, it, around), tag),
        [b'p', b'g', b'_', ..] => function.wrap(php, |php, it| pgsql::around_use(php, it, around), tag),
        _ => function.wrap(php, around, tag),
    });
}

/// Wraps the functions that may fetch a URL, and that nothing else has wrapped.
pub fn wrap_fetching(php: &Php) {
    roles::each_fetching(php, |function, tag| function.wrap(php, around, tag));
}

pub fn wrap_driver_method(php: &Php, method: Function) {
    method.wrap(php, around, roles::DATABASE_TAG);
}

/// The stream of a parked file_get_contents() is in PHP's list too, and must not be closed under it.
pub fn list_resources(php: &mut Php, mut wrapped: Wrapped) {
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
    if role == Role::Handles || role == Role::Free && call.frame().name() == b"dba_popen" {
        libraries::keep_handles_apart(php, &mut wrapped);
    }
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
            persistent::around_stream(php, &mut wrapped);
        }
        Role::Fetches if call.has_url_and_no_object() => {
            let _pinned = (call.context_options(), stream::libxml_context(php));
            wrapped.proceed(php);
        }
        Role::Curl => {
            if matches!(call.frame().name(), b"curl_exec" | b"curl_multi_add_handle")
                && Hooked::on(php, |hooked| Some(hooked.is_enabled(Family::Curl))) == Some(true)
            {
                libcurl::leave_lookups_behind(call);
            }
            proceed_or_escape(php, &wrapped);
        }
        Role::Database | Role::Pgsql => use_database(php, &wrapped, role),
        Role::Connects => persistent::around_database(php, call, |php| wrapped.proceed(php)),
        Role::Soap => soap::during(php, call, |php| wrapped.proceed(php)),
        Role::Serial(_) | Role::Ldap => library_settings::around(php, &wrapped, proceed_or_escape),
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
        sessions::note_free(php, object);
    });
}

fn use_database(php: &mut Php, wrapped: &Wrapped, role: Role) {
    observe_frees(php);
    if !HAS_HEADERS.replace(php, true) {
        every_call::log(
            php,
            "phasync: queries may block, since PDO or mysqlnd was added to PHP after phasync was built. Build it again",
        );
    }
    let call = wrapped.call;
    persistent::around_database(php, call, |php| {
        bailout::allow_escape(php, |php| transactions::around(php, call, role, |php| wrapped.proceed(php)));
    });
}

/// A step of `foreach` over a statement or a result runs as a call of `fetch` would.
pub fn around_step(php: &mut Php, rows: &Object, fetch: SyntheticCall, step: &mut dyn FnMut()) {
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
