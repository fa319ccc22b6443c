//! Lets through the targets that HTTP/1 takes and the `http` crate does not, such as `/?f={"a":1}`.
//!
//! `h2` resets a stream with such a target, and has no way to change that. So the target is swapped for a stand-in before
//! `h2` sees the frame, and swapped back afterwards. A stand-in has the target's length, which keeps the HPACK tables of
//! both ends in step.

use std::collections::VecDeque;

use httlib_huffman::DecoderSpeed;
use http::uri::PathAndQuery;

use crate::http::buffer::Buffer;

const PREFACE: usize = 24;
const FRAME_HEAD: usize = 9;
const MAX_FRAME: usize = 16_384;
const HEADERS: u8 = 1;
const PADDED: u8 = 8;
const PRIORITY: u8 = 32;
/// More than the client's table and one read can hold together.
const MAX_KEPT: usize = 128 << 10;

pub struct Paths {
    /// How much of the present frame is still to be passed on unread.
    passing: usize,
    /// The start of a frame.
    held: Buffer,
    /// Stand-ins and their targets, oldest first.
    swapped: VecDeque<(String, Vec<u8>)>,
    weight: usize,
    serial: u64,
}

impl Paths {
    pub fn new() -> Self {
        Self { passing: PREFACE, held: Buffer::default(), swapped: VecDeque::new(), weight: 0, serial: 0 }
    }

    pub fn buffered(&self) -> usize {
        self.held.capacity() + self.weight
    }

    pub fn restore<'a>(&'a self, target: &'a str) -> &'a [u8] {
        let swapped = self.swapped.iter().find(|entry| entry.0 == target);
        swapped.map_or(target.as_bytes(), |entry| &entry.1)
    }

    /// Moves what the client has sent to `out`, but for a HEADERS frame that is not whole yet.
    pub fn pass(&mut self, data: &[u8], out: &mut Buffer) {
        let mut held = std::mem::take(&mut self.held);
        if !held.is_empty() {
            held.push(data);
        }
        let mut rest = if held.is_empty() { data } else { &held[..] };
        loop {
            let (passed, after) = rest.split_at(self.passing.min(rest.len()));
            out.push(passed);
            (self.passing, rest) = (self.passing - passed.len(), after);
            let Some(&[a, b, c, kind, ..]) = rest.first_chunk::<FRAME_HEAD>() else { break };
            let length = FRAME_HEAD + u32::from_be_bytes([0, a, b, c]) as usize;
            if kind == HEADERS && length <= FRAME_HEAD + MAX_FRAME {
                let Some((frame, after)) = rest.split_at_checked(length) else { break };
                out.push(self.swap(frame).as_deref().unwrap_or(frame));
                rest = after;
            } else {
                self.passing = length;
            }
        }
        let left = rest.len();
        if held.is_empty() {
            held.push(&data[data.len() - left..]);
        } else {
            held.consume(held.len() - left);
        }
        self.held = held;
    }

    /// Returns the frame with a stand-in, if it needs one.
    fn swap(&mut self, frame: &[u8]) -> Option<Vec<u8>> {
        let flags = frame[4];
        let mut rest =
            frame.get(FRAME_HEAD + usize::from(flags & PADDED != 0) + 5 * usize::from(flags & PRIORITY != 0)..)?;
        // The pseudo-headers come first, after at most two changes of the table's size.
        for _ in 0..7 {
            let bits = match rest.first()? {
                0x80.. => 7,
                0x40.. => 6,
                0x20.. => 5,
                _ => 4,
            };
            let index = integer(&mut rest, bits)?;
            if bits % 2 == 1 {
                continue;
            }
            let is_path = matches!(index, 4 | 5) || (index == 0 && decode(string(&mut rest)?)? == b":path");
            let (start, value) = (frame.len() - rest.len(), string(&mut rest)?);
            if is_path {
                let stand_in = self.stand_in(decode(value)?)?;
                let mut new = [&frame[..start], &length_of(stand_in.len()), stand_in.as_bytes(), rest].concat();
                let length = Some(new.len() - FRAME_HEAD).filter(|&length| length <= MAX_FRAME)?;
                new[..3].copy_from_slice(&(length as u32).to_be_bytes()[1..]);
                return Some(new);
            }
        }
        None
    }

