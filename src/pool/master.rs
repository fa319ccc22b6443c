//! The master: forks a process for each socket that a worker sends it, and sees each to its end.
//!
//! It runs no PHP code. A byte on its lifeline retires it: it takes no more sockets, and ends after its last process.
//! The end of its lifeline also ends its processes.

use std::io::{IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionread;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, UCred, recvmsg};
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, getppid, kill_process, wait};

use super::{launch, process, raw, wire};
use crate::engine::Php;
use crate::sys;

/// How long a process that nobody waits for has to end by itself, and then again after it has been signalled.
const GRACE: Duration = Duration::from_millis(500);

/// PHP puts this one off while it writes to OPcache's memory. SIGTERM may be meant for the whole server, which drains.
const STOP: Signal = Signal::USR2;

struct Child {
    id: Pid,
    /// A copy of the process's end, which tells when the worker has closed the other.
    socket: UnixStream,
    /// The next signal for a process that is unwanted.
    due: Option<(Instant, Signal)>,
}

struct Master {
    /// None once it has retired.
    channel: Option<OwnedFd>,
    /// None once the server has gone.
    lifeline: Option<UnixStream>,
    /// Is readable after a SIGCHLD.
    deaths: OwnedFd,
    children: Vec<Child>,
}

pub fn run(php: &mut Php) -> ! {
    let Some([channel, lifeline, deaths]) = raw::become_master::<process::Pages>(php, launch::DESCRIPTORS) else {
        raw::exit(php, true)
    };
    let mut master = Master { channel: Some(channel), lifeline: Some(lifeline.into()), deaths, children: Vec::new() };
    while master.channel.is_some() || !master.children.is_empty() {
        master.wait_for_news();
        master.read_lifeline();
        master.reap();
        master.signal_overdue();
        let Some((socket, sender)) = master.channel.as_ref().and_then(receive_socket) else { continue };
        let parent = getpid();
        match raw::fork(php) {
            Ok(Some(id)) => master.children.push(Child { id, socket, due: None }),
            Ok(None) => {
                drop(master);
                enter_child(php, socket, sender, parent);
            }
            Err(error) => tell_end(&socket, wire::FATE, &format!("could not be started: {error}")),
        }
    }
    raw::exit(php, true)
}

/// A page runs as the user of the worker that has asked for it.
fn enter_child(php: &mut Php, socket: UnixStream, worker: UCred, parent: Pid) -> ! {
    if let Err(error) = raw::become_process(php, worker.uid.as_raw(), worker.gid.as_raw()) {
        tell_end(&socket, wire::FATE, &format!("could not take the worker's user: {error}"));
        sys::process::exit_at_once();
    }
    sys::process::die_with_parent();
    if getppid() != Some(parent) {
        sys::process::exit_at_once();
    }
    process::serve(php, socket)
}

fn receive_socket(channel: &OwnedFd) -> Option<(UnixStream, UCred)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1), ScmCredentials(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    recvmsg(channel, &mut [IoSliceMut::new(&mut [0])], &mut control, flags).ok()?;
    let (mut socket, mut sender) = (None, None);
    for message in control.drain() {
        match message {
            RecvAncillaryMessage::ScmRights(mut all) => socket = all.next().map(UnixStream::from),
            RecvAncillaryMessage::ScmCredentials(credentials) => sender = Some(credentials),
            _ => {}
        }
    }
    socket.zip(sender)
}

/// The shutdown ends the socket also where a page's own fork still holds it.
fn tell_end(socket: &UnixStream, kind: u8, fate: &str) {
    let mut message = Vec::new();
    wire::add(&mut message, kind, &[fate.as_bytes()]);
    _ = rustix::net::send(socket, &message, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
    _ = socket.shutdown(Shutdown::Both);
}

fn describe(status: WaitStatus) -> String {
    match status.terminating_signal() {
        Some(signal) => format!("was killed by signal {signal}"),
        None => format!("exited with code {}", status.exit_status().unwrap_or_default()),
    }
}

impl Child {
    fn dismiss(&mut self) {
        self.due.get_or_insert((Instant::now() + GRACE, STOP));
    }
}

impl Master {
    fn wait_for_news(&mut self) {
        let soonest = self.children.iter().filter_map(|child| Some(child.due?.0)).min();
        let timeout = soonest.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        let wanted = self.children.iter().filter(|child| child.due.is_none());
        let own = [
            self.channel.as_ref().map(AsFd::as_fd),
            self.lifeline.as_ref().map(AsFd::as_fd),
            Some(self.deaths.as_fd()),
        ];
        let mut watched: Vec<PollFd> = wanted
            .map(|child| PollFd::new(&child.socket, PollFlags::empty()))
            .chain(own.into_iter().flatten().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)))
            .collect();
        _ = poll(&mut watched, timeout.as_ref());
        let hang_ups: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        for (child, has_hung_up) in self.children.iter_mut().filter(|child| child.due.is_none()).zip(hang_ups) {
            if has_hung_up {
                child.dismiss();
            }
        }
    }

    fn read_lifeline(&mut self) {
        let Some(mut lifeline) = self.lifeline.as_ref() else { return };
        match lifeline.read(&mut [0]) {
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => return,
            Ok(1) => {}
            _ => {
                self.lifeline = None;
                for child in &mut self.children {
                    _ = child.socket.shutdown(Shutdown::Both);
                    child.dismiss();
                }
            }
        }
        self.channel = None;
    }

    fn reap(&mut self) {
        _ = rustix::io::read(&self.deaths, &mut [0u8; 1024]);
        while let Ok(Some((id, status))) = wait(WaitOptions::NOHANG) {
            if let Some(index) = self.children.iter().position(|child| child.id == id) {
                let socket = self.children.swap_remove(index).socket;
                // No more can come after this. A single byte is an `ABORT`.
                _ = socket.shutdown(Shutdown::Read);
                let kind = if ioctl_fionread(&socket).is_ok_and(|count| count > 1) { wire::UNREAD } else { wire::FATE };
                tell_end(&socket, kind, &format!("({}) {}", id.as_raw_nonzero(), describe(status)));
            }
        }
    }

    fn signal_overdue(&mut self) {
        let now = Instant::now();
        for child in &mut self.children {
            if let Some((_, signal)) = child.due.filter(|due| due.0 <= now) {
                _ = kill_process(child.id, signal);
                child.due = Some((now + GRACE, Signal::KILL));
            }
        }
    }
}
