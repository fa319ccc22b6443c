//! Takes a connect from its request to its connection, and that back again.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::queue::{Grant, Kept, Queue, Session, Waiter};
use crate::engine::{Php, bailout, exception, settings};
use crate::hooks::databases::usage::Account;
use crate::hooks::libc::Hooked;
use crate::hooks::libc::manager::WaitError;
use crate::hooks::libc::owner::{self, Owner};
use crate::hooks::wait::{self, Interest};
use crate::reactor::READ;
use crate::runtime::state;
use crate::sys::descriptor;

/// A change of the address behind a name, or of a role's settings, takes at most this long to reach every request.
const MAX_AGE: Duration = Duration::from_secs(30);
/// A server that has not answered the reset by then counts as gone.
const RESET_TIMEOUT: Duration = Duration::from_secs(2);
/// How often `maintain` is due while a request waits for another worker's connection, and while one is idle.
const WHILE_WAITING: Duration = Duration::from_millis(5);
const WHILE_IDLE: Duration = Duration::from_millis(50);

pub struct Target<'a> {
    pub address: &'a [u8],
    pub user: &'a [u8],
    /// All that makes one connection differ from another.
    pub key: &'a [u8],
}

pub enum Attempt {
    /// With the id that `give_back` will get.
    Connected(NonZeroUsize, Box<dyn Session>),
    /// The database has no room.
    Refused,
    Failed,
}

pub enum Reuse {
    Reused(NonZeroUsize, Box<dyn Session>),
    Dead,
    /// No connection of this account can be made like a new one.
    Unsuitable,
}

/// Both may park.
pub trait Connector {
    fn connect(&mut self, php: &mut Php) -> Attempt;
    /// The reply to the session's reset has begun to arrive.
    fn reuse(&mut self, php: &mut Php, session: Box<dyn Session>) -> Reuse;
}

struct Lease {
    account: u64,
    owner: u64,
    kept: Kept,
    must_close: bool,
}

state! {
    #[until(ProcessEnd)]
    static IS_ON: Cell<bool> = Cell::new(true);
    /// How many servers there are.
    #[until(RequestEnd, Fork)]
    static SERVERS: Cell<u32> = Cell::new(0);
    #[until(RequestEnd, Fork)]
    static QUEUES: RefCell<FxHashMap<u64, Queue>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    #[until(RequestEnd, Fork)]
    static LEASES: RefCell<FxHashMap<NonZeroUsize, Lease>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// The time that `maintain` last asked for.
    #[until(RequestEnd, Fork)]
    static INTERVAL: Cell<Option<Duration>> = Cell::new(None);
    #[until(RequestEnd, Fork)]
    static TICKS: Cell<u32> = Cell::new(0);
}

pub fn configure(php: &Php, value: &str) -> Result<(), String> {
    IS_ON.set(php, settings::as_switch(value).ok_or("must be On or Off")?);
    Ok(())
}

pub fn is_active(php: &Php) -> bool {
    SERVERS.get(php) > 0
}

pub fn keeps_connections(php: &Php) -> bool {
    is_active(php) && IS_ON.get(php)
}

fn interval_for(queue: &Queue) -> Option<Duration> {
    if queue.has_waiters() { Some(WHILE_WAITING) } else { queue.has_idle().then_some(WHILE_IDLE) }
}

/// Changes a queue, and then serves its waiters.
fn change<T>(php: &Php, account: u64, action: impl FnOnce(&mut Queue) -> T) -> Option<T> {
    let mut queues = QUEUES.borrow_mut(php);
    let queue = queues.get_mut(&account)?;
    let result = action(queue);
    queue.dispatch();
    if interval_for(queue).is_some_and(|needed| INTERVAL.get(php).is_none_or(|present| needed < present)) {
        owner::wake_releaser(php);
    }
    let closing = std::mem::take(&mut queue.closing);
    // A close calls into PHP's streams, and so into other hooks.
    drop(queues);
    drop(closing);
    Some(result)
}

fn accounts(php: &Php) -> Vec<u64> {
    QUEUES.borrow(php).keys().copied().collect()
}

pub fn start(php: &Php) {
    SERVERS.update(php, |count| count + 1);
}

/// Closes what has been idle for long or is wanted elsewhere, and looks for room. Returns when that is next due.
pub fn maintain(php: &Php) -> Option<Duration> {
    TICKS.update(php, |ticks| ticks.wrapping_add(1));
    INTERVAL.set(php, Some(Duration::ZERO));
    for account in accounts(php) {
        change(php, account, |queue| {
            if queue.has_waiters() && TICKS.get(php).is_multiple_of(64) {
                queue.account.forget_dead();
            }
            queue.close_idle(!keeps_connections(php));
        });
    }
    let interval = QUEUES.borrow(php).values().filter_map(interval_for).min();
    INTERVAL.set(php, interval);
    interval
}

pub fn stop(php: &Php) {
    SERVERS.update(php, |count| count.saturating_sub(1));
    if !is_active(php) {
        for account in accounts(php) {
            change(php, account, Queue::force_all);
            change(php, account, |queue| queue.close_idle(true));
        }
    }
}

