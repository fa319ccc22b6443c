//! Files, pipes and terminals.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::sync::LazyLock;

use super::Family;
use super::functions::Role;
use super::sockets::{is_blocking, probe, set_non_blocking};
use super::wait::{Hooked, Interest, Stop, Waited, errno, fail};
use crate::reactor::{Events, READ, WRITE, own};
use crate::zend::patch::{self, redirects};
use crate::zend::stream::{self, Stream};

/// A job reads no more at once, so that a large read is not held twice in memory.
const LARGEST_JOB: usize = 4 << 20;

pub fn install() {
    stream::announce_transfers();
    stream::limit_mapping(may_map);
    patch::redirect_in_engine(&redirects![
        "read" => read, "write" => write, "open" => open, "open64" => open, "flock" => flock,
        "fsync" => fsync, "fdatasync" => fdatasync,
    ]);
    patch::redirect_in_libraries(&["sockets.so"], &redirects!["write" => write]);
}

/// A copy can park with its source mapped, and would get SIGBUS if another coroutine cut that file short.
extern "C" fn may_map() -> bool {
    Hooked::now().is_none_or(|hooked| matches!(hooked.call.frame().name(), b"readfile" | b"fpassthru"))
}

fn code_of(error: &io::Error) -> c_int {
    error.raw_os_error().unwrap_or(libc::EIO)
}

/// A descriptor for a job, which stays open whatever becomes of the stream.
fn duplicate(fd: RawFd) -> Waited<File> {
    // SAFETY: the caller is in the middle of using `fd`.
    unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned().map(File::from).map_err(|_| Stop::Block)
}

/// Reads what can be had without waiting for a disk or a writer. Fails with EOPNOTSUPP where the kernel cannot tell.
fn read_now(fd: RawFd, buffer: *mut c_void, size: usize) -> isize {
    // SAFETY: each caller has `size` bytes at `buffer`.
    unsafe { libc::preadv2(fd, &libc::iovec { iov_base: buffer, iov_len: size }, 1, -1, libc::RWF_NOWAIT) }
}

unsafe extern "C" fn read(fd: c_int, buffer: *mut c_void, size: usize) -> isize {
    // SAFETY: the caller's own call, for no more than it asked.
    let native = |size| unsafe { libc::read(fd, buffer, size) };
    match stream::take_transferring() {
        Some(stream) if !stream.is_seekable() => {
            transfer_on_pipe(stream, fd, READ, size, || read_now(fd, buffer, size), native)
        }
        Some(stream) => match Hooked::of(Family::Files) {
            Some(hooked) => read_file(hooked, stream, fd, buffer, size),
            None => native(size),
        },
        None => native(size),
    }
}

unsafe extern "C" fn write(fd: c_int, buffer: *const c_void, size: usize) -> isize {
    // SAFETY: the caller's own call, for no more than it asked; or the same for a socket.
    unsafe {
        let native = |size| libc::write(fd, buffer, size);
        let now =
            || libc::pwritev2(fd, &libc::iovec { iov_base: buffer.cast_mut(), iov_len: size }, 1, -1, libc::RWF_NOWAIT);
        let is_socket_write =
            |hooked: Hooked| hooked.call.object(1).and_then(|socket| socket.socket_descriptor()) == Some(fd);
        match stream::take_transferring() {
            Some(stream) if !stream.is_seekable() => transfer_on_pipe(stream, fd, WRITE, size, now, native),
            None if Hooked::now().is_some_and(is_socket_write) => super::transfers::send(fd, buffer, size, 0),
            _ => native(size),
        }
    }
}

