//! A slab whose keys are not used twice, so that a late call with an old key reaches nobody else's entry.

use slab::Slab;

/// A serial number above an index. It has 61 bits, so a host can keep it in an `i64` beside two of its own.
pub type Id = u64;

const INDEX_BITS: u32 = 25;
const INDEX: u64 = (1 << INDEX_BITS) - 1;

pub struct Table<T> {
    entries: Slab<(Id, T)>,
    serial: u64,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Slab::new(), serial: 0 }
    }
}

impl<T> Table<T> {
    pub fn insert(&mut self, make: impl FnOnce(Id) -> T) -> Id {
        self.serial += 1;
        let entry = self.entries.vacant_entry();
        let id = (self.serial << INDEX_BITS | entry.key() as u64) & (u64::MAX >> 3);
        entry.insert((id, make(id)));
        id
    }

    pub fn get(&self, id: Id) -> Option<&T> {
        self.entries.get((id & INDEX) as usize).filter(|entry| entry.0 == id).map(|entry| &entry.1)
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        self.entries.get_mut((id & INDEX) as usize).filter(|entry| entry.0 == id).map(|entry| &mut entry.1)
    }

    pub fn remove(&mut self, id: Id) {
        if self.get(id).is_some() {
            self.entries.remove((id & INDEX) as usize);
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn ids(&self) -> Vec<Id> {
        self.entries.iter().map(|(_, entry)| entry.0).collect()
    }
}
