//! Gives each owner its own of what pgsql shares: the connection for a string, persistent ones, and the default link.
//!
//! The module has a default link only for the length of a call that needs one. A coroutine starts with its starter's.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::persistent;
use super::raw::libpq;
use crate::engine::fiber::{self, Context, Switch};
use crate::engine::wrap::{Around, Function, Original, Wrapped};
use crate::engine::{Object, Php, exception, value};
use crate::hooks::guard::default_link;
use crate::hooks::libc::family::Family;
use crate::hooks::libc::{manager, owner};
use crate::hooks::raw::connection::Connection;
use crate::runtime::state;
use crate::server;

const FORCE_NEW: i64 = 2;
/// The module ignores the flags from here on, but for telling connections apart.
const IS_PERSISTENT: i64 = 1 << 7;
const OWNER_SHIFT: u32 = 16;

state! {
    #[until(ProcessEnd)]
    static CONNECT: Cell<Option<Original>> = Cell::new(None);
    /// The default links of each coroutine, with the page that it had when it got that link. The last is the newest.
    #[until(RequestEnd)]
    static LINKS: RefCell<FxHashMap<Context, SmallVec<[(i64, Object); 2]>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// For code that has none of its own: the last that was made, other than by a server.
    #[until(RequestEnd)]
    static LAST: RefCell<Option<Object>> = RefCell::new(None);
}

/// For start-up, before functions are wrapped.
pub fn install(php: &Php) {
    CONNECT.set(php, Function::named(php, "pg_connect").and_then(Function::original));
}

fn default_link(php: &Php) -> Option<Object> {
    let own = LINKS.borrow(php).get(&owner::context()).and_then(|links| links.last().map(|link| link.1.clone()));
    own.or_else(|| LAST.borrow(php).clone())
}

fn set_default_link(php: &mut Php, link: &Object) {
    let (page, mut replaced) = (owner::page(php), Vec::new());
    if fiber::is_inside() && manager::any(php) {
        let mut all = LINKS.borrow_mut(php);
        let links = all.entry(owner::context()).or_default();
        if links.last().is_some_and(|last| last.0 == page) {
            replaced.extend(links.pop().map(|last| last.1));
        }
        links.push((page, link.clone()));
    }
    if page == 0 && !server::is_serving(php) {
        replaced.extend(LAST.replace(php, Some(link.clone())));
    }
}

fn unset_default_link(php: &mut Php, link: &Object) {
    if let Some(links) = LINKS.borrow_mut(php).get_mut(&owner::context()) {
        links.retain(|own| own.1.id() != link.id());
    }
    LAST.borrow_mut(php).take_if(|last| last.id() == link.id());
}

#[inline]
pub fn note_switch(php: &Php, switch: &Switch) {
    if LINKS.borrow(php).is_empty() {
        return;
    }
    let mut all = LINKS.borrow_mut(php);
    if switch.from_has_ended {
        for (page, link) in all.remove(&switch.from).unwrap_or_default() {
            if let Some(last) = link.release_if_shared() {
                owner::drop_later(php, page, last);
            }
        }
    } else if switch.is_start()
        && let Some(link) = all.get(&owner::context()).and_then(|links| links.last().cloned())
    {
        all.insert(switch.to(), SmallVec::from_iter([link]));
    }
}

/// Drops the running page's default link.
pub fn end_page(php: &mut Php) {
    let mut all = LINKS.borrow_mut(php);
    let links =
        all.get_mut(&owner::context()).filter(|links| links.last().is_some_and(|last| last.0 == owner::page(php)));
    let ended = links.and_then(SmallVec::pop);
    drop(all);
    drop(ended);
}

/// For pg_connect() and pg_pconnect(). `around` is what any function that can park has around it.
pub fn around_connect(php: &mut Php, mut wrapped: Wrapped, around: Around) {
    let call = wrapped.call;
    if let Some(owner) = persistent::borrower(php, Family::Databases) {
        if call.count() == 1 {
            return wrapped.call_with_zero(php);
        }
        if let Some(mut flags) = call.coerce_int(php, 2).filter(|_| call.count() == 2) {
            // It gets a link of its own, as it does natively, and `raw::postgres` gives that its owner's connection.
            if let Some(connect) = CONNECT.get(php).filter(|_| call.frame().name() == b"pg_pconnect") {
                wrapped.substitute(connect);
                flags |= FORCE_NEW | IS_PERSISTENT;
            }
            call.replace_argument(
                php,
                2,
                value::int(flags & ((1 << OWNER_SHIFT) - 1) | (owner.serial as i64) << OWNER_SHIFT),
            );
        }
    }
    if exception::check().is_err() {
        return;
    }
    around(php, wrapped.reborrow());
    if let Some(link) = wrapped.returned_object() {
        libpq::find_default_link(php, &link);
        drop(libpq::replace_default_link(php, None));
        set_default_link(php, &link);
    }
}

/// Runs any other function that takes a connection, with the default link if it is given none.
pub fn around_use(php: &mut Php, wrapped: Wrapped, around: Around) {
    let (call, is_close) = (wrapped.call, wrapped.call.frame().name() == b"pg_close");
    let Some(given) = call.object(1) else {
        let link = default_link(php);
        drop(libpq::replace_default_link(php, link.as_ref()));
        default_link::during(php, call, link.as_ref(), |php| around(php, wrapped));
        drop(libpq::replace_default_link(php, None));
        if let Some(link) = link.filter(|_| is_close && exception::check().is_ok()) {
            unset_default_link(php, &link);
        }
        return;
    };
    around(php, wrapped);
    if is_close && matches!(Connection::of(php, &given), Some(Connection::None)) {
        unset_default_link(php, &given);
    }
}
