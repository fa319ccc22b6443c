//! Waits on descriptors and on background jobs. Knows nothing of PHP.
//!
//! A wait is `begin`, any number of `add`, a park by the caller, and `end`. `poll` fires waits,
//! and `next_woken` hands out the slot of each fired wait once.
//!
//! Registrations are level-triggered and outlive their wait, so a connection that waits again
//! costs no epoll_ctl. One is trimmed when it reports an event that nobody wants. That is sound
//! only if the reactor hears of the close, so a descriptor without an `Owner` is dropped at once.
//!
//! An event fires the waiter that has waited longest in its direction, and no other. If that one is
//! withdrawn or leaves the descriptor ready, the next poll reports it again and fires the next.

pub mod pool;
mod queue;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use queue::{Links, Queue};
use rustc_hash::FxHashMap;
use rustix::event::epoll::{Event, EventFlags};
use slab::Slab;
use smallvec::SmallVec;

use crate::sys::epoll::Epoll;
use crate::sys::eventfd::EventFd;
use crate::sys::{Errno, Result, fork, signal, socket};

/// A set of the bits below.
pub type Events = u8;
pub const READ: Events = 1;
pub const WRITE: Events = 2;
pub const URGENT: Events = 4;
/// Reported beside the others when the descriptor was closed under its waiter.
pub const CLOSED: Events = 8;

const DIRECTIONS: [(Events, EventFlags); 3] =
    [(READ, EventFlags::IN), (WRITE, EventFlags::OUT), (URGENT, EventFlags::PRI)];
const EVENTFD_TOKEN: u64 = u64::MAX;
const MAX_EVENTS: usize = 1 << 16;

/// Something whose close is reported through `Reactor::owner_closed`.
pub type Owner = NonZeroUsize;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct WaitId {
    index: u32,
    serial: u32,
}

impl WaitId {
    /// Never negative.
    pub fn to_number(self) -> i64 {
        i64::from(self.serial) << 32 | i64::from(self.index)
    }

    pub fn from_number(number: i64) -> Self {
        Self { index: number as u32, serial: (number >> 32) as u32 }
    }
}

#[derive(PartialEq, Eq, Debug)]
pub enum Added {
    Watching,
    /// epoll refuses regular files and some devices, which never make anybody wait.
    AlwaysReady,
}

struct Wait {
    serial: u32,
    slot: i64,
    /// The wait's keys in `Reactor::waiters`.
    waiters: SmallVec<[u32; 4]>,
    /// True if an event that fires it also fires the next in the queue.
    shares_events: bool,
    /// Empty until the wait has fired.
    ready: Events,
}

/// The place of a wait in one queue.
#[derive(Clone, Copy)]
struct Waiter {
    wait: u32,
    /// None once the descriptor is closed, which empties its queues.
    fd: Option<RawFd>,
    /// An index into `DIRECTIONS`.
    direction: u8,
}

#[derive(Default)]
struct Registration {
    /// A queue for each of `DIRECTIONS`. A waiter stays in its queue until its wait ends, and is passed once it has fired.
    queues: [Queue; 3],
    owner: Option<Owner>,
    /// Tells events of this registration from those of an earlier one with the same number.
    generation: u32,
    /// What the kernel watches for.
    armed: Events,
    /// A listening socket that other processes may share: a connection wakes one of them.
    exclusive: bool,
}

/// Fires a wait from another thread.
pub struct Waker {
    wait: WaitId,
    finished: mpsc::Sender<WaitId>,
    eventfd: Arc<EventFd>,
}

impl Waker {
    pub fn wake(self) {
        if self.finished.send(self.wait).is_ok() {
            self.eventfd.notify();
        }
    }
}

pub struct Reactor {
    epoll: Epoll,
    eventfd: Arc<EventFd>,
    finished: (mpsc::Sender<WaitId>, mpsc::Receiver<WaitId>),
    registrations: Vec<Registration>,
    owners: FxHashMap<Owner, RawFd>,
    waits: Slab<Wait>,
    waiters: Links<Waiter>,
    woken: VecDeque<WaitId>,
    events: Vec<Event>,
    last_serial: u32,
    fork_depth: u32,
    #[cfg(test)]
    controls: usize,
}

