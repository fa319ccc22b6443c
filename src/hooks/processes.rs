//! Waits for child processes. popen() is done again here, because libc's keeps the child's id to itself.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_int};
use std::fs::File;
use std::io::Seek;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::Duration;

use libc::pid_t;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libc::family::Family;
use super::libc::manager::WaitError;
use super::libc::roles::Role;
use super::libc::{Hooked, redirect};
use super::raw::redirect::Handled;
use super::raw::redirect::processes::{self, Attempt, Processes};
use super::wait::{self, Interest};
use super::{children, guard};
use crate::engine::callable::Callable;
use crate::engine::record::View;
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, exception, module, value};
use crate::reactor::READ;
use crate::runtime::state;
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
}

pub fn install(php: &Php) {
    wrap_each(php, &[("proc_open", start_program), ("pcntl_exec", start_program)]);
    redirect(&processes::waits::<Hooks>(), &["pcntl.so"]);
    redirect(&processes::starts::<Hooks>(), &["pcntl.so"]);
    if module::redirect_in_engine(&processes::pipe_closes::<Hooks>()) > 0 {
        module::redirect_in_engine(&processes::pipe_opens::<Hooks>());
    }
}

pub fn start_program(php: &mut Php, wrapped: Wrapped) {
    withhold_descriptors(php);
    wrapped.proceed(php);
}

/// A program that one request starts must not hold the server's sockets, nor another request's files and locks.
fn withhold_descriptors(php: &Php) {
    if IS_WORKER.get(php) {
        descriptor::close_all_on_exec();
    }
}

struct Hooks;

impl Processes for Hooks {
    fn wait(php: &mut Php, child: pid_t, options: c_int, attempt: &Attempt) -> Handled<pid_t> {
        // The end of a proc_open() resource closes its pipes, and then comes here.
        guard::wake_closed(php);
        let own = children::selected(php, child);
        let look = || {
            let poll = |child| attempt(child, options | libc::WNOHANG);
            let Some(own) = &own else { return Some(poll(child)).filter(|changed| *changed != Ok(0)) };
            let mut none_changed = Some(Err(Errno(libc::ECHILD)));
            for child in own {
                match poll(*child) {
                    Ok(0) => none_changed = None,
                    Ok(changed) => return Some(Ok(changed)),
                    Err(_) => {}
                }
            }
            none_changed
        };
        let result = if options & libc::WNOHANG != 0 {
            look().unwrap_or(Ok(0))
        } else if let Some(result) = Hooked::of(php, Family::Processes, |hooked| wait_for(hooked, child, options, look))
        {
            result
        } else if own.is_some() {
            block_until(look)
        } else {
            attempt(child, options)
        };
        if let Ok(changed) = result {
            children::note_wait(php, changed);
        }
        Some(result)
    }

    fn note_start(php: &Php, child: pid_t) {
        children::note_start(php, child);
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

/// The kernel has no wait for some of a process's children.
fn block_until<T>(look: impl Fn() -> Option<T>) -> T {
    loop {
        if let Some(result) = look() {
            return result;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// pcntl_waitid(), which in some versions makes its system call without libc. It runs once it has nothing to wait for.
pub fn wait_by_kind(php: &mut Php, mut wrapped: Wrapped) {
    let call = wrapped.call;
    let mut argument =
        |number, default| if call.is_null(number) { Some(default) } else { call.coerce_int(php, number) };
    let (Some(kind), Some(id), Some(options)) =
        (argument(1, libc::P_ALL.into()), argument(2, 0), argument(4, libc::WEXITED.into()))
    else {
        return wrapped.proceed(php);
    };
    let (kind, id, options) = (kind as libc::idtype_t, id as pid_t, options as c_int);
    let own = match kind {
        libc::P_ALL => children::selected(php, -1),
        libc::P_PGID => children::selected(php, id.saturating_neg()),
        _ => None,
    };
    // The child to name in the place of a page's selection. With none, it is an id for which the call fails as it should.
    let look = || {
        let Some(own) = &own else { return (!process::would_wait(kind, id as _, options)).then_some(id) };
        let mut left = own.iter().copied().filter(|child| process::is_child(*child)).peekable();
        let Some(first) = left.peek().copied() else { return Some(pid_t::MAX) };
        let changed = left.find(|child| !process::would_wait(libc::P_PID, *child as _, options & !libc::WNOHANG));
        changed.or((options & libc::WNOHANG != 0).then_some(first))
    };
    let child = Hooked::of(php, Family::Processes, |hooked| wait::retry(hooked, look).ok());
    guard::end_call(php, call, Role::Free);
    if exception::check().is_err() {
        return;
    }
    let child = if own.is_some() { child.unwrap_or_else(|| block_until(look)) } else { id };
    let arguments = &mut [value::int(libc::P_PID.into()), value::int(child.into())];
    if own.is_none() {
        wrapped.proceed(php);
    } else if call.count() >= 2 {
        for (number, argument) in (1..).zip(arguments) {
            call.replace_argument(php, number, std::mem::take(argument));
        }
        wrapped.proceed(php);
    } else if let Some(function) = Callable::resolve(php, View::new(&value::text("pcntl_waitid")))
        && let Ok(result) = function.give(php, arguments)
    {
        *wrapped.result() = result;
    }
    children::note_wait(php, child);
}

fn wait_for(hooked: &mut Hooked, child: pid_t, options: c_int, attempt: impl Fn() -> Handled<pid_t>) -> Handled<pid_t> {
    children::reap_orphans(hooked.php);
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
                children::abandon(hooked.php, child);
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
    children::note_start(php, child);
    PIPES.borrow_mut(php).insert(ours.as_raw_fd(), Peer::Running(child));
    Ok(ours)
}

fn open_message(php: &Php, command: &CStr) -> Result<OwnedFd> {
    let ours = file::anonymous()?;
    let peer = Peer::Mailer { command: command.into(), message: ours.try_clone()?.into() };
    PIPES.borrow_mut(php).insert(ours.as_raw_fd(), peer);
    Ok(ours)
}
