//! Header lines as text, `name: value` on each, which is how both a request's and a reply's are kept.
//!
//! Most are never looked at, so a search of the text is cheaper than a map.

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn lines(self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (line, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            rest = after;
            Some(line)
        })
    }

    pub fn iter(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.lines().map_while(split)
    }

    pub fn all(self, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
        // One byte rules out most lines.
        let candidates = self.lines().filter(move |line| line.get(name.len()) == Some(&b':'));
        candidates.filter_map(split).filter(move |field| is(field.0, name)).map(|field| field.1)
    }

    pub fn get(self, name: &'a str) -> Option<&'a [u8]> {
        self.all(name).next()
    }

    /// The comma-separated items of every line of that name.
    pub fn items(self, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.all(name).flat_map(items)
    }

    pub fn has_item(self, name: &'a str, item: &str) -> bool {
        self.items(name).any(|found| is(found, item))
    }
}

fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let colon = memchr::memchr(b':', line)?;
    Some((&line[..colon], line[colon + 1..].trim_ascii()))
}

pub fn items(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

#[inline]
pub fn is(text: &[u8], word: &str) -> bool {
    text.eq_ignore_ascii_case(word.as_bytes())
}

pub fn append(lines: &mut Vec<u8>, name: &[u8], value: &[u8]) {
    lines.reserve(name.len() + value.len() + 4);
    lines.extend_from_slice(name);
    lines.extend_from_slice(b": ");
    lines.extend_from_slice(value);
    lines.extend_from_slice(b"\r\n");
}

/// Digits and nothing else. A number that overflows counts as the largest.
pub fn number(text: &[u8]) -> Option<u64> {
    let digit = |sum: u64, byte: &u8| {
        byte.is_ascii_digit().then(|| sum.saturating_mul(10).saturating_add((byte - b'0').into()))
    };
    if text.is_empty() { None } else { text.iter().try_fold(0, digit) }
}

pub fn date(text: &[u8]) -> Option<std::time::SystemTime> {
    httpdate::parse_http_date(str::from_utf8(text).ok()?).ok()
}

/// Returns a table of the bytes that are letters, digits or among `others`.
pub const fn alphanumeric_or(others: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let mut at = 0;
    while at < 256 {
        table[at] = (at as u8).is_ascii_alphanumeric();
        at += 1;
    }
    at = 0;
    while at < others.len() {
        table[others[at] as usize] = true;
        at += 1;
    }
    table
}

pub fn is_name(text: &[u8]) -> bool {
    const TOKEN: &[bool; 256] = &alphanumeric_or(b"!#$%&'*+-.^_`|~");
    !text.is_empty() && text.iter().all(|&byte| TOKEN[usize::from(byte)])
}

pub fn is_value(text: &[u8]) -> bool {
    // Without an early exit, so that it is done in vectors.
    !text.iter().fold(false, |found, &byte| found | (byte.is_ascii_control() & (byte != b'\t')))
}
