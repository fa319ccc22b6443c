//! A reply's head. Whatever it is given, it cannot break the framing of a connection.
//!
//! It keeps the headers that frame a body or steer the connection out of its lines: the protocols write those.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use super::fields::{self, Fields, is};
use super::timers::{Micros, SECOND};

#[derive(Debug, PartialEq, Eq)]
pub enum Invalid {
    Status,
    Reason,
    Name,
    Value,
    Length,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Status => "a status is from 200 to 599",
            Self::Reason => "a reason phrase holds no CR, LF or other control character",
            Self::Name => "a header's name is made of letters, digits and !#$%&'*+-.^_`|~",
            Self::Value => "a header's value holds no CR, LF or other control character",
            Self::Length => "Content-Length is a number",
        })
    }
}

/// The value as it will be sent, if the header can be.
#[inline]
fn value_of<'a>(name: &[u8], value: &'a [u8]) -> Result<&'a [u8], Invalid> {
    match () {
        () if !fields::is_name(name) => Err(Invalid::Name),
        () if !fields::is_value(value) => Err(Invalid::Value),
        () if is(name, "content-length") && fields::number(value.trim_ascii()).is_none() => Err(Invalid::Length),
        () => Ok(value.trim_ascii()),
    }
}

#[derive(Default, Clone)]
pub struct Reply {
    pub(super) status: u16,
    reason: Vec<u8>,
    lines: Vec<u8>,
    /// Content-Length.
    pub(super) length: Option<u64>,
    /// `Connection: close` was asked for.
    pub(super) close: bool,
    pub(super) typed: bool,
    pub(super) dated: bool,
}

impl Reply {
    /// Starts over, and keeps the memory. An empty reason stands for the usual one.
    pub fn start(&mut self, status: i64, reason: &[u8]) -> Result<(), Invalid> {
        self.status = u16::try_from(status).ok().filter(|status| (200..600).contains(status)).ok_or(Invalid::Status)?;
        if !fields::is_value(reason) {
            return Err(Invalid::Reason);
        }
        reason.clone_into(&mut self.reason);
        self.lines.clear();
        (self.length, self.close, self.typed, self.dated) = (None, false, false, false);
        Ok(())
    }

    /// Returns true if `add()` would take the header.
    pub fn takes(name: &[u8], value: &[u8]) -> bool {
        value_of(name, value).is_ok()
    }

    pub fn add(&mut self, name: &[u8], value: &[u8]) -> Result<(), Invalid> {
        let value = value_of(name, value)?;
        // By the length first: this runs for every header of every reply.
        match name.len() {
            14 if is(name, "content-length") => self.length = fields::number(value),
            10 if is(name, "connection") => self.close |= fields::items(value).any(|item| is(item, "close")),
            10 if is(name, "keep-alive") => {}
            17 if is(name, "transfer-encoding") => {}
            16 if is(name, "proxy-connection") => {}
            2 if is(name, "te") => {}
            _ => {
                self.typed |= is(name, "content-type");
                self.dated |= is(name, "date");
                fields::append(&mut self.lines, name, value);
            }
        }
        Ok(())
    }

    pub(super) fn of(status: u16) -> Self {
        Self { status, lines: Vec::with_capacity(256), ..Self::default() }
    }

    /// The head and the text with which the server says no by itself.
    pub(super) fn refusal(status: u16) -> (Self, Vec<u8>) {
        let mut reply = Self::of(status);
        let text = [reply.reason(), b"\n"].concat();
        reply.put("Content-Type", "text/plain; charset=utf-8");
        match status {
            405 => reply.put("Allow", "GET, HEAD"),
            426 => {
                reply.put("Upgrade", "websocket");
                reply.put("Sec-WebSocket-Version", "13");
            }
            503 => reply.put("Retry-After", "1"),
            _ => {}
        }
        (reply, text)
    }

    pub fn status(&self) -> u16 {
        self.status
    }

    pub(super) fn set_status(&mut self, status: u16) {
        self.status = status;
        self.reason.clear();
    }

    /// Adds a header of the server's own.
    pub(super) fn put(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.typed |= name == "Content-Type";
        fields::append(&mut self.lines, name.as_bytes(), value.as_ref());
    }

    pub(super) fn put_default(&mut self, name: &str, value: impl AsRef<[u8]>) {
        if self.fields().get(name).is_none() {
            self.put(name, value);
        }
    }

    pub(super) fn remove(&mut self, unwanted: &str) {
        self.typed &= !unwanted.eq_ignore_ascii_case("content-type");
        self.dated &= !unwanted.eq_ignore_ascii_case("date");
        let lines = std::mem::take(&mut self.lines);
        for (name, value) in Fields(&lines).iter().filter(|field| !is(field.0, unwanted)) {
            fields::append(&mut self.lines, name, value);
        }
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.lines)
    }

    pub(super) fn reason(&self) -> &[u8] {
        if !self.reason.is_empty() {
            return &self.reason;
        }
        http::StatusCode::from_u16(self.status).ok().and_then(|code| code.canonical_reason()).unwrap_or("").as_bytes()
    }

    pub(super) fn allows_body(&self) -> bool {
        !matches!(self.status, 101 | 204 | 205 | 304)
    }
}

/// The value of the Date header, formatted once a second.
#[derive(Default)]
pub struct Date {
    text: String,
    until: Micros,
}

impl Date {
    pub fn at(&mut self, now: Micros) -> &str {
        if now >= self.until {
            let time = SystemTime::now().max(UNIX_EPOCH);
            self.text = httpdate::fmt_http_date(time);
            self.until = now + SECOND - time.duration_since(UNIX_EPOCH).map_or(0, |span| span.subsec_micros().into());
        }
        &self.text
    }
}
