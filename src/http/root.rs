//! Where a request's path leads under a document root: never outside it, and never to a dotfile.
//!
//! Both the path as it is spelt and the place where its symbolic links lead must pass.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Found {
    /// A file or directory, with no link in its path.
    pub real: PathBuf,
    pub is_directory: bool,
    /// The decoded part of the request's path that led here.
    pub name: Vec<u8>,
    /// The decoded part that went on past a file, as in `/index.php/rest`.
    pub rest: Vec<u8>,
}

/// `path` is as the request has it, percent-encoded.
pub fn resolve(root: &Path, path: &[u8]) -> Option<Found> {
    let decoded: Vec<u8> = percent_encoding::percent_decode(path).collect();
    if !decoded.starts_with(b"/") || decoded.iter().any(|byte| matches!(byte, b'\0' | b'\\')) {
        return None;
    }
    let segments = || decoded.split(|&byte| byte == b'/');
    if !is_public(segments()) {
        return None;
    }
    // Each time, since the root may be a link that a deployment moves.
    let root = root.canonicalize().ok()?;
    let mut place = root.clone();
    let (mut name, mut used) = (Vec::new(), 0);
    let (mut is_directory, mut linked) = (true, false);
    for segment in segments().skip(1) {
        if !is_directory {
            break;
        }
        used += 1 + segment.len();
        if segment.is_empty() {
            continue;
        }
        place.push(OsStr::from_bytes(segment));
        name.push(b'/');
        name.extend_from_slice(segment);
        let mut kind = place.symlink_metadata().ok()?.file_type();
        if kind.is_symlink() {
            linked = true;
            kind = place.metadata().ok()?.file_type();
        }
        is_directory = kind.is_dir();
    }
    if linked {
        place = place.canonicalize().ok()?;
        if !is_public(place.strip_prefix(&root).ok()?.iter().map(OsStr::as_bytes)) {
            return None;
        }
    }
    Some(Found { real: place, is_directory, name, rest: decoded[used..].to_vec() })
}

/// `/.well-known/` is public by its definition (RFC 8615).
fn is_public<'a>(segments: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut names = segments.filter(|segment| !segment.is_empty()).enumerate();
    names.all(|(depth, name)| !name.starts_with(b".") || (depth == 0 && name == b".well-known"))
}
