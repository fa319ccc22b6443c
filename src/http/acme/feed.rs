//! A file in memory, to which the supervisor's side appends a line of JSON for each challenge and certificate.
//!
//! A worker opens it before it gives up root, and looks at its length at each handshake. So a new certificate is in use
//! at once, and no worker has to be replaced for it.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::http::tls::{self, Pair};
use crate::sys;

const MAX_CHALLENGES: usize = 64;
const CHALLENGE: &str = "challenge";
const CERTIFICATE: &str = "certificate";

#[derive(Default)]
struct Seen {
    length: u64,
    /// Tokens, and their answers.
    challenges: VecDeque<(String, String)>,
    /// The certificates by domain, each with its text.
    certificates: BTreeMap<String, (String, Pair)>,
}

pub struct Feed {
    file: File,
    seen: Mutex<Seen>,
}

impl Feed {
    /// Makes one that lasts as long as this process, and returns the path by which it and its children can open it.
    pub fn create() -> io::Result<PathBuf> {
        let file = File::from(sys::file::anonymous()?);
        file.set_permissions(Permissions::from_mode(0o600))?;
        Ok(format!("/proc/self/fd/{}", file.into_raw_fd()).into())
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: OpenOptions::new().read(true).append(true).open(path)?, seen: Mutex::default() })
    }

    pub fn certificates(&self) -> Vec<Pair> {
        self.flush_broadcasts().certificates.values().map(|(_, pair)| pair.clone()).collect()
    }

    pub fn answer(&self, token: &[u8]) -> Option<String> {
        self.flush_broadcasts()
            .challenges
            .iter()
            .find(|challenge| challenge.0.as_bytes() == token)
            .map(|it| it.1.clone())
    }

    pub(super) fn add_challenge(&self, token: &str, answer: &str) -> io::Result<()> {
        self.append([CHALLENGE, token, answer])
    }

    /// `pem` has the key and the chain.
    pub(super) fn add_certificate(&self, domain: &str, pem: &str) -> io::Result<()> {
        let is_known = self.flush_broadcasts().certificates.get(domain).is_some_and(|known| known.0 == pem);
        if is_known { Ok(()) } else { self.append([CERTIFICATE, domain, pem]) }
    }

    fn append(&self, entry: [&str; 3]) -> io::Result<()> {
        (&self.file).write_all((serde_json::to_string(&entry)? + "\n").as_bytes())
    }

    fn flush_broadcasts(&self) -> MutexGuard<'_, Seen> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let mut new = vec![0; self.file.metadata().map_or(0, |about| about.len().saturating_sub(seen.length)) as usize];
        if self.file.read_exact_at(&mut new, seen.length).is_err() {
            return seen;
        }
        for line in new.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            seen.length += line.len() as u64;
            let Ok([kind, name, text]) = serde_json::from_slice::<[String; 3]>(line) else { continue };
            if kind == CHALLENGE {
                seen.challenges.push_front((name, text));
                seen.challenges.truncate(MAX_CHALLENGES);
            } else if let Ok(pair) = tls::of_pem(&text, &name, &text, &name) {
                seen.certificates.insert(name, (text, pair));
            }
        }
        seen
    }
}
