//! A server's options, from an array with the properties of the library's `Options`, which has checked their ranges.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use crate::engine::data::{Data, Entries};
use crate::engine::exception::{Kind, throw};
use crate::engine::{Php, Result};
use crate::http::acme::Feed;
use crate::http::{AccessLog, Domains, Front, Limits, Micros, NEVER, Options, Proxies, Sendfile, tls};

/// 0 stands for no limit.
pub fn micros(seconds: f64) -> Micros {
    if seconds > 0.0 { ((seconds * 1e6).ceil() as Micros).min(NEVER) } else { NEVER }
}

/// The strings of an option that may be null, one string or a list.
pub fn texts(given: Data<'_>) -> Vec<&[u8]> {
    match given {
        Data::Bytes(text) => vec![text],
        Data::Array(entries) => entries.flat_map(|(_, entry)| texts(entry)).collect(),
        _ => Vec::new(),
    }
}

pub fn read(php: &Php, given: Entries) -> Result<Options> {
    let fail = |why: String| throw(php, Kind::Runtime, &why);
    let paths = |name| texts(given.get(name)).into_iter().map(|path| Path::new(OsStr::from_bytes(path)));
    let read_pair = |(index, certificate)| tls::read(certificate, paths("tlsKey").nth(index).unwrap_or(certificate));
    let pairs: Vec<_> =
        paths("tlsCert").enumerate().map(read_pair).collect::<std::result::Result<_, _>>().map_err(fail)?;
    let feed = paths("feed").next().map(|path| Feed::open(path).map(Arc::new)).transpose();
    let feed = feed.map_err(|error| fail(format!("Cannot read the certificates of --domain: {error}")))?;
    let domains = feed.clone().map(|feed| Domains {
        names: texts(given.get("domain")).into_iter().map(<[u8]>::to_vec).collect(),
        feed,
        port: if let Data::Int(port) = given.get("tlsPort") { port as u16 } else { 443 },
    });
    let has_tls = !pairs.is_empty() || feed.is_some();
    let current = Box::new(move || feed.as_deref().map_or_else(Vec::new, Feed::certificates));
    let health = texts(given.get("health")).first().map(|path| path.to_vec());
    let sendfile = Sendfile(paths("sendfile").filter_map(|path| std::path::absolute(path).ok()).collect());
    let is_json = matches!(given.get("logFormat"), Data::Bytes(b"json"));
    Ok(Options {
        limits: limits(php, given)?,
        proxies: proxies(php, given.get("trustedProxy"))?,
        tls: has_tls.then(|| tls::configure(pairs, current)).transpose().map_err(fail)?,
        log: paths("accessLog").next().map(|path| AccessLog::open(path, is_json)).transpose().map_err(fail)?,
        front: Front::new(health, domains, sendfile),
    })
}

fn limits(php: &Php, given: Entries) -> Result<Limits> {
    let wrong = |name| throw(php, Kind::Value, &format!("The option {name} is missing or out of range"));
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

fn proxies(php: &Php, given: Data) -> Result<Proxies> {
    let mut proxies = Proxies::default();
    let mut add = |network| {
        let text = if let Data::Bytes(text) = network { String::from_utf8_lossy(text) } else { "".into() };
        let why = || format!("--trusted-proxy takes an address, a network such as 10.0.0.0/8, or unix, not \"{text}\"");
        if proxies.add(&text) { Ok(()) } else { Err(throw(php, Kind::Value, &why())) }
    };
    match given {
        Data::Array(mut networks) => networks.try_for_each(|(_, network)| add(network))?,
        network => add(network)?,
    }
    Ok(proxies)
}
