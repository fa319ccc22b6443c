//! `RewriteCond`.

use std::cmp::Ordering;

use crate::http::disk::{Disk, Kind};
use crate::http::rules::context::Context;
use crate::http::rules::pattern::{Pattern, TooCostly};
use crate::http::rules::template::{Matched, Template};

enum Test {
    Pattern(Pattern),
    /// The letter of `-f`, `-d` and the like.
    File(u8),
    /// The orderings that pass, and what is compared with.
    Text(&'static [Ordering], Vec<u8>),
    Number(&'static [Ordering], i64),
}

pub struct Condition {
    pub(super) subject: Template,
    test: Test,
    is_negated: bool,
    ignores_case: bool,
    pub(super) is_or: bool,
}

/// Splits `[A,B=c]` into names in lower case, each with its value.
pub(super) fn flags(words: &[String]) -> Result<Vec<(String, String)>, String> {
    // People write `[L, NC]`.
    let text = words.split(|word| word.starts_with('#')).next().unwrap_or_default().join(" ");
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let list = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
    let list = list.ok_or_else(|| format!("{text} is no list of flags such as [L,NC]"))?;
    let flags = list.split(',').map(str::trim).filter(|flag| !flag.is_empty());
    let flags = flags.map(|flag| flag.split_once('=').unwrap_or((flag, "")));
    Ok(flags.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())).collect())
}

/// Reads a number as C's `atoi()` does.
fn number(text: &[u8]) -> i64 {
    let text = text.trim_ascii_start();
    let sign = usize::from(matches!(text, [b'-' | b'+', ..]));
    let length = sign + text[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    String::from_utf8_lossy(&text[..length]).parse().unwrap_or(0)
}

impl Condition {
    pub fn new(words: &[String]) -> Result<Self, String> {
        use Ordering::{Equal, Greater, Less};
        let [subject, test, rest @ ..] = words else { return Err("it takes a text and a pattern".into()) };
        if subject.eq_ignore_ascii_case("expr") {
            return Err("expr is not supported".into());
        }
        let (mut ignores_case, mut is_or) = (false, false);
        for (name, _) in flags(rest)? {
            match name.as_str() {
                "nc" | "nocase" => ignores_case = true,
                "or" | "ornext" => is_or = true,
                "nv" | "novary" => {}
                _ => return Err(format!("the flag {name} is not supported")),
            }
        }
        let (is_negated, source) = test.strip_prefix('!').map_or((false, test.as_str()), |rest| (true, rest));
        let test = match source.as_bytes() {
            [b'-', letter @ (b'f' | b'd' | b's' | b'l' | b'L' | b'h' | b'x')] => Test::File(*letter),
            b"-F" => Test::File(b'f'),
            b"-U" => return Err("-U is not supported".into()),
            [b'-', b'e', b'q', rest @ ..] if !rest.is_empty() => Test::Number(&[Equal], number(rest)),
            [b'-', b'n', b'e', rest @ ..] if !rest.is_empty() => Test::Number(&[Less, Greater], number(rest)),
            [b'-', b'l', b't', rest @ ..] if !rest.is_empty() => Test::Number(&[Less], number(rest)),
            [b'-', b'l', b'e', rest @ ..] if !rest.is_empty() => Test::Number(&[Less, Equal], number(rest)),
            [b'-', b'g', b't', rest @ ..] if !rest.is_empty() => Test::Number(&[Greater], number(rest)),
            [b'-', b'g', b'e', rest @ ..] if !rest.is_empty() => Test::Number(&[Greater, Equal], number(rest)),
            b"=\"\"" => Test::Text(&[Equal], Vec::new()),
            [b'<', b'=', rest @ ..] => Test::Text(&[Less, Equal], rest.into()),
            [b'>', b'=', rest @ ..] => Test::Text(&[Greater, Equal], rest.into()),
            [b'<', rest @ ..] if !rest.is_empty() => Test::Text(&[Less], rest.into()),
            [b'>', rest @ ..] if !rest.is_empty() => Test::Text(&[Greater], rest.into()),
            [b'=', rest @ ..] if !rest.is_empty() => Test::Text(&[Equal], rest.into()),
            _ => Test::Pattern(Pattern::new(source, ignores_case)?),
        };
        Ok(Self { subject: Template::new(subject)?, test, is_negated, ignores_case, is_or })
    }

    /// With `keeps_groups`, a pattern that matches leaves its groups in `matched`.
    pub(super) fn holds(
        &self,
        context: &Context,
        matched: &mut Matched,
        keeps_groups: bool,
        disk: &mut Disk,
    ) -> Result<bool, TooCostly> {
        let text = self.subject.expand(context, matched);
        let passes = match &self.test {
            Test::Pattern(pattern) if keeps_groups && !self.is_negated => {
                let Some(groups) = pattern.groups(&text)? else { return Ok(false) };
                matched.condition = groups;
                true
            }
            Test::Pattern(pattern) => pattern.matches(&text)?,
            Test::File(b'l' | b'L' | b'h') => disk.lstat(&text).is_ok_and(|stat| stat.kind == Kind::Link),
            Test::File(letter) => disk.stat(&text).is_ok_and(|stat| match letter {
                b'd' => stat.kind == Kind::Directory,
                b'x' => stat.mode & 0o111 != 0,
                _ => stat.kind == Kind::File && (*letter == b'f' || stat.size > 0),
            }),
            Test::Text(orderings, other) if self.ignores_case => {
                orderings.contains(&text.to_ascii_lowercase().cmp(&other.to_ascii_lowercase()))
            }
            // Apache puts the shorter text first.
            Test::Text(orderings, other) => orderings.contains(&(text.len(), &text[..]).cmp(&(other.len(), other))),
            Test::Number(orderings, other) => orderings.contains(&number(&text).cmp(other)),
        };
        Ok(passes != self.is_negated)
    }
}
