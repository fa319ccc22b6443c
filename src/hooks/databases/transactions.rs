//! Keeps the statements of one coroutine out of the transaction that another has open on the same connection.
//!
//! The client library says whether a transaction is open. Its owner is whoever made the call that left it so. In a realm,
//! the coroutines that the owner has started inside it take part: see `sharing`.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::raw::{deallocation, servers};
use super::{pool, sessions, sharing, statements};
use crate::engine::exception::{self, Kind};
use crate::engine::{Call, Object, Php, Result, Thrown, fiber};
use crate::hooks::guard::{self, Id, Turn};
use crate::hooks::libc::Hooked;
use crate::hooks::libc::manager::{self, WaitError};
use crate::hooks::libc::owner::{self, Owner};
use crate::hooks::libc::roles::Role;
use crate::hooks::raw::connection::{self, Driver};
use crate::hooks::raw::every_call;
use crate::runtime::{realm, state};

/// Past this, the transaction's owner is taken to be waiting for the coroutine that waits for it.
const MAX_WAIT: Duration = Duration::from_secs(5);

const IN_TRANSACTION: &str = "the connection is in a transaction of another coroutine: \
    make a transaction's queries in the coroutine that began it, and give each other its own connection";

state! {
    /// By the connection. One whose connection has closed stays until another gets that address.
    #[until(RequestEnd)]
    static OPEN: RefCell<FxHashMap<Id, Rc<Owner>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// Also names the queue of those that wait for the transaction, which no claim has: an address is a multiple of 8.
fn id_of(driver: Driver) -> Id {
    let (Driver::Mysql(handle) | Driver::Postgres(handle) | Driver::Sqlite(handle)) = driver;
    handle.id() | 2
}

/// Runs a call of a driver by `proceed`, or throws.
pub fn around(php: &mut Php, call: Call, role: Role, proceed: impl FnOnce(&mut Php)) {
    let Some(object) = statements::is_statement(call).then(|| guard::database_of(php, call)).flatten() else {
        return proceed(php);
    };
    if !OPEN.borrow(php).is_empty() && manager::any(php) {
        let mut turn = Turn::default();
        let admitted = await_end(php, call, role, &object, &mut turn);
        turn.leave(php);
        if admitted.is_err() {
            return;
        }
    }
    if let Some(Driver::Postgres(connection)) = connection::driver_of(php, &object)
        && pool::keeps_connections(php)
        && statements::outlasts_discard(php, call)
    {
        pool::forbid_reuse(php, connection.id());
    }
    deallocation::send_due(php, &object);
    if exception::check().is_err() {
        return;
    }
    sessions::note_statement(php, call, &object);
    let is_open = |driver: Driver| driver.is_in_transaction();
    let was_open = connection::driver_of(php, &object).is_some_and(is_open);
    proceed(php);
    match connection::driver_of(php, &object) {
        Some(driver) if driver.is_busy() => {}
        Some(driver) if is_open(driver) && was_open && statements::makes_savepoint(php, call) => {
            sharing::note_savepoint(php, id_of(driver), owner::context());
        }
        Some(driver) if is_open(driver) && was_open => {}
        Some(driver) if is_open(driver) && fiber::is_inside() && manager::any(php) => begin(php, id_of(driver)),
        // One that began outside any coroutine is everybody's, as when a test runs inside a transaction.
        Some(driver) => end(php, id_of(driver)),
        None => {}
    }
}

/// For when the loop has ended. What is still open belongs to the code outside it.
pub fn forget(php: &Php) {
    OPEN.take(php);
}

fn begin(php: &Php, id: Id) {
    let owner = Owner::current(php);
    OPEN.borrow_mut(php).insert(id, owner);
    sharing::begin(php, id, owner::context());
}

/// For when an owner has ended. Whoever waits for a transaction of its must not wait on.
pub fn wake_abandoned(php: &Php) {
    if guard::any_turns(php) {
        for (id, _) in OPEN.borrow(php).iter().filter(|(_, owner)| owner.has_ended()) {
            guard::wake_first(php, *id);
        }
    }
}

fn end(php: &Php, id: Id) {
    if !OPEN.borrow(php).is_empty() && OPEN.borrow_mut(php).remove(&id).is_some() {
        sharing::end(php, id);
        guard::wake_first(php, id);
    }
}

/// Returns the owner of the transaction that is open, unless that is the running code.
fn other_owner(php: &Php, driver: Driver) -> Option<Rc<Owner>> {
    if !driver.is_in_transaction() && !driver.is_busy() {
        end(php, id_of(driver));
    }
    let owner = OPEN.borrow(php).get(&id_of(driver)).cloned()?;
    if !owner.has_ended() && sharing::admits(php, id_of(driver), owner::context()) {
        return None;
    }
    Owner::existing(php).is_none_or(|own| !Rc::ptr_eq(&own, &owner)).then_some(owner)
}

fn await_end(php: &mut Php, call: Call, role: Role, object: &Object, turn: &mut Turn) -> Result {
    let mut awaited: Option<(Rc<Owner>, Instant)> = None;
    loop {
        let Some(driver) = connection::driver_of(php, object) else { return Ok(()) };
        let (id, other) = (id_of(driver), other_owner(php, driver));
        let timeout = match other {
            None if OPEN.borrow(php).contains_key(&id) || !turn.is_behind(php, id) => return Ok(()),
            None => None,
            Some(other) if other.has_ended() => return take_over(php, call, object, &other),
            Some(other) => {
                let since =
                    awaited.take().filter(|(owner, _)| Rc::ptr_eq(owner, &other)).map_or_else(Instant::now, |it| it.1);
                awaited = Some((other, since));
                // As with a query: those that programs share, or cannot help sharing, take turns.
                let takes_turns = realm::running(php) != 0 || connection::is_sqlite_or_persistent(php, object);
                if since.elapsed() >= MAX_WAIT || !takes_turns {
                    return Err(guard::refuse(call, IN_TRANSACTION, Kind::Logic));
                }
                Some(MAX_WAIT.saturating_sub(since.elapsed()))
            }
        };
        let wait = |hooked: &mut Hooked| {
            Some(guard::parked_before_call(hooked, |php, manager| turn.wait(php, manager, id, timeout)))
        };
        match Hooked::on(php, wait).unwrap_or(Err(WaitError::Block)) {
            Ok(_) | Err(WaitError::TimedOut) => guard::admit(php, call, role)?,
            Err(WaitError::Block) if timeout.is_none() => return Ok(()),
            Err(WaitError::Block) => return Err(guard::refuse(call, IN_TRANSACTION, Kind::Logic)),
            Err(WaitError::Abort) => return Err(Thrown),
        }
    }
}

/// Decides what a call may do with a transaction whose owner has ended.
fn take_over(php: &mut Php, call: Call, object: &Object, ended: &Owner) -> Result {
    let is_of_this_page = ended.page == owner::page(php);
    let is_of_another_request = !is_of_this_page || ended.page == 0 && pool::is_active(php);
    if is_of_this_page && statements::ends_transaction(php, call) {
        return Ok(());
    }
    if !is_of_another_request {
        let problem =
            "a coroutine has ended with a transaction open on the connection: commit it or roll it back first";
        return Err(guard::refuse(call, problem, Kind::Logic));
    }
    // As PHP does at the end of a request.
    servers::roll_back(php, object);
    every_call::log(
        php,
        "phasync: a request has left a transaction open on a shared connection. It has been rolled back",
    );
    if let Some(driver) = connection::driver_of(php, object) {
        end(php, id_of(driver));
    }
    exception::check()
}
