//! The messages between a worker and a process: a byte for the kind, a length in 4 bytes, and that many bytes.
//!
//! The library's `Pages\PoolProcess` is the other end.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

const HEAD: usize = 5;

/// To the process: a `Request`.
pub const REQUEST: u8 = b'R';
/// To the process, as this one byte alone: the client has left.
pub const ABORT: u8 = b'A';

/// The status in 4 bytes, the status line and a line feed, and the header lines.
pub const HEADERS: u8 = b'H';
/// A part of the body.
pub const DATA: u8 = b'D';
/// The rest of the body, from a page that goes on.
pub const FINISH: u8 = b'F';
/// The rest of the body, from a process that is idle again.
pub const END: u8 = b'E';
pub const LOG: u8 = b'L';
/// From the master: how the process has ended, in words.
pub const FATE: u8 = b'X';
/// From the master: the process has ended before it read the request.
pub const UNREAD: u8 = b'U';

pub fn add(buffer: &mut Vec<u8>, kind: u8, parts: &[&[u8]]) {
    buffer.push(kind);
    buffer.extend((parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_be_bytes());
    for part in parts {
        buffer.extend_from_slice(part);
    }
}

pub fn send(mut socket: &UnixStream, kind: u8, payload: &[u8]) -> io::Result<()> {
    let mut message = Vec::with_capacity(HEAD + payload.len());
    add(&mut message, kind, &[payload]);
    socket.write_all(&message)
}

/// Reads the next request's payload. An `ABORT` before it came too late for the request that it meant.
pub fn receive(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut kind = [ABORT];
    while kind[0] == ABORT {
        reader.read_exact(&mut kind)?;
    }
    if kind[0] != REQUEST {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut length = [0; 4];
    reader.read_exact(&mut length)?;
    let mut payload = vec![0; u32::from_be_bytes(length) as usize];
    reader.read_exact(&mut payload)?;
    Ok(payload)
}

/// On the wire, each of the first three has its length before it. The body takes the rest.
pub struct Request<'a> {
    /// The names in `$_SERVER`. Each ends with a zero.
    pub names: &'a [u8],
    pub values: &'a [u8],
    /// The path of the file that has a large body, or nothing.
    pub file: &'a [u8],
    pub body: &'a [u8],
}

impl<'a> Request<'a> {
    pub fn parse(mut payload: &'a [u8]) -> Option<Self> {
        let mut next = || {
            let (length, rest) = payload.split_first_chunk()?;
            let (field, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            payload = rest;
            Some(field)
        };
        Some(Self { names: next()?, values: next()?, file: next()?, body: payload })
    }
}
