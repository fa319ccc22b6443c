//! What the file system says of a path, asked once for all the requests that have arrived together.
//!
//! The server calls `forget()` whenever a newer request may come, so a request sees each change that was made before it.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;

const MAX_REMEMBERED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    File,
    Directory,
    Link,
    Other,
}

/// Two that are equal stand for the same content, once `is_settled()`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Stat {
    pub kind: Kind,
    pub owner: u32,
    pub mode: u32,
    pub size: u64,
    /// The device and the inode.
    pub identity: (u64, u64),
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
    changed: (i64, i64),
}

impl Stat {
    pub fn of(about: &Metadata) -> Self {
        let kind = match about.mode() & libc::S_IFMT {
            libc::S_IFREG => Kind::File,
            libc::S_IFDIR => Kind::Directory,
            libc::S_IFLNK => Kind::Link,
            _ => Kind::Other,
        };
        Self {
            kind,
            owner: about.uid(),
            mode: about.mode(),
            size: about.len(),
            identity: (about.dev(), about.ino()),
            modified: (about.mtime(), about.mtime_nsec()),
            changed: (about.ctime(), about.ctime_nsec()),
        }
    }

    /// Returns true if another write would change the file's times. Some file systems count them in steps of 2 s.
    pub fn is_settled(&self) -> bool {
        SystemTime::now().duration_since(UNIX_EPOCH).is_ok_and(|now| now.as_secs() as i64 > self.changed.0 + 2)
    }
}

/// Why a path cannot be used.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fault {
    Missing,
    Forbidden,
    /// The disk has failed, or the process is out of descriptors or memory.
    Unavailable,
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            _ if error.kind() == ErrorKind::PermissionDenied => Self::Forbidden,
            None | Some(libc::ENOENT | libc::ENOTDIR | libc::ENAMETOOLONG | libc::ELOOP | libc::ENXIO) => Self::Missing,
            _ => Self::Unavailable,
        }
    }
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Opens a regular file.
pub fn open(path: &Path) -> Result<(File, Stat), Fault> {
    // A FIFO would block the open.
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let stat = Stat::of(&file.metadata()?);
    if stat.kind == Kind::File { Ok((file, stat)) } else { Err(Fault::Missing) }
}

#[derive(Default)]
pub struct Disk {
    seen: FxHashMap<Box<[u8]>, Result<Stat, Fault>>,
}

impl Disk {
    pub fn forget(&mut self) {
        self.seen.clear();
    }

    /// Does not follow a link that the path ends in.
    pub fn lstat(&mut self, path: &[u8]) -> Result<Stat, Fault> {
        if let Some(seen) = self.seen.get(path) {
            return *seen;
        }
        let stat = fs::symlink_metadata(as_path(path)).map(|about| Stat::of(&about)).map_err(Fault::from);
        if self.seen.len() < MAX_REMEMBERED {
            self.seen.insert(path.into(), stat);
        }
        stat
    }

    pub fn stat(&mut self, path: &[u8]) -> Result<Stat, Fault> {
        match self.lstat(path)? {
            Stat { kind: Kind::Link, .. } => Ok(Stat::of(&fs::metadata(as_path(path))?)),
            stat => Ok(stat),
        }
    }
}