impl Reactor {
    pub fn new() -> Result<Self> {
        let eventfd = Arc::new(EventFd::new()?);
        Ok(Self {
            epoll: Self::new_epoll(&eventfd)?,
            eventfd,
            finished: mpsc::channel(),
            registrations: Vec::new(),
            owners: FxHashMap::default(),
            waits: Slab::new(),
            waiters: Links::new(),
            woken: VecDeque::new(),
            events: Vec::with_capacity(256),
            last_serial: 0,
            fork_depth: fork::depth(),
            #[cfg(test)]
            controls: 0,
        })
    }

    /// A reactor for a forked child, to which none of this one's `WaitId`s mean anything.
    pub fn successor(&self) -> Result<Self> {
        let mut successor = Self::new()?;
        successor.last_serial = self.last_serial;
        Ok(successor)
    }

    fn new_epoll(eventfd: &EventFd) -> Result<Epoll> {
        let epoll = Epoll::new()?;
        epoll.add(eventfd.as_raw_fd(), EventFlags::IN, EVENTFD_TOKEN)?;
        Ok(epoll)
    }

    /// In a forked child the epoll instance is the parent's, and must be left alone.
    pub fn is_inherited(&self) -> bool {
        self.fork_depth != fork::depth()
    }

    pub fn begin(&mut self, slot: i64) -> WaitId {
        self.last_serial = (self.last_serial + 1) & i32::MAX as u32;
        let serial = self.last_serial;
        let index =
            self.waits.insert(Wait { serial, slot, waiters: SmallVec::new(), shares_events: false, ready: 0 }) as u32;
        WaitId { index, serial }
    }

    /// Makes a wait hear of each event, even of one that another caller consumes.
    pub fn share_events(&mut self, wait: WaitId) {
        self.waits[wait.index as usize].shares_events = true;
    }

    /// The directions in which `fd` has a waiter.
    pub fn awaited(&self, fd: RawFd) -> Events {
        let queues = self.registrations.get(fd as usize).into_iter().flat_map(|entry| &entry.queues);
        queues.zip(DIRECTIONS).filter(|(queue, _)| !queue.is_empty()).fold(0, |all, (_, direction)| all | direction.0)
    }

    /// `wait` must not have ended.
    pub fn add(&mut self, wait: WaitId, fd: RawFd, interest: Events, owner: Option<Owner>) -> Result<Added> {
        let index = usize::try_from(fd).map_err(|_| Errno(libc::EBADF))?;
        if index >= self.registrations.len() {
            self.registrations.resize_with(index + 1, Registration::default);
        }
        let entry = &self.registrations[index];
        let known = owner.is_some() && entry.owner == owner;
        if !known || entry.armed & interest != interest {
            if !known {
                self.change_owner(fd, owner);
            }
            let wanted = self.wanted(fd);
            match self.arm(fd, wanted | interest) {
                Err(Errno(libc::EPERM)) => return Ok(Added::AlwaysReady),
                result => result?,
            }
        }
        for (direction, queue) in (0..).zip(&mut self.registrations[index].queues) {
            if interest & DIRECTIONS[usize::from(direction)].0 != 0 {
                let key = self.waiters.push(queue, Waiter { wait: wait.index, fd: Some(fd), direction });
                self.waits[wait.index as usize].waiters.push(key);
            }
        }
        Ok(Added::Watching)
    }

    pub fn waker(&self, wait: WaitId) -> Waker {
        Waker { wait, finished: self.finished.0.clone(), eventfd: Arc::clone(&self.eventfd) }
    }

    /// Withdraws `wait`, and returns what fired it: nothing if it did not fire or has already ended.
    pub fn end(&mut self, wait: WaitId) -> Events {
        if self.find(wait).is_none() {
            return 0;
        }
        let ended = self.waits.remove(wait.index as usize);
        // All leave their queues first, since `trim` looks at the waits that are left there.
        let mut to_trim = SmallVec::<[RawFd; 2]>::new();
        for key in &ended.waiters {
            let Waiter { fd, direction, .. } = self.waiters[*key];
            let Some(fd) = fd else {
                self.waiters.remove(&mut Queue::default(), *key);
                continue;
            };
            let entry = &mut self.registrations[fd as usize];
            self.waiters.remove(&mut entry.queues[usize::from(direction)], *key);
            // An exclusive registration without a waiter would swallow another process's wake-up.
            if entry.armed != 0 && (entry.owner.is_none() || entry.exclusive) && to_trim.last() != Some(&fd) {
                to_trim.push(fd);
            }
        }
        for fd in to_trim {
            if !self.registrations[fd as usize].exclusive || self.wanted(fd) != self.registrations[fd as usize].armed {
                self.trim(fd);
            }
        }
        ended.ready
    }

