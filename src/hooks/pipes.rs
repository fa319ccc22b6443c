//! Writes to a pipe, each whole: through any stream that is open on it, by `echo`, and from any forked process.
//!
//! The kernel keeps together only what fits in 4 KiB. So a write that has to wait is noted under its pipe, and the
//! next takes its turn. One that cannot wait first finishes the other. Processes that share stdout or stderr
//! hold a record lock on it for the length of a write.

use std::cell::{Cell, RefCell};
use std::os::fd::RawFd;
use std::rc::Rc;

use super::guard::{self, Id, Turn};
use super::libc::Hooked;
use super::libc::family::Family;
use super::libc::manager::{self, WaitError, Waited};
use super::libc::roles::Role;
use super::raw::redirect::Handled;
use super::raw::synthetic_call::{self, SyntheticCall};
use super::wait::{self, Interest};
use crate::engine::frame::Frame;
use crate::engine::{Php, exception, fiber};
use crate::preempt;
use crate::reactor::{Owner, WRITE};
use crate::runtime::state;
use crate::sys::file::{self, Pipe};
use crate::sys::{Errno, Result, descriptor, fork};

/// A write that has had to wait. It has a copy, since another call may finish it.
struct Unsent {
    pipe: Pipe,
    data: Box<[u8]>,
    sent: Cell<usize>,
    /// Part of its line is in the pipe.
    has_begun: Cell<bool>,
}

state! {
    /// One at most for each pipe.
    #[until(RequestEnd, Fork)]
    static UNDER_WAY: RefCell<Vec<Rc<Unsent>>> = RefCell::new(Vec::new());
    /// What stdout and stderr are, once that has been asked.
    #[until(RequestEnd, Fork)]
    static STANDARD: Cell<Option<[Option<Pipe>; 2]>> = Cell::new(None);
    /// The Fiber whose last `echo` did not end its line. It goes on ahead of those that wait.
    #[until(RequestEnd)]
    static IN_MID_LINE: Cell<Option<fiber::Context>> = Cell::new(None);
    #[until(ProcessEnd)]
    static ECHO: Cell<Option<SyntheticCall>> = Cell::new(None);
}

/// For start-up, once functions are wrapped.
pub fn install(php: &Php) {
    ECHO.set(php, SyntheticCall::renamed(php, "usleep", c"echo"));
}

/// For when no parked call will go on.
pub fn forget(php: &Php) {
    UNDER_WAY.take(php);
}

#[inline]
pub fn note_close(php: &Php, fd: RawFd) {
    if fd <= libc::STDERR_FILENO {
        STANDARD.set(php, None);
    }
}

fn standard(php: &Php) -> [Option<Pipe>; 2] {
    let pipes = STANDARD.get(php).unwrap_or_else(|| [libc::STDOUT_FILENO, libc::STDERR_FILENO].map(Pipe::of));
    STANDARD.set(php, Some(pipes));
    pipes
}

/// Returns true if other writes, of this process or another, may be under way.
#[inline]
fn is_contested(php: &Php) -> bool {
    !UNDER_WAY.borrow(php).is_empty() || guard::any_turns(php) || (fork::depth() > 0 && standard(php) != [None; 2])
}

fn under_way(php: &Php, pipe: Pipe) -> Option<Rc<Unsent>> {
    UNDER_WAY.borrow(php).iter().find(|unsent| unsent.pipe == pipe).cloned()
}

fn is_shared(php: &Php, pipe: Pipe) -> bool {
    fork::depth() > 0 && standard(php).contains(&Some(pipe))
}

/// Two past a multiple of four, unlike the id of any stream or object.
fn id_of(pipe: Pipe) -> Id {
    Id::MIN.saturating_add(1) | (pipe.number() << 2)
}

