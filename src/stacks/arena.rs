//! Stacks carved from large mappings, so that starting a Fiber makes no system call.
//!
//! ```text
//!   chunk:  | guard | stack ... top | guard | stack ... top | ...
//! ```
//! The engine asks for a stack and its guard as one block, and gets one such pair. Its guard is one page, which a large
//! frame could step over into the next stack. So a large stack has a wider one, of which the engine knows only the top.

use crate::sys::Result;
use crate::sys::memory::{Mapping, page_size};

/// How far below its stack an overflow still faults, if the stack has `LARGE` bytes or more.
pub const WIDE_GUARD: usize = 128 << 10;
const LARGE: usize = 4 << 20;
const STACKS_PER_CHUNK: usize = 64;
/// How many freed stacks keep their pages, for the next Fibers.
const MAX_WARM: usize = 256;
/// A stack that was used this far down gives its pages back even so.
const DEEP: usize = 48 << 10;

struct Chunk {
    memory: Mapping,
    /// Handed out or warm.
    busy: usize,
    /// Guarded, and without pages.
    cold: Vec<usize>,
    /// How many stacks, from the start, have their guard.
    guarded: usize,
}

/// The stacks of one size.
pub struct Arena {
    size: usize,
    /// The part of each guard that lies below the block.
    gap: usize,
    /// By address.
    chunks: Vec<Chunk>,
    /// The starts of chunks that may have a stack to spare.
    with_space: Vec<usize>,
    warm: Vec<usize>,
}

/// One is tried, since qemu-user says that it has taken any advice.
pub fn has_cheap_guards() -> bool {
    let is_writable =
        |page: Mapping| page.install_guard(page.start(), page_size()).and_then(|()| page.try_write(page.start(), 0));
    Mapping::new(page_size()).and_then(is_writable) == Ok(false)
}

