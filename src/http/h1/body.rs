//! Where an HTTP/1 request's body ends. It takes input in pieces of any size, and keeps none of it.
//!
//! A line of the chunked coding ends in CRLF and nothing else. Extensions and trailers are dropped.

use crate::http::error::Error;

/// The most bytes of extensions, trailers and padding in one body.
const MAX_IGNORED: u32 = 16 * 1024;

#[derive(Clone, Copy)]
pub enum Body {
    /// The number of bytes that are left.
    Sized(u64),
    Chunked {
        at: At,
        size: u64,
        ignored: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum At {
    SizeStart,
    Size,
    Padding,
    Extension,
    SizeLf,
    Data,
    DataCr,
    DataLf,
    TrailerStart,
    Trailer,
    TrailerLf,
    EndLf,
}

impl Body {
    pub fn chunked() -> Self {
        Self::Chunked { at: At::SizeStart, size: 0, ignored: 0 }
    }

    pub fn is_complete(self) -> bool {
        matches!(self, Self::Sized(0))
    }

    /// Takes framing from the front of `input`, and then data, which it returns.
    pub fn take<'a>(&mut self, input: &mut &'a [u8], max_chunk: u64) -> Result<&'a [u8], Error> {
        let (at, size, ignored) = match self {
            Self::Sized(left) => return Ok(take_data(input, left)),
            Self::Chunked { at, size, ignored } => (at, size, ignored),
        };
        while *at != At::Data {
            let Some(&byte) = input.split_off_first() else { return Ok(&[]) };
            let is_text = !byte.is_ascii_control() || byte == b'\t';
            let is_padded = *at == At::Size && *size == 0 && byte != b'\r';
            *at = match (*at, byte, char::from(byte).to_digit(16)) {
                (At::SizeStart | At::Size, _, Some(digit)) => {
                    *size = size.checked_mul(16).ok_or(Error::InvalidChunk)? + u64::from(digit);
                    At::Size
                }
                (At::Size | At::Padding, b' ' | b'\t', _) => At::Padding,
                (At::Size | At::Padding, b';', _) => At::Extension,
                (At::Size | At::Padding | At::Extension, b'\r', _) => At::SizeLf,
                (At::Extension, ..) if is_text => At::Extension,
                (At::SizeLf, b'\n', _) if *size > i64::MAX as u64 => return Err(Error::InvalidChunk),
                (At::SizeLf, b'\n', _) if *size > max_chunk => return Err(Error::BodyTooLarge),
                (At::SizeLf, b'\n', _) if *size > 0 => At::Data,
                (At::SizeLf | At::TrailerLf, b'\n', _) => At::TrailerStart,
                (At::DataCr, b'\r', _) => At::DataLf,
                (At::DataLf, b'\n', _) => At::SizeStart,
                (At::TrailerStart, b'\r', _) => At::EndLf,
                (At::Trailer, b'\r', _) => At::TrailerLf,
                (At::TrailerStart | At::Trailer, ..) if is_text => At::Trailer,
                (At::EndLf, b'\n', _) => {
                    *self = Self::Sized(0);
                    return Ok(&[]);
                }
                _ => return Err(Error::InvalidChunk),
            };
            *ignored += u32::from(is_padded || matches!(at, At::Padding | At::Extension | At::Trailer));
            if *ignored > MAX_IGNORED {
                return Err(Error::ChunkMetadataTooLarge);
            }
        }
        let data = take_data(input, size);
        // Data pays for as much framing, so a long body may have an extension on every chunk.
        *ignored = ignored.saturating_sub(data.len() as u32);
        if *size == 0 {
            *at = At::DataCr;
        }
        Ok(data)
    }
}

fn take_data<'a>(input: &mut &'a [u8], left: &mut u64) -> &'a [u8] {
    let data;
    (data, *input) = input.split_at((*left).min(input.len() as u64) as usize);
    *left -= data.len() as u64;
    data
}