/// Writes as much as the pipe takes, and never blocks. EAGAIN if that is nothing.
fn write_now(fd: RawFd, data: &[u8]) -> Result<usize> {
    match file::write_now(fd, data) {
        // Before Linux 6.4, and for a FIFO or a terminal. One that is writable takes this much.
        Err(Errno(libc::EOPNOTSUPP | libc::ENOSYS)) if descriptor::is_ready(fd, libc::POLLOUT) => {
            file::write(fd, &data[..data.len().min(libc::PIPE_BUF)])
        }
        Err(Errno(libc::EOPNOTSUPP | libc::ENOSYS)) => Err(Errno(libc::EAGAIN)),
        written => written,
    }
}

impl Unsent {
    /// Until all is sent, or `write` fails.
    fn send(&self, write: impl Fn(&[u8]) -> Result<usize>) -> Result {
        while self.sent.get() < self.data.len() {
            match write(&self.data[self.sent.get()..]) {
                Ok(count) => self.sent.set(self.sent.get() + count),
                Err(Errno(libc::EINTR)) => continue,
                Err(error) => return Err(error),
            }
            self.has_begun.set(true);
        }
        Ok(())
    }
}

/// Makes a write that cannot park. None if there is nothing to do but the write itself.
#[inline]
pub fn write_blocking(php: &Php, fd: RawFd, data: &[u8]) -> Handled<usize> {
    let pipe = is_contested(php).then(|| Pipe::of(fd)).flatten().filter(|_| descriptor::is_blocking(fd))?;
    let is_locked = is_shared(php, pipe) && file::await_first_byte(fd).is_ok();

    if let Some(unsent) = under_way(php, pipe).filter(|unsent| unsent.has_begun.get()) {
        _ = unsent.send(|rest| file::write(fd, rest));
    }
    let written = file::write(fd, data);
    if is_locked {
        _ = file::lock_first_byte(fd, libc::F_UNLCK);
    }
    Some(written)
}

/// Makes a stream's write to a pipe, and parks while the pipe is full.
pub fn write(hooked: &mut Hooked, fd: RawFd, owner: Option<Owner>, data: &[u8]) -> Handled<usize> {
    match write_if_easy(hooked.php, fd, data) {
        Ok(written) => Some(written),
        Err(sent) => write_in_turn(hooked, Interest { fd, events: WRITE, owner }, data, sent, false),
    }
}

/// Makes a write that belongs to no stream. It parks if it is that of an `echo` in one of the library's coroutines.
#[inline]
pub fn write_output(php: &mut Php, fd: RawFd, data: &[u8]) -> Handled<usize> {
    let is_managed = fiber::is_inside() && manager::any(php) && Family::Processes.is_enabled(php);
    let is_to_pipe = is_managed && fd == libc::STDOUT_FILENO && standard(php)[0].is_some();
    if !is_to_pipe || Frame::with_current(php, |_, frame| synthetic_call::is_echoing(frame)) != Some(true) {
        return write_blocking(php, fd, data);
    }
    let ends_line = data.ends_with(b"\n");
    let written = write_if_easy(php, fd, data).map(Some).unwrap_or_else(|sent| {
        let goes_first = IN_MID_LINE.get(php) == Some(fiber::current());
        echo(php, data.len(), |hooked| {
            write_in_turn(hooked, Interest { fd, events: WRITE, owner: None }, data, sent, goes_first)
        })
        .or_else(|| if sent > 0 { Some(Ok(sent)) } else { write_blocking(php, fd, data) })
    });
    IN_MID_LINE.set(php, (!ends_line).then(fiber::current));
    written
}

/// Programs take `echo` to throw nothing, so it is shielded. And it switches only where preemption might.
fn echo(php: &mut Php, size: usize, write: impl FnOnce(&mut Hooked) -> Handled<usize>) -> Handled<usize> {
    let (core, function) = (manager::innermost(php)?.core(php)?, ECHO.get(php)?);
    let site = |php: &mut Php, top: Frame| {
        (if top.is_internal() { top.caller() } else { Some(top) }).is_some_and(|site| preempt::may_switch(php, site))
    };

    if !Frame::with_current(php, site)? {
        return None;
    }
    core.shielded(php, |php| {
        function.run(php, None, |php, call| {
            let written = Hooked::on(php, write);
            guard::end_call(php, call, Role::Free);
            // After a failure PHP would end the script. An exception says that the Fiber is being destroyed.
            if exception::check().is_ok() { written } else { Some(Ok(size)) }
        })
    })??
}

