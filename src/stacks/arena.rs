//! Stacks carved from large mappings, so that starting a Fiber makes no system call.
//!
//! ```text
//!   chunk:  | guard | stack ... top | guard | stack ... top | ...
//! ```
//! The engine asks for a stack and its guard as one block, and gets one such pair.

use std::io;

use crate::reactor::check;
use crate::zend::patch::page_size;

const STACKS_PER_CHUNK: usize = 64;
/// How many freed stacks keep their pages, for the next Fibers.
const MOST_WARM: usize = 256;
/// A stack that was used this far down gives its pages back even so.
const DEEP: usize = 48 << 10;
/// Linux 6.13: a guard in the page tables, which unlike mprotect() does not split the mapping.
const MADV_GUARD_INSTALL: i32 = 102;

struct Chunk {
    start: usize,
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
    /// By address.
    chunks: Vec<Chunk>,
    /// The starts of chunks that may have a stack to spare.
    roomy: Vec<usize>,
    warm: Vec<usize>,
}

fn advise(start: usize, length: usize, advice: i32) -> io::Result<()> {
    // SAFETY: only ranges of an arena that no Fiber is using are passed.
    check(unsafe { libc::madvise(start as *mut _, length, advice) }).map(drop)
}

fn map(length: usize) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping touches nothing that exists.
    match unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.expose_provenance()),
    }
}

fn unmap(start: usize, length: usize) {
    // SAFETY: only mappings of this file that nothing uses are passed.
    unsafe { libc::munmap(start as *mut _, length) };
}

pub fn has_cheap_guards() -> bool {
    map(page_size()).is_ok_and(|page| {
        let works = advise(page, page_size(), MADV_GUARD_INSTALL).is_ok();
        unmap(page, page_size());
        works
    })
}

impl Arena {
    /// `size` includes the guard page.
    pub fn new(size: usize) -> Self {
        Self { size, chunks: Vec::new(), roomy: Vec::new(), warm: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn capacity(&self) -> usize {
        self.chunks.len() * STACKS_PER_CHUNK
    }

    fn chunk_of(&self, address: usize) -> Option<usize> {
        let index = self.chunks.partition_point(|chunk| chunk.start <= address).checked_sub(1)?;
        (address - self.chunks[index].start < self.size * STACKS_PER_CHUNK).then_some(index)
    }

    pub fn owns(&self, address: usize) -> bool {
        self.chunk_of(address).is_some()
    }

    pub fn take(&mut self, cheap_guards: bool) -> io::Result<usize> {
        if let Some(stack) = self.warm.pop() {
            return Ok(stack);
        }
        let index = self.roomy_chunk()?;
        let chunk = &mut self.chunks[index];
        let stack = match chunk.cold.pop() {
            Some(stack) => stack,
            None => {
                let stack = chunk.start + chunk.guarded * self.size;
                // A locked mapping refuses the cheap kind.
                if !cheap_guards || advise(stack, page_size(), MADV_GUARD_INSTALL).is_err() {
                    // SAFETY: the page is of this chunk, and no stack includes it.
                    check(unsafe { libc::mprotect(stack as *mut _, page_size(), libc::PROT_NONE) })?;
                }
                chunk.guarded += 1;
                stack
            }
        };
        chunk.busy += 1;
        Ok(stack)
    }

    fn roomy_chunk(&mut self) -> io::Result<usize> {
        while let Some(start) = self.roomy.last() {
            match self.chunk_of(*start).filter(|index| self.chunks[*index].busy < STACKS_PER_CHUNK) {
                Some(index) => return Ok(index),
                None => self.roomy.pop(),
            };
        }
        let length = self.size * STACKS_PER_CHUNK;
        let start = map(length)?;
        // One huge page would be more than all that a stack touches.
        let _ = advise(start, length, libc::MADV_NOHUGEPAGE);
        let index = self.chunks.partition_point(|chunk| chunk.start < start);
        self.chunks.insert(index, Chunk { start, busy: 0, cold: Vec::new(), guarded: 0 });
        self.roomy.push(start);
        Ok(index)
    }

    /// `stack` came from `take`, and its Fiber has ended.
    pub fn give_back(&mut self, stack: usize) {
        if self.warm.len() < MOST_WARM && !self.was_used_deeply(stack) {
            return self.warm.push(stack);
        }
        let Some(index) = self.chunk_of(stack) else { return };
        let chunk = &mut self.chunks[index];
        chunk.busy -= 1;
        if chunk.busy == 0 {
            let start = self.chunks.remove(index).start;
            self.roomy.retain(|roomy| *roomy != start);
            return unmap(start, self.size * STACKS_PER_CHUNK);
        }
        if chunk.busy == STACKS_PER_CHUNK - 1 {
            self.roomy.push(chunk.start);
        }
        chunk.cold.push(stack);
        let _ = advise(stack + page_size(), self.size - page_size(), libc::MADV_DONTNEED);
    }

    /// Takes back the stacks that were never given back. No Fiber may be left that uses one.
    pub fn reclaim(&mut self) {
        if self.chunks.iter().map(|chunk| chunk.busy).sum::<usize>() > self.warm.len() {
            self.chunks.iter().for_each(|chunk| unmap(chunk.start, self.size * STACKS_PER_CHUNK));
            *self = Self::new(self.size);
        }
    }

    /// Deep calls leave return addresses all the way down. Reading a page that was never written costs no memory.
    fn was_used_deeply(&self, stack: usize) -> bool {
        // SAFETY: the words lie above the guard of a stack that nothing is using.
        self.size > 2 * DEEP
            && unsafe { ((stack + self.size - DEEP) as *const [u64; 64]).read() }.iter().fold(0, |all, word| all | word)
                != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 256 << 10;

    /// Asks the kernel to read the byte, which it refuses for a guard.
    fn is_readable(address: usize) -> bool {
        let (_reader, writer) = std::io::pipe().unwrap();
        // SAFETY: the kernel checks the address.
        unsafe { libc::write(std::os::fd::AsRawFd::as_raw_fd(&writer), address as *const _, 1) == 1 }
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
                assert!(!is_readable(stack) && is_readable(stack + page_size()) && is_readable(stack + SIZE - 1));
                taken.push(stack);
            }
            taken.sort_unstable();
            taken.into_iter().for_each(|stack| arena.give_back(stack));
            assert_eq!(arena.chunks.iter().map(|chunk| chunk.busy).sum::<usize>(), MOST_WARM);
            assert!(arena.chunks.len() <= 2 * MOST_WARM / STACKS_PER_CHUNK);
        }
    }

    #[test]
    fn a_stack_that_was_used_deeply_loses_its_pages() {
        let mut arena = Arena::new(SIZE);
        let (_keeps_the_chunk, stack) = (arena.take(false).unwrap(), arena.take(false).unwrap());
        let top = (stack + SIZE - DEEP) as *mut u8;
        // SAFETY: the bytes are of a stack that this test holds.
        unsafe { top.write_bytes(1, DEEP) };
        arena.give_back(stack);
        assert_eq!(arena.take(false).unwrap(), stack);
        // SAFETY: as above.
        assert_eq!(unsafe { top.read() }, 0);
    }
}
