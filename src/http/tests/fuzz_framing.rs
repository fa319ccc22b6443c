//! The framing that is written here, on valid and damaged input in random pieces, against a second reading of it.

use std::io::Cursor;

use fastrand::Rng;
use tungstenite::protocol::{Role, WebSocketConfig};

use super::random::{mutate, pieces, seeds};
use crate::http::exchange::Message;
use crate::http::h1::body::Body;
use crate::http::websocket::frames::{Decoder, Received};

pub fn chunked(data: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut wire = Vec::new();
    for piece in pieces(data, random) {
        let (zeroes, extension) =
            ("0".repeat(random.usize(..2)), random.choice(["", "", ";a=b", " ;a=\"b\""]).unwrap());
        wire.extend([format!("{zeroes}{:X}{extension}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
    }
    wire.extend(random.choice(["0\r\n\r\n", "00;a\r\nA: b\r\n\r\n"]).unwrap().bytes());
    wire
}

/// The data and what follows it, read by whole lines.
fn dechunk(mut wire: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    fn line<'a>(wire: &mut &'a [u8]) -> Option<&'a [u8]> {
        let line = wire.split_off(..memchr::memmem::find(wire, b"\r\n")? + 2)?.strip_suffix(b"\r\n")?;
        line.iter().all(|&byte| byte == b'\t' || !byte.is_ascii_control()).then_some(line)
    }
    let mut data = Vec::new();
    loop {
        let size = line(&mut wire)?.split(|&byte| byte == b';').next()?.trim_ascii_end();
        let size = usize::from_str_radix(str::from_utf8(size).ok().filter(|size| !size.starts_with('+'))?, 16).ok()?;
        if size == 0 {
            while !line(&mut wire)?.is_empty() {}
            return Some((data, wire));
        }
        data.extend(wire.split_off(..size)?);
        wire = wire.strip_prefix(b"\r\n")?;
    }
}

#[test]
fn chunked_bodies() {
    for (seed, mut random) in seeds(10_000) {
        let data: Vec<u8> = (0..random.usize(..40)).map(|_| *random.choice(b"\r\n0a").unwrap()).collect();
        let mut wire = [chunked(&data, &mut random), b"GET".to_vec()].concat();
        assert_eq!(dechunk(&wire), Some((data, &b"GET"[..])));
        if seed % 4 != 0 {
            mutate(&mut wire, &mut random);
        }
        let (mut body, mut data, mut rest) = (Body::chunked(), Vec::new(), Vec::new());
        let outcome = pieces(&wire, &mut random).into_iter().try_for_each(|mut piece| {
            while !piece.is_empty() && !body.is_complete() {
                data.extend(body.take(&mut piece, u64::MAX)?);
            }
            rest.extend(piece);
            Ok::<_, crate::http::error::Error>(())
        });
        assert_eq!((outcome.is_ok() && body.is_complete()).then_some((data, &rest[..])), dechunk(&wire), "seed {seed}");
    }
}

pub fn frames(random: &mut Rng) -> Vec<u8> {
    let mut wire = Vec::new();
    let mut frame = |first: u8, payload: &[u8], random: &mut Rng| {
        let mask = random.u32(..).to_be_bytes();
        match payload.len() {
            length @ ..126 => wire.extend([first, 0x80 | length as u8]),
            length => wire.extend([first, 0xfe, (length >> 8) as u8, length as u8]),
        }
        wire.extend(mask.iter().copied().chain(payload.iter().zip(mask.iter().cycle()).map(|(byte, key)| byte ^ key)));
    };
    for _ in 0..random.usize(1..4) {
        let length = random.choice([0, 3, 10, 150]).unwrap();
        let text: String = (0..length).map(|_| random.choice(['a', 'é', '€', '😀']).unwrap()).collect();
        let mut opcode = random.u8(1..=2);
        let mut rest = text.as_bytes();
        while random.bool() {
            frame(std::mem::take(&mut opcode), rest.split_off(..random.usize(..=rest.len())).unwrap(), random);
            if random.bool() {
                frame(random.u8(0x89..=0x8a), b"hi", random);
            }
        }
        frame(0x80 | opcode, rest, random);
    }
    frame(0x88, random.choice([&b""[..], b"\x03\xe8bye"]).unwrap(), random);
    wire
}

#[test]
fn websocket_frames() {
    const MAX: usize = 360;
    for (seed, mut random) in seeds(10_000) {
        let mut wire = frames(&mut random);
        if seed % 4 != 0 {
            mutate(&mut wire, &mut random);
        }
        let (mut decoder, mut input, mut ours) = (Decoder::default(), Vec::new(), Vec::new());
        'pieces: for piece in pieces(&wire, &mut random) {
            input.extend(piece);
            let mut rest = &input[..];
            loop {
                match decoder.take(&mut rest, MAX) {
                    Ok(None) => break,
                    Ok(Some(Received::Other)) => {}
                    Ok(Some(Received::Close(_))) | Err(_) => break 'pieces,
                    Ok(Some(received)) => ours.push(received),
                }
            }
            input = rest.to_vec();
        }

        let config = WebSocketConfig::default().read_buffer_size(1024).max_message_size(Some(MAX));
        let mut socket =
            tungstenite::WebSocket::from_partially_read(Cursor::new(Vec::new()), wire, Role::Server, Some(config));
        let mut theirs = Vec::new();
        loop {
            theirs.push(match socket.read() {
                Ok(tungstenite::Message::Pong(_)) => continue,
                Ok(tungstenite::Message::Ping(data)) => Received::Ping(data.to_vec()),
                Ok(tungstenite::Message::Close(_)) | Err(_) => break,
                Ok(message) => {
                    Received::Message(Message { binary: message.is_binary(), data: message.into_data().to_vec() })
                }
            });
        }
        // It gives up on text that is not UTF-8 at the fragment, and ours at the end of the message.
        let only_pings =
            ours.get(theirs.len()..).is_some_and(|more| more.iter().all(|it| matches!(it, Received::Ping(_))));
        assert!(ours.starts_with(&theirs) && only_pings, "seed {seed}: {ours:?} and {theirs:?}");
    }
}
