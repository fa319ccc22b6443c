//! `Redirect` and `RedirectMatch`.

use super::context::Context;
use super::pattern::{Pattern, TooCostly};
use super::template::Template;
use crate::http::url;

/// What a rule has made of a request.
pub enum Verdict {
    Status(u16),
    /// A status and a URL.
    Redirect(u16, Vec<u8>),
    /// The request starts over at this path, which is not decoded yet.
    Internal(Vec<u8>),
}

/// Reads a number, or a word such as `permanent`.
pub fn status(word: &str) -> Option<u16> {
    match word.to_ascii_lowercase().as_str() {
        "permanent" => Some(301),
        "temp" => Some(302),
        "seeother" => Some(303),
        "gone" => Some(410),
        number => number.parse().ok().filter(|status| (200..600).contains(status)),
    }
}

enum Source {
    Prefix(Vec<u8>, String),
    Pattern(Pattern, Template),
}

pub struct Redirect {
    status: u16,
    source: Source,
}

impl Redirect {
    pub fn new(name: &str, words: &[String]) -> Result<Self, String> {
        let given = words.first().and_then(|word| status(word));
        let status = given.unwrap_or(if name == "redirectpermanent" { 301 } else { 302 });
        let (source, target) = match (&words[usize::from(given.is_some())..], (300..400).contains(&status)) {
            ([source, target], true) => (source, target.as_str()),
            ([source], false) => (source, ""),
            _ => return Err("it takes a path, and a URL if its status is that of a redirect".into()),
        };
        let source = if name == "redirectmatch" {
            Source::Pattern(Pattern::new(source, false)?, Template::of_groups(target)?)
        } else {
            let mut prefix = source.as_bytes().to_vec();
            prefix.dedup_by(|a, b| *a == b'/' && *b == b'/');
            Source::Prefix(prefix, target.into())
        };
        Ok(Self { status, source })
    }

    pub fn apply(&self, context: &Context) -> Result<Option<Verdict>, TooCostly> {
        let mut target = match &self.source {
            Source::Prefix(prefix, target) => match context.path.strip_prefix(&prefix[..]) {
                Some(rest) if prefix.ends_with(b"/") || matches!(rest, [] | [b'/', ..]) => {
                    [target.as_bytes(), &url::encode_path(rest)].concat()
                }
                _ => return Ok(None),
            },
            Source::Pattern(pattern, target) => {
                let Some(groups) = pattern.groups(&context.path)? else { return Ok(None) };
                target.expand_groups(&groups.iter().map(|group| url::encode_path(group)).collect())
            }
        };
        if !(300..400).contains(&self.status) {
            return Ok(Some(Verdict::Status(self.status)));
        }
        if target.starts_with(b"/") {
            target = context.request.absolute(&target);
        }
        if !context.query.is_empty() && !target.contains(&b'?') {
            let end = memchr::memchr(b'#', &target).unwrap_or(target.len());
            target.splice(end..end, [b"?", &context.query[..]].concat());
        }
        Ok(Some(Verdict::Redirect(self.status, target)))
    }
}
