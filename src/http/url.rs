//! The one spelling of a request's path that rules and the file system see, and the way back to a URL.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};

/// What no URL may hold.
const NEVER: &AsciiSet = &CONTROLS.add(b' ');
const NOT_IN_PATH: &AsciiSet = &NEVER
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Decodes a path, merges its slashes and resolves `.` and `..`. Returns None if it holds a NUL or leads above the root.
pub fn normalise(encoded: &[u8]) -> Option<Vec<u8>> {
    let decoded = std::borrow::Cow::from(percent_decode(encoded));
    if decoded.contains(&0) {
        return None;
    }
    let mut path = Vec::with_capacity(decoded.len() + 16);
    let mut is_directory = false;
    for segment in decoded.strip_prefix(b"/")?.split(|&byte| byte == b'/') {
        is_directory = matches!(segment, b"" | b"." | b"..");
        if segment == b".." {
            path.truncate(memchr::memrchr(b'/', &path)?);
        } else if !is_directory {
            path.push(b'/');
            path.extend_from_slice(segment);
        }
    }
    if is_directory {
        path.push(b'/');
    }
    Some(path)
}

pub fn encode_path(path: &[u8]) -> Vec<u8> {
    percent_encode(path, NOT_IN_PATH).flat_map(str::bytes).collect()
}

/// Encodes only what would break a header or a request line, in text that is a URL already or a part of one.
pub fn encode_unsafe(url: &[u8]) -> Vec<u8> {
    percent_encode(url, NEVER).flat_map(str::bytes).collect()
}

/// Returns the length of `scheme://host` at the start of an absolute URL.
pub fn origin_length(url: &[u8]) -> Option<usize> {
    let scheme = url.iter().position(|byte| !byte.is_ascii_alphanumeric()).filter(|&length| length > 0)?;
    let rest = url[scheme..].strip_prefix(b"://")?;
    Some(scheme + 3 + memchr::memchr3(b'/', b'?', b'#', rest).unwrap_or(rest.len()))
}

/// Splits a Host header into its name and its port, which may be empty.
pub fn split_host(host: &[u8]) -> (&[u8], &[u8]) {
    let colon = memchr::memrchr(b':', host).filter(|_| !host.ends_with(b"]"));
    colon.map_or((host, b""), |colon| (&host[..colon], &host[colon + 1..]))
}
