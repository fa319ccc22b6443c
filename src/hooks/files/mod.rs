//! Files, pipes and terminals.

#[allow(unsafe_code)]
mod raw;

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_int};
use std::fs::File;
use std::io::{self, Seek};
use std::num::NonZeroUsize;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt};

pub use raw::install;

use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::{WaitError, Waited};
use super::libc::roles::Role;
use super::raw::redirect::Handled;
use super::wait::{self, Interest, handled};
use super::{pipes, transfers};
use crate::engine::stream::{self, Stream};
use crate::engine::{Php, stream_hooks};
use crate::reactor::READ;
use crate::runtime::state;
use crate::sys::file::{self, Buffer};
use crate::sys::{Errno, Result, descriptor, socket};

/// A job reads no more at once, so that a large read is not held twice in memory.
const MAX_JOB_SIZE: usize = 4 << 20;

state! {
    /// PHP asks for the status of a file right after it has opened it, and `open` has asked already.
    #[until(RequestEnd)]
    static JUST_OPENED: Cell<Option<(RawFd, libc::stat)>> = Cell::new(None);
}

/// A copy can park with its source mapped, and would get SIGBUS if another coroutine cut that file short.
fn may_map(php: &mut Php) -> bool {
    Hooked::on(php, |hooked| Some(matches!(hooked.call.frame().name(), b"readfile" | b"fpassthru"))).unwrap_or(true)
}

/// What is needed of the stream that is being read or written. Other coroutines run before the call ends.
#[derive(Clone, Copy)]
enum Source {
    File {
        id: NonZeroUsize,
        is_plain: bool,
    },
    Pipe {
        owner: Option<NonZeroUsize>,
    },
    /// The call is not a stream's.
    Other,
}

impl Source {
    fn take(hooked: &Hooked) -> Self {
        match stream_hooks::take_transferring(hooked.php) {
            None => Self::Other,
            Some(stream) if stream.is_seekable() => Self::File { id: stream.id(), is_plain: stream.is_plain_file() },
            Some(stream) => Self::Pipe { owner: stream_hooks::report_close(hooked.php, stream) },
        }
    }
}

fn transfer(php: &mut Php, action: impl FnOnce(&mut Hooked, Source) -> Handled<usize>) -> Handled<usize> {
    let handled = Hooked::on(php, |hooked| action(hooked, Source::take(hooked)));
    // Also where no call is hooked: an error handler may run before the stream's operation has ended.
    stream_hooks::take_transferring(php);
    handled
}

fn on_read(php: &mut Php, fd: RawFd, buffer: Buffer) -> Handled<usize> {
    transfer(php, |hooked, source| match source {
        Source::Pipe { owner } if hooked.is_enabled(Family::Processes) => {
            read_pipe(hooked, Interest { fd, events: READ, owner }, buffer)
        }
        Source::Other if is_on_socket(hooked, fd) => Some(transfers::receive_some(hooked, fd, buffer)),
        Source::File { id, is_plain } if hooked.is_enabled(Family::Files) => {
            Some(read_file(hooked, id, is_plain, fd, buffer))
        }
        _ => None,
    })
}

fn on_write(php: &mut Php, fd: RawFd, data: &[u8]) -> Handled<usize> {
    let Some(is_to_pipe) = stream_hooks::transferring(php).map(|stream| !stream.is_seekable()) else {
        let sent = Hooked::on(php, |hooked| is_on_socket(hooked, fd).then(|| transfers::send_all(hooked, fd, data, 0)));
        return sent.or_else(|| if fd <= libc::STDERR_FILENO { pipes::write_output(php, fd, data) } else { None });
    };
    let written = transfer(php, |hooked, source| match source {
        Source::Pipe { owner } if hooked.is_enabled(Family::Processes) => pipes::write(hooked, fd, owner, data),
        _ => None,
    });
    written.or_else(|| if is_to_pipe { pipes::write_blocking(php, fd, data) } else { None })
}

/// `attempt` takes the flags.
fn on_open(php: &mut Php, path: &CStr, flags: c_int, attempt: impl Fn(c_int) -> Result<OwnedFd>) -> Handled<OwnedFd> {
    let waits_for_peer = flags & libc::O_NONBLOCK == 0 && flags & libc::O_ACCMODE != libc::O_RDWR;
    Hooked::of(php, Family::Files, |hooked| if waits_for_peer { open(hooked, path, flags, attempt) } else { None })
}

/// What fstat() would say, if that is known.
fn on_status(php: &Php, fd: RawFd) -> Option<libc::stat> {
    JUST_OPENED.replace(php, None).filter(|opened| opened.0 == fd).map(|opened| opened.1)
}

/// Not on a thread: one that got the lock after its caller was cancelled would hold it for nobody.
fn on_flock(php: &mut Php, fd: RawFd, operation: c_int) -> Handled {
    let attempt =
        || Some(file::flock(fd, operation | libc::LOCK_NB)).filter(|got| *got != Err(Errno(libc::EWOULDBLOCK)));
    let may_wait = operation & libc::LOCK_NB == 0;
    Hooked::of(php, Family::Files, |hooked| if may_wait { handled(wait::retry(hooked, attempt)) } else { None })
}

/// `sync` is the call that was made.
fn on_sync(php: &mut Php, fd: RawFd, sync: fn(&File) -> io::Result<()>) -> Handled {
    Hooked::of(php, Family::Files, |hooked| {
        // The job's own descriptor stays open whatever becomes of the stream.
        let file = descriptor::duplicate(fd).ok()?;
        handled(wait::job(hooked, Family::Files, move || sync(&file).map_err(Errno::from)))
    })
}