    /// Call before `fd` is closed: afterwards a duplicate of it would keep the registration alive.
    pub fn closing(&mut self, fd: RawFd) {
        let Some(entry) = self.registrations.get_mut(fd as usize) else { return };
        if let Some(owner) = entry.owner.take() {
            self.owners.remove(&owner);
        }
        for (mut queue, (direction, _)) in std::mem::take(&mut entry.queues).into_iter().zip(DIRECTIONS) {
            while let Some(waiter) = self.waiters.detach_first(&mut queue) {
                waiter.fd = None;
                let wait = waiter.wait;
                self.fire(wait, direction | CLOSED);
            }
        }
        self.trim(fd);
    }

    pub fn owner_closed(&mut self, owner: Owner) {
        if let Some(fd) = self.owners.remove(&owner) {
            self.closing(fd);
        }
    }

    pub fn wake_on_signal(&self, number: i32) {
        signal::notify_on(number, &self.eventfd);
    }

    /// Waits for events, no longer than `timeout`. A signal ends the wait early.
    pub fn poll(&mut self, timeout: Option<Duration>) -> Result<()> {
        let timeout = if self.woken.is_empty() { timeout } else { Some(Duration::ZERO) };
        match self.epoll.wait(&mut self.events, timeout) {
            Err(Errno(libc::EINTR)) => return Ok(()),
            result => result?,
        }
        let mut orphan = false;
        for position in 0..self.events.len() {
            let Event { flags: events, data, .. } = self.events[position];
            let token = data.u64();
            if token == EVENTFD_TOKEN {
                self.collect_jobs();
            } else if self.registrations[token as u32 as usize].generation == (token >> 32) as u32 {
                self.deliver(token as RawFd, events);
            } else {
                orphan = true;
            }
        }
        if self.events.len() == self.events.capacity() && self.events.len() < MAX_EVENTS {
            self.events.reserve(self.events.len());
        }
        if orphan { self.rebuild() } else { Ok(()) }
    }

    pub fn next_woken(&mut self) -> Option<i64> {
        loop {
            let wait = self.woken.pop_front()?;
            if let Some(wait) = self.find(wait) {
                return Some(wait.slot);
            }
        }
    }

    fn find(&self, wait: WaitId) -> Option<&Wait> {
        self.waits.get(wait.index as usize).filter(|found| found.serial == wait.serial)
    }

    /// Returns whether this is what fired it.
    fn fire(&mut self, index: u32, ready: Events) -> bool {
        let wait = &mut self.waits[index as usize];
        let first = wait.ready == 0;
        wait.ready |= ready;
        if first {
            self.woken.push_back(WaitId { index, serial: wait.serial });
        }
        first
    }

    fn collect_jobs(&mut self) {
        self.eventfd.clear();
        while let Ok(wait) = self.finished.1.try_recv() {
            if self.find(wait).is_some() {
                self.fire(wait.index, READ);
            }
        }
    }

    fn deliver(&mut self, fd: RawFd, events: EventFlags) {
        let broken = events.intersects(EventFlags::ERR | EventFlags::HUP);
        let mut useful = false;
        for (index, (direction, flag)) in DIRECTIONS.into_iter().enumerate() {
            if !broken && !events.contains(flag) {
                continue;
            }
            while let Some(waiter) = self.waiters.pass(&mut self.registrations[fd as usize].queues[index]) {
                let wait = waiter.wait;
                let fired = self.fire(wait, direction);
                useful |= fired;
                if fired && !self.waits[wait as usize].shares_events {
                    break;
                }
            }
        }
        if !useful {
            self.trim(fd);
        }
    }

