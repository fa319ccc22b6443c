//! The access log: one line for each request, whatever the request holds.
//!
//! Lines are written in batches that are small enough to stay whole when several workers share a pipe.
//! A single line of over 4 KiB may not.

use std::fs::File;
use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use super::head::Head;
use super::origin;
use super::timers::Micros;

pub struct Entry<'a> {
    pub head: &'a Head,
    pub client: [u8; 16],
    pub status: u16,
    pub bytes: u64,
    pub took: Micros,
}

pub struct AccessLog {
    file: File,
    json: bool,
    lines: Vec<u8>,
}

impl AccessLog {
    pub fn new(file: File, json: bool) -> Self {
        Self { file, json, lines: Vec::new() }
    }

    pub fn add(&mut self, entry: &Entry) {
        let line = self.format(entry);
        if self.lines.len() + line.len() > libc::PIPE_BUF {
            self.flush();
        }
        self.lines.extend_from_slice(line.as_bytes());
    }

    pub fn flush(&mut self) {
        // A full disk must not stop the service.
        _ = self.file.write_all(&self.lines);
        self.lines.clear();
    }

    fn format(&self, &Entry { head, client, status, bytes, took }: &Entry) -> String {
        let quote = |text| escape(text, self.json);
        let header = |name| head.fields().get(name).map_or_else(|| if self.json { "" } else { "-" }.into(), quote);
        let (method, target, protocol) = (quote(head.method()), quote(head.target()), head.version.name());
        let (referer, agent) = (header("referer"), header("user-agent"));
        let client = origin::ip(client).map_or_else(|| "unix".into(), |ip| ip.to_string());
        let seconds = format_args!("{}.{:06}", took / 1_000_000, took % 1_000_000).to_string();

        // As in `Sun, 06 Nov 1994 08:49:37 GMT`.
        let date = httpdate::fmt_http_date(SystemTime::now().max(UNIX_EPOCH));
        let (day, month, year, time) = (&date[5..7], &date[8..11], &date[12..16], &date[17..25]);
        if !self.json {
            return format!(
                "{client} - - [{day}/{month}/{year}:{time} +0000] \"{method} {target} {protocol}\" {status} {bytes} \
                 \"{referer}\" \"{agent}\" {seconds}\n"
            );
        }
        let month = "JanFebMarAprMayJunJulAugSepOctNovDec".find(month).unwrap_or(0) / 3 + 1;
        format!(
            "{{\"time\":\"{year}-{month:02}-{day}T{time}Z\",\"client\":\"{client}\",\"host\":\"{}\",\
             \"method\":\"{method}\",\"target\":\"{target}\",\"protocol\":\"{protocol}\",\"status\":{status},\
             \"bytes\":{bytes},\"seconds\":{seconds},\"referer\":\"{referer}\",\"agent\":\"{agent}\"}}\n",
            header("host")
        )
    }
}

/// Printable ASCII, with no quote left open.
fn escape(text: &[u8], json: bool) -> String {
    let is_plain = |code: u16| matches!(code, 0x20..0x7f) && !matches!(code as u8, b'"' | b'\\');
    let mut escaped = String::with_capacity(text.len());
    let mut push = |code: u16| match (is_plain(code), json) {
        (true, _) => escaped.push(char::from(code as u8)),
        (false, true) => escaped += &format!("\\u{code:04x}"),
        (false, false) => escaped += &format!("\\x{code:02X}"),
    };
    if json {
        String::from_utf8_lossy(text).encode_utf16().for_each(push);
    } else {
        text.iter().for_each(|&byte| push(byte.into()));
    }
    escaped
}