/// PHP's streams go on after a short write, so one that does not block is enough.
fn transfer_on_pipe(
    stream: Stream,
    fd: RawFd,
    events: Events,
    size: usize,
    now: impl Fn() -> isize,
    native: impl Fn(usize) -> isize,
) -> isize {
    let Some(hooked) = Hooked::of(Family::Processes) else { return native(size) };
    loop {
        let count = now();
        if count >= 0 {
            return count;
        }
        let would_block = errno() == libc::EAGAIN;
        if !is_blocking(fd) {
            return native(size);
        }
        let asked = if events == READ { libc::POLLIN } else { libc::POLLOUT };
        if !would_block && probe(&mut [libc::pollfd { fd, events: asked, revents: 0 }]) != 0 {
            // A pipe that is writable takes this much without blocking.
            return native(if events == READ { size } else { size.min(libc::PIPE_BUF) });
        }
        match hooked.descriptors(
            &[Interest { fd, events, owner: stream.report_close().then(|| stream.id()) }],
            None,
            None,
        ) {
            Ok(()) | Err(Stop::TimedOut) => {}
            Err(Stop::Block) => return native(size),
            Err(Stop::Abort) => return fail(libc::EBADF),
        }
    }
}

/// On Linux 5.9 and 5.10, a read with RWF_NOWAIT can return 0 before the end of the file.
fn may_report_false_end() -> bool {
    static IS_AFFECTED: LazyLock<bool> = LazyLock::new(|| {
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease");
        release.map_or(true, |release| release.starts_with("5.9.") || release.starts_with("5.10."))
    });
    *IS_AFFECTED
}

/// Fills the buffer unless the file ends, as read() does, or PHP will ask for the rest itself.
fn read_file(hooked: Hooked, stream: Stream, fd: RawFd, buffer: *mut c_void, size: usize) -> isize {
    let mut done = 0;
    while done < size {
        let (rest, left) = (buffer.wrapping_byte_add(done), size - done);
        let mut count = read_now(fd, rest, left);
        if count < 0 || (count == 0 && may_report_false_end()) {
            let is_on_disk = count < 0 && errno() == libc::EAGAIN;
            let on_thread = if is_on_disk { read_from_disk(hooked, stream, fd, left) } else { Err(Stop::Block) };
            // SAFETY: `rest` has room for `left` bytes, and the job has read no more.
            count = unsafe {
                match on_thread {
                    Ok(Ok(data)) => {
                        rest.cast::<u8>().copy_from(data.as_ptr(), data.len());
                        data.len() as isize
                    }
                    Ok(Err(error)) => fail(code_of(&error)),
                    Err(Stop::Abort) => return fail(libc::EBADF),
                    Err(_) if done == 0 => return libc::read(fd, rest, left),
                    Err(_) => libc::read(fd, rest, left),
                }
            };
        }
        if count <= 0 {
            return if done == 0 { count } else { done as isize };
        }
        done += count as usize;
        if stream.is_plain_file() {
            break;
        }
    }
    done as isize
}

fn read_from_disk(hooked: Hooked, stream: Stream, fd: RawFd, size: usize) -> Waited<io::Result<Vec<u8>>> {
    // Under a wrapper such as phar://, the file and its position belong to code that knows nothing of coroutines.
    let is_argument = (1..=2).any(|number| hooked.call.stream(number) == Some(stream));
    let is_opened_by_path = hooked.role == Role::Opens && hooked.call.is_plain_path(1);
    if !is_argument && !is_opened_by_path {
        return Err(Stop::Block);
    }
    let mut file = duplicate(fd)?;
    let start = file.stream_position().map_err(|_| Stop::Block)?;
    // At an offset, so that a job which is abandoned does not move the stream.
    let read = hooked.job(Family::Files, move || {
        let mut data = vec![0; size.min(LARGEST_JOB)];
        let count = file.read_at(&mut data, start)?;
        data.truncate(count);
        Ok((data, file))
    })?;
    Ok(read.and_then(|(data, mut file)| file.seek(io::SeekFrom::Start(start + data.len() as u64)).map(|_| data)))
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller's own call. A variadic integer arrives in the same register.
    let native = |flags| unsafe { libc::open(path, flags, mode) };
    let waits_for_peer = flags & libc::O_NONBLOCK == 0 && flags & libc::O_ACCMODE != libc::O_RDWR;
    let is_fifo = || {
        // SAFETY: the caller passes a C string.
        std::fs::metadata(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()))
            .is_ok_and(|meta| meta.file_type().is_fifo())
    };
    let Some(hooked) = Hooked::of(Family::Files).filter(|_| waits_for_peer && !path.is_null()) else {
        return native(flags);
    };

    // Not on a thread: one that waits for a peer cannot be called back, and would pass for a peer itself.
    let attempt = || {
        Some(own(native(flags | libc::O_NONBLOCK)))
            .filter(|opened| !opened.as_ref().is_err_and(|error| code_of(error) == libc::ENXIO && is_fifo()))
    };
    let opened = hooked.retry(attempt).and_then(|opened| {
        let Ok(file) = &opened else { return Ok(opened) };
        let kind = kind_of(file);
        if kind == libc::S_IFIFO && flags & libc::O_ACCMODE == libc::O_RDONLY {
            hooked.retry(|| has_had_writer(file).then_some(()))?;
        }
        // The flag does nothing to a regular file, and nobody sees that of a stream which is the call's own.
        if kind != libc::S_IFREG
            || !matches!(hooked.call.frame().name(), b"file_get_contents" | b"file_put_contents" | b"file")
        {
            set_non_blocking(file.as_raw_fd(), false);
        }
        Ok(opened)
    });
    match opened {
        Ok(Ok(file)) => file.into_raw_fd(),
        // Somebody has a lease on the file.
        Ok(Err(error)) if code_of(&error) == libc::EWOULDBLOCK => native(flags),
        Ok(Err(error)) => fail(code_of(&error)),
        Err(Stop::Abort) => fail(libc::ECANCELED),
        Err(_) => native(flags),
    }
}

