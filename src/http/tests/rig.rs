//! A server and its clients in one thread. On a Unix socket what is written has arrived, so no test has to wait.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::http::head::Version;
use crate::http::site::{Route, Router, Site};
use crate::http::timers::SECOND;
use crate::http::{
    Event, Front, Head, Id, Input, Limits, Micros, Options, Origin, Proxies, Reply, RequestView, Server,
};
use crate::sys::{descriptor, process};

pub const GET: &str = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
pub const UPGRADE: &str = "GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";

pub fn limits() -> Limits {
    Limits {
        max_connections: 100,
        max_concurrency: 100,
        max_queue: 100,
        max_long_lived: 100,
        max_streams: 10,
        max_target: 200,
        max_head: 1000,
        max_headers: 30,
        max_body: 1 << 20,
        max_message: 100_000,
        body_buffer: 1000,
        max_buffered: 1 << 20,
        max_buffered_hard: 1 << 26,
        max_backlog: 200_000,
        timeout: 3000 * SECOND,
        head_timeout: 1000 * SECOND,
        body_timeout: 2000 * SECOND,
        send_timeout: 4000 * SECOND,
        idle_timeout: 6000 * SECOND,
        ping_interval: 500 * SECOND,
        compress: true,
    }
}

pub fn ok() -> Reply {
    Reply::of(200)
}

fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("phasync-test-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// A temporary folder, whose `public` is a document root.
pub struct Root {
    pub top: PathBuf,
    pub site: Site,
}

impl Root {
    pub fn new() -> Self {
        let top = std::env::temp_dir().canonicalize().unwrap().join(unique_name());
        std::fs::create_dir_all(top.join("public")).unwrap();
        // Root's links are always followed, so root gives its own to nobody.
        let user = Some(process::effective_user()).filter(|&user| user != 0).unwrap_or(65534);
        let root = top.join("public").into_os_string().into_encoded_bytes();
        Self { top, site: Site { root, links: Vec::new(), runs_scripts: true, user } }
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.top).unwrap();
    }
}

pub fn visit(router: &mut Router, site: &Site, method: &str, target: &str) -> Route {
    let head = Head::build(method.as_bytes(), target.as_bytes(), Version::Http11, |lines| lines.extend(b"Host: a\r\n"));
    router.disk.forget();
    router.route(site, RequestView { head: &head, origin: &Origin::default(), client: [0; 16] })
}

pub struct Rig {
    pub server: Server,
    listener: UnixListener,
}

pub struct Client {
    pub socket: UnixStream,
    pub is_closed: bool,
}

impl Client {
    /// How much the socket took.
    pub fn send(&mut self, data: impl AsRef<[u8]>) -> usize {
        self.socket.write(data.as_ref()).unwrap_or(0)
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.is_closed = !self.socket.read_to_end(&mut bytes).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        bytes
    }

    /// Without the Date lines.
    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(&self.bytes())
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("Date: "))
            .collect()
    }
}

impl Rig {
    pub fn new(limits: Limits) -> Self {
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(unique_name()).unwrap()).unwrap();
        listener.set_nonblocking(true).unwrap();
        let server =
            Server::new(Options { limits, proxies: Proxies::default(), tls: None, log: None, front: Front::default() })
                .unwrap();
        Self { server, listener }
    }

    pub fn connect(&mut self, data: impl AsRef<[u8]>) -> Client {
        let socket = UnixStream::connect_addr(&self.listener.local_addr().unwrap()).unwrap();
        socket.set_nonblocking(true).unwrap();
        assert_eq!(self.server.accept(self.listener.as_raw_fd(), 8, false).unwrap(), 1);
        let mut client = Client { socket, is_closed: false };
        client.send(data);
        client
    }

    /// Takes turns for as long as the server's descriptor asks for them.
    pub fn run(&mut self, mut host: impl FnMut(&mut Server, Event)) {
        for _ in 0..100_000 {
            if !descriptor::is_ready(self.server.as_raw_fd(), libc::POLLIN) {
                return;
            }
            self.turn(&mut host);
        }
        panic!("the server does not come to rest");
    }

    fn turn(&mut self, host: &mut impl FnMut(&mut Server, Event)) {
        self.server.begin_turn();
        while let Some(event) = self.server.next() {
            host(&mut self.server, event);
        }
    }

    pub fn events(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        self.run(|_, event| events.push(event));
        events
    }

    /// The events of that much later.
    pub fn after(&mut self, time: Micros) -> Vec<Event> {
        let mut events = self.events();
        self.server.skip(time);
        self.turn(&mut |_, event| events.push(event));
        [events, self.events()].concat()
    }

    pub fn request(&mut self) -> Id {
        match self.events()[..] {
            [Event::Request(id)] => id,
            ref events => panic!("{events:?} is not one request"),
        }
    }

    /// Answers each request with its target and what has come of its body.
    pub fn echo(&mut self) {
        self.run(|server, event| {
            let Event::Request(id) = event else { return };
            let mut body = server.request(id).unwrap().head.target().to_vec();
            if let Input::Data(data) = server.read(id) {
                body.extend_from_slice(&data);
            }
            _ = server.respond(id, &mut ok(), &body);
            server.release(id);
        });
    }
}
