//! What all the workers of a server have open on each database, and how many connections that takes.
//!
//! The table is in memory that forked processes share. Each writes only its own row, so one that dies leaves
//! nothing locked. The sums can be off for a moment, which at worst costs a refused connect.
//!
//! A database's capacity is how many connections were open when it last refused one. For a while after that, a
//! twentieth is left to others. Then connects go on one at a time, to find out whether there is more room.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use crate::engine::Php;
use crate::runtime::state;
use crate::sys::{memory, process};

/// Past this many pairs of an address and a user, some share their figures.
const ACCOUNTS: usize = 256;
/// A process past this many does not show the others what it has.
const ROWS: usize = 512;
const ADDRESSES: usize = 64;

// Times are in milliseconds.
const RETRY_AFTER: u64 = 20;
/// The limit holds this long for each connection, so a database that others have filled is soon asked again.
const HOLD_FOR_EACH: u64 = 100;
const MAX_HOLD: u64 = 10_000;
const FORGET_AFTER: u64 = 60_000;
/// A worker gives a connection up for another's request that has waited this much longer than its own.
const HEAD_START: u64 = 200;
/// A worker that has waiters says so every few milliseconds, unless it is stuck.
const STALE_AFTER: u64 = 100;

/// The words of an account.
#[derive(Clone, Copy)]
enum Head {
    Id,
    Rows,
    Capacity,
    LimitedAt,
    RetryAt,
    /// When a request that had a connection last asked for another.
    SecondAt,
}

/// The words of a row.
#[derive(Clone, Copy)]
enum Column {
    Process,
    Open,
    Connecting,
    Stalled,
    WaitingSince,
    SeenAt,
}

/// The number of words in the head and in each row, which is a cache line.
const WIDTH: usize = 8;
const ACCOUNT_SIZE: usize = (1 + ROWS) * WIDTH;

state! {
    #[until(ProcessEnd)]
    static TABLE: Cell<Option<(&'static [AtomicU64], Instant)>> = Cell::new(None);
}

pub fn install(php: &Php) {
    let words = memory::shared_words(ADDRESSES + ACCOUNTS * ACCOUNT_SIZE);
    TABLE.set(php, words.ok().map(|words| (words, Instant::now())));
}

/// What one process has on one account.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// In use, idle, or being made.
    pub open: u64,
    pub connecting: u64,
    /// The connections whose owner is waiting for another.
    pub stalled: u64,
    pub waiting_since: Option<Instant>,
}

/// How many connects may begin.
#[derive(PartialEq)]
pub enum Room {
    Plenty,
    OneAtATime,
    None,
}

/// One user of one database server.
pub struct Account {
    words: &'static [AtomicU64],
    row: Option<&'static [AtomicU64]>,
    /// When a connect to this address, as any user, last had to wait for room.
    wanted_at: &'static AtomicU64,
    epoch: Instant,
}

impl Account {
    /// Both are hashes. `id` is of the address and the user.
    pub fn open(php: &Php, address: u64, id: u64) -> Option<Self> {
        let (table, epoch) = TABLE.get(php)?;
        let (addresses, accounts) = table.split_at(ADDRESSES);
        let at = |step: usize| &accounts[(id as usize).wrapping_add(step) % ACCOUNTS * ACCOUNT_SIZE..][..ACCOUNT_SIZE];
        let words = (0..ACCOUNTS).map(at).find(|words| claim(&words[Head::Id as usize], id | 1)).unwrap_or(at(0));
        let mut account = Self { words, row: None, wanted_at: &addresses[address as usize % ADDRESSES], epoch };
        account.forget_dead();
        let mut rows = words.chunks(WIDTH).enumerate().skip(1);
        let is_free = |row: &[AtomicU64]| {
            row[Column::Process as usize].compare_exchange(0, std::process::id().into(), SeqCst, SeqCst).is_ok()
        };
        if let Some((number, row)) = rows.find(|(_, row)| is_free(row)) {
            account.head(Head::Rows).fetch_max(number as u64, SeqCst);
            account.row = Some(row);
        }
        Some(account)
    }

    fn head(&self, word: Head) -> &AtomicU64 {
        &self.words[word as usize]
    }

