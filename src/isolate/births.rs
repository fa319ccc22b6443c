//! Which isolate made each object, and in which order.

use rustc_hash::FxHashMap;

use super::statics::Id;
use crate::engine::Php;
use crate::engine::census::{self, Census, FreeHandles, Handle};

/// Who made the object with a handle. The class tells it from a later one that the census has missed.
#[derive(Clone, Copy, Default)]
struct Birth {
    isolate: u32,
    class: u32,
    /// Among the isolate's handles. A process of its own would have numbered them in this order.
    rank: u32,
}

#[derive(Default)]
struct Maker {
    /// Some of them are free by now, or have gone to others.
    handles: Vec<Handle>,
    /// How long that may grow before those are taken out.
    room: usize,
    next_rank: u32,
    /// The handles that a realm has freed, which no other code takes.
    free: Option<FreeHandles>,
}

#[derive(Default)]
pub struct Births {
    census: Census,
    all: Vec<Birth>,
    /// The code outside has none.
    makers: FxHashMap<Id, Maker>,
    /// While it is not None, it gets each object that an isolate is found to have made.
    pub newborn: Option<Vec<(Handle, Id)>>,
}

impl Births {
    pub fn add(&mut self, id: Id, is_realm: bool) {
        self.makers.insert(id, Maker { room: 1024, free: is_realm.then(FreeHandles::default), ..Maker::default() });
    }

    /// Puts the objects that have been made since the last count down to `id`.
    #[inline]
    pub fn count(&mut self, php: &Php, id: Id) {
        if !self.census.is_unchanged(php) {
            self.count_changes(php, id);
        }
    }

    fn count_changes(&mut self, php: &Php, id: Id) {
        let (mut maker, all) = (self.makers.get_mut(&id), &mut self.all);
        self.census.count(php, |handle, is_reused| {
            if all.len() <= handle as usize {
                all.resize(handle as usize + 1, Birth::default());
            }
            let (birth, class) = (&mut all[handle as usize], census::class_of(php, handle));
            if let Some(maker) = maker.as_mut().filter(|_| !is_reused || birth.isolate != id as u32) {
                if birth.isolate != id as u32 {
                    maker.handles.push(handle);
                }
                birth.rank = maker.next_rank;
                maker.next_rank = maker.next_rank.wrapping_add(1);
            }
            (birth.isolate, birth.class) = (id as u32, class.unwrap_or(0));
            if let Some(newborn) = self.newborn.as_mut().filter(|_| class.is_some()) {
                newborn.push((handle, id));
            }
        });
        if let Some(maker) = maker.filter(|maker| maker.handles.len() > maker.room) {
            maker.handles.retain(|handle| all[*handle as usize].isolate == id as u32);
            maker.handles.sort_unstable();
            maker.handles.dedup();
            maker.room = 2 * maker.handles.len() + 1024;
        }
    }

    /// After a count.
    #[inline]
    pub fn cross(&mut self, php: &Php, from: Id, to: Id) {
        let entered = self.makers.get_mut(&to).and_then(|maker| maker.free.take());
        let left = self.census.exchange(php, entered);
        if let Some(maker) = self.makers.get_mut(&from) {
            maker.free = left;
        }
    }

    /// Makes the running realm forget the handles that it has freed so far. Returns the rank of its next object.
    pub fn restart_ranks(&mut self, php: &Php, id: Id) -> u32 {
        self.count(php, id);
        self.census.share(php);
        self.makers.get(&id).map_or(0, |maker| maker.next_rank)
    }

    /// The classes of the objects that it has made from that rank on, as far as the census has seen them.
    pub fn classes_since(&self, id: Id, rank: u32) -> impl Iterator<Item = u32> {
        let births = self.makers.get(&id).into_iter().flat_map(|maker| &maker.handles).map(|at| self.all[*at as usize]);
        births.filter(move |birth| birth.rank >= rank).map(|birth| birth.class)
    }

    /// The number of the isolate that has made it, as far as 32 bits tell. 0 for the code outside.
    pub fn maker(&self, handle: Handle) -> u32 {
        self.all.get(handle as usize).map_or(0, |birth| birth.isolate)
    }

    /// False if the census has missed the object.
    pub fn is_known(&self, php: &Php, handle: Handle) -> bool {
        self.all.get(handle as usize).is_some_and(|birth| census::class_of(php, handle) == Some(birth.class))
    }

    pub fn is_foreign(&self, php: &Php, handle: Handle, id: Id) -> bool {
        self.maker(handle) != id as u32 && self.is_known(php, handle)
    }

    pub fn rank(&self, handle: Handle) -> u32 {
        self.all.get(handle as usize).map_or(0, |birth| birth.rank)
    }

    /// The live objects that it has made, and any that has taken the handle of one unseen. That is its own too,
    /// unless another isolate freed the first. One may be given twice.
    pub fn likely_objects_of(&self, php: &Php, id: Id) -> impl Iterator<Item = Handle> {
        let handles = self.makers.get(&id).into_iter().flat_map(|maker| &maker.handles).copied();
        handles.filter(move |handle| self.maker(*handle) == id as u32 && census::class_of(php, *handle).is_some())
    }

    /// Only those that it is known to have made.
    pub fn objects_of(&self, php: &Php, id: Id) -> impl Iterator<Item = Handle> {
        self.likely_objects_of(php, id).filter(|handle| self.is_known(php, *handle))
    }

    /// After a count, for objects that are to be kept: each that it is likely to have made is known from now on.
    pub fn settle(&mut self, php: &Php, id: Id) {
        for handle in self.likely_objects_of(php, id).collect::<Vec<_>>() {
            self.all[handle as usize].class = census::class_of(php, handle).unwrap_or(0);
        }
    }

    /// Leaves to the code outside those that `is_meant` picks, and each handle that is free or has an unknown object.
    pub fn disown(&mut self, php: &Php, id: Id, is_meant: impl Fn(Handle) -> bool) {
        let Some(mut handles) = self.makers.get_mut(&id).map(|maker| std::mem::take(&mut maker.handles)) else {
            return;
        };
        handles.retain(|handle| {
            if self.maker(*handle) == id as u32 && (!self.is_known(php, *handle) || is_meant(*handle)) {
                self.all[*handle as usize].isolate = 0;
            }
            self.maker(*handle) == id as u32
        });
        self.makers.entry(id).or_default().handles = handles;
    }

    /// Gives isolate `id` live objects that `disown` has left to the code outside.
    pub fn adopt(&mut self, id: Id, objects: impl IntoIterator<Item = Handle>) {
        let Some(maker) = self.makers.get_mut(&id) else { return };
        for handle in objects {
            if let Some(birth) = self.all.get_mut(handle as usize).filter(|birth| birth.isolate == 0) {
                birth.isolate = id as u32;
                maker.handles.push(handle);
            }
        }
    }

    pub fn remove(&mut self, php: &Php, id: Id, heir: Option<Id>) {
        let live: Vec<Handle> = self.likely_objects_of(php, id).collect();
        if let Some(free) = self.makers.remove(&id).and_then(|maker| maker.free) {
            self.census.give_back(free);
        }
        let mut maker = heir.and_then(|heir| self.makers.get_mut(&heir));
        for handle in live {
            let birth = &mut self.all[handle as usize];
            birth.isolate = heir.unwrap_or(0) as u32;
            if let Some(maker) = &mut maker {
                maker.handles.push(handle);
                birth.rank = maker.next_rank;
                maker.next_rank = maker.next_rank.wrapping_add(1);
            }
        }
    }
}