/// The error is how much has been sent of a write that must wait, or look out for others.
#[inline]
fn write_if_easy(php: &Php, fd: RawFd, data: &[u8]) -> std::result::Result<Result<usize>, usize> {
    match if is_contested(php) { Ok(0) } else { write_now(fd, data) } {
        Ok(count) if count < data.len() => Err(count),
        Err(Errno(libc::EAGAIN)) => Err(0),
        written => Ok(written),
    }
}

/// Writes what is left after `sent` bytes. PHP's streams go on after a short write.
fn write_in_turn(
    hooked: &mut Hooked,
    interest: Interest,
    data: &[u8],
    sent: usize,
    goes_first: bool,
) -> Handled<usize> {
    let fd = interest.fd;
    let Some(pipe) = Pipe::of(fd).filter(|_| descriptor::is_blocking(fd)) else {
        return (sent > 0).then_some(Ok(sent));
    };
    let unsent = Rc::new(Unsent {
        pipe,
        data: data[sent..].into(),
        sent: Cell::new(0),
        has_begun: Cell::new(sent > 0 || goes_first),
    });
    let size = data.len();
    let waited = take_turn(hooked, pipe, unsent.has_begun.get()).and_then(|()| {
        UNDER_WAY.borrow_mut(hooked.php).push(Rc::clone(&unsent));
        let waited = send(hooked, interest, &unsent);
        UNDER_WAY.borrow_mut(hooked.php).retain(|other| other.pipe != pipe);
        guard::wake_first(hooked.php, id_of(pipe));
        waited
    });
    let rest = &unsent.data[unsent.sent.get()..];
    let ended = match waited {
        Ok(ended) => ended.map(|()| size),
        Err(WaitError::Abort) => Err(Errno(libc::EBADF)),
        Err(_) => write_blocking(hooked.php, fd, rest)
            .unwrap_or_else(|| file::write(fd, rest))
            .map(|count| size - rest.len() + count),
    };
    Some(ended.or_else(|error| if rest.len() < size && waited.is_ok() { Ok(size - rest.len()) } else { Err(error) }))
}

fn take_turn(hooked: &mut Hooked, pipe: Pipe, goes_first: bool) -> Waited {
    let (id, mut turn, mut waited) = (id_of(pipe), Turn::default(), Ok(()));
    while waited.is_ok() && (under_way(hooked.php, pipe).is_some() || (!goes_first && turn.is_behind(hooked.php, id))) {
        waited = guard::parked(hooked, None, |php, manager| turn.wait(php, manager, id, None)).map(drop);
    }
    turn.leave(hooked.php);
    waited
}

fn send(hooked: &mut Hooked, interest: Interest, unsent: &Unsent) -> Waited<Result> {
    let (fd, is_shared) = (interest.fd, is_shared(hooked.php, unsent.pipe));
    let lock = |kind| Some(file::lock_first_byte(fd, kind)).filter(|got| *got != Err(Errno(libc::EAGAIN)));
    let unlock = || {
        if is_shared {
            lock(libc::F_UNLCK);
        }
    };
    let waited = loop {
        if is_shared && let Err(error) = wait::retry(hooked, || lock(libc::F_WRLCK)) {
            break Err(error);
        }
        match unsent.send(|rest| write_now(fd, rest)) {
            Err(Errno(libc::EAGAIN)) if unsent.has_begun.get() => {}
            Err(Errno(libc::EAGAIN)) => unlock(),
            ended => break Ok(ended),
        }
        match wait::descriptors(hooked, &[interest], None, None) {
            Ok(()) | Err(WaitError::TimedOut) => {}
            Err(error) => break Err(error),
        }
    };
    // One that goes on to block keeps the lock for that.
    if waited != Err(WaitError::Block) {
        unlock();
    }
    waited
}