    fn rows(&self) -> impl Iterator<Item = &'static [AtomicU64]> {
        self.words.chunks(WIDTH).skip(1).take(self.head(Head::Rows).load(SeqCst) as usize)
    }

    fn sum(&self, column: Column) -> u64 {
        self.rows().map(|row| row[column as usize].load(SeqCst)).sum()
    }

    /// Far enough from 0 for that to mean long ago.
    fn time(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.epoch).as_millis() as u64 + FORGET_AFTER
    }

    fn since(&self, word: &AtomicU64) -> u64 {
        self.time(Instant::now()).saturating_sub(word.load(SeqCst))
    }

    pub fn publish(&self, counts: Counts) {
        let Some(row) = self.row else { return };
        row[Column::Open as usize].store(counts.open, SeqCst);
        row[Column::Connecting as usize].store(counts.connecting, SeqCst);
        row[Column::Stalled as usize].store(counts.stalled, SeqCst);
        row[Column::WaitingSince as usize].store(counts.waiting_since.map_or(0, |since| self.time(since)), SeqCst);
        if counts.waiting_since.is_some() {
            row[Column::SeenAt as usize].store(self.time(Instant::now()), SeqCst);
        }
    }

    /// Clears the rows of the processes that have died.
    pub fn forget_dead(&self) {
        for row in self.rows() {
            let id = row[Column::Process as usize].load(SeqCst);
            // The mark keeps others from clearing it too, after a new process has taken it.
            if !matches!(id, 0 | u64::MAX)
                && !process::exists(id as libc::pid_t)
                && row[Column::Process as usize].compare_exchange(id, u64::MAX, SeqCst, SeqCst).is_ok()
            {
                clear(row);
            }
        }
    }

    fn established(&self) -> u64 {
        self.sum(Column::Open).saturating_sub(self.sum(Column::Connecting))
    }

    fn is_limited(&self) -> bool {
        let hold = (self.head(Head::Capacity).load(SeqCst) + 1) * HOLD_FOR_EACH;
        self.since(self.head(Head::LimitedAt)) < hold.min(MAX_HOLD)
    }

    fn share(&self) -> u64 {
        let capacity = self.head(Head::Capacity).load(SeqCst);
        capacity.saturating_sub((capacity / 20).max(1)).max(1)
    }

    pub fn note_connected(&self) {
        // Connects that were under way at a refusal may yet succeed.
        if self.since(self.head(Head::LimitedAt)) < FORGET_AFTER {
            self.head(Head::Capacity).fetch_max(self.established(), SeqCst);
        }
    }

    pub fn note_refused(&self) {
        let (now, capacity) = (self.time(Instant::now()), self.head(Head::Capacity));
        self.forget_dead();
        if self.is_limited() {
            // The database may not have seen a close yet, so this is weak evidence.
            capacity.store(self.established().max(capacity.load(SeqCst).saturating_sub(1)), SeqCst);
        } else {
            capacity.store(self.established(), SeqCst);
            self.head(Head::LimitedAt).store(now, SeqCst);
        }
        self.head(Head::RetryAt).store(now + RETRY_AFTER, SeqCst);
    }

    /// Returns the room for a request that has waited since then. One that has a connection already may use what is
    /// left to others, since it cannot give that back before it has ended.
    pub fn room(&self, since: Instant, has_one: bool) -> Room {
        if self.since(self.head(Head::LimitedAt)) >= FORGET_AFTER {
            return Room::Plenty;
        }
        let (open, capacity) = (self.sum(Column::Open), self.head(Head::Capacity).load(SeqCst));
        if self.time(Instant::now()) < self.head(Head::RetryAt).load(SeqCst) || !has_one && self.is_behind(Some(since))
        {
            Room::None
        } else if open < if has_one { capacity } else { self.share() } {
            Room::Plenty
        } else if self.is_limited() || !has_one && self.has_seconds() {
            Room::None
        } else {
            Room::OneAtATime
        }
    }

    pub fn note_second(&self) {
        self.head(Head::SecondAt).store(self.time(Instant::now()), SeqCst);
    }

    fn has_seconds(&self) -> bool {
        self.since(self.head(Head::SecondAt)) < MAX_HOLD
    }

    /// Returns true if the `idle` ones of this process are for requests that need a second. If each connection went to
    /// another request, none of those could end.
    pub fn is_reserved(&self, idle: usize) -> bool {
        self.has_seconds()
            && self.since(self.head(Head::LimitedAt)) < FORGET_AFTER
            && self.sum(Column::Open).saturating_sub(idle as u64) >= self.share()
    }

    /// Returns true if another process has a request that has waited much longer than this one's first, or this has none.
    fn is_behind(&self, since: Option<Instant>) -> bool {
        let own = since.map_or(u64::MAX, |since| self.time(since) - HEAD_START);
        let mut others = self.rows().filter(|row| self.row.is_none_or(|own| !std::ptr::eq(own, *row)));
        others.any(|row| {
            (1..own).contains(&row[Column::WaitingSince as usize].load(SeqCst))
                && self.since(&row[Column::SeenAt as usize]) < STALE_AFTER
        })
    }

    pub fn note_wanted(&self) {
        self.wanted_at.store(self.time(Instant::now()), SeqCst);
    }

    /// Returns true if a connection that nobody is using should close. `since` is for the first that waits in this process.
    pub fn needs_room(&self, since: Option<Instant>) -> bool {
        // Until the connects that are under way have ended, the capacity may be too low.
        if self.is_limited() && self.sum(Column::Connecting) == 0 && self.sum(Column::Open) > self.share() {
            return true;
        }
        // A connection does no work on its way to another worker, so only a few go at a time.
        let may_move = || self.established() + (self.share() / 40) >= self.share();
        self.since(self.wanted_at) < STALE_AFTER && (since.is_none() || self.is_behind(since) && may_move())
    }

    /// Returns true if every connection is held by one that is waiting for another.
    pub fn is_deadlocked(&self) -> bool {
        self.sum(Column::Stalled) >= self.sum(Column::Open)
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        if let Some(row) = self.row {
            clear(row);
        }
    }
}

fn claim(word: &AtomicU64, id: u64) -> bool {
    word.compare_exchange(0, id, SeqCst, SeqCst).err().is_none_or(|present| present == id)
}

/// The process comes first in a row, and is cleared last.
fn clear(row: &[AtomicU64]) {
    for word in row.iter().rev() {
        word.store(0, SeqCst);
    }
}
