//! Apache's patterns, which are PCRE's on bytes. Most run in linear time, and the rest may backtrack only so often.

use std::fmt::Write;
use std::ops::Range;

use fancy_regex::{BytesMode, Captures, Regex, RegexBuilder};

const MAX_BACKTRACKS: usize = 100_000;
const MAX_BYTES: usize = 2 << 20;

/// The rules have passed one of their bounds. The request fails, since a rule that was not tried might have refused it.
#[derive(Debug)]
pub struct TooCostly(pub String);

/// What `$0` to `$9` stand for.
pub type Groups = Vec<Vec<u8>>;

pub struct Pattern {
    regex: Regex,
    source: String,
    /// Most rules have such a pattern, and leave the choice to their conditions.
    matches_all: bool,
}

impl Pattern {
    pub fn new(source: &str, ignores_case: bool) -> Result<Self, String> {
        let regex = RegexBuilder::new(&translate(source))
            .bytes_mode(BytesMode::Ascii)
            .dot_matches_new_line(true)
            .case_insensitive(ignores_case)
            .backtrack_limit(MAX_BACKTRACKS)
            .delegate_size_limit(MAX_BYTES)
            .build();
        let regex = regex.map_err(|error| format!("the pattern {source} cannot be used: {error}"))?;
        Ok(Self {
            regex,
            source: source.into(),
            matches_all: matches!(source, "^" | ".*" | "^.*$" | "(.*)" | "^(.*)$"),
        })
    }

    /// A name in which `*`, `?` and `[a-z]` stand for others.
    pub fn of_wildcards(name: &str) -> Result<Self, String> {
        let (mut source, mut is_in_class) = (String::from("^"), false);
        for mark in name.chars() {
            match mark {
                '!' if source.ends_with('[') => source.push('^'),
                '[' | ']' => {
                    is_in_class = mark == '[';
                    source.push(mark);
                }
                '*' if !is_in_class => source += ".*",
                '?' if !is_in_class => source.push('.'),
                _ if !is_in_class && mark.is_ascii_punctuation() => source.extend(['\\', mark]),
                _ => source.push(mark),
            }
        }
        Self::new(&(source + "$"), false)
    }

    pub fn matches(&self, text: &[u8]) -> Result<bool, TooCostly> {
        if self.matches_all {
            return Ok(true);
        }
        self.regex.is_match(text).map_err(|_| self.too_costly())
    }

    pub fn groups(&self, text: &[u8]) -> Result<Option<Groups>, TooCostly> {
        // Most tries fail, and this finds that out sooner.
        if !self.matches(text)? {
            return Ok(None);
        }
        Ok(self.regex.captures(text).map_err(|_| self.too_costly())?.map(|found| groups_of(&found, text)))
    }

    /// Where each match is, and its groups.
    pub fn each(&self, text: &[u8]) -> impl Iterator<Item = (Range<usize>, Groups)> {
        self.regex.captures_iter(text).map_while(|found| {
            let found = found.ok()?;
            Some((found.get(0)?.range(), groups_of(&found, text)))
        })
    }

    fn too_costly(&self) -> TooCostly {
        TooCostly(format!("the pattern {} backtracks more than {MAX_BACKTRACKS} times", self.source))
    }
}

fn groups_of(found: &Captures<[u8]>, text: &[u8]) -> Groups {
    found.iter().take(10).map(|group| group.map_or_else(Vec::new, |it| text[it.range()].to_vec())).collect()
}

/// Spells as `\xNN` what PCRE takes literally and the library would not: `\<`, bytes past ASCII, and `[`, `&&`, `~~` or
/// `--` within a class.
fn translate(source: &str) -> String {
    let (mut out, mut rest) = (String::new(), source.as_bytes());
    let mut class: Option<Class> = None;
    let hex = |out: &mut String, byte: u8| _ = write!(out, "\\x{byte:02X}");
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        let before = class;
        class = class.map(|it| if it == Class::InRange { Class::AfterSet } else { Class::AfterByte });
        match (byte, rest, before) {
            (b'\\', [next, after @ ..], _) => {
                rest = after;
                match next {
                    b'h' => out += if class.is_some() { " \\t" } else { "[ \\t]" },
                    _ if next.is_ascii_alphanumeric() => out.extend(['\\', char::from(*next)]),
                    _ => hex(&mut out, *next),
                }
                if b"dDhsSwW".contains(next) {
                    class = class.and(Some(Class::AfterSet));
                }
            }
            (b'[', _, None) => {
                class = Some(Class::Start);
                out += if rest.starts_with(b"^") { "[^" } else { "[" };
                rest = rest.strip_prefix(b"^").unwrap_or(rest);
            }
            (b'[', [b':', ..], Some(_)) if posix_class(rest).is_some() => {
                let (name, after) = rest.split_at(posix_class(rest).unwrap_or(0));
                out.push('[');
                out.extend(name.iter().map(|&byte| char::from(byte)));
                (rest, class) = (after, Some(Class::AfterSet));
            }
            (b']', _, Some(place)) if place != Class::Start => {
                class = None;
                out.push(']');
            }
            (b'-', [next, ..], Some(Class::AfterByte)) if *next != b']' => {
                class = Some(Class::InRange);
                out.push('-');
            }
            (b'[' | b']' | b'&' | b'~' | b'-', _, Some(_)) | (0x80.., ..) => hex(&mut out, byte),
            _ => out.push(char::from(byte)),
        }
    }
    out
}

/// Where a pattern is within `[...]`. Only after a single byte does `-` make a range.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Start,
    AfterByte,
    AfterSet,
    InRange,
}

/// Returns the length of `:alpha:]`.
fn posix_class(text: &[u8]) -> Option<usize> {
    let name = text[1..].iter().position(|byte| !byte.is_ascii_lowercase())?;
    text[1 + name..].starts_with(b":]").then_some(name + 3)
}
