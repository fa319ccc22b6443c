//! A process of the pool: reads a request from its worker, has PHP run it, and sends back what that writes.

use std::cell::RefCell;
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::net::Shutdown;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustc_hash::FxHashMap;
use rustix::net::{RecvFlags, recv};

use super::raw::{self, Server, Variable};
use super::wire::{self, Request};
use crate::engine::Php;
use crate::runtime::state;
use crate::sapi::{Head, config};
use crate::sys::fork;

/// How long a process waits for a request, like PHP-FPM's `pm.process_idle_timeout`.
const IDLE: Duration = Duration::from_secs(10);

/// The most of a body that one message has.
const PIECE: usize = 64 << 10;

struct Exchange {
    socket: UnixStream,
    /// A page's own fork has another depth, and must not speak for the page.
    depth: u32,
    body: Box<dyn Read>,
    /// The message with the headers, until it is sent. The next is made after it.
    message: Vec<u8>,
    data: Vec<u8>,
    is_finished: bool,
    is_aborted: bool,
}

state! {
    #[until(ProcessEnd)]
    static EXCHANGE: RefCell<Option<Exchange>> = RefCell::new(None);
}

pub fn serve(php: &mut Php, socket: UnixStream) -> ! {
    let depth = fork::depth();
    let environment: FxHashMap<_, _> = std::env::vars_os().map(|it| (it.0.into_vec(), it.1.into_vec())).collect();
    if let Ok(reader) = socket.try_clone() {
        _ = socket.set_read_timeout(Some(IDLE));
        let (body, message, data) = (Box::new(io::empty()), Vec::new(), Vec::new());
        let exchange = Exchange { socket, depth, body, message, data, is_finished: false, is_aborted: false };
        EXCHANGE.replace(php, Some(exchange));
        let mut reader = BufReader::new(Idling(reader));
        while let Ok(payload) = wire::receive(&mut reader) {
            let is_fit = Request::parse(&payload).is_some_and(|request| run(php, &request, &environment));
            if !is_fit || fork::depth() != depth {
                break;
            }
        }
    }
    raw::exit(php, fork::depth() == depth)
}

/// Refuses further requests once it has waited for `IDLE`. One that the worker has written by then is still read, and a
/// later write fails, so none is lost.
struct Idling(UnixStream);

impl Read for Idling {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.0.shutdown(Shutdown::Read)?;
                self.0.read(buffer)
            }
            result => result,
        }
    }
}

/// Returns whether the process can take another request.
fn run(php: &mut Php, request: &Request, environment: &FxHashMap<Vec<u8>, Vec<u8>>) -> bool {
    fn strings(text: &[u8]) -> impl Iterator<Item = &CStr> {
        text.split_inclusive(|byte| *byte == 0).filter_map(|one| CStr::from_bytes_with_nul(one).ok())
    }
    let body: Box<dyn Read> = match request.file {
        [] => Box::new(Cursor::new(request.body.to_vec())),
        path => match File::open(OsStr::from_bytes(path)) {
            Ok(file) => Box::new(file),
            Err(error) => {
                Pages::log(php, format!("Cannot read the request's body: {error}").as_bytes());
                return false;
            }
        },
    };
    with_exchange(php, |exchange| {
        (exchange.body, exchange.is_finished, exchange.is_aborted) = (body, false, false);
    });
    let (mut variables, mut settings) = (Vec::new(), c"");
    for (name, value) in strings(request.names).zip(strings(request.values)) {
        if name.to_bytes() == config::PHP_VALUE.as_bytes() {
            settings = value;
        } else {
            let is_inherited = environment.get(name.to_bytes()).is_some_and(|own| own == value.to_bytes());
            variables.push(Variable { name, value, is_inherited });
        }
    }
    let has_started = raw::run_request(php, &variables, settings.to_bytes());
    has_started
        && with_exchange(php, |exchange| {
            exchange.body = Box::new(io::empty());
            exchange.send(wire::END)
        })
}

/// Gives the default in a page's own fork.
fn with_exchange<T: Default>(php: &Php, action: impl FnOnce(&mut Exchange) -> T) -> T {
    EXCHANGE.borrow_mut(php).as_mut().filter(|it| it.depth == fork::depth()).map(action).unwrap_or_default()
}

impl Exchange {
    /// Sends all that is pending. It blocks while the client is behind. Returns false if the worker has gone.
    fn send(&mut self, kind: u8) -> bool {
        wire::add(&mut self.message, kind, &[&self.data]);
        let is_sent = self.socket.write_all(&self.message).is_ok();
        self.message.clear();
        self.data.clear();
        is_sent
    }

    /// Returns false once the client has left.
    fn send_part(&mut self) -> bool {
        let has_news = |socket| recv(socket, &mut [0u8], RecvFlags::DONTWAIT).is_ok_and(|(count, _)| count > 0);
        self.is_aborted = self.is_aborted || !self.send(wire::DATA) || has_news(&self.socket);
        !self.is_aborted
    }
}

pub struct Pages;

impl Server for Pages {
    fn configure(php: &mut Php, script: &[u8], root: &[u8], host: &[u8], settings: &[u8]) {
        config::apply(php, script, root, host, settings);
    }

    fn read(php: &Php, buffer: &mut [u8]) -> usize {
        let room = buffer.len() as u64;
        with_exchange(php, |it| io::copy(&mut it.body.by_ref().take(room), &mut &mut *buffer).unwrap_or(0) as usize)
    }

    fn send_head(php: &Php, head: Head) {
        let parts = [&(head.status as i32).to_be_bytes(), &head.status_line[..], b"\n", &head.lines];
        with_exchange(php, |exchange| wire::add(&mut exchange.message, wire::HEADERS, &parts));
    }

    fn write(php: &Php, mut data: &[u8]) -> bool {
        let is_gone = with_exchange(php, |exchange| {
            while !data.is_empty() && !exchange.is_finished && !exchange.is_aborted {
                let (piece, rest) = data.split_at(data.len().min(PIECE - exchange.data.len()));
                exchange.data.extend_from_slice(piece);
                data = rest;
                if exchange.data.len() == PIECE {
                    exchange.send_part();
                }
            }
            exchange.is_aborted
        });
        !is_gone
    }

    fn flush(php: &Php) -> bool {
        let has_pending = |it: &Exchange| !it.data.is_empty() || !it.message.is_empty();
        !with_exchange(php, |exchange| has_pending(exchange) && !exchange.send_part())
    }

    fn finish(php: &Php) -> bool {
        with_exchange(php, |exchange| {
            !std::mem::replace(&mut exchange.is_finished, true) && exchange.send(wire::FINISH)
        })
    }

    fn log(php: &Php, message: &[u8]) {
        if !with_exchange(php, |exchange| wire::send(&exchange.socket, wire::LOG, message).is_ok()) {
            _ = io::stderr().write_all(&[message, b"\n"].concat());
        }
    }
}
