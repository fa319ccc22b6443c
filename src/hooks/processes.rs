//! Waits for child processes. popen() is done again here, because libc's keeps the child's id to itself.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int};
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use libc::{FILE, pid_t};

use super::wait::{Hooked, Stop, errno, fail, set_errno};
use super::{Family, claims};
use crate::reactor::{READ, own};
use crate::zend::patch::{self, redirects};

thread_local! {
    /// The pipes that `popen` made. Never freed: one may be closed while the process ends.
    static PIPES: std::mem::ManuallyDrop<RefCell<Vec<(*mut FILE, pid_t)>>> = const { std::mem::ManuallyDrop::new(RefCell::new(Vec::new())) };
    /// Children whose waiter was cancelled.
    static ORPHANS: Cell<Vec<pid_t>> = const { Cell::new(Vec::new()) };
}

pub fn install() {
    let waits = redirects!["waitpid" => waitpid, "wait" => wait, "wait3" => wait3, "wait4" => wait4];
    patch::redirect_in_engine(&waits);
    patch::redirect_in_libraries(&["pcntl.so"], &waits);
    if patch::redirect_in_engine(&redirects!["pclose" => pclose]) > 0 {
        patch::redirect_in_engine(&redirects!["popen" => popen]);
    }
}

pub fn reap_orphans() {
    let mut orphans = ORPHANS.take();
    // SAFETY: takes no pointer but null.
    orphans.retain(|orphan| unsafe { libc::waitpid(*orphan, null_mut(), libc::WNOHANG) } == 0);
    ORPHANS.set(orphans);
}

unsafe extern "C" fn wait(status: *mut c_int) -> pid_t {
    // SAFETY: the same call.
    unsafe { wait4(-1, status, 0, null_mut()) }
}

unsafe extern "C" fn wait3(status: *mut c_int, options: c_int, usage: *mut libc::rusage) -> pid_t {
    // SAFETY: the same call.
    unsafe { wait4(-1, status, options, usage) }
}

unsafe extern "C" fn waitpid(child: pid_t, status: *mut c_int, options: c_int) -> pid_t {
    // SAFETY: the same call.
    unsafe { wait4(child, status, options, null_mut()) }
}

unsafe extern "C" fn wait4(child: pid_t, status: *mut c_int, options: c_int, usage: *mut libc::rusage) -> pid_t {
    // The end of a proc_open() resource closes its pipes, and then comes here.
    claims::wake_closed();
    // SAFETY: the caller's own call.
    let native = |options| unsafe { libc::wait4(child, status, options, usage) };
    let Some(hooked) = Hooked::of(Family::Processes).filter(|_| options & libc::WNOHANG == 0) else {
        return native(options);
    };
    reap_orphans();
    let attempt = || Some((native(options | libc::WNOHANG), errno())).filter(|result| result.0 != 0);
    let ended = attempt().map(Ok).unwrap_or_else(|| {
        // A pidfd (Linux 5.3) announces the exit of one child, and nothing else.
        // SAFETY: takes no pointer.
        let pidfd =
            (child > 0 && options == 0).then(|| own(unsafe { libc::syscall(libc::SYS_pidfd_open, child, 0) } as c_int));
        if let Some(Ok(pidfd)) = pidfd {
            hooked.descriptors(&[hooked.interest(pidfd.as_raw_fd(), READ)], None, None)?;
        }
        hooked.retry(attempt)
    });
    match ended {
        Ok((-1, error)) => fail(error),
        Ok((child, _)) => child,
        Err(Stop::Block | Stop::TimedOut) => native(options),
        Err(Stop::Abort) => {
            // The program can still wait for a child whose id it has.
            if !hooked.call.frame().name().starts_with(b"pcntl_") {
                ORPHANS.set([ORPHANS.take(), vec![child]].concat());
            }
            fail(libc::ECANCELED)
        }
    }
}

/// Starts `sh -c command` with `pipe` as its descriptor `target`.
fn spawn_shell(command: &CStr, pipe: &OwnedFd, target: c_int) -> io::Result<pid_t> {
    unsafe extern "C" {
        static environ: *const *mut c_char;
    }
    let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), command.as_ptr(), null()];
    let mut child = 0;
    // SAFETY: the actions and the null-terminated arguments outlive the call.
    let error = unsafe {
        let mut actions = std::mem::zeroed();
        libc::posix_spawn_file_actions_init(&mut actions);
        libc::posix_spawn_file_actions_adddup2(&mut actions, pipe.as_raw_fd(), target);
        let error =
            libc::posix_spawn(&mut child, c"/bin/sh".as_ptr(), &actions, null(), arguments.as_ptr().cast(), environ);
        libc::posix_spawn_file_actions_destroy(&mut actions);
        error
    };
    if error == 0 { Ok(child) } else { Err(io::Error::from_raw_os_error(error)) }
}

fn open_pipe(command: &CStr, mode: &CStr) -> io::Result<*mut FILE> {
    let (reader, writer) = io::pipe()?;
    let (ours, theirs, target): (OwnedFd, OwnedFd, _) = match mode == c"r" {
        true => (reader.into(), writer.into(), libc::STDOUT_FILENO),
        false => (writer.into(), reader.into(), libc::STDIN_FILENO),
    };
    let child = spawn_shell(command, &theirs, target)?;
    // SAFETY: the FILE takes the descriptor over. It fails only for want of memory.
    let file = unsafe { libc::fdopen(ours.into_raw_fd(), mode.as_ptr()) };
    PIPES.with(|pipes| pipes.borrow_mut().push((file, child)));
    Ok(file)
}

unsafe extern "C" fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller passes two C strings.
    unsafe {
        if Hooked::of(Family::Processes).is_none() || ![c"r", c"w"].contains(&CStr::from_ptr(mode)) {
            return libc::popen(command, mode);
        }
        open_pipe(CStr::from_ptr(command), CStr::from_ptr(mode)).unwrap_or_else(|error| {
            set_errno(error.raw_os_error().unwrap_or(libc::ENOMEM));
            null_mut()
        })
    }
}

unsafe extern "C" fn pclose(file: *mut FILE) -> c_int {
    let ours = PIPES.with(|pipes| pipes.borrow_mut().extract_if(.., |pipe| pipe.0 == file).next());
    let mut status = 0;
    // SAFETY: the caller passes a FILE of popen(), libc's or ours.
    unsafe {
        let Some((_, child)) = ours else { return libc::pclose(file) };
        libc::fclose(file);
        while waitpid(child, &mut status, 0) < 0 {
            if errno() != libc::EINTR {
                return -1;
            }
        }
    }
    status
}
