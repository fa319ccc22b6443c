//! The reactor on real sockets, with corosensei coroutines in the place of Fibers.

use std::cell::RefCell;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::pool::Pool;
use super::*;

const SOON: Option<Duration> = Some(Duration::ZERO);
const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

fn pair() -> (UnixStream, UnixStream) {
    let (left, right) = UnixStream::pair().unwrap();
    left.set_nonblocking(true).unwrap();
    right.set_nonblocking(true).unwrap();
    (left, right)
}

fn watch(reactor: &mut Reactor, slot: i64, socket: &UnixStream, interest: Events, owner: usize) -> WaitId {
    let wait = reactor.begin(slot);
    assert_eq!(reactor.add(wait, socket.as_raw_fd(), interest, Owner::new(owner)).unwrap(), Added::Watching);
    wait
}

fn woken(reactor: &mut Reactor, timeout: Option<Duration>) -> Vec<i64> {
    reactor.poll(timeout).unwrap();
    std::iter::from_fn(|| reactor.next_woken()).collect()
}

#[test]
fn a_busy_connection_costs_one_epoll_ctl() {
    let mut reactor = Reactor::new().unwrap();
    let (mut near, mut far) = pair();
    for slot in 0..100 {
        let wait = watch(&mut reactor, slot, &near, READ, 1);
        assert_eq!(woken(&mut reactor, SOON), [0i64; 0]);
        far.write_all(b"x").unwrap();
        assert_eq!(woken(&mut reactor, PATIENCE), [slot]);
        assert_eq!(reactor.end(wait), READ);
        near.read_exact(&mut [0]).unwrap();
    }
    assert_eq!(reactor.controls, 1);
}

#[test]
fn data_that_nobody_waits_for_is_reported_once() {
    let mut reactor = Reactor::new().unwrap();
    let (near, mut far) = pair();
    let wait = watch(&mut reactor, 1, &near, READ, 1);
    reactor.end(wait);
    far.write_all(b"x").unwrap();
    assert_eq!(woken(&mut reactor, SOON), [0i64; 0]);
    reactor.poll(SOON).unwrap();
    assert!(reactor.events.is_empty());
    watch(&mut reactor, 2, &near, READ, 1);
    assert_eq!(woken(&mut reactor, SOON), [2]);
}

#[test]
fn an_orphaned_registration_reaches_nobody_and_goes_away() {
    let mut reactor = Reactor::new().unwrap();
    let ((old, mut old_far), (new, mut new_far)) = (pair(), pair());
    let _duplicate = old.try_clone().unwrap();
    let wait = watch(&mut reactor, 1, &old, READ, 1);
    reactor.end(wait);
    crate::sys::descriptor::replace(old.as_raw_fd(), &new);
    watch(&mut reactor, 2, &old, READ, 2);
    old_far.write_all(b"x").unwrap();
    assert_eq!(woken(&mut reactor, SOON), [0i64; 0]);
    reactor.poll(SOON).unwrap();
    assert!(reactor.events.is_empty());
    new_far.write_all(b"x").unwrap();
    assert_eq!(woken(&mut reactor, PATIENCE), [2]);
}

#[test]
fn a_regular_file_is_always_ready() {
    let mut reactor = Reactor::new().unwrap();
    let file = std::fs::File::open(std::env::current_exe().unwrap()).unwrap();
    let wait = reactor.begin(1);
    assert_eq!(reactor.add(wait, file.as_raw_fd(), READ, None).unwrap(), Added::AlwaysReady);
}

#[test]
fn a_poll_is_never_early_and_at_best_precise() {
    let mut reactor = Reactor::new().unwrap();
    let timeout = Duration::from_micros(100);
    let times = (0..200).map(|_| {
        let start = Instant::now();
        reactor.poll(Some(timeout)).unwrap();
        start.elapsed()
    });
    let best = times.min().unwrap();
    assert!(best >= timeout && best < Duration::from_millis(2), "{best:?}");
}

#[test]
fn the_pool_is_bounded_and_an_abandoned_job_wakes_nobody() {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    static PEAK: AtomicUsize = AtomicUsize::new(0);
    let mut reactor = Reactor::new().unwrap();
    let mut pool = Pool::new("test", 3);
    for slot in 0..20 {
        let wait = reactor.begin(slot);
        let waker = reactor.waker(wait);
        let job = move || {
            PEAK.fetch_max(RUNNING.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(2));
            RUNNING.fetch_sub(1, Ordering::SeqCst);
            waker.wake();
        };
        pool.submit(job).unwrap();
        if slot % 2 == 0 {
            reactor.end(wait);
        }
    }
    let mut slots = Vec::new();
    while slots.len() < 10 {
        slots.extend(woken(&mut reactor, PATIENCE));
    }
    slots.sort_unstable();
    assert_eq!(slots, (1..20).step_by(2).collect::<Vec<_>>());
    assert!(PEAK.load(Ordering::SeqCst) <= 3);
    pool.drain();
}