/// socket_write() calls write(), and libldap that and read().
fn is_on_socket(hooked: &Hooked, fd: RawFd) -> bool {
    let is_own = |socket| stream::socket_descriptor(&socket) == Some(fd);
    let is_socket = match hooked.role {
        Role::Ldap => socket::is_stream(fd) && fd > libc::STDERR_FILENO,
        Role::Socket(access) => access.writes() && hooked.call.object(1).is_some_and(is_own),
        _ => false,
    };
    is_socket && hooked.is_enabled(Family::Sockets)
}

fn read_pipe(hooked: &mut Hooked, interest: Interest, buffer: Buffer) -> Handled<usize> {
    let fd = interest.fd;
    loop {
        match file::read_now(fd, buffer) {
            Ok(count) => return Some(Ok(count)),
            Err(_) if !descriptor::is_blocking(fd) => return None,
            Err(Errno(libc::EAGAIN)) => {}
            // The kernel cannot do that on this descriptor.
            Err(_) if descriptor::is_ready(fd, libc::POLLIN) => return Some(file::read(fd, buffer)),
            Err(_) => {}
        }
        match wait::descriptors(hooked, &[interest], None, None) {
            Ok(()) | Err(WaitError::TimedOut) => {}
            Err(WaitError::Block) => return None,
            Err(WaitError::Abort) => return Some(Err(Errno(libc::EBADF))),
        }
    }
}

/// Fills the buffer unless the file ends, as read() does, or PHP will ask for the rest itself.
fn read_file(hooked: &mut Hooked, stream: NonZeroUsize, is_plain: bool, fd: RawFd, buffer: Buffer) -> Result<usize> {
    let mut done = 0;
    while done < buffer.size() {
        let rest = buffer.after(done);
        let count = match file::read_now(fd, rest) {
            Err(Errno(libc::EAGAIN)) => match read_from_disk(hooked, stream, fd, rest.size()) {
                Ok(data) => data.map(|data| rest.fill(&data)).map_err(Errno::from),
                Err(WaitError::Abort) => return Err(Errno(libc::EBADF)),
                Err(_) if done == 0 => return file::read(fd, rest),
                Err(_) => file::read(fd, rest),
            },
            Ok(count) if count > 0 || !file::may_report_false_end() => Ok(count),
            _ if done == 0 => return file::read(fd, rest),
            _ => file::read(fd, rest),
        };
        match count {
            Ok(count @ 1..) => done += count,
            nothing if done == 0 => return nothing,
            _ => break,
        }
        if is_plain {
            break;
        }
    }
    Ok(done)
}

fn read_from_disk(hooked: &mut Hooked, stream: NonZeroUsize, fd: RawFd, size: usize) -> Waited<io::Result<Vec<u8>>> {
    // Under a wrapper such as phar://, the file and its position belong to code that knows nothing of coroutines.
    let is_argument = (1..=2).any(|number| hooked.call.stream(hooked.php, number).map(Stream::id) == Some(stream));
    let is_opened_by_path = hooked.role == Role::Opens && hooked.call.is_plain_path(1);
    if !is_argument && !is_opened_by_path {
        return Err(WaitError::Block);
    }
    let mut file = descriptor::duplicate(fd).map_err(|_| WaitError::Block)?;
    let start = file.stream_position().map_err(|_| WaitError::Block)?;
    // At an offset, so that a job which is abandoned does not move the stream.
    let read = wait::job(hooked, Family::Files, move || {
        let mut data = vec![0; size.min(MAX_JOB_SIZE)];
        let count = file.read_at(&mut data, start)?;
        data.truncate(count);
        Ok((data, file))
    })?;
    Ok(read.and_then(|(data, mut file)| file.seek(io::SeekFrom::Start(start + data.len() as u64)).map(|_| data)))
}

/// Not on a thread: one that waits for a peer cannot be called back, and would pass for a peer itself.
fn open(
    hooked: &mut Hooked,
    path: &CStr,
    flags: c_int,
    attempt: impl Fn(c_int) -> Result<OwnedFd>,
) -> Handled<OwnedFd> {
    let is_fifo = || std::fs::metadata(OsStr::from_bytes(path.to_bytes())).is_ok_and(|meta| meta.file_type().is_fifo());
    let has_no_reader = |opened: &Result<OwnedFd>| matches!(opened, Err(Errno(libc::ENXIO))) && is_fifo();
    let opened =
        wait::retry(hooked, || Some(attempt(flags | libc::O_NONBLOCK)).filter(|opened| !has_no_reader(opened)));
    let opened = opened.and_then(|opened| {
        let Ok(file) = &opened else { return Ok(opened) };
        let status = file::status(file.as_raw_fd());
        let kind = status.st_mode & libc::S_IFMT;
        if kind == libc::S_IFIFO && flags & libc::O_ACCMODE == libc::O_RDONLY {
            wait::retry(hooked, || file::has_had_writer(file).then_some(()))?;
        }
        // The flag does nothing to a regular file, and nobody sees that of a stream which is the call's own.
        if kind != libc::S_IFREG
            || !matches!(hooked.call.frame().name(), b"file_get_contents" | b"file_put_contents" | b"file")
        {
            descriptor::set_non_blocking(file.as_raw_fd(), false);
        } else {
            JUST_OPENED.set(hooked.php, Some((file.as_raw_fd(), status)));
        }
        Ok(opened)
    });
    // EWOULDBLOCK: somebody has a lease on the file.
    handled(opened).filter(|opened| !matches!(opened, Err(Errno(libc::EWOULDBLOCK))))
}
