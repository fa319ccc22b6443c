//! The server's side: starts a master with the server's own configuration, and asks it for processes.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::net::{
    AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags, SocketType, UCred, sendmsg,
    socketpair, sockopt,
};
use rustix::process::{getegid, geteuid, getpid};

use super::raw;
use crate::engine::Php;
use crate::runtime::state;

/// Where a master finds the channel and its lifeline.
pub const DESCRIPTORS: [RawFd; 2] = [3, 4];

/// What a master may be given beside the server's configuration. None of these limits what a script can reach.
const WEB_SETTINGS: [&str; 8] = [
    "html_errors",
    "register_argc_argv",
    "implicit_flush",
    "output_buffering",
    "max_execution_time",
    "max_input_time",
    "memory_limit",
    "log_errors",
];

state! {
    /// Where PHP was started. The paths of its options are relative to that.
    #[until(ProcessEnd)]
    static DIRECTORY: RefCell<Option<PathBuf>> = RefCell::new(None);
    #[until(Fork)]
    static MASTERS: RefCell<Vec<Child>> = RefCell::new(Vec::new());
}

pub fn note_directory(php: &Php) {
    DIRECTORY.replace(php, std::env::current_dir().ok());
}

/// The end that workers send to, and the end that a master reads.
pub fn channel() -> io::Result<(OwnedFd, OwnedFd)> {
    let pair = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    sockopt::set_socket_passcred(&pair.1, true)?;
    Ok(pair)
}

/// Returns the socket to a new process. That may not have been forked yet, nor its master started.
pub fn ask_for_process(channel: BorrowedFd) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1), ScmCredentials(1))];
    let (mut control, sockets) = (SendAncillaryBuffer::new(&mut space), [theirs.as_fd()]);
    control.push(SendAncillaryMessage::ScmRights(&sockets));
    control.push(SendAncillaryMessage::ScmCredentials(UCred { pid: getpid(), uid: geteuid(), gid: getegid() }));
    sendmsg(channel, &[IoSlice::new(b"P")], &mut control, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?;
    Ok(ours)
}

/// Returns the master's id and its lifeline. `library` is the path of the library's autoload.php.
pub fn start(
    php: &Php,
    channel: BorrowedFd,
    library: &[u8],
    first_class: &[u8],
    settings: &[(&[u8], &[u8])],
) -> io::Result<(u32, UnixStream)> {
    let options = raw::options(php);
    let mut command = Command::new(OsStr::from_bytes(&options.binary));
    if options.ignores_ini {
        command.arg("-n");
    }
    if let Some(path) = &options.ini_path {
        command.arg("-c").arg(OsStr::from_bytes(path));
    }
    // PHP has made one INI text of its -d options, and takes that back as it is.
    command.arg("-d").arg(OsStr::from_bytes(&options.definitions));
    for (name, value) in settings {
        let is_plain = value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-+._ ".contains(byte));
        if !is_plain || !WEB_SETTINGS.iter().any(|known| known.as_bytes() == *name) {
            return Err(io::Error::other(format!("{} cannot be given that value", String::from_utf8_lossy(name))));
        }
        command.arg(definition(name, value));
    }
    command.arg(definition(raw::LIBRARY.to_bytes(), library));
    command.arg(definition(raw::FIRST_CLASS.to_bytes(), &first_class.to_ascii_lowercase()));
    if let Some(directory) = DIRECTORY.borrow(php).as_ref().filter(|directory| directory.is_dir()) {
        command.current_dir(directory);
    }
    let (lifeline, theirs) = UnixStream::pair()?;
    theirs.set_nonblocking(true)?;
    // In a group of its own, it does not get a terminal's signals, for which the server drains.
    command.stdin(Stdio::null()).process_group(0);
    let master = raw::spawn(command, [channel, theirs.as_fd()], DESCRIPTORS)?;
    let id = master.id();
    MASTERS.borrow_mut(php).push(master);
    Ok((id, lifeline))
}

fn definition(name: &[u8], value: &[u8]) -> OsString {
    let mut text = [b"-d", name, b"=\""].concat();
    for byte in value {
        if b"\\\"$".contains(byte) {
            text.push(b'\\');
        }
        text.push(*byte);
    }
    text.push(b'"');
    OsStr::from_bytes(&text).into()
}

/// Returns how a master has ended, or None while it runs.
pub fn reap(php: &Php, id: u32) -> Option<String> {
    let mut masters = MASTERS.borrow_mut(php);
    let Some(master) = masters.iter_mut().find(|master| master.id() == id) else { return Some("not ours".into()) };
    let fate = match master.try_wait() {
        Ok(status) => status?.to_string(),
        Err(error) => error.to_string(),
    };
    masters.retain(|master| master.id() != id);
    Some(fate)
}