/// Returns true if the caller has a connection now. If not, it has the error of its last connect, or an exception.
///
/// None if the pool takes no part, and the connect is the caller's to make.
pub fn connect(hooked: &mut Hooked, target: &Target, connector: &mut impl Connector) -> Option<bool> {
    // The connection that stops a query makes room.
    if !is_active(hooked.php) || hooked.call.frame().name() == b"phasync\\ext\\stop_query" {
        return None;
    }
    let account = FxBuildHasher.hash_one((target.address, target.user));
    if !QUEUES.borrow(hooked.php).contains_key(&account) {
        let shared = Account::open(hooked.php, FxBuildHasher.hash_one(target.address), account)?;
        QUEUES.borrow_mut(hooked.php).insert(account, Queue::new(shared));
    }
    let (owner, since) = (Owner::current(hooked.php).serial, Instant::now());
    let has_one = QUEUES.borrow(hooked.php).get(&account)?.held.contains_key(&owner);
    let waiter = Rc::new(Waiter {
        key: target.key.into(),
        owner,
        place: (!has_one, since, owner),
        grant: RefCell::new(None),
        waker: RefCell::new(None),
    });
    loop {
        let Some(grant) = await_grant(hooked, account, &waiter) else { return Some(false) };
        let made = match grant {
            Grant::Kept(kept) => reuse(hooked, account, kept, connector),
            Grant::New { is_last } => {
                let failed = |php: &mut Php| _ = change(php, account, |queue| queue.end_connect(false));
                let attempt = bailout::guard(hooked.php, |php| connector.connect(php), failed);
                change(hooked.php, account, |queue| {
                    queue.end_connect(matches!(attempt, Attempt::Connected(..)));
                    match attempt {
                        Attempt::Connected(..) => queue.account.note_connected(),
                        Attempt::Refused => queue.account.note_refused(),
                        Attempt::Failed => {}
                    }
                });
                match attempt {
                    Attempt::Connected(id, session) => {
                        Some((id, Kept { session, key: Rc::clone(&waiter.key), made_at: Instant::now() }))
                    }
                    Attempt::Refused if !is_last => None,
                    _ => return Some(false),
                }
            }
        };
        if let Some((id, kept)) = made {
            // One that was freed unseen had this address.
            forget(hooked.php, id);
            change(hooked.php, account, |queue| *queue.held.entry(owner).or_default() += 1);
            LEASES.borrow_mut(hooked.php).insert(id, Lease { account, owner, kept, must_close: false });
            return Some(true);
        }
        if exception::check().is_err() {
            return Some(false);
        }
    }
}

/// None if the call has been cancelled.
fn await_grant(hooked: &mut Hooked, account: u64, waiter: &Rc<Waiter>) -> Option<Grant> {
    change(hooked.php, account, |queue| queue.join(waiter))?;
    loop {
        if let Some(grant) = waiter.grant.take() {
            return Some(grant);
        }
        let seconds = settings::get("default_socket_timeout").and_then(|seconds| seconds.parse().ok());
        let deadline = seconds.and_then(|seconds| waiter.place.1.checked_add(Duration::from_secs(seconds)));
        let keep = |_: &Php, waker| _ = waiter.waker.replace(Some(waker));
        let waited = wait::descriptors_or_waker(hooked, &[], deadline, keep);
        waiter.waker.take();
        match waited {
            Ok(()) if is_active(hooked.php) => {}
            Err(WaitError::Abort) => return change(hooked.php, account, |queue| queue.leave(waiter)).and(None),
            _ => change(hooked.php, account, |queue| queue.force(waiter))?,
        }
    }
}

fn reuse(
    hooked: &mut Hooked,
    account: u64,
    kept: Kept,
    connector: &mut impl Connector,
) -> Option<(NonZeroUsize, Kept)> {
    let Kept { session, key, made_at } = kept;
    let reply = Interest { fd: session.descriptor(), events: READ, owner: None };
    let has_answered = descriptor::is_ready(reply.fd, libc::POLLIN)
        || matches!(
            wait::descriptors(hooked, &[reply], wait::deadline_after(RESET_TIMEOUT), None),
            Ok(()) | Err(WaitError::Block)
        );
    let lost = |php: &mut Php| _ = change(php, account, Queue::note_closed);
    let outcome =
        if has_answered { bailout::guard(hooked.php, |php| connector.reuse(php, session), lost) } else { Reuse::Dead };
    if let Reuse::Reused(id, session) = outcome {
        return Some((id, Kept { session, key, made_at }));
    }
    change(hooked.php, account, |queue| {
        queue.is_unsuitable |= matches!(outcome, Reuse::Unsuitable);
        queue.note_closed();
    });
    None
}

/// Has the connection close when it is given back, since it has state that a reset would leave.
pub fn forbid_reuse(php: &Php, id: NonZeroUsize) {
    if let Some(lease) = LEASES.borrow_mut(php).get_mut(&id) {
        lease.must_close = true;
    }
}

/// Takes back a connection that its driver is about to close. `reset` may take it from the driver and send the server a
/// reset, and says whether it has. Returns the same.
pub fn give_back(php: &Php, id: NonZeroUsize, reset: impl FnOnce(&mut dyn Session) -> bool) -> bool {
    let Some(Lease { account, owner, mut kept, must_close }) = LEASES.borrow_mut(php).remove(&id) else { return false };
    let is_wanted = QUEUES.borrow(php).get(&account).is_some_and(|queue| !queue.is_unsuitable && !queue.needs_room());
    let is_kept = is_wanted
        && keeps_connections(php)
        && !must_close
        && kept.made_at.elapsed() < MAX_AGE
        && reset(&mut *kept.session);
    change(php, account, |queue| {
        if let Some(count @ 2..) = queue.held.remove(&owner) {
            queue.held.insert(owner, count - 1);
        }
        if is_kept { queue.keep(kept) } else { queue.note_closed() }
    });
    is_kept
}

/// Ends the lease of a connection that will close in another way.
pub fn forget(php: &Php, id: NonZeroUsize) {
    give_back(php, id, |_| false);
}
