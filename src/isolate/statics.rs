//! Gives each isolate its own static properties and static variables.
//!
//! Each slot has a base: its value outside any isolate. An isolate keeps only the slots that differ from that. The
//! engine tells nobody of a write, so they are found by comparing each slot with its base when the running code leaves.

use std::collections::BTreeMap;

use super::raw::slots::{Aliases, Kept, Slot};
use super::raw::static_tables::Finder;
use crate::engine::Php;
use crate::engine::record::View;
use crate::runtime::released;

/// Isolates are numbered from 1, in the order in which they start.
pub type Id = u64;

/// The values of one isolate, by the index of the slot. While it runs, the bases that they stand in for.
#[derive(Default)]
pub struct Own(Vec<(usize, Kept)>);

impl Own {
    pub fn values(&self) -> impl Iterator<Item = View<'_>> {
        self.0.iter().map(|(_, kept)| kept.view())
    }

    fn take(&mut self, index: usize) -> Option<Kept> {
        self.0.iter().position(|own| own.0 == index).map(|position| self.0.swap_remove(position).1)
    }
}

#[derive(Default)]
pub struct Statics {
    finder: Finder,
    slots: Vec<Slot>,
    /// For each slot: the isolates up to this one have their own value of it, since its base changed under them.
    settled: Vec<Id>,
    fragile: Vec<usize>,
    /// True if a base may be a reference.
    has_references: bool,
    isolates: BTreeMap<Id, Own>,
}

impl Statics {
    /// Call whenever PHP code has run.
    #[inline]
    fn find_new(&mut self, php: &Php) {
        self.fragile.retain(|index| {
            self.finder.check(&mut self.slots[*index]);
            let is_in_use = self.slots[*index].is_fragile();
            let stale = self.isolates.values_mut().take_while(|_| !is_in_use).filter_map(|own| own.take(*index));
            for kept in stale {
                released::later(php, kept.into_value());
            }
            is_in_use
        });
        self.finder.poll(php, |slot| {
            if slot.is_fragile() {
                self.fragile.push(self.slots.len());
            }
            self.slots.push(slot);
            self.settled.push(0);
        });
    }

    /// What the code outside has written becomes the base. The isolates that have started keep what they saw.
    #[inline]
    pub fn leave_outside(&mut self, php: &Php) {
        self.find_new(php);
        let mut next = 0;
        while let Some(skipped) = self.slots[next..].iter().position(Slot::has_changed) {
            let index = next + skipped;
            let (slot, settled) = (&mut self.slots[index], &mut self.settled[index]);
            for (id, own) in self.isolates.range_mut(*settled + 1..) {
                if own.0.iter().all(|own| own.0 != index) {
                    own.0.push((index, slot.copy_base(&mut Aliases::default())));
                }
                *settled = *id;
            }
            released::later(php, slot.rebase());
            self.has_references |= slot.has_reference_as_base();
            next = index + 1;
        }
    }

    #[inline]
    pub fn leave(&mut self, php: &Php, id: Id) {
        self.find_new(php);
        let Some(own) = self.isolates.get_mut(&id) else { return };
        for (index, kept) in &mut own.0 {
            self.slots[*index].exchange(kept);
        }
        let changed = self.slots.iter_mut().enumerate().filter(|(_, slot)| slot.has_changed());
        own.0.extend(changed.map(|(index, slot)| (index, slot.restore())));
    }

    /// After one of the two ways to leave, as are the methods below.
    #[inline]
    pub fn enter(&mut self, id: Id) {
        let own = self.isolates.get_mut(&id).into_iter().flat_map(|own| &mut own.0);
        for (index, kept) in own {
            self.slots[*index].exchange(kept);
        }
    }

    /// Starts it from the bases, and returns what it had if it had started before.
    pub fn start(&mut self, id: Id) -> Option<Own> {
        let (mut own, mut aliases) = (Own::default(), Aliases::default());
        if self.has_references {
            let references = self.slots.iter_mut().enumerate().filter(|(_, slot)| slot.has_reference_as_base());
            own.0.extend(references.map(|(index, slot)| (index, slot.copy_base(&mut aliases))));
            self.has_references = !own.0.is_empty();
        }
        let previous = self.isolates.insert(id, own);
        if previous.is_some() {
            for settled in &mut self.settled {
                *settled = (id - 1).min(*settled);
            }
        }
        previous
    }

    /// Gives `id`, which has just started, the values of `source`. A reference is shared.
    pub fn copy(&mut self, source: Id, id: Id) {
        let Some(model) = self.isolates.get(&source) else { return };
        let own = model.0.iter().map(|(index, kept)| (*index, kept.share())).collect();
        self.isolates.insert(id, Own(own));
    }

    pub fn is_in_use(&self) -> bool {
        !self.isolates.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.isolates.keys().copied()
    }

    pub fn own(&self, id: Id) -> Option<&Own> {
        self.isolates.get(&id)
    }

    pub fn remove(&mut self, id: Id) -> Option<Own> {
        self.isolates.remove(&id)
    }

    /// Counting a base keeps it alive after the code outside has let go of it. With no isolate, nothing needs that.
    pub fn forget_bases_if_unused(&mut self, php: &Php) {
        if self.isolates.is_empty() {
            let counted = self.slots.iter_mut().filter(|slot| slot.base_may_hold_objects());
            for slot in counted {
                released::later(php, slot.forget_base());
            }
        }
    }

    /// Makes what `file` has left in the statics that it declares the start for everybody. `loader` has run it.
    pub fn publish(&mut self, php: &Php, file: &[u8], loader: Option<Id>) {
        for (index, slot) in self.slots.iter_mut().enumerate().filter(|(_, slot)| slot.is_declared_in(file)) {
            if let Some(own) = loader.and_then(|id| self.isolates.get(&id)) {
                let Some((_, kept)) = own.0.iter().find(|own| own.0 == index) else { continue };
                let mut value = slot.copy(kept);
                slot.exchange(&mut value);
                released::later(php, value.into_value());
                released::later(php, slot.rebase());
            }
            self.settled[index] = 0;
            self.has_references |= slot.has_reference_as_base();
            for (_, own) in self.isolates.iter_mut().filter(|(id, _)| Some(**id) != loader) {
                if let Some(kept) = own.take(index) {
                    released::later(php, kept.into_value());
                }
                if slot.has_reference_as_base() {
                    own.0.push((index, slot.copy_base(&mut Aliases::default())));
                }
            }
        }
    }
}
