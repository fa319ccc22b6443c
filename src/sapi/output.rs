//! Takes what a page writes, and hands it to the library: at the end, at a flush, or when there is much of it.

use ext_php_rs::types::Zval;

use super::raw::request;
use super::raw::server::{Head, Server};
use super::record::{self, Request, Site};
use super::{command, config, page, stopping};
use crate::engine::data::string;
use crate::engine::frame::Frame;
use crate::engine::{Php, code, exception, fiber, stream, value};
use crate::hooks;
use crate::http::Reply;

const BUFFER: usize = 64 << 10;

pub struct Pages;

impl Server for Pages {
    fn activate(php: &mut Php) {
        match record::current(php).and_then(|request| request.site.take()) {
            Some(Site { script, root, host, values }) => config::apply(php, &script, &root, &host, &values),
            None => command::bind_page(php),
        }
    }

    fn write(php: &mut Php, data: &[u8]) {
        let Some(request) = record::current(php) else { return };
        // readfile() writes all of a file that it has mapped. Any other's data may not outlast a wait.
        let is_mapped = |php: &mut Php| Frame::with_current(php, |_, top| top.name() == b"readfile") == Some(true);
        let is_in_pieces = data.len() > BUFFER && !request::is_buffering(php) && is_mapped(php);
        for piece in data.chunks(if is_in_pieces { BUFFER } else { usize::MAX }) {
            let mut output = request.output.borrow_mut();
            if output.is_closed {
                return;
            }
            output.pending.extend(piece);
            let is_full = output.pending.len() >= BUFFER;
            drop(output);
            if is_full {
                send(php, &request);
            }
        }
    }

    fn flush(php: &mut Php) {
        request::send_headers(php);
        if let Some(request) = record::current(php) {
            send(php, &request);
        }
    }

    fn read(php: &mut Php, buffer: &mut [u8]) -> usize {
        let Some(request) = record::current(php) else { return 0 };
        let (source, offset) = (&request.body.source, &request.body.offset);
        let Some(text) = source.bytes() else { return stream::read_file(php, source, buffer) };
        let rest = &text[offset.get()..];
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        offset.set(offset.get() + count);
        count
    }

    fn log(php: &mut Php, message: &[u8]) {
        let Some(request) = record::current(php) else { return };
        request.output.borrow_mut().unlogged.push(message.into());
        write_log(php, &request);
    }

    fn send_head(php: &Php, head: Head) {
        if let Some(request) = record::current(php) {
            request.output.borrow_mut().head = Some(head);
        }
    }
}

/// The status, the header lines, the reason, and the length that it declares or -1.
pub fn describe(php: &Php, head: &Head) -> Zval {
    let (mut status, mut length, mut lines) = (head.status, -1, Vec::new());
    let mut reason = head.status_line.splitn(3, |byte| *byte == b' ').nth(2).unwrap_or_default();
    let number = |text: &[u8]| str::from_utf8(text).ok()?.parse::<i64>().ok();
    // http_response_code() leaves the line of an earlier status, and PHP-FPM sends that.
    status = head.status_line.split(|byte| *byte == b' ').nth(1).and_then(number).unwrap_or(status);
    for line in head.lines.split(|byte| *byte == b'\n') {
        let Some((name, value)) = memchr::memchr(b':', line).map(|at| (&line[..at], line[at + 1..].trim_ascii()))
        else {
            continue;
        };
        if name.eq_ignore_ascii_case(b"status") {
            let (code, words) = value.split_at(value.len().min(3));
            (status, reason) = (number(code).unwrap_or(0), words.trim_ascii());
        } else if Reply::takes(name, value) {
            if name.eq_ignore_ascii_case(b"content-length") {
                length = number(value).unwrap_or(length);
            }
            lines.push(line);
        }
    }
    // PHP gives this reply its default type too, and nginx and Apache leave that out.
    if status == 204 {
        lines.retain(|line| !line.get(..13).is_some_and(|name| name.eq_ignore_ascii_case(b"content-type:")));
    }
    let lines: Vec<_> = lines.into_iter().map(|line| string(php, [line])).collect();
    let reason = if Reply::takes(b"reason", reason) { reason } else { b"" };
    value::list(
        [value::int(status), value::list(lines.into_iter()), string(php, [reason]), value::int(length)].into_iter(),
    )
}

/// What the library has yet to get: a head or null, and so much of the body at most.
pub fn take(php: &Php, request: &Request, most: usize) -> [Zval; 2] {
    let mut output = request.output.borrow_mut();
    let count = output.pending.len().min(most);
    let piece = output.pending.make_contiguous()[..count].to_vec();
    // PHP may run out of memory here, and jump.
    drop(output);
    let piece = string(php, [&piece]);
    let mut output = request.output.borrow_mut();
    output.pending.drain(..count);
    let head = output.head.take();
    drop(output);
    [head.map_or_else(Zval::new, |head| describe(php, &head)), piece]
}

pub fn write_log(php: &mut Php, request: &Request) {
    if request.can_call_page() {
        write_log_now(php, request);
    }
}

pub fn write_log_now(php: &mut Php, request: &Request) {
    let messages = std::mem::take(&mut request.output.borrow_mut().unlogged);
    for message in messages {
        // PHP drops what is logged meanwhile, by any request.
        let log = |php: &mut Php| page::log(php, request, &message);
        exception::aside(php, |php| fiber::without_switches(php, log));
    }
}

/// In pieces, so that no copy of a long text counts against the request's memory.
fn send(php: &mut Php, request: &Request) {
    let can_call = |php: &Php| exception::check().is_ok() && !code::is_compiling(php) && request.can_call_page();
    while can_call(php) && !request.output.borrow().is_closed {
        send_piece(php, request);
        if request.output.borrow().pending.is_empty() {
            return;
        }
    }
}

fn send_piece(php: &mut Php, request: &Request) {
    let Ok(is_behind) = page::send(php, request, take(php, request, BUFFER)) else { return };
    let mut is_gone = is_behind.is_none();
    if is_behind == Some(true) {
        hooks::wait_in_output(php, |php| page::wait(php, request).map(|is_open| is_gone = !is_open));
    }
    if is_gone {
        request.output.borrow_mut().is_closed = true;
        if request::note_abort(php) && exception::check().is_ok() {
            stopping::exit(php, request);
        }
    }
}
