//! What the rules do to a reply's head, be it a file's or a page's: `Header` and `Expires`.

use std::rc::Rc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::context::Context;
use super::pattern::Pattern;
use super::template::Template;
use crate::http::fields;
use crate::http::reply::Reply;

enum Action {
    Set,
    SetIfEmpty,
    Add,
    Append,
    Merge,
    Unset,
    /// Replaces the first match, or each.
    Edit(Pattern, bool),
}

pub struct Header {
    /// The edit is for the server's own refusals and redirects too.
    is_always: bool,
    action: Action,
    name: String,
    /// Text, and the names of variables in between.
    value: Vec<String>,
    /// A variable, and whether it must be set.
    condition: Option<(String, bool)>,
}

impl Header {
    pub fn new(mut words: &[String]) -> Result<Self, String> {
        let is_always = words.first().is_some_and(|word| word.eq_ignore_ascii_case("always"));
        if is_always || words.first().is_some_and(|word| word.eq_ignore_ascii_case("onsuccess")) {
            words = &words[1..];
        }
        let [action, name, rest @ ..] = words else { return Err("it takes an action and a header's name".into()) };
        let (action, value, rest) = match (action.to_ascii_lowercase().as_str(), rest) {
            ("unset", _) => (Action::Unset, "", rest),
            ("set", [value, rest @ ..]) => (Action::Set, value.as_str(), rest),
            ("setifempty", [value, rest @ ..]) => (Action::SetIfEmpty, value.as_str(), rest),
            ("add", [value, rest @ ..]) => (Action::Add, value.as_str(), rest),
            ("append", [value, rest @ ..]) => (Action::Append, value.as_str(), rest),
            ("merge", [value, rest @ ..]) => (Action::Merge, value.as_str(), rest),
            (edit @ ("edit" | "edit*"), [pattern, value, rest @ ..]) => {
                (Action::Edit(Pattern::new(pattern, false)?, edit == "edit*"), value.as_str(), rest)
            }
            _ => return Err(format!("{action} with these arguments is not supported")),
        };
        let condition = match rest {
            _ if value.starts_with("expr=") => return Err("expr is not supported".into()),
            [] => None,
            [word] if word.eq_ignore_ascii_case("early") => None,
            [word] if word.starts_with("env=") => Some((word[4..].trim_start_matches('!').into(), !word.contains('!'))),
            [word, ..] => return Err(format!("{word} is not supported")),
        };
        let name = name.trim_end_matches(':');
        if !fields::is_name(name.as_bytes()) || name.eq_ignore_ascii_case("content-length") {
            return Err(format!("the header {name} cannot be set"));
        }
        Ok(Self { is_always, action, name: name.into(), value: split_variables(value), condition })
    }

    /// Returns the value for this request, unless the directive is not for it.
    fn value_for(&self, context: &Context) -> Option<Vec<u8>> {
        if self.condition.as_ref().is_some_and(|(name, is_set)| context.variable(name.as_bytes()).is_some() != *is_set)
        {
            return None;
        }
        let mut value = Vec::new();
        for (index, part) in self.value.iter().map(String::as_bytes).enumerate() {
            value.extend_from_slice(if index % 2 == 0 { part } else { context.variable(part).unwrap_or_default() });
        }
        Some(value)
    }

    fn apply(&self, value: &[u8], reply: &mut Reply) {
        let mut values: Vec<Vec<u8>> = reply.fields().all(&self.name).map(<[u8]>::to_vec).collect();
        let had_any = !values.is_empty();
        match (&self.action, values.first_mut()) {
            (Action::Unset, _) => values.clear(),
            (Action::Edit(pattern, is_each), _) => {
                values = values.iter().map(|old| replace(old, pattern, value, *is_each)).collect();
            }
            (Action::Set, _) | (_, None) => values = vec![value.to_vec()],
            (Action::Add, _) => values.push(value.to_vec()),
            (Action::SetIfEmpty, _) => return,
            (Action::Merge, Some(first)) if fields::items(first).any(|item| item == value) => return,
            (Action::Append | Action::Merge, Some(first)) => first.extend([b", ", value].concat()),
        }
        if had_any {
            reply.remove(&self.name);
        }
        for value in values {
            // A variable may hold a line break from the request's path. Such a header is left out.
            _ = reply.add(self.name.as_bytes(), &value);
        }
    }
}

/// Splits at each `%{NAME}e`, so that the names are at the odd places.
fn split_variables(mut text: &str) -> Vec<String> {
    let mut parts = Vec::new();
    while let Some((before, (name, after))) = text.split_once("%{").and_then(|it| Some((it.0, it.1.split_once("}e")?)))
    {
        parts.extend([before.replace("%%", "%"), name.into()]);
        text = after;
    }
    parts.push(text.replace("%%", "%"));
    parts
}