    fn change_owner(&mut self, fd: RawFd, owner: Option<Owner>) {
        let entry = &mut self.registrations[fd as usize];
        if entry.queues.iter().all(Queue::is_empty) {
            if let Some(previous) = entry.owner {
                self.owners.remove(&previous);
            }
            // Only a forked process shares a socket with its like, and only it pays for the question.
            let exclusive = owner.is_some() && self.fork_depth > 0 && socket::is_listening(fd);
            if exclusive != entry.exclusive {
                self.trim(fd);
            }
            self.registrations[fd as usize].exclusive = exclusive;
        }
        self.registrations[fd as usize].owner = owner;
        // A userland wrapper may cast to another descriptor than last time.
        let before = owner.and_then(|owner| self.owners.insert(owner, fd));
        if let Some(before) = before.filter(|before| *before != fd) {
            self.registrations[before as usize].owner = None;
            self.trim(before);
        }
    }

    /// What the waits on `fd` that have not fired ask for.
    fn wanted(&mut self, fd: RawFd) -> Events {
        let mut wanted = 0;
        for (queue, (direction, _)) in self.registrations[fd as usize].queues.iter_mut().zip(DIRECTIONS) {
            while let Some(waiter) = self.waiters.next(queue) {
                if self.waits[waiter.wait as usize].ready == 0 {
                    wanted |= direction;
                    break;
                }
                self.waiters.pass(queue);
            }
        }
        wanted
    }

    fn trim(&mut self, fd: RawFd) {
        let wanted = self.wanted(fd);
        if self.is_inherited() || self.arm(fd, wanted).is_ok() {
            return;
        }
        // It was closed without a word. Its waiters find that out when they use it.
        for (index, (direction, _)) in DIRECTIONS.into_iter().enumerate() {
            while let Some(waiter) = self.waiters.pass(&mut self.registrations[fd as usize].queues[index]) {
                let wait = waiter.wait;
                self.fire(wait, direction);
            }
        }
    }

    /// Makes the kernel watch `fd` for exactly `interest`, whatever it was last told of that number.
    fn arm(&mut self, fd: RawFd, interest: Events) -> Result<()> {
        let entry = &mut self.registrations[fd as usize];
        let was_armed = std::mem::take(&mut entry.armed) != 0;
        #[cfg(test)]
        {
            self.controls += usize::from(was_armed || interest != 0);
        }
        let mut events: EventFlags =
            DIRECTIONS.iter().filter(|flag| interest & flag.0 != 0).map(|flag| flag.1).collect();
        let token = |generation: u32| u64::from(generation) << 32 | fd as u64;
        if was_armed {
            // EPOLLEXCLUSIVE cannot be modified.
            if interest == 0 || entry.exclusive {
                _ = self.epoll.delete(fd);
            } else if self.epoll.modify(fd, events, token(entry.generation)).is_ok() {
                entry.armed = interest;
                return Ok(());
            }
            entry.generation = entry.generation.wrapping_add(1);
        }
        if interest != 0 {
            if entry.exclusive {
                events = events.difference(EventFlags::PRI) | EventFlags::EXCLUSIVE;
            }
            match self.epoll.add(fd, events, token(entry.generation)) {
                // The same open file is back under the number that it was orphaned with.
                Err(Errno(libc::EEXIST)) => {
                    self.epoll.delete(fd)?;
                    self.epoll.add(fd, events, token(entry.generation))?;
                }
                result => result?,
            }
            entry.armed = interest;
        }
        Ok(())
    }

    /// A descriptor that was closed unannounced while a duplicate lives stays registered under a
    /// number that no longer names it. Only a new epoll instance is rid of it.
    fn rebuild(&mut self) -> Result<()> {
        self.epoll = Self::new_epoll(&self.eventfd)?;
        for fd in 0..self.registrations.len() {
            self.registrations[fd].armed = 0;
            self.trim(fd as RawFd);
        }
        Ok(())
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        if self.is_inherited() {
            // Dropping a channel waits for a send that is under way, and that thread is the parent's.
            crate::sys::memory::leak(std::mem::replace(&mut self.finished, mpsc::channel()));
        } else {
            signal::forget(&self.eventfd);
        }
    }
}
