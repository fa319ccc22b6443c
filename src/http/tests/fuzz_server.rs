//! The whole server under random clients and a host that makes its calls in any order.

use std::path::Path;

use fastrand::Rng;

use super::fuzz_framing::{chunked, frames};
use super::random::{mutate, pieces, seeds};
use super::rig::{Rig, UPGRADE, limits, ok};
use crate::http::timers::SECOND;
use crate::http::{Event, Id, Limits, Reply, Server, Streaming};

/// A request, and what `Rig::echo()` answers.
fn request(number: usize, random: &mut Rng) -> (Vec<u8>, String) {
    let body = "GET /smuggled HTTP/1.1\r\nHost: a\r\n\r\n".repeat(random.usize(..3));
    let method = random.choice(["POST", "POST", "\r\nPUT", "HEAD"]).unwrap();
    let extra = random.choice(["", "Accept-Encoding: gzip\r\n", "Range: bytes=5-\r\n", "a:b\n"]).unwrap();
    let mut wire = format!("{method} /{number} HTTP/1.1\r\nHost: a\r\n{extra}").into_bytes();
    if random.bool() {
        wire.extend(format!("content-length: {}\r\n\r\n{body}", body.len()).bytes());
    } else {
        wire.extend([b"Transfer-Encoding: Chunked\r\n\r\n".to_vec(), chunked(body.as_bytes(), random)].concat());
    }
    let body = format!("/{number}{body}");
    let head =
        format!("HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n\r\n", body.len());
    (wire, if method == "HEAD" { head } else { head + &body })
}

#[test]
fn pipelined_requests_are_the_same_however_they_are_cut_up() {
    for (seed, mut random) in seeds(300) {
        let (wires, replies): (Vec<_>, String) =
            (0..random.usize(1..6)).map(|number| request(number, &mut random)).unzip();
        let mut rig = Rig::new(limits());
        let mut client = rig.connect("");
        for piece in pieces(&wires.concat(), &mut random) {
            client.send(piece);
            rig.echo();
        }
        assert_eq!(client.text(), replies, "seed {seed}");
    }
}

fn http2(random: &mut Rng) -> Vec<u8> {
    let mut wire = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0".to_vec();
    let mut last = 1u32;
    for _ in 0..random.usize(..30) {
        let earlier = random.u32(..=last / 2) * 2 + 1;
        let (kind, flags, stream, payload): (u8, u8, u32, &[u8]) = match random.u8(..10) {
            // :method POST, :scheme http, :path /, :authority a
            0..4 => (1, 4 | random.u8(..2), (last, last += 2).0, b"\x83\x86\x84\x01\x01a"),
            4 if earlier < last => (0, random.u8(..2), earlier, &[7; 700]),
            5 if earlier < last => (3, 0, earlier, &[0, 0, 0, 8]),
            6 if earlier < last => (8, 0, earlier * random.u32(..2), &[0, 1, 0, 0]),
            7 => (4, 0, 0, random.choice([&[0, 4, 0, 0, 0, 0], &[0, 4, 0, 9, 0, 0]]).unwrap()),
            _ => (6, 0, 0, &[0; 8]),
        };
        wire.extend(
            [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat(),
        );
    }
    wire
}

fn act(server: &mut Server, id: Id, random: &mut Rng) {
    let data = vec![b'a'; random.choice([0, 5, 2000, 70_000]).unwrap()];
    let mut reply = if random.u8(..4) > 0 { ok() } else { Reply::of(random.choice([204, 304, 404]).unwrap()) };
    reply.length = random.choice([None, None, Some(5)]).unwrap();
    match random.u8(..16) {
        0 | 1 => _ = server.respond(id, &mut reply, &data),
        2 | 3 => _ = server.stream(id, &mut reply, random.choice([Streaming::Untimed, Streaming::Events]).unwrap()),
        4 => {
            _ = server.send_file(id, &mut reply, Path::new(random.choice(["Cargo.lock", "README.md", "src"]).unwrap()))
        }
        5 | 6 => _ = server.upgrade(id, &mut reply),
        7 | 8 => _ = (server.write(id, &data), server.has_room(id)),
        9 => _ = server.finish(id),
        10 => _ = server.read(id),
        11 if random.bool() => _ = server.receive(id),
        11 => server.await_message(id),
        12 => _ = (server.send(id, &data, true), server.broadcast(vec![id], &data, false)),
        13 => _ = server.close(id, 1000, b""),
        14 => server.fail(id, 500),
        _ => server.release(id),
    }
}

#[test]
fn nothing_panics_spins_or_is_left_behind() {
    for (seed, mut random) in seeds(600) {
        let few = Limits { max_concurrency: 3, max_queue: 2, max_long_lived: 2, max_body: 2000, ..limits() };
        let mut rig = Rig::new(Limits { max_buffered_hard: random.choice([3000, 100_000, 1 << 26]).unwrap(), ..few });
        let mut wires: Vec<_> = (0..3)
            .map(|_| match random.u8(..3) {
                0 => (0..4).flat_map(|number| request(number, &mut random).0).collect(),
                1 => [UPGRADE.as_bytes(), &frames(&mut random)].concat(),
                _ => http2(&mut random),
            })
            .collect();
        mutate(&mut wires[0], &mut random);
        let mut clients: Vec<_> = wires.iter().map(|wire| (rig.connect(""), &wire[..])).collect();
        let mut held = Vec::new();
        for _ in 0..60 {
            let which = random.usize(..3);
            match (random.u8(..100), clients.get_mut(which)) {
                (..40, Some((client, wire))) => _ = client.send(wire.split_off(..random.usize(..=wire.len())).unwrap()),
                (40..50, Some((client, _))) => _ = client.bytes(),
                (50, Some(_)) => _ = clients.remove(which),
                (51, _) => rig.server.drain(),
                (52, _) => rig.server.skip(random.u64(..4000) * SECOND),
                _ => {
                    if let Some(&id) = random.choice(&held) {
                        act(&mut rig.server, id, &mut random);
                    }
                }
            }
            rig.run(|server, event| {
                let (Event::Request(id) | Event::Ready(id) | Event::Gone(id) | Event::Timeout(id)) = event else {
                    return;
                };
                held.extend(matches!(event, Event::Request(_)).then_some(id));
                if random.bool() {
                    act(server, id, &mut random);
                }
            });
        }
        // The clients stay, and do no more: the timeouts alone must clear everything.
        for _ in 0..30 {
            for id in held.drain(..) {
                rig.server.release(id);
            }
            held.extend(rig.after(10_000 * SECOND).iter().filter_map(|event| match event {
                Event::Request(id) => Some(*id),
                _ => None,
            }));
        }
        assert_eq!(rig.server.counts(), Default::default(), "seed {seed}");
    }
}
