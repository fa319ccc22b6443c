//! Gives each owner persistent connections of its own, as PHP-FPM gives each request.
//!
//! Where the server keeps connections, one to MySQL or PostgreSQL goes to that pool when its owner ends. Otherwise
//! it would sit idle in PHP's list while other requests wait for room on the database.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::pool;
use crate::engine::data::{self, Data};
use crate::engine::wrap::Wrapped;
use crate::engine::{Call, Php};
use crate::hooks::guard;
use crate::hooks::guard::persistent::{self as places, MAX_KEPT, Name};
use crate::hooks::libc::family::Family;
use crate::hooks::libc::manager;
use crate::hooks::libc::owner::{self, Owner};
use crate::hooks::raw::connection::Driver;
use crate::hooks::raw::persistent as list;
use crate::runtime::state;

state! {
    /// The keys of the streams that must not be lent again, and could not be closed yet: the trace of an exception
    /// can hold one for longer than its owner lives.
    #[until(ProcessEnd)]
    static INTERRUPTED: RefCell<FxHashSet<Name>> = RefCell::new(FxHashSet::with_hasher(FxBuildHasher));
}

/// None where the connection is to be PHP's own one.
pub fn borrower(php: &mut Php, family: Family) -> Option<Rc<Owner>> {
    if !manager::any(php) || !family.is_enabled(php) {
        return None;
    }
    if !pool::is_active(php) {
        owner::release_ended(php);
    }
    Some(Owner::current(php))
}

/// Runs a call of PDO or mysqli. If that makes a persistent connection, its owner gets one of its own.
pub fn around_database(php: &mut Php, call: Call, proceed: impl FnOnce(&mut Php)) {
    if !matches!(
        call.frame().name(),
        b"__construct" | b"connect" | b"real_connect" | b"mysqli_connect" | b"mysqli_real_connect"
    ) {
        return proceed(php);
    }
    if call.frame().class_name() != b"PDO" {
        drop_mysqli_prefix(php, call);
        return proceed(php);
    }
    // Sharing is all that such a database is for, and a process of PHP-FPM does not share it with another.
    let is_shared = |name: &Vec<u8>| name.starts_with(b"sqlite::memory:") && owner::page(php) == 0;
    let name = list::asked_for(call).filter(|name| !is_shared(name)).map(Name::from);
    match name.and_then(|name| Some((name, borrower(php, Family::Databases)?))) {
        Some((name, owner)) => lend_pdo(php, call, name, &owner, proceed),
        None => proceed(php),
    }
}

/// mysqli resets a persistent connection before each use, as the pool does any.
fn drop_mysqli_prefix(php: &mut Php, call: Call) {
    let number = if call.frame().name() == b"mysqli_real_connect" { 2 } else { 1 };
    if let Data::Bytes([b'p' | b'P', b':', host @ ..]) = Data::argument(php, call, number)
        && !host.is_empty()
        && pool::keeps_connections(php)
    {
        let host = data::string(php, [host]);
        call.replace_argument(php, number, host);
    }
}

fn lend_pdo(php: &mut Php, call: Call, name: Name, owner: &Owner, proceed: impl FnOnce(&mut Php)) {
    let is_usable = |key: &[u8], is_own: bool| {
        list::pdo(php, key).is_none_or(|pdo| if is_own { !guard::is_in_use(php, pdo.id) } else { !pdo.is_held })
    };
    let (number, is_again) = places::take(php, &name, owner.serial, is_usable);
    if !is_again {
        let name = Rc::clone(&name);
        owner.at_end(move |php| places::give_back(php, &name, number, |php, key| keeps_pdo(php, key, number)));
    }
    let tag = format!("phasync-{:x}-{number}", FxBuildHasher.hash_one(&name));
    list::set_key(php, call, &tag);
    places::reserved(php, call, proceed);
    if let Some(key) = list::key_ending_with(php, format!(":{tag}").as_bytes()) {
        places::set_key(php, &name, number, key.into());
    }
}

fn keeps_pdo(php: &mut Php, key: &[u8], number: usize) -> bool {
    let Some(pdo) = list::pdo(php, key) else { return false };
    let is_for_pool =
        matches!(pdo.driver, Some(Driver::Mysql(_) | Driver::Postgres(_))) && pool::keeps_connections(php);
    // PDO rolls back as it frees its object, but only a transaction that it knows of.
    let is_abandoned = !pdo.is_held && pdo.driver.is_some_and(|driver| driver.is_in_transaction());
    let keeps = number < MAX_KEPT && !is_for_pool && !is_abandoned;
    if !keeps {
        list::remove_pdo(php, key);
    }
    keeps
}

/// Runs a call that opens a stream. If that is persistent, its owner gets one of its own.
pub fn around_stream(php: &mut Php, wrapped: &mut Wrapped) {
    let call = wrapped.call;
    let name = list::stream_asked_for(php, call).map(Name::from);
    let Some((name, owner)) = name.and_then(|name| Some((name, borrower(php, Family::Sockets)?))) else {
        return wrapped.proceed(php);
    };
    let is_usable = |key: &[u8], is_own: bool| is_own || list::stream(php, key).is_none_or(|stream| !stream.is_held);
    let (number, is_again) = places::take(php, &name, owner.serial, is_usable);
    let key = Name::from([format!("phasync-{number}-").as_bytes(), &name].concat());
    if !is_again {
        // What has come since the last owner ended is a reply that was meant for that one.
        let was_interrupted = INTERRUPTED.borrow_mut(php).remove(&key);
        if was_interrupted || list::stream(php, &key).is_some_and(|stream| stream.has_input) {
            list::remove_stream(php, &key);
        }
        let (name, holder) = (Rc::clone(&name), Rc::downgrade(&owner));
        owner.at_end(move |php| {
            places::give_back(php, &name, number, |php, key| {
                holder.upgrade().is_some_and(|owner| keeps_stream(php, key, number, &owner))
            });
        });
    }
    // PHP looks under the plain name, and lists a new stream there before it has connected. So what is there is
    // moved away meanwhile: it is another call's, or was made outside the loop.
    let displaced = [format!("phasync-for-{}-", owner.serial).as_bytes(), &name].concat();
    list::rename(php, &name, &displaced);
    list::rename(php, &key, &name);
    places::reserved(php, call, |php| wrapped.proceed(php));
    if let Some(present) = list::key_of_stream(php, wrapped.result()) {
        list::rename(php, &present, &key);
        places::set_key(php, &name, number, key);
    }
    list::rename(php, &displaced, &name);
}

fn keeps_stream(php: &mut Php, key: &[u8], number: usize, owner: &Owner) -> bool {
    let Some(stream) = list::stream(php, key) else { return false };
    if !stream.is_held && (number >= MAX_KEPT || owner.was_interrupted.get()) {
        list::remove_stream(php, key);
        return false;
    }
    if owner.was_interrupted.get() {
        INTERRUPTED.borrow_mut(php).insert(key.into());
    }
    if !stream.is_held || owner.page != 0 {
        list::forget_context(php, key);
    }
    true
}
