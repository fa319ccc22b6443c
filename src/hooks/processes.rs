//! Waits for child processes. popen() is done again here, because libc's keeps the child's id to itself.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_int};
use std::fs::File;
use std::io::Seek;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use libc::pid_t;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::guard;
use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::libc::roles::Role;
use super::libc::{Hooked, redirect};
use super::raw::redirect::Handled;
use super::raw::redirect::processes::{self, Processes};
use super::wait::{self, Interest};
use crate::engine::wrap::{Around, Wrapped, wrap_each};
use crate::engine::{Php, exception, module};
use crate::reactor::READ;
use crate::runtime::{on, state};
use crate::sys::{Errno, Result, descriptor, file, process};

enum Peer {
    Running(pid_t),
    /// mail() writes through a FILE, where no wait is seen. So it writes to memory, and the command starts at the close.
    Mailer {
        command: CString,
        message: File,
    },
}

state! {
    /// This process has served requests, or was forked by one that had.
    #[until(ProcessEnd)]
    pub static IS_WORKER: Cell<bool> = Cell::new(false);
    /// For each pipe that `open_pipe` made. One may be closed after the end of a request.
    #[until(ProcessEnd)]
    static PIPES: RefCell<FxHashMap<RawFd, Peer>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// Children whose waiter was cancelled. One that has ended is a zombie until the next wait for any.
    #[until(Fork)]
    static ORPHANS: RefCell<Vec<pid_t>> = RefCell::new(Vec::new());
}

on!(RequestEnd, |php| reap_orphans(php));

pub fn install(php: &Php) {
    for name in ["proc_open", "pcntl_exec"] {
        let around: Around = |php, wrapped| {
            withhold_descriptors(php);
            wrapped.proceed(php);
        };
        wrap_each(php, &[(name, around)]);
    }
    redirect(&processes::waits::<Hooks>(), &["pcntl.so"]);
    if module::redirect_in_engine(&processes::pipe_closes::<Hooks>()) > 0 {
        module::redirect_in_engine(&processes::pipe_opens::<Hooks>());
    }
}

/// A program that one request starts must not hold the server's sockets, nor another request's files and locks.
fn withhold_descriptors(php: &Php) {
    if IS_WORKER.get(php) {
        descriptor::close_all_on_exec();
    }
}

fn reap_orphans(php: &Php) {
    ORPHANS.borrow_mut(php).retain(|orphan| !process::try_reap(*orphan));
}

struct Hooks;

impl Processes for Hooks {
    fn wait(php: &mut Php, child: pid_t, options: c_int, attempt: impl Fn(c_int) -> Result<pid_t>) -> Handled<pid_t> {
        // The end of a proc_open() resource closes its pipes, and then comes here.
        guard::wake_closed(php);
        let may_wait = options & libc::WNOHANG == 0;
        Hooked::of(
            php,
            Family::Processes,
            |hooked| if may_wait { wait_for(hooked, child, options, attempt) } else { None },
        )
    }

    fn open_pipe(php: &mut Php, command: &CStr, mode: &CStr) -> Handled<OwnedFd> {
        withhold_descriptors(php);

        if mode != c"r" && mode != c"w" {
            return None;
        }
        Hooked::of(php, Family::Processes, |hooked| {
            let is_mail = matches!(hooked.call.frame().name(), b"mail" | b"mb_send_mail");
            Some(if is_mail { open_message(hooked.php, command) } else { open_pipe(hooked.php, command, mode == c"r") })
        })
    }

    fn close_pipe(pipe: RawFd, close: impl FnOnce()) -> Handled<pid_t> {
        let peer = Php::with(|php| PIPES.borrow_mut(php).remove(&pipe))??;
        close();
        Some(match peer {
            Peer::Running(child) => Ok(child),
            Peer::Mailer { command, mut message } => message
                .rewind()
                .map_err(Errno::from)
                .and_then(|()| process::spawn_shell(&command, &message.into(), libc::STDIN_FILENO)),
        })
    }
}

/// pcntl_waitid(), which in some versions makes its system call without libc. It runs once it has nothing to wait for.
pub fn wait_by_kind(php: &mut Php, wrapped: Wrapped) {
    Hooked::on(php, |hooked| {
        let call = hooked.call;

        if !hooked.is_enabled(Family::Processes) {
            return None;
        }
        let kind = if call.count() < 1 { libc::P_ALL } else { call.coerce_int(hooked.php, 1)? as _ };
        let id = if call.is_null(2) { 0 } else { call.coerce_int(hooked.php, 2)? as _ };
        let options = if call.count() < 4 { libc::WEXITED } else { call.coerce_int(hooked.php, 4)? as _ };
        wait::retry(hooked, || (!process::would_wait(kind, id, options)).then_some(())).ok()
    });
    guard::end_call(php, wrapped.call, Role::Free);
    if exception::check().is_ok() {
        wrapped.proceed(php);
    }
}

fn wait_for(
    hooked: &mut Hooked,
    child: pid_t,
    options: c_int,
    attempt: impl Fn(c_int) -> Result<pid_t>,
) -> Handled<pid_t> {
    reap_orphans(hooked.php);
    let attempt = || Some(attempt(options | libc::WNOHANG)).filter(|ended| *ended != Ok(0));
    let ended = attempt().map(Ok).unwrap_or_else(|| {
        // A pidfd announces the exit of one child, and nothing else.
        if child > 0
            && options == 0
            && let Ok(pidfd) = process::open_pidfd(child)
        {
            wait::descriptors(hooked, &[Interest { fd: pidfd.as_raw_fd(), events: READ, owner: None }], None, None)?;
        }
        wait::retry(hooked, attempt)
    });
    match ended {
        Ok(result) => Some(result),
        Err(WaitError::Block | WaitError::TimedOut) => None,
        Err(WaitError::Abort) => {
            // The program can still wait for a child whose id it has.
            if !hooked.call.frame().name().starts_with(b"pcntl_") {
                ORPHANS.borrow_mut(hooked.php).push(child);
            }
            Some(Err(Errno(libc::ECANCELED)))
        }
    }
}

fn open_pipe(php: &Php, command: &CStr, is_read: bool) -> Result<OwnedFd> {
    let (reader, writer) = std::io::pipe()?;
    let (ours, theirs, target): (OwnedFd, OwnedFd, _) = match is_read {
        true => (reader.into(), writer.into(), libc::STDOUT_FILENO),
        false => (writer.into(), reader.into(), libc::STDIN_FILENO),
    };
    let child = process::spawn_shell(command, &theirs, target)?;
    PIPES.borrow_mut(php).insert(ours.as_raw_fd(), Peer::Running(child));
    Ok(ours)
}

fn open_message(php: &Php, command: &CStr) -> Result<OwnedFd> {
    let ours = file::anonymous()?;
    let peer = Peer::Mailer { command: command.into(), message: ours.try_clone()?.into() };
    PIPES.borrow_mut(php).insert(ours.as_raw_fd(), peer);
    Ok(ours)
}
