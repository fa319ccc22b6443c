//! What `$_SERVER` says of a request, as nginx would say it.

use smallvec::SmallVec;

use crate::engine::Php;
use crate::engine::table::Table;
use crate::http::{Fields, ip_text};
use crate::server::Origin;

type Text = SmallVec<[u8; 64]>;

/// `head` is the request line and the header lines. `length` is that of the body, which is whole by now.
pub fn add(php: &Php, table: &mut Table, head: &[u8], origin: Origin, length: usize) -> Option<()> {
    let (line, fields) = head.split_at(memchr::memchr(b'\n', head)? + 1);
    let mut words = line.trim_ascii_end().splitn(3, |byte| *byte == b' ');
    let (method, target, protocol) = (words.next()?, words.next()?, words.next()?);
    // A rewrite rule may have given the script another query.
    let rewritten = table.get(b"REDIRECT_QUERY_STRING").map(<[u8]>::to_vec);
    let query = memchr::memchr(b'?', target).map_or(&b""[..], |mark| &target[mark + 1..]);
    let mut set = |name: &str, value: &[u8]| table.set(php, name.as_bytes(), value);
    set("REQUEST_METHOD", method);
    set("REQUEST_URI", target);
    set("QUERY_STRING", rewritten.as_deref().unwrap_or(query));
    set("SERVER_PROTOCOL", protocol);
    set("REQUEST_SCHEME", if origin.is_secure { b"https" } else { b"http" });
    if origin.is_secure {
        set("HTTPS", b"on");
    }
    for (name, ip) in [("REMOTE_ADDR", origin.client), ("SERVER_ADDR", origin.local.ip)] {
        set(name, ip_text(ip).as_deref().unwrap_or(b"unix:"));
    }
    for (name, port) in [("REMOTE_PORT", origin.peer.port), ("SERVER_PORT", origin.local.port)] {
        let mut digits = itoa::Buffer::new();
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