fn kind_of(file: &OwnedFd) -> libc::mode_t {
    // SAFETY: the status is plain data, and stays zero on a failure.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        libc::fstat(file.as_raw_fd(), &mut status);
        status.st_mode & libc::S_IFMT
    }
}

/// tee() takes no data. From an empty pipe it gives 0 without a writer, and EAGAIN with one.
fn has_had_writer(fifo: &OwnedFd) -> bool {
    let fd = fifo.as_raw_fd();
    probe(&mut [libc::pollfd { fd, events: libc::POLLIN, revents: 0 }]) != 0
        // SAFETY: takes no pointer.
        || io::pipe().is_ok_and(|(_reader, writer)| unsafe { libc::tee(fd, writer.as_raw_fd(), 1, libc::SPLICE_F_NONBLOCK) } != 0)
}

/// Not on a thread: one that got the lock after its caller was cancelled would hold it for nobody.
extern "C" fn flock(fd: c_int, operation: c_int) -> c_int {
    // SAFETY: takes no pointer.
    let native = |operation| unsafe { libc::flock(fd, operation) };
    let Some(hooked) = Hooked::of(Family::Files).filter(|_| operation & libc::LOCK_NB == 0) else {
        return native(operation);
    };
    match hooked
        .retry(|| Some(native(operation | libc::LOCK_NB)).filter(|status| *status == 0 || errno() != libc::EWOULDBLOCK))
    {
        Ok(status) => status,
        Err(Stop::Abort) => fail(libc::ECANCELED),
        Err(_) => native(operation),
    }
}

extern "C" fn fsync(fd: c_int) -> c_int {
    // SAFETY: takes no pointer.
    sync(fd, File::sync_all).unwrap_or_else(|| unsafe { libc::fsync(fd) })
}

extern "C" fn fdatasync(fd: c_int) -> c_int {
    // SAFETY: takes no pointer.
    sync(fd, File::sync_data).unwrap_or_else(|| unsafe { libc::fdatasync(fd) })
}

/// None if the call is to block.
fn sync(fd: RawFd, how: fn(&File) -> io::Result<()>) -> Option<c_int> {
    let hooked = Hooked::of(Family::Files).filter(|_| fd >= 0)?;
    match duplicate(fd).and_then(|file| hooked.job(Family::Files, move || how(&file))) {
        Ok(Ok(())) => Some(0),
        Ok(Err(error)) => Some(fail(code_of(&error))),
        Err(Stop::Abort) => Some(fail(libc::ECANCELED)),
        Err(_) => None,
    }
}
