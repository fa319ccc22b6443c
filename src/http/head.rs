//! A request's head, whichever protocol brought it: the text of a request line and of header lines.
//!
//! The target is a path with its query, or `*`. No part holds a line break or a NUL.

use super::error::Error;
use super::fields::{self, Fields};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Version {
    Http10,
    Http11,
    Http2,
}

impl Version {
    pub fn name(self) -> &'static str {
        match self {
            Self::Http10 => "HTTP/1.0",
            Self::Http11 => "HTTP/1.1",
            Self::Http2 => "HTTP/2.0",
        }
    }
}

pub struct Head {
    text: Box<[u8]>,
    method_end: u32,
    target_end: u32,
    pub version: Version,
}

impl Head {
    /// `text` starts with the method and the target, which have these lengths and one space between them.
    pub fn from_text(text: &[u8], method: usize, target: usize, version: Version) -> Self {
        Self { text: text.into(), method_end: method as u32, target_end: (method + 1 + target) as u32, version }
    }

    /// `lines` appends the header lines.
    pub fn build(method: &[u8], target: &[u8], version: Version, lines: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut text = Vec::with_capacity(512);
        for part in [method, b" ", target, b" ", version.name().as_bytes(), b"\r\n"] {
            text.extend_from_slice(part);
        }
        lines(&mut text);
        Self::from_text(&text, method.len(), target.len(), version)
    }

    /// Takes back what `text()` gives.
    pub fn of(text: &[u8]) -> Option<Self> {
        let mut words = text.splitn(3, |&byte| byte == b' ').map(<[u8]>::len);
        Some(Self::from_text(text, words.next()?, words.next()?, Version::Http11))
    }

    /// Returns the head that stands for a request that could not be parsed.
    pub fn unknown() -> Self {
        Self::build(b"-", b"-", Version::Http11, |_| {})
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn method(&self) -> &[u8] {
        &self.text[..self.method_end as usize]
    }

    pub fn target(&self) -> &[u8] {
        &self.text[self.method_end as usize + 1..self.target_end as usize]
    }

    pub fn path_and_query(&self) -> (&[u8], &[u8]) {
        let target = self.target();
        memchr::memchr(b'?', target).map_or((target, &[]), |mark| (&target[..mark], &target[mark + 1..]))
    }

    pub fn fields(&self) -> Fields<'_> {
        let rest = &self.text[self.target_end as usize..];
        Fields(memchr::memchr(b'\n', rest).map_or(&[], |end| &rest[end + 1..]))
    }

    /// Fails for a method or a target that the server does not take.
    pub fn check_target(&self, max_target: usize) -> Result<(), Error> {
        match (self.method(), self.target()) {
            (_, target) if target.len() > max_target => Err(Error::TargetTooLong),
            (b"CONNECT", _) => Err(Error::UnsupportedMethod),
            (b"OPTIONS", b"*") => Ok(()),
            (_, target @ [b'/', ..]) if !target.contains(&b'#') => Ok(()),
            _ => Err(Error::InvalidTarget),
        }
    }
}

/// Returns true if the text can be a name or address with a port. Applications put it into links.
pub fn is_host(text: &[u8]) -> bool {
    const HOST: &[bool; 256] = &fields::alphanumeric_or(b"-._~:[]%");
    !text.is_empty() && text.iter().all(|&byte| HOST[usize::from(byte)])
}
