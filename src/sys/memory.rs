//! Memory outside Rust's ownership. Rust keeps no reference into the mapping of a stack: its addresses are handed to C code.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::errno::{Errno, Result, check};

/// Linux 6.13: a guard in the page tables, which unlike mprotect() does not split the mapping.
const MADV_GUARD_INSTALL: c_int = 102;

pub fn page_size() -> usize {
    // SAFETY: takes no pointer.
    static SIZE: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize });
    *SIZE
}

/// Unmapped when it is dropped. Each method panics on addresses that are not all its own.
pub struct Mapping(Range<usize>);

impl Mapping {
    pub fn new(size: usize) -> Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping touches nothing that exists.
        match unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) } {
            libc::MAP_FAILED => Err(Errno::last()),
            start => Ok(Self(start.expose_provenance()..start.addr() + size)),
        }
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    pub fn contains(&self, address: usize) -> bool {
        self.0.contains(&address)
    }

    fn pointer(&self, start: usize, size: usize) -> *mut c_void {
        assert!(self.contains(start) && size <= self.0.end - start);
        std::ptr::with_exposed_provenance_mut(start)
    }

    fn advise(&self, start: usize, size: usize, advice: c_int) -> Result {
        // SAFETY: the range is of this mapping.
        check(unsafe { libc::madvise(self.pointer(start, size), size, advice) }).map(drop)
    }

    pub fn forbid_huge_pages(&self) {
        let _ = self.advise(self.0.start, self.0.len(), libc::MADV_NOHUGEPAGE);
    }

    /// Makes the pages fault, without splitting the mapping. A locked mapping refuses this.
    pub fn install_guard(&self, start: usize, size: usize) -> Result {
        self.advise(start, size, MADV_GUARD_INSTALL)
    }

    /// Makes them fault, on any kernel.
    pub fn protect(&self, start: usize, size: usize) -> Result {
        // SAFETY: the page is of this mapping.
        check(unsafe { libc::mprotect(self.pointer(start, size), size, libc::PROT_NONE) }).map(drop)
    }

    /// Gives the pages back. They read as zeros afterwards.
    pub fn discard(&self, start: usize, size: usize) {
        let _ = self.advise(start, size, libc::MADV_DONTNEED);
    }

    /// Returns true if the 512 bytes at `start` are all zero. Reading a page that was never written costs no memory.
    pub fn is_blank(&self, start: usize) -> bool {
        // SAFETY: the words are of this mapping. On a guard the process gets a signal, as it is meant to.
        let words = unsafe { self.pointer(start, 512).cast::<[u64; 64]>().read_unaligned() };
        words.iter().fold(0, |all, word| all | word) == 0
    }

    /// Has the kernel write the byte, which it refuses for a guard.
    pub fn try_write(&self, address: usize, byte: u8) -> Result<bool> {
        let (reader, mut writer) = std::io::pipe()?;
        std::io::Write::write_all(&mut writer, &[byte])?;
        // SAFETY: the byte is of this mapping.
        Ok(unsafe { libc::read(std::os::fd::AsRawFd::as_raw_fd(&reader), self.pointer(address, 1), 1) == 1 })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping's own.
        unsafe { libc::munmap(self.pointer(self.0.start, 0), self.0.len()) };
    }
}

/// Zeroed words that this process shares with those that it forks from now on. A page costs nothing until it is used.
pub fn shared_words(count: usize) -> Result<&'static [AtomicU64]> {
    words(count, libc::MAP_SHARED)
}

/// Like `shared_words`, for this process alone.
pub fn private_words(count: usize) -> Result<&'static [AtomicU64]> {
    words(count, libc::MAP_PRIVATE)
}

fn words(count: usize, sharing: i32) -> Result<&'static [AtomicU64]> {
    let (size, flags) = (count * size_of::<AtomicU64>(), sharing | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    // SAFETY: a new anonymous mapping touches nothing that exists. It is aligned, has that many, and is never unmapped.
    unsafe {
        match libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) {
            libc::MAP_FAILED => Err(Errno::last()),
            start => Ok(std::slice::from_raw_parts(start.cast(), count)),
        }
    }
}

/// Copies from this process's own memory, at an address that need not be mapped. False if it is not.
pub fn read(address: usize, into: &mut [u8]) -> bool {
    let to = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let from = libc::iovec { iov_base: std::ptr::without_provenance_mut(address), iov_len: into.len() };
    // SAFETY: the kernel writes only to `into`, and checks the address.
    unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) == into.len() as isize }
}

/// Never drops the value, and keeps it in reach, so that valgrind tells it from one that was lost by mistake.
pub fn leak(value: impl Any) {
    thread_local!(static LEAKED: ManuallyDrop<RefCell<Vec<Box<dyn Any>>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) });
    LEAKED.with(|leaked| leaked.borrow_mut().push(Box::new(value)));
}
