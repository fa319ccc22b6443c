//! A heap of times, each with an owner. An entry is taken out by leaving its place in the heap dead.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use slab::Slab;

const SPARE_PLACES: usize = 256;

/// Of equal times, the one that was inserted first comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place(u128);

impl Place {
    fn new(time: u64, serial: u32, key: usize) -> Self {
        Self(u128::from(time) << 64 | u128::from(serial) << 32 | key as u128)
    }

    fn time(self) -> u64 {
        (self.0 >> 64) as u64
    }

    fn key(self) -> usize {
        self.0 as u32 as usize
    }
}

pub struct Timers<T> {
    heap: BinaryHeap<Reverse<Place>>,
    entries: Slab<(Place, T)>,
    last_serial: u32,
}

impl<T> Timers<T> {
    pub const fn new() -> Self {
        Self { heap: BinaryHeap::new(), entries: Slab::new(), last_serial: 0 }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Returns the key of the entry.
    pub fn insert(&mut self, time: u64, owner: T) -> usize {
        self.last_serial = self.last_serial.wrapping_add(1);
        let place = Place::new(time, self.last_serial, self.entries.vacant_key());
        self.heap.push(Reverse(place));
        self.entries.insert((place, owner))
    }

    pub fn get(&self, key: usize) -> Option<(u64, &T)> {
        self.entries.get(key).map(|(place, owner)| (place.time(), owner))
    }

    pub fn remove(&mut self, key: usize) -> Option<T> {
        let (_, owner) = self.entries.try_remove(key)?;
        if self.heap.len() > 2 * self.entries.len() + SPARE_PLACES {
            let entries = &self.entries;
            self.heap.retain(|place| entries.get(place.0.key()).is_some_and(|entry| entry.0 == place.0));
        }
        Some(owner)
    }

    pub fn first(&mut self) -> Option<(u64, &T)> {
        loop {
            let Reverse(place) = *self.heap.peek()?;
            if self.entries.get(place.key()).is_some_and(|entry| entry.0 == place) {
                return self.get(place.key());
            }
            self.heap.pop();
        }
    }

    pub fn pop(&mut self) -> Option<(u64, T)> {
        self.first()?;
        let Reverse(place) = self.heap.pop()?;
        self.entries.try_remove(place.key()).map(|(_, owner)| (place.time(), owner))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_come_in_order_of_time_and_then_of_insertion() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut timers, mut model) = (Timers::new(), Vec::new());
        for serial in 0..20_000 {
            match random.u8(..8) {
                0 => assert_eq!(timers.pop(), (!model.is_empty()).then(|| model.remove(0)).map(|(t, s, _)| (t, s))),
                1..4 if !model.is_empty() => {
                    let (_, serial, key) = model.remove(random.usize(..model.len()));
                    assert_eq!(timers.remove(key), Some(serial));
                }
                _ => {
                    let time = random.u64(..50);
                    model.push((time, serial, timers.insert(time, serial)));
                    model.sort_unstable();
                }
            }
            assert_eq!(timers.len(), model.len());
        }
    }
}