fn replace(text: &[u8], pattern: &Pattern, replacement: &[u8], is_each: bool) -> Vec<u8> {
    let Ok(template) = Template::of_groups(&String::from_utf8_lossy(replacement)) else { return text.to_vec() };
    let (mut out, mut done) = (Vec::new(), 0);
    for (range, groups) in pattern.each(text).take(if is_each { usize::MAX } else { 1 }) {
        out.extend_from_slice(&text[done..range.start]);
        out.extend(template.expand_groups(&groups));
        done = range.end;
    }
    [&out, &text[done..]].concat()
}

/// `ExpiresByType`, or with no type `ExpiresDefault`.
pub struct Expiry {
    media_type: String,
    is_since_modified: bool,
    seconds: u32,
}

impl Expiry {
    pub fn new(media_type: &str, text: &str) -> Result<Self, String> {
        let wrong = || format!("\"{text}\" is no time such as \"access plus 1 month\"");
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> = text.split_whitespace().filter(|word| *word != "plus").collect();
        let (base, spans) = words.split_first().ok_or_else(wrong)?;
        // As in `A3600`.
        let mut seconds: u32 = base.get(1..).and_then(|number| number.parse().ok()).unwrap_or(0);
        for span in spans.chunks(2) {
            let units = [
                ("y", 31_536_000),
                ("mo", 2_592_000),
                ("w", 604_800),
                ("d", 86_400),
                ("h", 3600),
                ("mi", 60),
                ("s", 1),
            ];
            let unit = units.iter().find(|unit| span.get(1).is_some_and(|word| word.starts_with(unit.0)));
            let count: u32 = span[0].parse().map_err(|_| wrong())?;
            seconds = seconds.saturating_add(count.saturating_mul(unit.ok_or_else(wrong)?.1));
        }
        if !base.starts_with(['a', 'n', 'm']) {
            return Err(wrong());
        }
        Ok(Self { media_type: media_type.to_ascii_lowercase(), is_since_modified: base.starts_with('m'), seconds })
    }

    /// Returns how closely the rule names a type, if at all.
    fn rank(&self, media_type: &[u8]) -> Option<u8> {
        match self.media_type.as_bytes() {
            b"" => Some(0),
            [start @ .., b'*'] if media_type.starts_with(start) => Some(1),
            own => own.eq_ignore_ascii_case(media_type).then_some(2),
        }
    }
}

/// All that is to be done to the head of one request's reply.
#[derive(Default)]
pub struct Edits {
    headers: Vec<(Rc<Header>, Vec<u8>)>,
    pub(super) expiries: Vec<Rc<Expiry>>,
    /// An error document that is a script answers with this, unless it sets another.
    pub status: Option<u16>,
}

impl Edits {
    pub(super) fn add(&mut self, header: &Rc<Header>, context: &Context) {
        self.headers.extend(header.value_for(context).map(|value| (header.clone(), value)));
    }

    pub fn is_empty(&self) -> bool {
        self.headers.is_empty() && self.expiries.is_empty() && self.status.is_none()
    }

    /// Keeps what applies to a refusal or a redirect of the server's own.
    pub fn keep_always(&mut self) {
        self.headers.retain(|(header, _)| header.is_always);
        (self.expiries, self.status) = (Vec::new(), None);
    }

    pub fn apply(&self, reply: &mut Reply) {
        if let Some(status) = self.status.filter(|_| reply.status == 200) {
            reply.set_status(status);
        }
        if !self.expiries.is_empty() && reply.status < 400 && reply.fields().get("expires").is_none() {
            self.add_expiry(reply);
        }
        // Apache keeps the two kinds apart, so that a plain `unset` leaves what `always` has set.
        for is_always in [false, true] {
            for (header, value) in self.headers.iter().filter(|edit| edit.0.is_always == is_always) {
                header.apply(value, reply);
            }
        }
    }

    fn add_expiry(&self, reply: &mut Reply) -> Option<()> {
        let media_type = reply.fields().get("content-type").unwrap_or_default().split(|&byte| byte == b';').next()?;
        let ranked = self.expiries.iter().filter_map(|expiry| Some((expiry.rank(media_type.trim_ascii())?, expiry)));
        let (_, expiry) = ranked.max_by_key(|ranked| ranked.0)?;
        let now = SystemTime::now().max(UNIX_EPOCH);
        let base =
            if expiry.is_since_modified { fields::date(reply.fields().get("last-modified")?)?.min(now) } else { now };
        let end = (base + Duration::from_secs(expiry.seconds.into())).max(now);
        let age = format!("max-age={}", end.duration_since(now).ok()?.as_secs());
        let control = reply.fields().all("cache-control").chain([age.as_bytes()]).collect::<Vec<_>>().join(&b", "[..]);
        reply.remove("cache-control");
        reply.put("Cache-Control", control);
        reply.put("Expires", httpdate::fmt_http_date(end));
        Some(())
    }
}
