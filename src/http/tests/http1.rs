//! Framing, timeouts and admission over HTTP/1.

use std::net::Shutdown;
use std::time::Instant;

use super::rig::{GET, Rig, limits, ok};
use crate::http::fields::Fields;
use crate::http::origin::{self, Address, Origin};
use crate::http::timers::{NEVER, SECOND};
use crate::http::{Begun, Event, Failed, Input, Invalid, Limits, Proxies, Reply, Streaming};

const TYPE: &str = "Content-Type: text/plain; charset=utf-8\r\n";

#[test]
fn what_could_be_framed_in_two_ways_is_refused_and_nothing_after_it_is_a_request() {
    let post = |rest: &str| format!("POST / HTTP/1.1\r\nHost: a\r\n{rest}");
    let chunks = |body: &str| post(&format!("Transfer-Encoding: chunked\r\n\r\n{body}"));
    for (request, status) in [
        ("GET / HTTP/1.1\r\n\r\n".into(), 400),
        ("GET / HTTP/1.1\r\nHost: a/b\r\n\r\n".into(), 400),
        ("GET x HTTP/1.1\r\nHost: a\r\n\r\n".into(), 400),
        ("GET http://u@a/ HTTP/1.1\r\nHost: a\r\n\r\n".into(), 400),
        ("\rGET / HTTP/1.1\r\nHost: a\r\n\r\n".into(), 400),
        ("CONNECT a:80 HTTP/1.1\r\nHost: a\r\n\r\n".into(), 501),
        ("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n".into(), 400),
        (format!("GET /{} HTTP/1.1\r\nHost: a\r\n\r\n", "a".repeat(200)), 414),
        (format!("GET /{}", "a".repeat(2000)), 414),
        (post(&"A: b\r\n".repeat(31)), 431),
        (post(&format!("A: {}", "b".repeat(1000))), 431),
        (post("Content-Length: 1, 1\r\n\r\na"), 400),
        (post("Content-Length: 0x1\r\n\r\na"), 400),
        (post("Content-Length:\r\n\r\n"), 400),
        (post("Content-Length: 18446744073709551617\r\n\r\na"), 413),
        (post("Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"), 501),
        (post("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"), 400),
        (post("Expect: more\r\n\r\n"), 417),
        (chunks("1\na\r\n0\r\n\r\n"), 400),
        (chunks("1;x\ny\r\na\r\n0\r\n\r\n"), 400),
        (chunks("1\r\nab\r\n0\r\n\r\n"), 400),
        (chunks("1 1\r\na\r\n0\r\n\r\n"), 400),
        (chunks("\r\n\r\n"), 400),
        (chunks("10000000000000001\r\na\r\n0\r\n\r\n"), 400),
        (chunks("100001\r\n"), 413),
        (chunks(&"0".repeat(20_000)), 400),
        (chunks(&format!("0\r\n{}", "A: b\r\n".repeat(5000))), 400),
    ] {
        let mut rig = Rig::new(limits());
        let mut client = rig.connect(request.clone() + GET);
        assert_eq!(rig.events(), [], "{request}");
        let reply = client.text();
        assert!(reply.starts_with(&format!("HTTP/1.1 {status} ")), "{request}: {reply}");
        assert!(client.is_closed && reply.matches("HTTP/1.1").count() == 1, "{request}: {reply}");
    }
}

#[test]
fn the_replies_to_one_read_go_out_together() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect("");
    // A pause of this thread sends a batch early, so the best of many runs is judged.
    let is_together = (0..1000).any(|_| {
        client.send(GET.repeat(4));
        let mut early = String::new();
        rig.run(|server, event| {
            let Event::Request(id) = event else { return };
            early += &client.text();
            server.respond(id, &mut ok(), b"a").unwrap();
            server.release(id);
        });
        assert_eq!((early.clone() + &client.text()).matches("200 OK").count(), 4);
        early.is_empty()
    });
    assert!(is_together);
}

#[test]
fn a_reply_goes_out_while_the_host_is_held_up_by_the_next_request() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect(GET.repeat(2));
    let (start, mut count, mut first) = (Instant::now(), 0, String::new());
    rig.run(|server, event| {
        let Event::Request(id) = event else { return };
        count += 1;
        while count == 2 && first.is_empty() && start.elapsed().as_secs() < 60 {
            std::thread::yield_now();
            first = client.text();
        }
        server.respond(id, &mut ok(), count.to_string().as_bytes()).unwrap();
        server.release(id);
    });
    let reply = |body| format!("HTTP/1.1 200 OK\r\n{TYPE}Content-Length: 1\r\n\r\n{body}");
    assert_eq!((first, client.text()), (reply(1), reply(2)));
}

#[test]
fn a_server_that_is_dropped_sends_its_batch_and_closes() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect(GET.repeat(2));
    let id = rig.request();
    rig.server.respond(id, &mut ok(), b"first").unwrap();
    drop(rig);
    assert!(client.text().ends_with("first") && client.is_closed);
}

