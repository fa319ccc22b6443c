//! A file as a reply: its type, its validators, and the range that is asked for (RFC 9110, sections 13 and 14).

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::disk::Stat;
use super::fields::{self, Fields, date};
use super::reply::Reply;

/// How much of a file is searched for the name of its encoding. Browsers look no further.
pub const START: usize = 1024;

/// What is left to send of a file.
pub struct Part {
    pub file: File,
    pub range: Range<u64>,
}

pub struct Validators {
    pub size: u64,
    modified: String,
    tag: String,
    /// The file's time is in the future, so `modified` is the present.
    pub is_ahead: bool,
}

impl Validators {
    pub fn of(stat: &Stat) -> Self {
        let ((seconds, nanoseconds), size) = (stat.modified, stat.size);
        let modified = UNIX_EPOCH + Duration::from_secs(seconds.clamp(0, u32::MAX.into()) as u64);
        let now = SystemTime::now().max(UNIX_EPOCH);
        Self {
            size,
            modified: httpdate::fmt_http_date(modified.min(now)),
            tag: format!("\"{seconds:x}.{nanoseconds:x}-{size:x}\""),
            is_ahead: modified > now,
        }
    }

    pub fn add_to(&self, reply: &mut Reply) {
        reply.put_default("Last-Modified", &self.modified);
        reply.put_default("ETag", &self.tag);
        reply.put_default("Accept-Ranges", "bytes");
    }
}

pub fn media_type(path: &Path) -> &'static str {
    mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream")
}

/// Returns false for a file that names its own encoding at its `start`, since a header would override that.
pub fn needs_charset(media_type: &str, start: &[u8]) -> bool {
    let start = start[..start.len().min(START)].to_ascii_lowercase();
    let has = |word: &str| memchr::memmem::find(&start, word.as_bytes()).is_some();
    match media_type {
        _ if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") => false,
        "text/html" => !(has("<meta") && has("charset")),
        "text/xml" => !(start.starts_with(b"<?xml") && has("encoding")),
        "text/css" => !start.starts_with(b"@charset"),
        _ => true,
    }
}

pub fn add_type(path: &Path, file: &File, reply: &mut Reply) {
    let (name, mut start) = (media_type(path), [0; START]);
    let is_utf8 =
        name.starts_with("text/") && file.read_at(&mut start, 0).is_ok_and(|read| needs_charset(name, &start[..read]));
    reply.put("Content-Type", [name, if is_utf8 { "; charset=utf-8" } else { "" }].concat());
}

/// Answers the request's conditions, and returns the part of the file to send.
pub fn select(request: Fields, reply: &mut Reply, size: u64) -> Range<u64> {
    let is_conditional =
        |name: &[u8]| fields::is(name, "range") || name.get(..3).is_some_and(|it| fields::is(it, "if-"));
    if !request.iter().any(|field| is_conditional(field.0)) {
        return 0..size;
    }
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

/// Parses a Range header. The range is empty if it lies outside the file. Returns None for a header to
/// ignore, such as one with several ranges.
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
