//! A file as a reply: its type, its validators, and the range that is asked for (RFC 9110, sections 13 and 14).

use std::fs::{File, OpenOptions};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::fields::{self, Fields};
use super::head::Head;
use super::reply::Reply;

/// What is left to send of a file.
pub struct Part {
    pub file: File,
    pub range: Range<u64>,
}

/// Completes `reply` for the file, or gives the status that refuses the request.
pub fn open(path: &Path, request: &Head, reply: &mut Reply) -> Result<Part, u16> {
    // A FIFO would block the open.
    let opened = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path);
    let (about, file) = opened.and_then(|file| Ok((file.metadata()?, file))).map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => 403u16,
        _ if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EIO)) => 503,
        _ => 404,
    })?;
    if !about.is_file() {
        return Err(404);
    }
    if !reply.typed {
        let name = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
        reply.put("Content-Type", [name, if name.starts_with("text/") { "; charset=utf-8" } else { "" }].concat());
    }
    let size = about.len();
    let mut range = 0..size;
    if reply.status == 200 {
        // Never in the future, which also keeps it within what a date can say.
        let modified = (UNIX_EPOCH + Duration::from_secs(about.mtime().clamp(0, u32::MAX.into()) as u64)).min(now());
        reply.put_default("Last-Modified", httpdate::fmt_http_date(modified));
        reply.put_default("ETag", format!("\"{:x}.{:x}-{size:x}\"", about.mtime(), about.mtime_nsec()));
        reply.put_default("Accept-Ranges", "bytes");
        if matches!(request.method(), b"GET" | b"HEAD") {
            range = select(request.fields(), reply, size);
        }
    }
    Ok(Part { file, range })
}

fn now() -> SystemTime {
    SystemTime::now().max(UNIX_EPOCH)
}

fn date(text: &[u8]) -> Option<SystemTime> {
    httpdate::parse_http_date(str::from_utf8(text).ok()?).ok()
}

fn select(request: Fields, reply: &mut Reply, size: u64) -> Range<u64> {
    let tag = reply.fields().get("etag").unwrap_or_default();
    let modified = reply.fields().get("last-modified").and_then(date);
    let is_strong_match = |other: &[u8]| other == tag && !tag.starts_with(b"W/");
    let is_weak_match =
        |other: &[u8]| other.strip_prefix(b"W/").unwrap_or(other) == tag.strip_prefix(b"W/").unwrap_or(tag);
    let changed_since = |name| Some(modified? > date(request.get(name)?)?);

    let failed = match request.get("if-match") {
        Some(_) => !request.items("if-match").any(|item| item == b"*" || is_strong_match(item)),
        None => changed_since("if-unmodified-since") == Some(true),
    };
    let fresh = match request.get("if-none-match") {
        Some(_) => request.items("if-none-match").any(|item| item == b"*" || is_weak_match(item)),
        None => changed_since("if-modified-since") == Some(false),
    };
    let same =
        request.get("if-range").is_none_or(|it| is_strong_match(it) || (modified.is_some() && date(it) == modified));
    if failed || fresh {
        reply.set_status(if failed { 412 } else { 304 });
        return 0..0;
    }
    match request.get("range").filter(|_| same).and_then(|text| range(text, size)) {
        None => 0..size,
        Some(range) if range.is_empty() => {
            reply.set_status(416);
            reply.put("Content-Range", format!("bytes */{size}"));
            0..0
        }
        Some(range) => {
            reply.set_status(206);
            reply.put("Content-Range", format!("bytes {}-{}/{size}", range.start, range.end - 1));
            range
        }
    }
}

/// Empty if it lies outside the file. None for a header to ignore, as one with several ranges is.
pub fn range(text: &[u8], size: u64) -> Option<Range<u64>> {
    let (_, spec) = text.split_at_checked(6).filter(|(unit, _)| fields::is(unit, "bytes="))?;
    let dash = memchr::memchr(b'-', spec)?;
    match (spec[..dash].trim_ascii(), &spec[dash + 1..]) {
        (b"", suffix) => Some(size.saturating_sub(fields::number(suffix)?)..size),
        (first, b"") => Some(fields::number(first)?..size),
        (first, last) => {
            let (first, last) = (fields::number(first)?, fields::number(last)?);
            (first <= last).then(|| first..size.min(last.saturating_add(1)))
        }
    }
}
