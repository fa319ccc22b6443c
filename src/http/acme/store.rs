//! The state directory:
//!
//! ```text
//! acme/format                    the version of this layout
//! acme/AUTHORITY/account.json    the account's key and URL
//! acme/AUTHORITY/DOMAIN.pem      a key and its chain, in one file so that they change together
//! ```

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::sys;

const FORMAT: &str = "1";

pub struct Store {
    folder: PathBuf,
}

fn failure(action: &str, path: &Path, error: io::Error) -> String {
    format!("Cannot {action} {}: {error}. Name another directory with --state", path.display())
}

impl Store {
    /// Each authority has a folder of its own, so that a trial's certificates are never taken for real ones.
    pub fn open(state: &Path, authority: &str) -> Result<Self, String> {
        let top = Self::make(state.join("acme"))?;
        match top.read("format")? {
            None => top.write("format", &format!("{FORMAT}\n"))?,
            Some(format) if format.trim() == FORMAT => {}
            Some(format) => {
                let (folder, format) = (top.folder.display(), format.trim());
                return Err(format!("{folder} has format {format}, and this release of phasync reads only {FORMAT}"));
            }
        }
        let name = authority.split_once("://").map_or(authority, |parts| parts.1);
        Self::make(top.folder.join(name.replace(|mark: char| !mark.is_ascii_alphanumeric() && mark != '.', "-")))
    }

    fn make(folder: PathBuf) -> Result<Self, String> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| {
            if fs::metadata(&folder)?.uid() != sys::process::effective_user() {
                return Err(io::Error::other("it is another user's"));
            }
            fs::set_permissions(&folder, Permissions::from_mode(0o700))
        });
        made.map_err(|error| failure("keep certificates in", &folder, error))?;
        Ok(Self { folder })
    }

    /// Waits until no other server that shares the directory is getting a certificate.
    pub fn lock(&self) -> Result<File, String> {
        let locked = File::open(&self.folder).and_then(|folder| {
            sys::file::flock(folder.as_raw_fd(), libc::LOCK_EX)?;
            Ok(folder)
        });
        locked.map_err(|error| failure("lock", &self.folder, error))
    }

    pub fn read(&self, name: &str) -> Result<Option<String>, String> {
        let path = self.folder.join(name);
        match fs::read(&path) {
            Ok(text) => Ok(Some(String::from_utf8_lossy(&text).into())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failure("read", &path, error)),
        }
    }

    /// After a crash the file has its old text or its new.
    pub fn write(&self, name: &str, text: &str) -> Result<(), String> {
        let (path, draft) = (self.folder.join(name), self.folder.join(format!(".{name}.{}", std::process::id())));
        let written =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft).and_then(|mut file| {
                file.write_all(text.as_bytes())?;
                file.sync_all()?;
                fs::rename(&draft, &path)?;
                File::open(&self.folder)?.sync_all()
            });
        written.map_err(|error| {
            _ = fs::remove_file(&draft);
            failure("write", &path, error)
        })
    }
}
