//! The code of realms that have ended. It is freed once no object can need it.
//!
//! Code from OPcache lasts anyway. Any other is in the realm's arena, and an object may outlive the realm: the trace of
//! a cancellation can hold one, as can a cycle of arrays that waits for the collector.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::engine::Arena;
use super::objects::{self, Survivor};
use super::shared::SharedCode;
use super::tables::Entries;
use crate::engine::Php;
use crate::engine::census::{self, Handle};
use crate::isolate::cycles;
use crate::runtime::{on, state};

/// How many handles a look at every object may cost, for each realm that it serves.
const HANDLES_FOR_EACH: usize = 4096;

state! {
    /// Each has objects left.
    #[until(ProcessEnd)]
    static NEEDED: RefCell<VecDeque<Remains>> = RefCell::new(VecDeque::new());
    /// Each has classes of its own, of which the census may have missed an object.
    #[until(ProcessEnd)]
    static UNCHECKED: RefCell<Vec<Remains>> = RefCell::new(Vec::new());
}
on!(AfterRequest, |php| crate::sys::memory::leak((NEEDED.take(php), UNCHECKED.take(php))));

struct Remains {
    entries: Entries,
    arena: Arena,
    survivors: Vec<Survivor>,
}

/// # Safety
/// The realm has ended, and its values have been released. `survivors` are the live objects that it has made.
pub unsafe fn add(php: &mut Php, code: &SharedCode, (entries, arena): (Entries, Arena), survivors: &[Handle]) {
    let survivors = survivors.iter().filter_map(|object| Survivor::new(php, *object)).collect();
    let earlier: Vec<_> = std::iter::from_fn(|| NEEDED.borrow_mut(php).pop_front()).take(2).collect();
    for mut remains in earlier.into_iter().chain([Remains { entries, arena, survivors }]) {
        remains.survivors.retain(|survivor| survivor.is_alive(php));
        if !remains.survivors.is_empty() {
            NEEDED.borrow_mut(php).push_back(remains);
        } else if remains.entries.has_own_classes() {
            UNCHECKED.borrow_mut(php).push(remains);
        } else {
            // SAFETY: its objects are gone, and one that the census has missed is of a class that lasts.
            unsafe { remains.entries.free(php, remains.arena) };
        }
    }
    if UNCHECKED.borrow(php).len() * HANDLES_FOR_EACH >= census::top(php) as usize {
        check(php, code);
    }
}

fn check(php: &mut Php, code: &SharedCode) {
    let mut all = UNCHECKED.take(php);
    let mut blocks: Vec<_> = all
        .iter()
        .enumerate()
        .flat_map(|(index, remains)| remains.arena.blocks().map(move |block| (block, index)))
        .collect();
    blocks.sort_unstable_by_key(|(block, _)| block.start);
    let owner = |address: usize| {
        let (block, index) = &blocks[blocks.partition_point(|(block, _)| block.start <= address).checked_sub(1)?];
        block.contains(&address).then_some(*index)
    };
    for object in 1..census::top(php) {
        if let Some(index) = objects::class_address(php, object).and_then(owner) {
            cycles::skip_destructor(php, object);
            all[index].survivors.extend(Survivor::new(php, object));
        }
    }
    // Another class may come to have the address of one of these.
    code.forget_classes(php, |address| owner(address).is_some());
    for remains in all {
        if remains.survivors.is_empty() {
            // SAFETY: no live object has one of its classes, and no cache does.
            unsafe { remains.entries.free(php, remains.arena) };
        } else {
            NEEDED.borrow_mut(php).push_back(remains);
        }
    }
}