#[test]
fn a_stream_of_short_pieces_is_joined_and_goes_out_at_the_next_turn() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect("");
    let is_joined = (0..1000).any(|_| {
        client.send(GET);
        let id = rig.request();
        let mut reply = ok();
        reply.length = Some(100);
        rig.server.stream(id, &mut reply, Streaming::Untimed).unwrap();
        for _ in 0..100 {
            rig.server.write(id, b"~").unwrap();
        }
        let early = client.text().matches('~').count();
        rig.events();
        assert_eq!(early + client.text().matches('~').count(), 100);
        rig.server.finish(id).unwrap();
        rig.server.release(id);
        early < 100
    });
    assert!(is_joined);
}

#[test]
fn an_idle_connection_holds_no_buffer_and_ends_at_its_timeout() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect("\r\nGET http://b?q HTTP/1.1\r\nHo");
    rig.echo();
    client.send("st: a\r\n\r\n");
    rig.echo();
    assert_eq!(client.text(), format!("HTTP/1.1 200 OK\r\n{TYPE}Content-Length: 3\r\n\r\n/?q"));
    assert_eq!(rig.server.counts().buffered, 0);
    rig.after(5900 * SECOND);
    assert_eq!(rig.server.counts().connections, 1);
    rig.after(200 * SECOND);
    assert_eq!((client.text().as_str(), client.is_closed), ("", true));
}

#[test]
fn a_byte_now_and_then_keeps_neither_a_head_nor_a_body_alive() {
    for (start, steps) in
        [("GET / HTTP/1.1\r\nA: ", 4), ("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n", 7)]
    {
        let mut rig = Rig::new(limits());
        let mut client = rig.connect(start);
        for _ in 0..steps {
            assert_eq!(client.text(), "");
            client.send("a");
            assert_eq!(rig.after(300 * SECOND), []);
        }
        assert!(client.text().starts_with("HTTP/1.1 408 "));
    }
}

#[test]
fn a_request_that_came_while_the_server_was_busy_does_not_time_out() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect("");
    rig.events();
    client.send(GET);
    rig.server.skip(5000 * SECOND);
    rig.request();
}

#[test]
fn a_long_body_is_read_no_faster_than_the_host_takes_it() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n");
    let mut left = 1_000_000 - client.send(vec![7; 1_000_000]);
    let id = rig.request();
    let mut total = 0;
    loop {
        left -= client.send(vec![7; left]);
        rig.events();
        match rig.server.read(id) {
            Input::Data(data) if data.len() < 70_000 => total += data.len(),
            Input::End => break,
            _ => panic!("the body has stopped at {total}"),
        }
    }
    assert_eq!(total, 1_000_000);
}

#[test]
fn a_host_that_takes_no_turn_can_ask_whether_it_is_overdue() {
    let is_overdue_after = |rig: &mut Rig, id, seconds| {
        rig.server.skip(seconds * SECOND);
        rig.server.is_overdue(id)
    };
    for streaming in [None, Some(Streaming::Untimed), Some(Streaming::Events)] {
        let mut rig = Rig::new(limits());
        let _client = rig.connect(GET);
        let id = rig.request();
        if let Some(how) = streaming {
            rig.server.stream(id, &mut ok(), how).unwrap();
            rig.server.write(id, &[7; 1 << 20]).unwrap();
            assert!(!is_overdue_after(&mut rig, id, 9000));
            rig.server.finish(id).unwrap();
        }
        assert!(!is_overdue_after(&mut rig, id, 2500));
        assert!(is_overdue_after(&mut rig, id, 600));
    }
}

#[test]
fn a_writer_waits_for_its_reader_and_one_who_never_reads_is_dropped() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect(GET);
    let id = rig.request();
    assert_eq!(rig.server.stream(id, &mut ok(), Streaming::Untimed), Ok(Begun::Open));
    let fill = |rig: &mut Rig| {
        while rig.server.has_room(id).unwrap() || rig.events() == [Event::Ready(id)] {
            rig.server.write(id, &[7; 10_000]).unwrap();
        }
        assert!(rig.server.counts().buffered < 300_000);
    };
    fill(&mut rig);
    assert_eq!(rig.after(3900 * SECOND), []);
    client.bytes();
    assert_eq!(rig.events(), [Event::Ready(id)]);
    fill(&mut rig);
    assert_eq!(rig.after(3900 * SECOND), []);
    assert_eq!(rig.after(200 * SECOND), [Event::Gone(id)]);
    assert_eq!((rig.server.write(id, b"a"), rig.server.counts().buffered), (Err(Failed::Gone), 0));
}

#[test]
fn a_stream_of_another_length_than_it_declared_is_cut() {
    for (pieces, body) in [(&["ab", "cd"][..], "ab"), (&["ab"], "ab")] {
        let mut rig = Rig::new(limits());
        let mut client = rig.connect(GET.repeat(2));
        let id = rig.request();
        let mut reply = ok();
        reply.add(b"content-length", b"3").unwrap();
        rig.server.stream(id, &mut reply, Streaming::Untimed).unwrap();
        let written = pieces.iter().try_for_each(|piece| rig.server.write(id, piece.as_bytes()));
        assert_eq!(written.and_then(|()| rig.server.finish(id)), Err(Failed::WrongLength));
        assert_eq!(rig.events(), []);
        assert_eq!(client.text(), format!("HTTP/1.1 200 OK\r\n{TYPE}Content-Length: 3\r\n\r\n{body}"));
        assert!(client.is_closed);
    }
}

