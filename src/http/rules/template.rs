//! Text with `$1`, `%1` and `%{VARIABLE}` in it.

use std::borrow::Cow;
use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use super::context::Context;
use super::pattern::Groups;
use crate::http::{origin, url};

pub enum Variable {
    Header(String),
    Environment(String),
    Path,
    Query,
    Filename,
    PathInfo,
    Root,
    RequestLine,
    Method,
    Protocol,
    Scheme,
    Https,
    IsSubrequest,
    ClientAddress,
    ClientPort,
    ServerAddress,
    ServerName,
    ServerPort,
    /// A range of `YYYYMMDDhhmmssW`, in UTC.
    Time(usize, usize),
    /// Apache too gives nothing for a name that it does not know.
    Empty,
}

impl Variable {
    pub fn new(name: &str) -> Result<Self, String> {
        let upper = name.to_ascii_uppercase();
        Ok(match upper.as_str() {
            "REQUEST_URI" => Self::Path,
            "QUERY_STRING" => Self::Query,
            "REQUEST_FILENAME" | "SCRIPT_FILENAME" => Self::Filename,
            "PATH_INFO" => Self::PathInfo,
            "DOCUMENT_ROOT" | "CONTEXT_DOCUMENT_ROOT" => Self::Root,
            "THE_REQUEST" => Self::RequestLine,
            "REQUEST_METHOD" => Self::Method,
            "SERVER_PROTOCOL" => Self::Protocol,
            "REQUEST_SCHEME" => Self::Scheme,
            "HTTPS" => Self::Https,
            "IS_SUBREQ" => Self::IsSubrequest,
            "REMOTE_ADDR" | "REMOTE_HOST" | "CONN_REMOTE_ADDR" => Self::ClientAddress,
            "REMOTE_PORT" => Self::ClientPort,
            "SERVER_ADDR" => Self::ServerAddress,
            "SERVER_NAME" => Self::ServerName,
            "SERVER_PORT" => Self::ServerPort,
            "TIME" => Self::Time(0, 14),
            "TIME_YEAR" => Self::Time(0, 4),
            "TIME_MON" => Self::Time(4, 6),
            "TIME_DAY" => Self::Time(6, 8),
            "TIME_HOUR" => Self::Time(8, 10),
            "TIME_MIN" => Self::Time(10, 12),
            "TIME_SEC" => Self::Time(12, 14),
            "TIME_WDAY" => Self::Time(14, 15),
            "HTTP_ACCEPT"
            | "HTTP_COOKIE"
            | "HTTP_FORWARDED"
            | "HTTP_HOST"
            | "HTTP_PROXY_CONNECTION"
            | "HTTP_REFERER"
            | "HTTP_USER_AGENT" => Self::Header(name[5..].replace('_', "-")),
            _ if upper.starts_with("HTTP:") => Self::Header(name[5..].into()),
            _ if upper.starts_with("ENV:") && !name.contains("%{") => Self::Environment(name[4..].into()),
            _ if name.contains(':') => return Err(format!("%{{{name}}} is not supported")),
            _ => Self::Empty,
        })
    }

    pub fn append(&self, context: &Context, out: &mut Vec<u8>) {
        let (request, head) = (&context.request, context.request.head);
        let mut put = |text: &[u8]| out.extend_from_slice(text);
        match self {
            Self::Header(name) => {
                for (index, value) in head.fields().all(name).enumerate() {
                    put(if index > 0 { b", " } else { b"" });
                    put(value);
                }
            }
            Self::Environment(name) => match context.variable(name.as_bytes()) {
                Some(value) => put(value),
                // Apache's mod_ssl sets it.
                None if name.eq_ignore_ascii_case("HTTPS") && request.is_secure() => put(b"on"),
                None => {}
            },
            Self::Path => put(&context.path),
            Self::Query => put(&context.query),
            Self::Filename => put(&context.filename),
            Self::PathInfo => put(&context.path_info),
            Self::Root => put(context.root),
            Self::RequestLine => put(&[head.method(), head.target(), head.version.name().as_bytes()].join(&b' ')),
            Self::Method => put(head.method()),
            Self::Protocol => put(head.version.name().as_bytes()),
            Self::Scheme => put(request.scheme().as_bytes()),
            Self::Https => put(if request.is_secure() { b"on" } else { b"off" }),
            Self::IsSubrequest => put(if context.is_subrequest { b"true" } else { b"false" }),
            Self::ClientAddress => put(request.ip().map(|ip| ip.to_string()).unwrap_or_default().as_bytes()),
            Self::ServerAddress => {
                put(origin::ip(request.origin.local.ip).map(|ip| ip.to_string()).unwrap_or_default().as_bytes());
            }
            Self::ClientPort => _ = write!(out, "{}", request.origin.peer.port),
            Self::ServerName => put(&request.host_name()),
            Self::ServerPort => put(match url::split_host(request.host()).1 {
                b"" if request.is_secure() => b"443",
                b"" => b"80",
                port => port,
            }),
            Self::Time(start, end) => put(&time().as_bytes()[*start..*end]),
            Self::Empty => {}
        }
    }
}

