//! Small files are kept in memory, so that a request for one opens nothing. Of a large one, only the start is kept.

use std::io::Read;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::http::disk::{self, Fault, Stat};
use crate::http::file::{self, Validators};
use crate::http::limits::SLICE;

const MAX_BYTES: usize = 16 << 20;
/// What an entry takes beside its bytes and its path.
const OVERHEAD: usize = 512;

pub struct Content {
    stat: Stat,
    bytes: Box<[u8]>,
    pub(super) media_type: &'static str,
    /// True if it is text that does not name its own encoding.
    pub(super) needs_charset: bool,
    pub(in crate::http) validators: Validators,
}

impl Content {
    /// None for a large file.
    pub fn whole(&self) -> Option<&[u8]> {
        (self.bytes.len() as u64 == self.stat.size).then_some(&self.bytes)
    }

    pub(super) fn is_database(&self) -> bool {
        self.bytes.starts_with(b"SQLite format 3\0")
    }
}

#[derive(Default)]
pub struct Contents {
    kept: FxHashMap<Vec<u8>, Rc<Content>>,
    weight: usize,
}

impl Contents {
    /// `stat` is what has just been seen at `path`.
    pub fn of(&mut self, path: &[u8], stat: &Stat) -> Result<Rc<Content>, Fault> {
        if let Some(content) = self.kept.get(path).filter(|content| content.stat == *stat) {
            return Ok(content.clone());
        }
        let (file, stat) = disk::open(disk::as_path(path))?;
        let is_settled = stat.is_settled();
        let length = if stat.size <= SLICE as u64 { stat.size as usize } else { file::START };
        let mut bytes = Vec::with_capacity(length);
        file.take(length as u64).read_to_end(&mut bytes)?;
        let media_type = file::media_type(disk::as_path(path));
        let needs_charset = file::needs_charset(media_type, &bytes);
        let content = Rc::new(Content {
            stat,
            bytes: bytes.into(),
            media_type,
            needs_charset,
            validators: Validators::of(&stat),
        });
        if is_settled && !content.validators.is_ahead {
            if self.weight > MAX_BYTES {
                *self = Self::default();
            }
            self.weight += length + path.len() + OVERHEAD;
            self.kept.insert(path.to_vec(), content.clone());
        }
        Ok(content)
    }
}
