//! A server's options, from an array with the properties of the library's `Options`, which has checked their ranges.

use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::http::{AccessLog, Limits, Micros, NEVER, Options, Proxies, tls};
use crate::sys::descriptor;
use crate::zend::Result;
use crate::zend::data::{Data, Entries};
use crate::zend::exception::{Kind, throw};

/// 0 stands for no limit.
pub fn micros(seconds: f64) -> Micros {
    if seconds > 0.0 { ((seconds * 1e6).ceil() as Micros).min(NEVER) } else { NEVER }
}

pub fn read(given: Entries) -> Result<Options> {
    let path = |name| match given.get(name) {
        Data::Bytes(path) => Some(Path::new(OsStr::from_bytes(path))),
        _ => None,
    };
    let tls = path("tlsCert").map(|certificate| tls::configure(certificate, path("tlsKey").unwrap_or(certificate)));
    let is_json = matches!(given.get("logFormat"), Data::Bytes(b"json"));
    Ok(Options {
        limits: limits(given)?,
        proxies: proxies(given.get("trustedProxy"))?,
        tls: tls.transpose().map_err(|why| throw(Kind::Runtime, &why))?,
        log: path("accessLog").map(open_log).transpose()?.map(|file| AccessLog::new(file, is_json)),
    })
}

fn limits(given: Entries) -> Result<Limits> {
    let wrong = |name| throw(Kind::Value, &format!("The option {name} is missing or out of range"));
    let count = |name, most: usize| match given.get(name) {
        Data::Int(count) => usize::try_from(count).ok().filter(|count| *count <= most).ok_or_else(|| wrong(name)),
        _ => Err(wrong(name)),
    };
    let size = |name| count(name, usize::MAX);
    let time = |name| match given.get(name) {
        Data::Float(seconds) => Ok(micros(seconds)),
        _ => Err(wrong(name)),
    };
    Ok(Limits {
        max_connections: size("maxConnections")?,
        max_concurrency: size("maxConcurrency")?,
        max_queue: size("maxQueue")?,
        max_long_lived: size("maxLongLived")?,
        max_streams: count("maxStreams", 1 << 20)? as u32,
        max_target: size("maxTarget")?,
        max_head: count("maxHeaderSize", 1 << 24)?,
        max_headers: size("maxHeaders")?,
        max_body: size("maxBody")? as u64,
        max_message: size("maxMessage")?,
        body_buffer: size("bodyBuffer")?,
        max_buffered: size("maxBuffered")?,
        max_buffered_hard: size("maxBufferedHard")?,
        max_backlog: size("maxBacklog")?,
        timeout: time("timeout")?,
        head_timeout: time("headerTimeout")?,
        body_timeout: time("bodyTimeout")?,
        send_timeout: time("sendTimeout")?,
        idle_timeout: time("idleTimeout")?,
        ping_interval: time("pingInterval")?,
        compress: matches!(given.get("compression"), Data::Bool(true)),
    })
}

fn proxies(given: Data) -> Result<Proxies> {
    let mut proxies = Proxies::default();
    let mut add = |network| {
        let text = if let Data::Bytes(text) = network { String::from_utf8_lossy(text) } else { "".into() };
        let why = || format!("--trusted-proxy takes an address, a network such as 10.0.0.0/8, or unix, not \"{text}\"");
        if proxies.add(&text) { Ok(()) } else { Err(throw(Kind::Value, &why())) }
    };
    match given {
        Data::Array(mut networks) => networks.try_for_each(|(_, network)| add(network))?,
        network => add(network)?,
    }
    Ok(proxies)
}

fn open_log(path: &Path) -> Result<File> {
    // Under systemd these are sockets, which cannot be opened by name.
    let opened = match path.to_str() {
        Some("-" | "/dev/stdout") => descriptor::duplicate(1).map_err(Into::into),
        Some("/dev/stderr") => descriptor::duplicate(2).map_err(Into::into),
        _ => OpenOptions::new().append(true).create(true).open(path),
    };
    opened.map_err(|error| throw(Kind::Runtime, &format!("Cannot write the access log {}: {error}", path.display())))
}
