//! Compression of a reply, where the client asks for it and the type gains by it.

use std::cell::Cell;
use std::rc::Rc;

use flate2::{Compress, Compression, FlushCompress, Status};

use super::fields::{Fields, is};
use super::reply::Reply;

/// A shorter body fits in a packet anyway.
const MIN_LENGTH: u64 = 1024;
/// An encoder takes 300 KiB for as long as its client reads. Past this many, replies go out as they are.
const MAX_ENCODERS: usize = 128;
const WINDOW_BITS: u8 = 15;

/// Each encoder holds a reference, and so is counted. The last to finish leaves its memory here for the next.
#[derive(Default, Clone)]
pub struct Encoders(Rc<Cell<Option<Compress>>>);

pub struct Gzip {
    /// None once the body has ended.
    stream: Option<Compress>,
    encoders: Encoders,
}

/// Returns true if the reply's encoding depends on what the request accepts. `length` is the body's, if it is known.
pub fn applies(reply: &Reply, length: Option<u64>) -> bool {
    let fields = reply.fields();
    length.is_none_or(|length| length >= MIN_LENGTH)
        && fields.get("content-type").is_some_and(is_text)
        && fields.get("content-encoding").is_none()
        && fields.get("content-range").is_none()
        && !fields.has_item("cache-control", "no-transform")
}

fn is_text(content_type: &[u8]) -> bool {
    let name = content_type.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii().to_ascii_lowercase();
    let endings = ["json", "/xml", "+xml", "javascript", "/wasm", "yaml", "/ttf", "/otf"];
    name != b"text/event-stream"
        && (name.starts_with(b"text/") || endings.iter().any(|end| name.ends_with(end.as_bytes())))
}

pub fn accepts(request: Fields, wanted: &str) -> bool {
    let verdict = |coding| {
        request.items("accept-encoding").find_map(|item| {
            let mut parts = item.splitn(2, |&byte| byte == b';');
            let named = is(parts.next()?.trim_ascii(), coding);
            // Any weight but zero.
            named.then(|| parts.next().is_none_or(|weight| weight.iter().any(|byte| (b'1'..=b'9').contains(byte))))
        })
    };
    verdict(wanted).or_else(|| verdict("*")).unwrap_or(false)
}

/// Tells caches that the encoding depends on the request.
pub fn vary(reply: &mut Reply) {
    if !reply.fields().has_item("vary", "accept-encoding") {
        reply.put("Vary", "Accept-Encoding");
    }
}

/// Makes the head that of the compressed body.
pub fn announce(reply: &mut Reply) {
    reply.put("Content-Encoding", "gzip");
    reply.length = None;
    weaken(reply);
}

/// The bytes are not the original's, so no range or tag may promise that they are.
pub fn weaken(reply: &mut Reply) {
    reply.remove("accept-ranges");
    if let Some(tag) = reply.fields().get("etag").filter(|tag| tag.starts_with(b"\"")).map(|tag| [b"W/", tag].concat())
    {
        reply.remove("etag");
        reply.put("ETag", tag);
    }
}

impl Encoders {
    pub fn have_room(&self) -> bool {
        Rc::strong_count(&self.0) <= MAX_ENCODERS
    }

    pub fn open(&self) -> Gzip {
        let stream = self.0.take().unwrap_or_else(|| Compress::new_gzip(Compression::new(2), WINDOW_BITS));
        Gzip { stream: Some(stream), encoders: self.clone() }
    }
}

impl Gzip {
    /// Bytes from which the client can decode all of `data` at once.
    pub fn encode(&mut self, mut data: &[u8], end: bool) -> Vec<u8> {
        let mut encoded = Vec::new();
        let Some(stream) = &mut self.stream else { return encoded };
        let flush = if end { FlushCompress::Finish } else { FlushCompress::Sync };
        loop {
            encoded.reserve(data.len() / 2 + 64);
            let before = stream.total_in();
            let status = stream.compress_vec(data, &mut encoded, flush);
            data = &data[(stream.total_in() - before) as usize..];
            // zlib stops short of filling the buffer only when it has nothing more to write.
            if encoded.len() < encoded.capacity() || matches!(status, Ok(Status::StreamEnd) | Err(_)) {
                break;
            }
        }
        if end {
            stream.reset();
            self.encoders.0.set(self.stream.take());
        }
        encoded
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzDecoder;

    use super::Encoders;

    #[test]
    fn each_piece_decodes_at_once_whatever_the_encoder_held_before() {
        let noise: Vec<u8> =
            (0..200_000_u64).map(|n| (n.wrapping_mul(n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect();
        let encoders = Encoders::default();
        for length in (1..400).chain([70_000, 200_000, 1]) {
            let (mut gzip, mut decoder) = (encoders.open(), GzDecoder::new(Vec::new()));
            for (piece, end) in [(&noise[..length], false), (&vec![b'x'; length], false), (&noise[1..length], true)] {
                decoder.write_all(&gzip.encode(piece, end)).and_then(|()| decoder.flush()).unwrap();
                assert_eq!(std::mem::take(decoder.get_mut()), piece, "{length} bytes");
            }
            decoder.finish().unwrap();
        }
    }
}