    /// A stand-in starts with `?`, as no target may.
    fn stand_in(&mut self, target: Vec<u8>) -> Option<String> {
        let is_target = target.starts_with(b"/") && target.iter().all(|&byte| byte > b' ' && byte != 0x7f);
        if !is_target || (!target.contains(&b'#') && PathAndQuery::try_from(&target[..]).is_ok()) {
            return None;
        }
        if let Some(known) = self.swapped.iter().find(|entry| entry.1 == target) {
            return Some(known.0.clone());
        }
        let stand_in =
            Some(format!("?{:01$x}", self.serial, target.len() - 1)).filter(|it| it.len() == target.len())?;
        self.serial += 1;
        self.weight += target.len() + 32;
        self.swapped.push_back((stand_in.clone(), target));
        while self.weight > MAX_KEPT {
            self.weight -= self.swapped.pop_front()?.1.len() + 32;
        }
        Some(stand_in)
    }
}

/// RFC 7541, section 5.1.
fn integer(input: &mut &[u8], bits: u32) -> Option<usize> {
    let most = (1 << bits) - 1;
    let mut value = usize::from(*input.split_off_first()?) & most;
    if value < most {
        return Some(value);
    }
    for shift in [0, 7, 14] {
        let byte = *input.split_off_first()?;
        value += usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

fn length_of(length: usize) -> Vec<u8> {
    match length.checked_sub(0x7f) {
        None => vec![length as u8],
        Some(rest @ ..0x80) => vec![0x7f, rest as u8],
        Some(rest) => vec![0x7f, rest as u8 | 0x80, (rest >> 7) as u8],
    }
}

/// Returns the bytes of a string, and true if they are in Huffman's code.
fn string<'a>(input: &mut &'a [u8]) -> Option<(&'a [u8], bool)> {
    let is_coded = *input.first()? >= 0x80;
    let length = integer(input, 7)?;
    Some((input.split_off(..length)?, is_coded))
}

fn decode((bytes, is_coded): (&[u8], bool)) -> Option<Vec<u8>> {
    if !is_coded {
        return Some(bytes.to_vec());
    }
    let mut text = Vec::with_capacity(2 * bytes.len());
    httlib_huffman::decode(bytes, &mut text, DecoderSpeed::FiveBits).ok()?;
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_come_out_the_same_however_they_are_cut_and_whatever_they_hold() {
        let mut swaps = 0;
        for seed in 0..3000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut input = vec![0; PREFACE];
            for _ in 0..3 {
                let target: Vec<u8> =
                    [b'/'].into_iter().chain((0..random.usize(..70)).map(|_| random.u8(33..127))).collect();
                let mut coded = Vec::new();
                httlib_huffman::encode(&target, &mut coded).unwrap();
                if random.bool() {
                    random.fill(&mut coded);
                }
                let mut length = length_of(coded.len());
                length[0] |= 0x80;
                let block = [&[0x82, 0x44], &length[..], &coded].concat();
                input.extend([
                    0,
                    0,
                    block.len() as u8,
                    HEADERS,
                    random.choice([4, 4, PADDED, PRIORITY]).unwrap(),
                    0,
                    0,
                    0,
                    1,
                ]);
                input.extend(block);
            }
            let (mut whole, mut cut, mut paths) = (Buffer::default(), Buffer::default(), Paths::new());
            Paths::new().pass(&input, &mut whole);
            for piece in input.chunks(random.usize(1..40)) {
                paths.pass(piece, &mut cut);
            }
            assert!(whole[..] == cut[..] && paths.held.is_empty(), "{seed}");
            assert!(paths.swapped.iter().all(|(stand_in, target)| stand_in.len() == target.len()), "{seed}");
            swaps += paths.swapped.len();
        }
        assert!(swaps > 1000);
    }
}
