//! Puts a client of phpredis back as it was, after a cancelled call has cut its connection.
//!
//! By itself it connects again with its credentials, but to database 0 before version 6, and with no word of the
//! MULTI or WATCH that it has lost. A RedisCluster may also have left replies unread on its other nodes.

use std::cell::{Cell, RefCell};
use std::num::NonZeroUsize;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libc::family::Family;
use super::libc::{abort, manager};
use crate::engine::exception::{self, throw_named};
use crate::engine::wrap::{Function, Original, Wrapped};
use crate::engine::{Call, Object, Php, Result, settings, value};
use crate::runtime::state;

#[derive(Clone, Copy, Default, PartialEq)]
struct Session {
    is_cut: bool,
    is_in_multi: bool,
    is_watching: bool,
}

state! {
    #[until(ProcessEnd)]
    static CONNECT: Cell<Option<Original>> = Cell::new(None);
    /// By the client, for those that have anything to note. A new one at the same address begins by connecting.
    #[until(RequestEnd)]
    static SESSIONS: RefCell<FxHashMap<NonZeroUsize, Session>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// For start-up, before functions are wrapped.
pub fn install(php: &Php) {
    let connect = Function::methods_of(php, "redis").into_iter().find(|method| method.name() == b"connect");
    CONNECT.set(php, connect.and_then(Function::original));
}

/// With its pool off, phpredis gives one persistent socket to every client that asks. So each gets an ordinary one.
fn keep_socket_apart(php: &Php, wrapped: &mut Wrapped) {
    let is_off = |value: String| value.parse::<i64>().unwrap_or(0) == 0;
    if let Some(connect) = CONNECT.get(php)
        && manager::any(php)
        && Family::Databases.is_enabled(php)
        && settings::get("redis.pconnect.pooling_enabled").is_some_and(is_off)
    {
        wrapped.substitute(connect);
    }
}

fn store(php: &Php, client: &Object, session: Session) {
    let mut all = SESSIONS.borrow_mut(php);
    if session == Session::default() {
        all.remove(&client.id())
    } else {
        all.insert(client.id(), session)
    };
}

/// Runs a method of phpredis, by `proceed`.
pub fn run(php: &mut Php, wrapped: &mut Wrapped, proceed: impl FnOnce(&mut Php, &Wrapped)) {
    let (call, name) = (wrapped.call, wrapped.call.frame().name());
    // A RedisArray passes each call on to a Redis.
    let is_client = matches!(call.frame().class_name(), b"Redis" | b"RedisCluster");
    let Some(client) = call.this().filter(|_| is_client) else { return proceed(php, wrapped) };
    let mut before = SESSIONS.borrow(php).get(&client.id()).copied().unwrap_or_default();
    let mut session = match name {
        b"__construct" | b"__destruct" | b"connect" | b"pconnect" | b"open" | b"popen" | b"reset" => Session::default(),
        b"discard" | b"close" => Session { is_cut: before.is_cut, ..Session::default() },
        b"unwatch" => Session { is_watching: false, ..before },
        _ => before,
    };
    if session.is_cut && !is_offline(name) {
        if restore(php, call, &client, session).is_err() {
            return;
        }
        (before, session) = Default::default();
    }
    if matches!(name, b"pconnect" | b"popen") {
        keep_socket_apart(php, wrapped);
    }
    proceed(php, wrapped);
    let has_succeeded = exception::check().is_ok() && !wrapped.result().is_false();
    match name {
        b"exec" => session = Session { is_cut: session.is_cut, ..Session::default() },
        b"multi" => session.is_in_multi |= has_succeeded,
        b"watch" => session.is_watching |= has_succeeded,
        _ => {}
    }
    session.is_cut |= abort::is_aborted(php, call);
    if session != before {
        store(php, &client, session);
    }
}

/// Returns true if the method does the same in any database, and in or out of a transaction.
fn is_offline(name: &[u8]) -> bool {
    const NAMES: &str =
        "close discard isConnected getMode getOption setOption getLastError clearLastError getHost getPort";
    NAMES.split(' ').any(|offline| offline.as_bytes().eq_ignore_ascii_case(name))
}

fn restore(php: &mut Php, call: Call, client: &Object, session: Session) -> Result {
    let is_cluster = call.frame().class_name() == b"RedisCluster";
    let refuse = |php: &mut Php, problem: &str| {
        exception::check()?;
        Err(throw_named(php, if is_cluster { "RedisClusterException" } else { "RedisException" }, problem))
    };
    if session.is_in_multi || session.is_watching {
        return refuse(
            php,
            "The transaction was lost when a call in it was cancelled: call discard() to go on without it",
        );
    }
    // The calls below come this way too.
    store(php, client, Session::default());
    let is_restored = if is_cluster {
        call.call_sibling(php, "close", []).is_ok()
    } else {
        call.call_sibling(php, "getdbnum", []).ok().and_then(|number| number.long()).is_some_and(|number| {
            number == 0 || call.call_sibling(php, "select", [value::int(number)]).is_ok_and(|done| done.is_true())
        })
    };
    if is_restored {
        return Ok(());
    }
    store(php, client, session);
    refuse(php, "The connection was cut by a cancelled call, and could not be made again as it was")
}