/// One end of a connection, as a coroutine of the property test sees it.
struct End {
    reactor: Rc<RefCell<Reactor>>,
    socket: UnixStream,
    slot: i64,
    owner: usize,
    random: fastrand::Rng,
}

/// A coroutine is resumed with whether it was unparked, as opposed to timed out.
type Parker = Yielder<bool, ()>;

impl End {
    fn wait(&self, parker: &Parker, interest: Events) -> bool {
        let wait = watch(&mut self.reactor.borrow_mut(), self.slot, &self.socket, interest, self.owner);
        let unparked = parker.suspend(());
        let ready = self.reactor.borrow_mut().end(wait);
        assert!(!unparked || ready == interest, "unparked with {ready}");
        unparked
    }

    fn send(mut self, parker: &Parker, mut rest: &[u8]) {
        while !rest.is_empty() {
            let size = self.random.usize(1..=rest.len());
            match self.socket.write(&rest[..size]) {
                Ok(sent) => rest = &rest[sent..],
                Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
            }
            self.wait(parker, WRITE);
        }
    }

    /// Reads part of what has come and waits again: the pattern that edge triggering loses.
    fn receive(mut self, parker: &Parker) -> Vec<u8> {
        let mut received = Vec::new();
        loop {
            if !self.wait(parker, READ) {
                continue;
            }
            let mut chunk = vec![0; self.random.usize(1..60_000)];
            match self.socket.read(&mut chunk).expect("woken without data") {
                0 => return received,
                size => received.extend(&chunk[..size]),
            }
        }
    }
}

impl Drop for End {
    fn drop(&mut self) {
        if let Some(owner) = Owner::new(self.owner) {
            self.reactor.borrow_mut().owner_closed(owner);
        }
    }
}

/// Connections come and go, so that descriptor numbers and owners are reused, while waits are
/// withdrawn at random. Every byte must arrive, no wake may be spurious, and none may be lost.
fn transfer_at_random(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let reactor = Rc::new(RefCell::new(Reactor::new().unwrap()));
    let mut coroutines: Slab<Coroutine<bool, (), ()>> = Slab::new();
    let resume = |coroutines: &mut Slab<Coroutine<bool, (), ()>>, slot: usize, unparked: bool| {
        if let CoroutineResult::Return(()) = coroutines[slot].resume(unparked) {
            coroutines.remove(slot);
        }
    };
    let mut connections_left = 12;
    while connections_left > 0 || !coroutines.is_empty() {
        if connections_left > 0 && (coroutines.is_empty() || random.u8(..8) == 0) {
            connections_left -= 1;
            let message: Rc<[u8]> = (0..random.usize(..400_000)).map(|at| (at as u64 ^ seed) as u8).collect();
            let (left, right) = pair();
            for (socket, sends) in [(left, true), (right, false)] {
                let slot = coroutines.vacant_key();
                let owner = if random.bool() { slot + 1 } else { 0 };
                let end = End { reactor: Rc::clone(&reactor), socket, slot: slot as i64, owner, random: random.fork() };
                let message = Rc::clone(&message);
                coroutines.insert(Coroutine::new(move |parker, _| match sends {
                    true => end.send(parker, &message),
                    false => assert!(end.receive(parker) == *message, "seed {seed}: wrong bytes"),
                }));
                resume(&mut coroutines, slot, false);
            }
        }
        let start = Instant::now();
        reactor.borrow_mut().poll(PATIENCE).unwrap();
        assert!(Some(start.elapsed()) < PATIENCE, "seed {seed}: a wake was lost");
        // Between the poll and the unparks, so that a fired wait is sometimes the one withdrawn.
        let victim = random.usize(..16);
        if coroutines.contains(victim) {
            resume(&mut coroutines, victim, false);
        }
        while let Some(slot) = { reactor.borrow_mut().next_woken() } {
            resume(&mut coroutines, slot as usize, true);
        }
    }
    let reactor = reactor.borrow();
    assert!(reactor.waits.is_empty() && reactor.waiters.is_empty() && reactor.owners.is_empty(), "seed {seed}");
    assert!(
        reactor.registrations.iter().all(|entry| entry.armed == 0 && entry.queues.iter().all(Queue::is_empty)),
        "seed {seed}"
    );
}