#[test]
fn a_host_that_outlives_its_event_stream_times_out_with_pings_or_without() {
    for ping_interval in [500 * SECOND, NEVER] {
        let mut rig = Rig::new(Limits { ping_interval, ..limits() });
        let client = rig.connect(GET);
        let id = rig.request();
        rig.server.stream(id, &mut ok(), Streaming::Events).unwrap();
        drop(client);
        assert_eq!(rig.events(), [Event::Gone(id)]);
        assert_eq!(rig.after(3001 * SECOND), [Event::Timeout(id)]);
    }
}

#[test]
fn a_half_closed_client_gets_its_whole_reply_after_the_probe() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect(GET);
    client.socket.shutdown(Shutdown::Write).unwrap();
    let id = rig.request();
    assert_eq!(rig.after(SECOND), []);
    assert_eq!(client.text(), "H");
    rig.server.respond(id, &mut Reply::of(204), b"dropped").unwrap();
    rig.events();
    assert_eq!((client.text().as_str(), client.is_closed), ("TTP/1.1 204 No Content\r\n\r\n", true));
}

#[test]
fn requests_wait_for_a_place_up_to_a_bound_and_a_time() {
    let mut rig = Rig::new(Limits { max_concurrency: 1, max_queue: 2, ..limits() });
    let mut clients: Vec<_> = (0..4).map(|_| rig.connect(GET)).collect();
    let first = rig.request();
    assert!(clients[3].text().starts_with("HTTP/1.1 503 "));
    rig.after(100 * SECOND);
    rig.server.release(first);
    let second = rig.request();
    assert_eq!(rig.after(2950 * SECOND), []);
    assert_eq!(rig.after(100 * SECOND), [Event::Timeout(second)]);
    let statuses: Vec<_> = clients[..3].iter_mut().map(|client| client.text()[9..12].to_owned()).collect();
    assert_eq!(statuses, ["500", "504", "503"]);
    assert_eq!(rig.server.respond(second, &mut ok(), b"late"), Err(Failed::Gone));
}

#[test]
fn an_id_that_has_ended_does_not_reach_the_next_request() {
    let mut rig = Rig::new(limits());
    let mut client = rig.connect(GET.repeat(2));
    let first = rig.request();
    rig.server.release(first);
    rig.request();
    assert_eq!(rig.server.respond(first, &mut ok(), b"late"), Err(Failed::Gone));
    assert!(!client.text().contains("late"));
}

#[test]
fn a_reply_takes_no_header_that_would_break_its_head() {
    let mut reply = ok();
    assert_eq!(reply.add(b"A", b"b\r\nC: d"), Err(Invalid::Value));
    assert_eq!(reply.add(b"A", b"b\n"), Err(Invalid::Value));
    assert_eq!(reply.add(b"A: b", b"c"), Err(Invalid::Name));
    assert_eq!(reply.add(b"Content-Length", b"-1"), Err(Invalid::Length));
    assert_eq!(reply.add(b"Transfer-Encoding", b"chunked"), Ok(()));
    assert_eq!(reply.fields().0, b"");
    assert_eq!(reply.start(200, b"OK\r\n"), Err(Invalid::Reason));
    assert_eq!(reply.start(65_736, b""), Err(Invalid::Status));
}

#[test]
fn the_client_is_the_last_hop_that_is_no_trusted_proxy() {
    let mut proxies = Proxies::default();
    assert!(proxies.add("10.0.0.0/8") && proxies.add("::1") && !proxies.add("10.0.0.0/33") && !proxies.add("any"));
    for (peer, lines, client) in [
        ("192.0.2.1:1", "X-Forwarded-For: 192.0.2.2\r\n", "192.0.2.1"),
        ("10.0.0.1:1", "X-Forwarded-For: 192.0.2.9, 192.0.2.2, 10.0.0.2\r\n", "192.0.2.2"),
        ("[::1]:1", "x-forwarded-for: 192.0.2.9\r\nX-Forwarded-For: [2001:db8::1]:80\r\n", "2001:db8::1"),
        ("[::ffff:10.0.0.1]:1", "X-Forwarded-For: 192.0.2.9, unknown, 10.0.0.2\r\n", "10.0.0.2"),
        ("10.0.0.1:1", "X_Forwarded_For: 192.0.2.9\r\n", "10.0.0.1"),
    ] {
        let peer = Address::of(peer.parse().ok());
        let origin = Origin { peer, local: peer, tls: false, proxied: proxies.trust(peer.ip) };
        assert_eq!(origin::ip(proxies.client(&origin, Fields(lines.as_bytes()))).unwrap().to_string(), client);
    }
}
