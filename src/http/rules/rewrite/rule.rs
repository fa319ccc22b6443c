//! `RewriteRule`, with its conditions and flags.

use std::io::Write;

use super::condition::{Condition, flags};
use crate::http::disk::Disk;
use crate::http::rules::context::Context;
use crate::http::rules::pattern::{Pattern, TooCostly};
use crate::http::rules::redirect;
use crate::http::rules::template::{Matched, Template};

/// What follows a rule that has matched.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Then {
    #[default]
    Next,
    Skip(usize),
    Restart,
    Last,
    End,
}

#[derive(Default)]
pub(super) struct Flags {
    pub then: Then,
    pub is_chained: bool,
    pub skips_subrequests: bool,
    pub redirect: Option<u16>,
    pub status: Option<u16>,
    pub appends_query: bool,
    pub drops_query: bool,
    pub splits_at_last_mark: bool,
    pub drops_path_info: bool,
    pub keeps_unescaped: bool,
    pub allows_foreign_mark: bool,
    pub variables: Vec<Template>,
    pub media_type: Option<Template>,
    pub handler: Option<String>,
    /// The bytes of a group to escape; all but letters and digits if it is empty.
    escaped: Option<String>,
    never_escaped: String,
    escapes_space_as_hex: bool,
    ignores_case: bool,
}

impl Flags {
    fn add(&mut self, name: &str, value: String) -> Result<(), String> {
        match name {
            "l" | "last" | "pt" | "passthrough" if self.then == Then::End => {}
            "l" | "last" | "pt" | "passthrough" => self.then = Then::Last,
            "end" => self.then = Then::End,
            "n" | "next" | "s" | "skip" if matches!(self.then, Then::Last | Then::End) => {}
            "n" | "next" => self.then = Then::Restart,
            "s" | "skip" => self.then = Then::Skip(value.parse().map_err(|_| "the flag S takes a number")?),
            "c" | "chain" => self.is_chained = true,
            "nc" | "nocase" => self.ignores_case = true,
            "ns" | "nosubreq" => self.skips_subrequests = true,
            "f" | "forbidden" => self.status = Some(403),
            "g" | "gone" => self.status = Some(410),
            "r" | "redirect" if value.is_empty() => self.redirect = Some(302),
            "r" | "redirect" => match redirect::status(&value).ok_or_else(|| format!("{value} is no status"))? {
                status @ 300..400 => self.redirect = Some(status),
                status => self.status = Some(status),
            },
            "qsa" | "qsappend" => self.appends_query = true,
            "qsd" | "qsdiscard" => self.drops_query = true,
            "qsl" | "qslast" => self.splits_at_last_mark = true,
            "dpi" | "discardpath" => self.drops_path_info = true,
            "ne" | "noescape" => self.keeps_unescaped = true,
            "b" => self.escaped = Some(value),
            "bctls" => self.escaped = Some((0..=32).chain([127]).map(char::from).collect()),
            "bne" => self.never_escaped = value,
            "bnp" | "backrefnoplus" => self.escapes_space_as_hex = true,
            "e" | "env" => self.variables.push(Template::new(&value)?),
            "t" | "type" => self.media_type = Some(Template::new(&value)?),
            "h" | "handler" => self.handler = Some(value),
            "unsafeallow3f" => self.allows_foreign_mark = true,
            // No substitution leads out of the document root.
            "unsafeprefixstat" => {}
            _ => return Err(format!("the flag {} is not supported", name.to_ascii_uppercase())),
        }
        Ok(())
    }

    /// Appends a group to a substitution.
    pub fn put_group(&self, group: &[u8], out: &mut Vec<u8>) {
        let Some(escaped) = &self.escaped else { return out.extend_from_slice(group) };
        for &byte in group {
            let is_listed = match escaped.as_bytes() {
                [] => !byte.is_ascii_alphanumeric() && byte != b'_',
                listed => listed.contains(&byte),
            };
            match byte {
                _ if !is_listed || self.never_escaped.as_bytes().contains(&byte) => out.push(byte),
                b' ' if !self.escapes_space_as_hex => out.push(b'+'),
                _ => _ = write!(out, "%{byte:02x}"),
            }
        }
    }
}

pub struct Rule {
    pattern: Pattern,
    is_negated: bool,
    conditions: Vec<Condition>,
    /// None for `-`.
    pub(super) substitution: Option<Template>,
    pub(super) flags: Flags,
    /// Groups cost time, so they are found only for a rule that uses them.
    uses_groups: bool,
    uses_condition_groups: bool,
}

impl Rule {
    pub fn new(words: &[String], conditions: Vec<Condition>) -> Result<Self, String> {
        let [pattern, substitution, rest @ ..] = words else {
            return Err("it takes a pattern and a substitution".into());
        };
        // `RewriteRule ^secret [F]`, or a dash that a word processor has lengthened.
        if rest.is_empty() && substitution.starts_with('[') && substitution.ends_with(']') {
            return Err("it lacks a substitution before its flags. Type - for none".into());
        }
        let mut all = Flags::default();
        for (name, value) in flags(rest)? {
            all.add(&name, value)?;
        }
        let is_none = matches!(substitution.as_str(), "-" | "–" | "—") || all.status.is_some();
        let substitution = if is_none { None } else { Some(Template::new(substitution)?) };
        let (is_negated, source) = pattern.strip_prefix('!').map_or((false, pattern.as_str()), |rest| (true, rest));
        let subjects = conditions.iter().map(|condition| &condition.subject);
        let templates = subjects.chain(&substitution).chain(&all.variables).chain(&all.media_type);
        Ok(Self {
            pattern: Pattern::new(source, all.ignores_case)?,
            is_negated,
            uses_groups: !is_negated && templates.clone().any(Template::has_groups),
            uses_condition_groups: templates.clone().any(Template::has_condition_groups),
            conditions,
            substitution,
            flags: all,
        })
    }

    /// Returns true if it may send a request to another file of the site.
    pub fn is_routing(&self) -> bool {
        self.substitution.is_some() && self.flags.redirect.is_none()
    }

    /// Returns the groups if the pattern and the conditions hold.
    pub(super) fn test(
        &self,
        subject: &[u8],
        context: &Context,
        disk: &mut Disk,
    ) -> Result<Option<Matched>, TooCostly> {
        let mut matched = Matched::default();
        if self.uses_groups {
            let Some(groups) = self.pattern.groups(subject)? else { return Ok(None) };
            matched.rule = groups;
        } else if self.pattern.matches(subject)? == self.is_negated {
            return Ok(None);
        }
        for alternatives in self.conditions.split_inclusive(|condition| !condition.is_or) {
            // As in Apache, a list that ends in [OR] holds in any case.
            let mut holds = alternatives.last().is_some_and(|condition| condition.is_or);
            for condition in alternatives {
                if condition.holds(context, &mut matched, self.uses_condition_groups, disk)? {
                    holds = true;
                    break;
                }
            }
            if !holds {
                return Ok(None);
            }
        }
        Ok(Some(matched))
    }
}
