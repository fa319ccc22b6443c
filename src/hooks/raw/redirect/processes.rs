//! The starts of child processes and the waits for them, popen() and pclose().

use std::convert::identity;
use std::ffi::{CStr, c_char, c_int};
use std::os::fd::{IntoRawFd, OwnedFd, RawFd};
use std::ptr::null_mut;

use libc::{FILE, pid_t, rusage};

use super::{Handled, finish, offer};
use crate::engine::Php;
use crate::sys::descriptor;
use crate::sys::errno::{Errno, Result, check};
use crate::sys::imports::{Redirect, redirects};

pub type Attempt<'a> = dyn Fn(pid_t, c_int) -> Result<pid_t> + 'a;

pub trait Processes {
    /// `attempt` takes the child and the options.
    fn wait(php: &mut Php, child: pid_t, options: c_int, attempt: &Attempt) -> Handled<pid_t>;
    fn note_start(php: &Php, child: pid_t);
    /// Gives this process's end of the pipe.
    fn open_pipe(php: &mut Php, command: &CStr, mode: &CStr) -> Handled<OwnedFd>;
    /// If `open_pipe` made the pipe, calls `close` and gives the process at the other end.
    fn close_pipe(pipe: RawFd, close: impl FnOnce()) -> Handled<pid_t>;
}

pub fn waits<H: Processes>() -> [Redirect; 4] {
    redirects!["waitpid" => waitpid::<H>, "wait" => wait::<H>, "wait3" => wait3::<H>, "wait4" => wait4::<H>]
}

pub fn starts<H: Processes>() -> [Redirect; 3] {
    redirects!["fork" => fork::<H>, "posix_spawn" => spawn::<H, false>, "posix_spawnp" => spawn::<H, true>]
}

pub fn pipe_opens<H: Processes>() -> [Redirect; 1] {
    redirects!["popen" => popen::<H>]
}

pub fn pipe_closes<H: Processes>() -> [Redirect; 1] {
    redirects!["pclose" => pclose::<H>]
}

unsafe extern "C" fn fork<H: Processes>() -> pid_t {
    // SAFETY: the caller's own call.
    let child = unsafe { libc::fork() };
    if child > 0 {
        Php::with(|php| H::note_start(php, child));
    }
    child
}

unsafe extern "C" fn spawn<H: Processes, const SEARCHES_PATH: bool>(
    child: *mut pid_t,
    file: *const c_char,
    actions: *const libc::posix_spawn_file_actions_t,
    attributes: *const libc::posix_spawnattr_t,
    arguments: *const *mut c_char,
    environment: *const *mut c_char,
) -> c_int {
    // SAFETY: the caller's own call, which writes the id unless it fails.
    unsafe {
        let native = if SEARCHES_PATH { libc::posix_spawnp } else { libc::posix_spawn };
        let error = native(child, file, actions, attributes, arguments, environment);
        if error == 0 && !child.is_null() {
            Php::with(|php| H::note_start(php, child.read()));
        }
        error
    }
}

unsafe extern "C" fn wait<H: Processes>(status: *mut c_int) -> pid_t {
    // SAFETY: the same call.
    unsafe { wait4::<H>(-1, status, 0, null_mut()) }
}

unsafe extern "C" fn wait3<H: Processes>(status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t {
    // SAFETY: the same call.
    unsafe { wait4::<H>(-1, status, options, usage) }
}

unsafe extern "C" fn waitpid<H: Processes>(child: pid_t, status: *mut c_int, options: c_int) -> pid_t {
    // SAFETY: the same call.
    unsafe { wait4::<H>(child, status, options, null_mut()) }
}

unsafe extern "C" fn wait4<H: Processes>(
    child: pid_t,
    status: *mut c_int,
    options: c_int,
    usage: *mut rusage,
) -> pid_t {
    // SAFETY: the caller's own call.
    let native = |child, options| unsafe { libc::wait4(child, status, options, usage) };
    // SAFETY: this is a redirected function.
    let handled = unsafe { offer(|php| H::wait(php, child, options, &|child, options| check(native(child, options)))) };
    finish(handled, identity, || native(child, options))
}

unsafe extern "C" fn popen<H: Processes>(command: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller passes two C strings. The FILE takes the descriptor over, and fails only for want of memory.
    unsafe {
        match offer(|php| H::open_pipe(php, CStr::from_ptr(command), CStr::from_ptr(mode))) {
            None => {
                let file = libc::popen(command, mode);
                // libc keeps its pipes from its own later children alone.
                if !file.is_null() {
                    descriptor::set_close_on_exec(libc::fileno(file));
                }
                file
            }
            Some(Ok(pipe)) => libc::fdopen(pipe.into_raw_fd(), mode),
            Some(Err(error)) => {
                error.set();
                null_mut()
            }
        }
    }
}

unsafe extern "C" fn pclose<H: Processes>(file: *mut FILE) -> c_int {
    let mut status = 0;
    // SAFETY: the caller passes a FILE of popen(), libc's or the one above.
    unsafe {
        let child = match H::close_pipe(libc::fileno(file), || _ = libc::fclose(file)) {
            None => return libc::pclose(file),
            Some(Err(_)) => return -1,
            Some(Ok(child)) => child,
        };
        while waitpid::<H>(child, &mut status, 0) < 0 {
            if Errno::last() != Errno(libc::EINTR) {
                return -1;
            }
        }
    }
    status
}
