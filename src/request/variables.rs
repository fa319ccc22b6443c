//! What `$_SERVER` says of a request, as nginx would say it.

use std::net::IpAddr;

use smallvec::SmallVec;

use crate::http::{Fields, ip};
use crate::zend::Php;
use crate::zend::table::Table;

/// The peer and the local end, of 16 bytes and a port each; the client's 16 bytes; a byte of flags.
const ORIGIN: usize = 53;

type Text = SmallVec<[u8; 64]>;

fn address(octets: &[u8]) -> Text {
    match octets.first_chunk().copied().and_then(ip) {
        None => Text::from_slice(b"unix:"),
        // `Display` takes several times as long.
        Some(IpAddr::V4(ip)) => {
            let mut text = Text::new();
            for octet in ip.octets() {
                text.extend_from_slice(itoa::Buffer::new().format(octet).as_bytes());
                text.push(b'.');
            }
            text.pop();
            text
        }
        Some(ip) => ip.to_string().into_bytes().into(),
    }
}

/// `head` is the text of the library's Request. `length` is that of the body, which is whole by now.
pub fn add(php: &Php, table: &mut Table, head: &[u8], is_secure: bool, length: usize) -> Option<()> {
    let (origin, text) = head.split_at_checked(ORIGIN)?;
    let (line, fields) = text.split_at(memchr::memchr(b'\n', text)? + 1);
    let mut words = line.trim_ascii_end().splitn(3, |byte| *byte == b' ');
    let (method, target, protocol) = (words.next()?, words.next()?, words.next()?);
    let mut set = |name: &str, value: &[u8]| table.set(php, name.as_bytes(), value);
    set("REQUEST_METHOD", method);
    set("REQUEST_URI", target);
    set("QUERY_STRING", memchr::memchr(b'?', target).map_or(b"", |mark| &target[mark + 1..]));
    set("SERVER_PROTOCOL", protocol);
    set("REQUEST_SCHEME", if is_secure { b"https" } else { b"http" });
    if is_secure {
        set("HTTPS", b"on");
    }
    set("REMOTE_ADDR", &address(&origin[36..]));
    set("SERVER_ADDR", &address(&origin[18..]));
    for (name, at) in [("REMOTE_PORT", 16), ("SERVER_PORT", 34)] {
        let (port, mut digits) = (u16::from_be_bytes([origin[at], origin[at + 1]]), itoa::Buffer::new());
        set(name, if port == 0 { b"" } else { digits.format(port).as_bytes() });
    }
    add_headers(php, table, Fields(fields));
    let of = |table: &Table, name: &[u8]| table.get(name).map(<[u8]>::to_vec);
    table.set(php, b"CONTENT_TYPE", &of(table, b"HTTP_CONTENT_TYPE").unwrap_or_default());
    let has_length = length > 0 || table.get(b"HTTP_CONTENT_LENGTH").is_some();
    table.set(php, b"CONTENT_LENGTH", if has_length { length.to_string() } else { String::new() }.as_bytes());
    let host = Fields(fields).get("host").unwrap_or_default();
    let port = host.iter().rposition(|byte| *byte == b':').filter(|_| !host.ends_with(b"]"));
    table.set(php, b"SERVER_NAME", &host[..port.unwrap_or(host.len())]);
    Some(())
}

fn add_headers(php: &Php, table: &mut Table, fields: Fields) {
    let mut key = Text::from_slice(b"HTTP_");
    // X_Forwarded_For would pass for the header that a proxy has checked.
    let is_plain = |name: &[u8]| name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-');
    for (name, value) in fields.iter().filter(|field| is_plain(field.0)) {
        key.truncate(5);
        key.extend(name.iter().map(|byte| if *byte == b'-' { b'_' } else { byte.to_ascii_uppercase() }));
        match (&key[5..], table.get(&key)) {
            // Libraries would take it for the variable that names their proxy.
            (b"PROXY", _) => {}
            (b"COOKIE", Some(first)) => table.set(php, &key, &[first, b"; ", value].concat()),
            (_, Some(first)) => table.set(php, &key, &[first, b", ", value].concat()),
            (_, None) => table.set(php, &key, value),
        }
    }
}