#[test]
fn random_transfers_lose_no_wake_and_leave_nothing_behind() {
    for seed in 0..60 {
        transfer_at_random(seed);
    }
}

#[test]
fn a_close_wakes_both_directions_once() {
    let mut reactor = Reactor::new().unwrap();
    let (mut near, _far) = pair();
    while near.write(&[0; 4096]).is_ok() {}
    let reader = watch(&mut reactor, 1, &near, READ, 7);
    let writer = watch(&mut reactor, 2, &near, WRITE, 7);
    assert_eq!(reactor.awaited(near.as_raw_fd()), READ | WRITE);
    reactor.owner_closed(Owner::new(7).unwrap());
    assert_eq!(woken(&mut reactor, PATIENCE), [1, 2]);
    assert_eq!(woken(&mut reactor, SOON), [0i64; 0]);
    assert_eq!((reactor.end(reader), reactor.end(writer), reactor.end(reader)), (READ | CLOSED, WRITE | CLOSED, 0));
}

#[test]
fn an_event_wakes_one_waiter_and_the_next_if_that_one_leaves_it() {
    for owner in [0, 1] {
        let mut reactor = Reactor::new().unwrap();
        let (mut near, mut far) = pair();
        let waits: Vec<_> = (0..6).map(|slot| watch(&mut reactor, slot, &near, READ, owner)).collect();
        far.write_all(b"x").unwrap();
        assert_eq!(woken(&mut reactor, PATIENCE), [0]);
        // 0 has not run yet, 1 is withdrawn before its turn, and 2 between the poll and its unpark.
        assert_eq!(reactor.end(waits[1]), 0);
        reactor.poll(PATIENCE).unwrap();
        assert_eq!((reactor.end(waits[2]), reactor.next_woken()), (READ, None));
        assert_eq!(woken(&mut reactor, PATIENCE), [3]);
        near.read_exact(&mut [0]).unwrap();
        assert_eq!(woken(&mut reactor, SOON), [0i64; 0]);
        reactor.closing(near.as_raw_fd());
        assert_eq!(woken(&mut reactor, SOON), [4, 5]);
        assert!([0, 3, 4, 5].into_iter().all(|slot| reactor.end(waits[slot]) == READ | CLOSED));
        assert!(reactor.waiters.is_empty());
    }
}

#[test]
fn a_wait_that_another_descriptor_fired_uses_up_no_event() {
    let mut reactor = Reactor::new().unwrap();
    let ((first, mut first_far), (second, mut second_far)) = (pair(), pair());
    let both = watch(&mut reactor, 1, &first, READ, 1);
    reactor.add(both, second.as_raw_fd(), READ, Owner::new(2)).unwrap();
    watch(&mut reactor, 2, &second, READ, 2);
    first_far.write_all(b"x").unwrap();
    assert_eq!(woken(&mut reactor, PATIENCE), [1]);
    second_far.write_all(b"x").unwrap();
    assert_eq!(woken(&mut reactor, PATIENCE), [2]);
}

#[test]
fn waits_that_share_events_all_hear_of_one() {
    let mut reactor = Reactor::new().unwrap();
    let (near, mut far) = pair();
    for slot in 0..3 {
        let wait = watch(&mut reactor, slot, &near, READ, 0);
        reactor.share_events(wait);
    }
    far.write_all(b"x").unwrap();
    assert_eq!(woken(&mut reactor, PATIENCE), [0, 1, 2]);
}

/// At a cost in proportion to the queue, this would take many minutes.
#[test]
fn a_long_queue_is_served_and_withdrawn_in_any_order() {
    let mut reactor = Reactor::new().unwrap();
    let (near, mut far) = pair();
    let mut waits: Vec<_> = (0..200_000).map(|slot| (slot, watch(&mut reactor, slot, &near, READ, 1))).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut waits);
    for (_, wait) in waits.drain(20_000..) {
        assert_eq!(reactor.end(wait), 0);
    }
    waits.sort_unstable_by_key(|wait| wait.0);
    far.write_all(b"x").unwrap();
    for (slot, _) in waits {
        assert_eq!(woken(&mut reactor, PATIENCE), [slot]);
    }
    assert_eq!(woken(&mut reactor, SOON), [0i64; 0]);
}
