//! Calls on files and pipes.

use std::ffi::{c_int, c_long, c_short, c_void};
use std::marker::PhantomData;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::LazyLock;

use super::descriptor;
use super::errno::{Result, check, check_size, own};

/// Memory of a C caller's that is to be read into. It may be uninitialised.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    pub start: *mut u8,
    size: usize,
    caller: PhantomData<&'a ()>,
}

impl Buffer<'_> {
    /// # Safety
    /// `size` bytes at `start` can be written for as long as the result is used.
    pub unsafe fn new(start: *mut c_void, size: usize) -> Self {
        Self { start: start.cast(), size, caller: PhantomData }
    }

    pub fn size(self) -> usize {
        self.size
    }

    /// What is left of it after `count` bytes.
    pub fn after(self, count: usize) -> Self {
        let count = count.min(self.size);
        Self { start: self.start.wrapping_add(count), size: self.size - count, ..self }
    }

    /// Copies as much of `data` as fits, and returns how much that is.
    pub fn fill(self, data: &[u8]) -> usize {
        let count = data.len().min(self.size);
        // SAFETY: both have that many bytes.
        unsafe { self.start.copy_from(data.as_ptr(), count) };
        count
    }
}

pub fn read(fd: RawFd, buffer: Buffer) -> Result<usize> {
    // SAFETY: the buffer has that many bytes.
    check_size(unsafe { libc::read(fd, buffer.start.cast(), buffer.size) })
}

pub fn write(fd: RawFd, data: &[u8]) -> Result<usize> {
    // SAFETY: the slice has that many bytes.
    check_size(unsafe { libc::write(fd, data.as_ptr().cast(), data.len()) })
}

/// Not through libc's wrappers: musl has them only from 1.2.5, and glibc's make each call a point of cancellation.
///
/// # Safety
/// `call` is preadv2 or pwritev2, and may use `part`.
unsafe fn without_waiting(call: c_long, fd: RawFd, part: &libc::iovec) -> Result<usize> {
    let [fd, count, position, high, flags] = [fd, 1, -1, 0, libc::RWF_NOWAIT].map(c_long::from);
    // SAFETY: the caller vouches for the part.
    check_size(unsafe { libc::syscall(call, fd, part, count, position, high, flags) } as isize)
}

/// Reads what can be had without waiting for a disk or a writer. Fails with EOPNOTSUPP where the kernel cannot tell.
pub fn read_now(fd: RawFd, buffer: Buffer) -> Result<usize> {
    let part = libc::iovec { iov_base: buffer.start.cast(), iov_len: buffer.size };
    // SAFETY: the one part has that many bytes.
    unsafe { without_waiting(libc::SYS_preadv2, fd, &part) }
}

/// Like `read_now`, for a write.
pub fn write_now(fd: RawFd, data: &[u8]) -> Result<usize> {
    let part = libc::iovec { iov_base: data.as_ptr().cast_mut().cast(), iov_len: data.len() };
    // SAFETY: the one part has that many bytes, which are only read.
    unsafe { without_waiting(libc::SYS_pwritev2, fd, &part) }
}

/// On Linux 5.9 and 5.10, `read_now` can return 0 before the end of the file.
pub fn may_report_false_end() -> bool {
    static IS_AFFECTED: LazyLock<bool> = LazyLock::new(|| {
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease");
        release.map_or(true, |release| release.starts_with("5.9.") || release.starts_with("5.10."))
    });
    *IS_AFFECTED
}

/// A file that has no name, and lives in memory.
pub fn anonymous() -> Result<OwnedFd> {
    // SAFETY: the name is a C string, and the descriptor is new.
    unsafe { own(libc::memfd_create(c"phasync".as_ptr(), libc::MFD_CLOEXEC)) }
}

pub fn status(fd: RawFd) -> libc::stat {
    // SAFETY: the status is plain data, and stays zero on a failure.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        libc::fstat(fd, &mut status);
        status
    }
}

/// A pipe, socket or terminal, whatever descriptor it is reached by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pipe(libc::dev_t, libc::ino_t);

impl Pipe {
    pub fn of(fd: RawFd) -> Option<Self> {
        let status = status(fd);
        let can_fill = match status.st_mode & libc::S_IFMT {
            // SAFETY: takes no pointer.
            libc::S_IFCHR => (unsafe { libc::isatty(fd) }) == 1,
            kind => kind == libc::S_IFIFO || kind == libc::S_IFSOCK,
        };
        can_fill.then_some(Self(status.st_dev, status.st_ino))
    }

    /// Seldom the same for two.
    pub fn number(self) -> usize {
        (self.0 << 40 ^ self.1) as usize
    }
}

/// tee() takes no data. From an empty pipe it gives 0 without a writer, and EAGAIN with one.
pub fn has_had_writer(fifo: &OwnedFd) -> bool {
    let fd = fifo.as_raw_fd();
    // SAFETY: takes no pointer.
    let tee = |writer: &std::io::PipeWriter| unsafe { libc::tee(fd, writer.as_raw_fd(), 1, libc::SPLICE_F_NONBLOCK) };
    descriptor::is_ready(fd, libc::POLLIN) || std::io::pipe().is_ok_and(|(_reader, writer)| tee(&writer) != 0)
}

pub fn flock(fd: RawFd, operation: c_int) -> Result {
    // SAFETY: takes no pointer.
    check(unsafe { libc::flock(fd, operation) }).map(drop)
}

fn set_lock(fd: RawFd, command: c_int, kind: c_int) -> Result {
    let first_byte =
        libc::flock { l_type: kind as c_short, l_whence: libc::SEEK_SET as c_short, l_start: 0, l_len: 1, l_pid: 0 };
    // SAFETY: both commands read one `flock`.
    check(unsafe { libc::fcntl(fd, command, &first_byte) }).map(drop)
}

/// Sets the record lock on the file's first byte to `kind`, such as `F_WRLCK`, without waiting.
pub fn lock_first_byte(fd: RawFd, kind: c_int) -> Result {
    set_lock(fd, libc::F_SETLK, kind)
}

/// Blocks until it has that lock, for writing.
pub fn await_first_byte(fd: RawFd) -> Result {
    set_lock(fd, libc::F_SETLKW, libc::F_WRLCK)
}
