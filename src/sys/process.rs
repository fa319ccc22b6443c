//! Starting, watching and ending processes.

use std::ffi::{CStr, c_int};
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use libc::pid_t;
use rustix::process::{Pid, WaitId, WaitIdOptions};

use super::errno::{Errno, Result, own};

/// Starts `sh -c command` with `pipe` as its descriptor `target`.
pub fn spawn_shell(command: &CStr, pipe: &OwnedFd, target: c_int) -> Result<pid_t> {
    let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), command.as_ptr(), null()];
    let mut child = 0;
    // SAFETY: the actions and the null-terminated arguments outlive the call.
    let error = unsafe {
        let mut actions = std::mem::zeroed();
        libc::posix_spawn_file_actions_init(&mut actions);
        libc::posix_spawn_file_actions_adddup2(&mut actions, pipe.as_raw_fd(), target);
        let error = libc::posix_spawn(
            &mut child,
            c"/bin/sh".as_ptr(),
            &actions,
            null(),
            arguments.as_ptr().cast(),
            super::environment::environ.cast(),
        );
        libc::posix_spawn_file_actions_destroy(&mut actions);
        error
    };
    if error == 0 { Ok(child) } else { Err(Errno(error)) }
}

/// A descriptor that is readable once `child` has ended. Linux 5.3.
pub fn open_pidfd(child: pid_t) -> Result<OwnedFd> {
    // SAFETY: takes no pointer, and the descriptor is new.
    unsafe { own(libc::syscall(libc::SYS_pidfd_open, child, 0) as c_int) }
}

/// Returns true if waitid() would wait. Reaps nothing.
pub fn would_wait(kind: libc::idtype_t, id: libc::id_t, options: c_int) -> bool {
    // SAFETY: the result is plain data, in which the kernel leaves the id 0 if no child has changed.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        options & libc::WNOHANG == 0
            && libc::waitid(kind, id, &mut info, options | libc::WNOHANG | libc::WNOWAIT) == 0
            && info.si_pid() == 0
    }
}

/// Returns true if `id` is a child that has not been reaped.
pub fn is_child(id: pid_t) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    Pid::from_raw(id).is_some_and(|id| rustix::process::waitid(WaitId::Pid(id), options).is_ok())
}

/// The process group of `id`, or with 0 of this process.
pub fn group_of(id: pid_t) -> Option<pid_t> {
    rustix::process::getpgid(Pid::from_raw(id)).ok().map(Pid::as_raw_pid)
}

/// False while `child` is still running.
pub fn try_reap(child: pid_t) -> bool {
    // SAFETY: takes no pointer but null.
    unsafe { libc::waitpid(child, null_mut(), libc::WNOHANG) != 0 }
}

pub fn kill(child: pid_t) {
    // SAFETY: takes no pointer.
    unsafe { libc::kill(child, libc::SIGKILL) };
}

/// Has the kernel kill this process when its parent ends.
pub fn die_with_parent() {
    // SAFETY: sets an attribute of this process, and takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
}

/// Runs `change`, a change of user or group, after which the kernel has forgotten `die_with_parent`.
pub fn keep_dying_with_parent(change: impl FnOnce()) {
    let (mut signal, parent): (c_int, _) = (0, std::os::unix::process::parent_id());
    // SAFETY: writes one int.
    unsafe { libc::prctl(libc::PR_GET_PDEATHSIG, &mut signal) };
    change();
    if signal == libc::SIGKILL {
        die_with_parent();
        if std::os::unix::process::parent_id() != parent {
            kill(std::process::id() as pid_t);
        }
    }
}

/// Ends the process, and runs nothing on the way.
pub fn exit_at_once() -> ! {
    // SAFETY: takes no pointer.
    unsafe { libc::_exit(0) }
}

pub fn effective_user() -> u32 {
    // SAFETY: takes no pointer, and cannot fail.
    unsafe { libc::geteuid() }
}

pub fn set_umask(mask: u32) {
    // SAFETY: takes no pointer.
    unsafe { libc::umask(mask) };
}

/// Also true of a zombie, and of another user's.
pub fn exists(id: pid_t) -> bool {
    // SAFETY: takes no pointer, and signal 0 does nothing.
    unsafe { libc::kill(id, 0) == 0 || super::Errno::last() != super::Errno(libc::ESRCH) }
}