impl Arena {
    /// `size` includes the guard page.
    pub fn new(size: usize) -> Self {
        let gap = if size < LARGE { 0 } else { WIDE_GUARD };
        Self { size, gap, chunks: Vec::new(), with_space: Vec::new(), warm: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    fn chunk_of(&self, address: usize) -> Option<usize> {
        let index = self.chunks.partition_point(|chunk| chunk.memory.start() <= address).checked_sub(1)?;
        self.chunks[index].memory.contains(address).then_some(index)
    }

    pub fn take(&mut self, cheap_guards: bool) -> Result<usize> {
        if let Some(stack) = self.warm.pop() {
            return Ok(stack);
        }
        let index = self.chunk_with_space()?;
        let chunk = &mut self.chunks[index];
        let stack = match chunk.cold.pop() {
            Some(stack) => stack,
            None => {
                let guard = chunk.memory.start() + chunk.guarded * (self.gap + self.size);
                if !cheap_guards || chunk.memory.install_guard(guard, self.gap + page_size()).is_err() {
                    chunk.memory.protect(guard, self.gap + page_size())?;
                }
                chunk.guarded += 1;
                guard + self.gap
            }
        };
        chunk.busy += 1;
        if chunk.busy == STACKS_PER_CHUNK {
            self.with_space.pop();
        }
        Ok(stack)
    }

    fn chunk_with_space(&mut self) -> Result<usize> {
        while let Some(start) = self.with_space.last() {
            match self.chunk_of(*start).filter(|index| self.chunks[*index].busy < STACKS_PER_CHUNK) {
                Some(index) => return Ok(index),
                None => self.with_space.pop(),
            };
        }
        let memory = Mapping::new((self.gap + self.size) * STACKS_PER_CHUNK)?;
        // One huge page would be more than all that a stack touches.
        memory.forbid_huge_pages();
        let start = memory.start();
        let index = self.chunks.partition_point(|chunk| chunk.memory.start() < start);
        self.chunks.insert(index, Chunk { memory, busy: 0, cold: Vec::new(), guarded: 0 });
        self.with_space.push(start);
        Ok(index)
    }

    /// Takes back a stack whose Fiber has ended. False if it did not come from `take`.
    pub fn give_back(&mut self, stack: usize) -> bool {
        let Some(index) = self.chunk_of(stack) else { return false };
        // Deep calls leave return addresses all the way down.
        let was_used_deeply = || self.size > 2 * DEEP && !self.chunks[index].memory.is_blank(stack + self.size - DEEP);
        if self.warm.len() < MAX_WARM && !was_used_deeply() {
            self.warm.push(stack);
        } else {
            self.discard(index, stack);
        }
        true
    }

    fn discard(&mut self, index: usize, stack: usize) {
        let chunk = &mut self.chunks[index];
        chunk.busy -= 1;
        if chunk.busy == 0 {
            let start = self.chunks.remove(index).memory.start();
            return self.with_space.retain(|other| *other != start);
        }
        if chunk.busy == STACKS_PER_CHUNK - 1 {
            self.with_space.push(chunk.memory.start());
        }
        chunk.cold.push(stack);
        chunk.memory.discard(stack + page_size(), self.size - page_size());
    }

    /// Takes back the stacks that were never given back. No Fiber may be left that uses one.
    pub fn reclaim(&mut self) {
        if self.chunks.iter().map(|chunk| chunk.busy).sum::<usize>() > self.warm.len() {
            *self = Self::new(self.size);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 256 << 10;

    fn memory_at(arena: &Arena, address: usize) -> &Mapping {
        &arena.chunks[arena.chunk_of(address).unwrap()].memory
    }

    #[test]
    fn every_stack_is_apart_and_guarded_and_a_burst_is_given_back() {
        for cheap_guards in [has_cheap_guards(), false] {
            let mut random = fastrand::Rng::with_seed(1);
            let mut arena = Arena::new(SIZE);
            let mut taken = Vec::new();
            for _ in 0..6000 {
                if random.u8(..3) == 0 && !taken.is_empty() {
                    arena.give_back(taken.swap_remove(random.usize(..taken.len())));
                    continue;
                }
                let stack = arena.take(cheap_guards).unwrap();
                assert!(taken.iter().all(|other: &usize| other.abs_diff(stack) >= SIZE));
                let is_usable = |address| memory_at(&arena, stack).try_write(address, 0).unwrap();
                assert!(!is_usable(stack) && is_usable(stack + page_size()) && is_usable(stack + SIZE - 1));
                taken.push(stack);
            }
            taken.sort_unstable();
            for stack in taken {
                assert!(arena.give_back(stack));
            }
            assert_eq!(arena.chunks.iter().map(|chunk| chunk.busy).sum::<usize>(), MAX_WARM);
            assert!(arena.chunks.len() <= 2 * MAX_WARM / STACKS_PER_CHUNK);
        }
    }

    #[test]
    fn a_chunk_that_fills_again_and_again_is_listed_once() {
        let mut arena = Arena::new(SIZE);
        let stacks: Vec<usize> = (0..STACKS_PER_CHUNK).map(|_| arena.take(false).unwrap()).collect();
        for _ in 0..10 {
            arena.discard(0, stacks[0]);
            assert_eq!(arena.with_space.len(), 1);
            assert_eq!(arena.take(false).unwrap(), stacks[0]);
        }
    }

    #[test]
    fn a_stack_that_was_used_deeply_loses_its_pages() {
        let mut arena = Arena::new(SIZE);
        let (_keeps_the_chunk, stack) = (arena.take(false).unwrap(), arena.take(false).unwrap());
        let deep = stack + SIZE - DEEP;
        assert!(memory_at(&arena, stack).try_write(deep, 1).unwrap() && !memory_at(&arena, stack).is_blank(deep));
        arena.give_back(stack);
        assert_eq!(arena.take(false).unwrap(), stack);
        assert!(memory_at(&arena, stack).is_blank(deep));
    }
}
