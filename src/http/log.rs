//! The access log: one line for each request, whatever the request holds.
//!
//! Lines are written in batches that are small enough to stay whole when several workers share a pipe.
//! A single line of over 4 KiB may not.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::error::Error;
use super::fields::is;
use super::head::Head;
use super::origin;
use super::timers::{Micros, SECOND};
use crate::sys::descriptor;

pub struct Entry<'a> {
    pub head: &'a Head,
    pub client: [u8; 16],
    pub status: u16,
    pub error: Option<Error>,
    pub bytes: u64,
    pub took: Micros,
}

pub struct AccessLog {
    path: PathBuf,
    file: File,
    json: bool,
    lines: Vec<u8>,
    /// A Unix time, and its text.
    time: (u64, String),
}

impl AccessLog {
    pub fn open(path: &Path, json: bool) -> Result<Self, String> {
        // Under systemd these are sockets, which cannot be opened by name.
        let opened = match path.to_str() {
            Some("-" | "/dev/stdout") => descriptor::duplicate(1).map_err(Into::into),
            Some("/dev/stderr") => descriptor::duplicate(2).map_err(Into::into),
            _ => OpenOptions::new().append(true).create(true).open(path),
        };
        let file = opened.map_err(|error| format!("Cannot write the access log {}: {error}", path.display()))?;
        // A worker changes its directory.
        let path = if path == Path::new("-") { path.into() } else { std::path::absolute(path).unwrap_or(path.into()) };
        Ok(Self { path, file, json, lines: Vec::new(), time: (u64::MAX, String::new()) })
    }

    pub fn reopen(&mut self) -> Result<(), String> {
        self.flush();
        *self = Self::open(&self.path, self.json)?;
        Ok(())
    }

    pub fn add(&mut self, entry: &Entry) {
        let now = SystemTime::now().max(UNIX_EPOCH);
        let second = now.duration_since(UNIX_EPOCH).map_or(0, |span| span.as_secs());
        if second != self.time.0 {
            self.time = (second, format_time(now, self.json));
        }
        let start = self.lines.len();
        Line { out: &mut self.lines, json: self.json }.write(entry, &self.time.1);
        if self.lines.len() > libc::PIPE_BUF {
            self.write_out(start);
        }
    }

    pub fn flush(&mut self) {
        self.write_out(self.lines.len());
    }

    fn write_out(&mut self, length: usize) {
        // A full disk must not stop the service.
        _ = self.file.write_all(&self.lines[..length]);
        self.lines.drain(..length);
    }
}

fn format_time(now: SystemTime, json: bool) -> String {
    // As in `Sun, 06 Nov 1994 08:49:37 GMT`.
    let date = httpdate::fmt_http_date(now);
    let (day, month, year, time) = (&date[5..7], &date[8..11], &date[12..16], &date[17..25]);
    if !json {
        return format!("{day}/{month}/{year}:{time} +0000");
    }
    let month = "JanFebMarAprMayJunJulAugSepOctNovDec".find(month).unwrap_or(0) / 3 + 1;
    format!("{year}-{month:02}-{day}T{time}Z")
}

/// Appends an entry piece by piece, which takes a fraction of the time of `format!`.
struct Line<'a> {
    out: &'a mut Vec<u8>,
    json: bool,
}

impl Line<'_> {
    fn write(&mut self, &Entry { head, client, status, error, bytes, took }: &Entry, time: &str) {
        let [host, referer, agent, traceparent] = first_values(head, ["host", "referer", "user-agent", "traceparent"]);
        let (address, protocol) = (origin::ip_text(client), head.version.name());
        let client = address.as_deref().unwrap_or(b"unix");
        if self.json {
            self.plain(r#"{"time":""#).plain(time).plain(r#"","client":""#).plain(client);
            self.plain(r#"","host":""#).header(host).plain(r#"","method":""#).escaped(head.method());
            self.plain(r#"","target":""#).escaped(head.target()).plain(r#"","protocol":""#).plain(protocol);
            self.plain(r#"","status":"#).number(status.into()).plain(r#","bytes":"#).number(bytes);
            self.plain(r#","seconds":"#).seconds(took);
            self.plain(r#","referer":""#).header(referer).plain(r#"","agent":""#).header(agent).plain("\"");
        } else {
            self.plain(client).plain(" - - [").plain(time).plain("] \"");
            self.escaped(head.method()).plain(" ").escaped(head.target()).plain(" ").plain(protocol).plain("\" ");
            self.number(status.into()).plain(" ").number(bytes);
            self.plain(" \"").header(referer).plain("\" \"").header(agent).plain("\" ").seconds(took);
        }
        if let Some(id) = traceparent.and_then(trace_id) {
            self.labelled("trace_id", id);
        }
        if let Some(error) = error.filter(|error| !matches!(error, Error::FromHost(_))) {
            self.labelled("error", &format!("{error:?}"));
        }
        self.plain(if self.json { "}\n" } else { "\n" });
    }

    fn plain(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    fn number(&mut self, number: u64) -> &mut Self {
        self.plain(itoa::Buffer::new().format(number))
    }

    fn seconds(&mut self, time: Micros) -> &mut Self {
        // The added second gives the fraction its leading zeroes.
        self.number(time / SECOND).plain(".").plain(&itoa::Buffer::new().format(SECOND + time % SECOND)[1..])
    }

    fn header(&mut self, value: Option<&[u8]>) -> &mut Self {
        self.escaped(value.unwrap_or(if self.json { b"" } else { b"-" }))
    }

    fn labelled(&mut self, name: &str, value: &str) {
        _ = if self.json { write!(self.out, r#","{name}":"{value}""#) } else { write!(self.out, " {name}={value}") };
    }

    /// Appends the text as printable ASCII, with no quote left open.
    fn escaped(&mut self, text: &[u8]) -> &mut Self {
        let is_plain = |byte: u8| (0x20..0x7f).contains(&byte) & (byte != b'"') & (byte != b'\\');
        // Without an early exit, so that it is done in vectors.
        if text.iter().fold(true, |all, &byte| all & is_plain(byte)) {
            return self.plain(text);
        }
        if self.json {
            for code in String::from_utf8_lossy(text).encode_utf16() {
                match u8::try_from(code) {
                    Ok(byte) if is_plain(byte) => self.out.push(byte),
                    _ => _ = write!(self.out, "\\u{code:04x}"),
                }
            }
            return self;
        }
        for &byte in text {
            if is_plain(byte) {
                self.out.push(byte);
            } else {
                _ = write!(self.out, "\\x{byte:02X}");
            }
        }
        self
    }
}

/// Finds several headers in one pass.
fn first_values<'a, const N: usize>(head: &'a Head, names: [&str; N]) -> [Option<&'a [u8]>; N] {
    let mut values = [None; N];
    for (name, value) in head.fields().iter() {
        if let Some(index) = names.iter().position(|wanted| is(name, wanted)) {
            values[index].get_or_insert(value);
        }
    }
    values
}

/// Returns the second part of a `traceparent` header (W3C Trace Context).
fn trace_id(traceparent: &[u8]) -> Option<&str> {
    let id = str::from_utf8(traceparent).ok()?.split('-').nth(1)?;
    let is_hex = id.len() == 32 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (is_hex && id.bytes().any(|byte| byte != b'0')).then_some(id)
}
