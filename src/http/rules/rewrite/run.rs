//! One pass of a folder's rules over a request. As in Apache, they work on `Context::filename`.

use super::rule::{Rule, Then};
use crate::http::disk::Disk;
use crate::http::rules::context::Context;
use crate::http::rules::pattern::TooCostly;
use crate::http::rules::redirect::Verdict;
use crate::http::rules::template::Matched;
use crate::http::url;

/// How often the flag N may start the rules over.
const MAX_RESTARTS: usize = 100;
const MAX_RESULT: usize = 32 << 10;

pub struct Run<'a> {
    pub rules: &'a [&'a Rule],
    /// The root and the folder's path, with a slash after it.
    pub folder: Vec<u8>,
    /// `RewriteBase`.
    pub base: Option<&'a str>,
}

impl Run<'_> {
    pub fn apply(&self, context: &mut Context, disk: &mut Disk) -> Result<Option<Verdict>, TooCostly> {
        let (filename, path_info, query) = (context.filename.clone(), context.path_info.clone(), context.query.clone());
        let verdict = self.run(context, disk, &query);
        let result = std::mem::replace(&mut context.filename, filename);
        context.path_info = path_info;
        // A rule that leads to the same file would do so for ever.
        Ok(verdict?.filter(|verdict| !matches!(verdict, Verdict::Internal(_)) || result != context.filename))
    }

    fn run(&self, context: &mut Context, disk: &mut Disk, query: &[u8]) -> Result<Option<Verdict>, TooCostly> {
        let (mut index, mut restarts, mut redirect) = (0, 0, 302);
        let mut last_change: Option<&Rule> = None;
        let mut subject = self.subject(context);
        while let Some(&rule) = self.rules.get(index) {
            let flags = &rule.flags;
            index += 1;
            if context.is_subrequest && (flags.skips_subrequests || flags.redirect.is_some()) {
                continue;
            }
            let Some(matched) = rule.test(&subject, context, disk)? else {
                index += self.rules[index - 1..].iter().take_while(|rule| rule.flags.is_chained).count();
                continue;
            };
            let put = |group: &[u8], out: &mut Vec<u8>| flags.put_group(group, out);
            let result = rule.substitution.as_ref().map(|it| it.expand_with(context, &matched, put));
            set_variables(rule, &matched, context)?;
            if let Some(status) = flags.status {
                return Ok(Some(Verdict::Status(status)));
            }
            if let Some((result, is_mark_foreign)) = result {
                // A `%3F` in the path must not cut off what the rule appends.
                if is_mark_foreign && !flags.allows_foreign_mark {
                    return Ok(Some(Verdict::Status(403)));
                }
                self.substitute(rule, result, context)?;
                last_change = Some(rule);
                if !matches!(flags.then, Then::Last | Then::End) {
                    subject = self.subject(context);
                }
                redirect = flags.redirect.unwrap_or(redirect);
            }
            context.has_ended |= flags.then == Then::End;
            match flags.then {
                Then::Next => {}
                Then::Skip(count) => index = index.saturating_add(count),
                Then::Restart if restarts < MAX_RESTARTS => (index, restarts) = (0, restarts + 1),
                Then::Restart => {
                    return Err(TooCostly(format!("the flag N starts over more than {MAX_RESTARTS} times")));
                }
                Then::Last | Then::End => break,
            }
        }
        let Some(rule) = last_change else { return Ok(None) };
        let Some(origin) = url::origin_length(&context.filename) else {
            context.query = url::encode_unsafe(&context.query);
            return Ok(Some(Verdict::Internal(self.path_of(&context.filename, context))));
        };
        let (origin, path) = context.filename.split_at(origin);
        let encode = |text: &[u8]| if rule.flags.keeps_unescaped { text.to_vec() } else { url::encode_path(text) };
        let mut location = [origin, &encode(&self.path_of(path, context))].concat();
        if !context.query.is_empty() {
            location.push(b'?');
            location.extend(if context.query == query { query.to_vec() } else { encode(&context.query) });
        }
        Ok(Some(Verdict::Redirect(redirect, location)))
    }

    /// What a rule's pattern is matched against.
    fn subject(&self, context: &Context) -> Vec<u8> {
        [context.filename.strip_prefix(&self.folder[..]).unwrap_or(&context.filename), &context.path_info].concat()
    }

    fn substitute(&self, rule: &Rule, mut result: Vec<u8>, context: &mut Context) -> Result<(), TooCostly> {
        let flags = &rule.flags;
        if flags.drops_query {
            context.query.clear();
        }
        let find = if flags.splits_at_last_mark { memchr::memrchr } else { memchr::memchr };
        if let Some(mark) = find(b'?', &result) {
            let old = if flags.appends_query { &context.query[..] } else { b"" };
            let parts = [&result[mark + 1..], old];
            context.query = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b'&');
            context.query.pop_if(|byte| *byte == b'&');
            result.truncate(mark);
        }
        if flags.drops_path_info {
            context.path_info.clear();
        }
        if url::origin_length(&result).is_none() {
            if !result.starts_with(b"/") {
                result = [&self.folder[..], &result].concat();
            }
            if flags.redirect.is_some() {
                result = context.request.absolute(&result);
            }
        }
        context.filename = result;
        check_length(context.filename.len() + context.query.len())
    }

    /// Turns a result, which may be a path on the disk, into that of a URL.
    fn path_of(&self, result: &[u8], context: &Context) -> Vec<u8> {
        match (self.base, result.strip_prefix(&self.folder[..])) {
            (Some(base), Some(rest)) => [base.trim_end_matches('/').as_bytes(), b"/", rest].concat(),
            _ => result.strip_prefix(context.root).filter(|rest| rest.starts_with(b"/")).unwrap_or(result).to_vec(),
        }
    }
}

fn check_length(length: usize) -> Result<(), TooCostly> {
    if length > MAX_RESULT { Err(TooCostly(format!("a rule makes more than {MAX_RESULT} bytes"))) } else { Ok(()) }
}

fn set_variables(rule: &Rule, matched: &Matched, context: &mut Context) -> Result<(), TooCostly> {
    for setting in &rule.flags.variables {
        let setting = setting.expand(context, matched).into_owned();
        check_length(setting.len())?;
        let mut parts = setting.splitn(2, |&byte| byte == b':');
        match setting.strip_prefix(b"!") {
            Some(name) => context.set_variable(name, None),
            None => context.set_variable(parts.next().unwrap_or_default(), Some(parts.next().unwrap_or_default())),
        }
    }
    if let Some(media_type) = &rule.flags.media_type {
        context.forced_type = Some(media_type.expand(context, matched).into_owned());
    }
    if let Some(handler) = &rule.flags.handler {
        context.forced_handler = Some(handler.clone());
    }
    Ok(())
}
