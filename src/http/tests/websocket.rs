//! The life of a WebSocket: pings, the order of a close, and broadcasts.

use super::rig::{Client, Rig, UPGRADE, limits, ok};
use crate::http::timers::SECOND;
use crate::http::{Begun, Event, Id, Input};

fn open(rig: &mut Rig) -> (Client, Id) {
    let mut client = rig.connect(UPGRADE);
    let id = rig.request();
    assert_eq!(rig.server.upgrade(id, &mut ok()), Ok(Begun::Open));
    // The example of RFC 6455.
    assert!(client.text().contains("Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
    (client, id)
}

#[test]
fn a_peer_that_does_not_answer_a_ping_is_gone() {
    let mut rig = Rig::new(limits());
    let (mut client, id) = open(&mut rig);
    assert_eq!((rig.after(510 * SECOND), client.bytes()), (vec![], vec![0x89, 0]));
    client.send([0x8a, 0x80, 0, 0, 0, 0]);
    assert_eq!((rig.after(510 * SECOND), client.bytes()), (vec![], vec![0x89, 0]));
    assert_eq!(rig.after(510 * SECOND), [Event::Gone(id)]);
    assert_eq!(rig.server.close_code(id), Some(1006));
}

#[test]
fn a_message_just_before_a_close_can_be_answered() {
    let mut rig = Rig::new(limits());
    let (mut client, id) = open(&mut rig);
    client.send([0x81, 0x81, 0, 0, 0, 0, b'a', 0x88, 0x82, 0, 0, 0, 0, 0x0f, 0xa0]);
    rig.events();
    assert!(matches!(rig.server.receive(id), Input::Data(message) if message.data == b"a"));
    rig.server.send(id, b"b", false).unwrap();
    assert!(matches!(rig.server.receive(id), Input::Wait));
    assert_eq!(rig.events(), [Event::Gone(id)]);
    assert_eq!(client.bytes(), [0x81, 1, b'b', 0x88, 2, 0x0f, 0xa0]);
    assert_eq!(rig.server.close_code(id), Some(4000));
}

#[test]
fn a_broadcast_drops_the_client_that_does_not_read_and_no_other() {
    let mut rig = Rig::new(limits());
    let ((mut reader, reader_id), (_idler, idler_id)) = (open(&mut rig), open(&mut rig));
    let mut events = Vec::new();
    for round in 0..200u8 {
        for _ in 0..100 {
            rig.server.broadcast(vec![idler_id, reader_id], &[round; 100], true);
        }
        events.extend(rig.events());
        assert_eq!(reader.bytes(), [&[0x82, 100][..], &[round; 100]].concat().repeat(100));
    }
    assert_eq!(events, [Event::Gone(idler_id)]);
}