fn time() -> String {
    // As in `Sun, 06 Nov 1994 08:49:37 GMT`.
    let date = httpdate::fmt_http_date(SystemTime::now().max(UNIX_EPOCH));
    let month = "JanFebMarAprMayJunJulAugSepOctNovDec".find(&date[8..11]).unwrap_or(0) / 3 + 1;
    let weekday = "SunMonTueWedThuFriSat".find(&date[..3]).unwrap_or(0) / 3;
    format!("{}{month:02}{}{}{weekday}", &date[12..16], &date[5..7], date[17..25].replace(':', ""))
}

enum Part {
    Text(Vec<u8>),
    /// A group of the rule's pattern.
    Group(usize),
    /// A group of the last condition that matched.
    ConditionGroup(usize),
    Variable(Variable),
}

#[derive(Default)]
pub struct Matched {
    pub rule: Groups,
    pub condition: Groups,
}

pub struct Template(Vec<Part>);

impl Template {
    /// mod_rewrite's kind.
    pub fn new(text: &str) -> Result<Self, String> {
        Self::parse(text, true)
    }

    /// The kind of `RedirectMatch` and `SetEnvIf`, which knows only `$1`.
    pub fn of_groups(text: &str) -> Result<Self, String> {
        Self::parse(text, false)
    }

    fn parse(text: &str, has_variables: bool) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), text.as_bytes());
        loop {
            let (part, length) = match rest {
                [] => return Ok(Self(parts)),
                [b'\\', byte, ..] => (Part::Text(vec![*byte]), 2),
                [b'$', digit @ b'0'..=b'9', ..] => (Part::Group(usize::from(digit - b'0')), 2),
                [b'%', digit @ b'0'..=b'9', ..] if has_variables => {
                    (Part::ConditionGroup(usize::from(digit - b'0')), 2)
                }
                [b'$', b'{', ..] if has_variables => return Err("${...} is not supported".into()),
                [b'%', b'{', after @ ..] if has_variables && after.contains(&b'}') => {
                    let name = after.split(|&byte| byte == b'}').next().unwrap_or_default();
                    (Part::Variable(Variable::new(&String::from_utf8_lossy(name))?), name.len() + 3)
                }
                [byte, ..] => (Part::Text(vec![*byte]), 1),
            };
            rest = &rest[length..];
            match (parts.last_mut(), part) {
                (Some(Part::Text(text)), Part::Text(more)) => text.extend(more),
                (_, part) => parts.push(part),
            }
        }
    }

    pub fn has_groups(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Group(_)))
    }

    pub fn has_condition_groups(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::ConditionGroup(_)))
    }

    pub fn expand<'a>(&self, context: &'a Context, matched: &Matched) -> Cow<'a, [u8]> {
        match self.0[..] {
            [Part::Variable(Variable::Filename)] => Cow::Borrowed(&context.filename),
            [Part::Variable(Variable::Path)] => Cow::Borrowed(&context.path),
            _ => self.expand_with(context, matched, |group, out| out.extend_from_slice(group)).0.into(),
        }
    }

    /// Expands a template that `of_groups()` has made.
    pub fn expand_groups(&self, groups: &Groups) -> Vec<u8> {
        let pieces = self.0.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text),
            Part::Group(number) => groups.get(*number),
            _ => None,
        });
        pieces.flatten().copied().collect()
    }

    /// `put` appends a group. Also returns whether the first `?` comes from the request, and not from the rule.
    pub fn expand_with(
        &self,
        context: &Context,
        matched: &Matched,
        put: impl Fn(&[u8], &mut Vec<u8>),
    ) -> (Vec<u8>, bool) {
        let (mut out, mut is_mark_foreign) = (Vec::new(), None);
        for part in &self.0 {
            let start = out.len();
            match part {
                Part::Text(text) => out.extend_from_slice(text),
                Part::Group(number) => put(matched.rule.get(*number).map_or(&[], Vec::as_slice), &mut out),
                Part::ConditionGroup(number) => {
                    put(matched.condition.get(*number).map_or(&[], Vec::as_slice), &mut out)
                }
                Part::Variable(variable) => variable.append(context, &mut out),
            }
            if is_mark_foreign.is_none() && out[start..].contains(&b'?') {
                is_mark_foreign = Some(!matches!(part, Part::Text(_)));
            }
        }
        (out, is_mark_foreign == Some(true))
    }
}
