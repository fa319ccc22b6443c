//! The head of an HTTP/1 request. Whatever two parsers could frame differently is refused.

use std::mem::MaybeUninit;

use httparse::{Header, Request, Status};

use super::body::Body;
use crate::http::error::Error;
use crate::http::fields::{self, is};
use crate::http::head::{self, Head, Version};
use crate::http::limits::Limits;

pub struct Parsed {
    pub head: Head,
    /// The number of bytes that the head took of the input.
    pub length: usize,
    pub directives: Result<Directives, Error>,
}

/// What the head asks of the connection.
pub struct Directives {
    pub body: Body,
    pub keep_alive: bool,
    pub expects_continue: bool,
}

/// Returns None until the head is whole. `input` starts with no empty line.
pub fn parse(input: &[u8], limits: &Limits) -> Result<Option<Parsed>, Error> {
    // Few, since this may run on a stack that then stays resident for as long as a WebSocket is open.
    const USUAL: usize = 24;
    let mut few = [const { MaybeUninit::uninit() }; USUAL];
    match parse_into(&mut few[..USUAL.min(limits.max_headers)], input, limits) {
        Err(Error::TooManyHeaders) => {
            parse_into(&mut Box::new_uninit_slice(limits.max_headers.min(input.len())), input, limits)
        }
        result => result,
    }
}

fn parse_into<'a>(
    room: &mut [MaybeUninit<Header<'a>>],
    input: &'a [u8],
    limits: &Limits,
) -> Result<Option<Parsed>, Error> {
    let input = &input[..input.len().min(limits.max_head)];
    let mut request = Request::new(&mut []);
    let length = match request.parse_with_uninit_headers(input, room) {
        Ok(Status::Complete(length)) => length,
        Ok(Status::Partial) => {
            let target =
                request.path.map_or(input.len().saturating_sub(request.method.map_or(0, str::len) + 1), str::len);
            let full = input.len() == limits.max_head;
            return match () {
                () if target > limits.max_target || (full && request.path.is_none()) => Err(Error::TargetTooLong),
                () if full => Err(Error::HeadTooLarge),
                () => Ok(None),
            };
        }
        Err(httparse::Error::TooManyHeaders) => return Err(Error::TooManyHeaders),
        Err(httparse::Error::HeaderName | httparse::Error::HeaderValue) => return Err(Error::InvalidHeader),
        Err(_) => return Err(Error::InvalidRequestLine),
    };
    let (method, target) = (request.method.unwrap_or("").as_bytes(), request.path.unwrap_or("").as_bytes());
    let version = if request.version == Some(0) { Version::Http10 } else { Version::Http11 };
    let head = absolute(method, target, version, request.headers)
        .unwrap_or_else(|| Head::from_text(&input[..length], method.len(), target.len(), version));
    let directives = head.check_target(limits.max_target).and_then(|()| directives(request.headers, version, limits));
    Ok(Some(Parsed { head, length, directives }))
}

/// The head for a target such as `http://host/path`, whose host replaces the Host header.
fn absolute(method: &[u8], target: &[u8], version: Version, headers: &[Header]) -> Option<Head> {
    if target.starts_with(b"/") {
        return None;
    }
    let (scheme, rest) = target.split_at(memchr::memmem::find(target, b"://")?);
    let rest = &rest[3..];
    let (host, path) = rest.split_at(memchr::memchr2(b'/', b'?', rest).unwrap_or(rest.len()));
    let path = [if path.starts_with(b"/") { &b""[..] } else { b"/" }, path].concat();
    ((is(scheme, "http") || is(scheme, "https")) && head::is_host(host)).then(|| {
        Head::build(method, &path, version, |lines| {
            fields::append(lines, b"Host", host);
            for header in headers.iter().filter(|header| !is(header.name.as_bytes(), "host")) {
                fields::append(lines, header.name.as_bytes(), header.value);
            }
        })
    })
}

fn directives(headers: &[Header], version: Version, limits: &Limits) -> Result<Directives, Error> {
    let (mut host, mut length, mut coding, mut expect) = (None, None, None, None);
    let (mut close, mut keep_alive) = (false, version == Version::Http11);
    for &Header { name, value } in headers {
        let single = match name.as_bytes() {
            name if is(name, "host") => &mut host,
            name if is(name, "content-length") => &mut length,
            name if is(name, "transfer-encoding") => &mut coding,
            name if is(name, "expect") => &mut expect,
            name if is(name, "connection") => {
                close |= fields::items(value).any(|item| is(item, "close"));
                keep_alive |= fields::items(value).any(|item| is(item, "keep-alive"));
                continue;
            }
            _ => continue,
        };
        if single.replace(value).is_some() {
            return Err(Error::DuplicateHeader);
        }
    }
    if !host.map_or(version == Version::Http10, head::is_host) {
        return Err(Error::InvalidHost);
    }
    let body = match (length, coding) {
        (None, None) => Body::Sized(0),
        (Some(length), None) => match fields::number(length).ok_or(Error::InvalidContentLength)? {
            length if length > limits.max_body => return Err(Error::BodyTooLarge),
            length => Body::Sized(length),
        },
        (None, Some(coding)) if version == Version::Http11 && is(coding, "chunked") => Body::chunked(),
        (None, Some(_)) if version == Version::Http11 => return Err(Error::UnsupportedTransferEncoding),
        _ => return Err(Error::AmbiguousLength),
    };
    let expect = expect.filter(|_| version == Version::Http11);
    if expect.is_some_and(|value| !is(value, "100-continue")) {
        return Err(Error::UnsupportedExpectation);
    }
    Ok(Directives { body, keep_alive: keep_alive && !close, expects_continue: expect.is_some() })
}
