//! From a client's frames to its messages, and the headers of the frames that go to it.

use std::io::Cursor;
use std::mem;

use simdutf8::basic::from_utf8;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

use crate::http::exchange::Message;

pub const NORMAL: u16 = 1000;
pub const GOING_AWAY: u16 = 1001;
pub const PROTOCOL_ERROR: u16 = 1002;
/// Stands for a close frame with no code.
pub const NO_STATUS: u16 = 1005;
/// Stands for a connection that ended with no close frame.
pub const ABNORMAL: u16 = 1006;
pub const NOT_UTF8: u16 = 1007;
pub const TOO_LARGE: u16 = 1009;
pub const INTERNAL_ERROR: u16 = 1011;

pub const MAX_CONTROL: usize = 125;

#[derive(PartialEq, Eq, Debug)]
pub enum Received {
    Message(Message),
    Ping(Vec<u8>),
    /// A pong, or a fragment that is not the last.
    Other,
    Close(u16),
}

#[derive(Default)]
pub struct Decoder {
    fragments: Option<Message>,
}

impl Decoder {
    pub fn buffered(&self) -> usize {
        self.fragments.as_ref().map_or(0, |message| message.data.capacity())
    }

    /// Takes a frame from the front of `input`, once all of it is there. An error is the code to close with.
    pub fn take(&mut self, input: &mut &[u8], max_message: usize) -> Result<Option<Received>, u16> {
        let mut cursor = Cursor::new(*input);
        let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(|_| PROTOCOL_ERROR)? else {
            return Ok(None);
        };
        let mask = header.mask.filter(|_| !(header.rsv1 || header.rsv2 || header.rsv3)).ok_or(PROTOCOL_ERROR)?;
        let so_far = self.fragments.as_ref().map(|message| message.data.len());
        match header.opcode {
            OpCode::Control(_) if !header.is_final || length > MAX_CONTROL as u64 => return Err(PROTOCOL_ERROR),
            OpCode::Data(kind) if (kind == Data::Continue) != so_far.is_some() => return Err(PROTOCOL_ERROR),
            OpCode::Data(_) if length > (max_message - so_far.unwrap_or(0)) as u64 => return Err(TOO_LARGE),
            _ => {}
        }
        let Some((payload, rest)) = input[cursor.position() as usize..].split_at_checked(length as usize) else {
            return Ok(None);
        };
        *input = rest;
        let unmasked = |mut data: Vec<u8>| {
            let start = data.len();
            data.extend_from_slice(payload);
            unmask(&mut data[start..], mask);
            data
        };
        Ok(Some(match header.opcode {
            OpCode::Control(Control::Ping) => Received::Ping(unmasked(Vec::new())),
            OpCode::Control(Control::Close) => Received::Close(close_code(&unmasked(Vec::new()))?),
            OpCode::Control(_) => Received::Other,
            OpCode::Data(kind) => {
                let message = self.fragments.get_or_insert(Message { data: Vec::new(), binary: kind == Data::Binary });
                message.data = unmasked(mem::take(&mut message.data));
                match self.fragments.take_if(|_| header.is_final) {
                    Some(message) if !message.binary && from_utf8(&message.data).is_err() => return Err(NOT_UTF8),
                    Some(message) => Received::Message(message),
                    None => Received::Other,
                }
            }
        }))
    }
}

/// Works on whole words first, which the compiler does in vectors.
fn unmask(data: &mut [u8], mask: [u8; 4]) {
    let (words, rest) = data.as_chunks_mut();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    for (byte, key) in rest.iter_mut().zip(mask) {
        *byte ^= key;
    }
}

fn close_code(payload: &[u8]) -> Result<u16, u16> {
    match payload.split_first_chunk() {
        None if payload.is_empty() => Ok(NO_STATUS),
        Some((_, reason)) if from_utf8(reason).is_err() => Err(NOT_UTF8),
        Some((&code, _)) if is_close_code(u16::from_be_bytes(code)) => Ok(u16::from_be_bytes(code)),
        _ => Err(PROTOCOL_ERROR),
    }
}

/// Returns true if a close frame may carry the code.
pub fn is_close_code(code: u16) -> bool {
    // 1014, Bad Gateway, was registered after the RFC.
    CloseCode::from(code).is_allowed() || code == 1014
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Binary,
    Ping,
    Pong,
    Close,
}

/// Appends the header of a whole frame.
pub fn header(out: &mut Vec<u8>, kind: Kind, length: usize) {
    let opcode = match kind {
        Kind::Text => OpCode::Data(Data::Text),
        Kind::Binary => OpCode::Data(Data::Binary),
        Kind::Ping => OpCode::Control(Control::Ping),
        Kind::Pong => OpCode::Control(Control::Pong),
        Kind::Close => OpCode::Control(Control::Close),
    };
    // Writing to a Vec cannot fail.
    _ = FrameHeader { opcode, ..FrameHeader::default() }.format(length as u64, out);
}

pub fn append(out: &mut Vec<u8>, kind: Kind, payload: &[u8]) {
    header(out, kind, payload.len());
    out.extend_from_slice(payload);
}
