//! Compiled rules, and how those of several folders and `<Files>` sections add up for one request.

use std::rc::Rc;

use smallvec::SmallVec;

use super::access::{Hosts, Requirement};
use super::context::Context;
use super::environment::SetIf;
use super::headers::{Edits, Expiry, Header};
use super::pattern::{Pattern, TooCostly};
use super::redirect::{Redirect, Verdict};
use super::rewrite::{Rule, Run};
use super::types::{Handler, Mapping, Media};
use crate::http::disk::Disk;

pub enum ErrorDocument {
    Default,
    Text(String),
    Path(String),
    Url(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Inherit {
    Nothing,
    After,
    Before,
}

#[derive(Default)]
pub(super) struct Rewriting {
    pub is_on: Option<bool>,
    pub base: Option<String>,
    pub inherit: Option<Inherit>,
    pub rules: Vec<Rule>,
}

/// The directives of a file's top level, or of one `<Files>` section.
#[derive(Default)]
pub(super) struct Section {
    /// The section has a restriction that cannot be obeyed.
    pub is_closed: bool,
    pub requirements: Vec<Requirement>,
    pub hosts: Option<Hosts>,
    pub needs_tls: bool,
    pub rewriting: Option<Rewriting>,
    pub redirects: Vec<Redirect>,
    pub set_ifs: Vec<SetIf>,
    pub variables: Vec<(String, Option<String>)>,
    pub headers: Vec<Rc<Header>>,
    pub expires: Option<bool>,
    pub expiries: Vec<Rc<Expiry>>,
    pub mappings: Vec<Mapping>,
    pub indexes: Option<Vec<String>>,
    pub adds_slash: Option<bool>,
    /// Empty for `disabled`.
    pub fallback: Option<String>,
    pub error_documents: Vec<(u16, ErrorDocument)>,
    pub follows_links: Option<bool>,
    pub runs_php: Option<bool>,
    /// Lines of php.ini.
    pub php_values: String,
}

/// One `.htaccess`.
#[derive(Default)]
pub struct RuleFile {
    pub(super) top: Section,
    /// Each is for the names that match all of its patterns.
    pub(super) files: Vec<(Vec<Rc<Pattern>>, Section)>,
}

/// A folder on a request's path that has rules.
pub struct Folder {
    /// The length of the folder's part of the path, without the slash after it.
    pub end: usize,
    pub rules: Rc<RuleFile>,
}

impl Folder {
    /// Returns false if `Options` forbids links in the last of these folders.
    pub fn follow_links(folders: &[Self]) -> bool {
        folders.iter().rev().find_map(|folder| folder.rules.top.follows_links).unwrap_or(true)
    }
}

#[derive(Clone, Copy)]
struct Layer<'a> {
    section: &'a Section,
    folder_end: usize,
    is_for_name: bool,
}

/// The sections that apply to a request. A later one overrides an earlier.
pub struct Layers<'a>(SmallVec<[Layer<'a>; 4]>);

impl<'a> Layers<'a> {
    pub fn new(folders: &'a [Folder], name: &[u8]) -> Result<Self, TooCostly> {
        let top = |folder: &'a Folder| Layer { section: &folder.rules.top, folder_end: folder.end, is_for_name: false };
        let mut layers: SmallVec<_> = folders.iter().map(top).collect();
        for folder in folders {
            for (patterns, section) in &folder.rules.files {
                if patterns.iter().try_fold(true, |all, pattern| Ok(all && pattern.matches(name)?))? {
                    layers.push(Layer { section, folder_end: folder.end, is_for_name: true });
                }
            }
        }
        Ok(Self(layers))
    }

    fn sections(&self) -> impl DoubleEndedIterator<Item = &'a Section> {
        self.0.iter().map(|layer| layer.section)
    }

    fn last<T>(&self, setting: impl Fn(&'a Section) -> Option<T>) -> Option<T> {
        self.sections().rev().find_map(setting)
    }

    /// Runs `SetEnvIf`, and returns true if the request may go on.
    pub fn admit(&self, context: &mut Context) -> Result<bool, TooCostly> {
        for set_if in self.sections().flat_map(|section| &section.set_ifs) {
            set_if.apply(context)?;
        }
        if self.sections().any(|section| section.is_closed || (section.needs_tls && !context.request.is_secure())) {
            return Ok(false);
        }
        let requirements = self.last(|section| Some(&section.requirements).filter(|all| !all.is_empty()));
        let is_granted = requirements.map(|all| Requirement::grant(all, context));
        Ok(match self.last(|section| section.hosts.as_ref()) {
            Some(hosts) if hosts.is_enough => hosts.grant(context) || is_granted == Some(true),
            hosts => hosts.is_none_or(|hosts| hosts.grant(context)) && is_granted != Some(false),
        })
    }

    /// Returns true if a rule that grants an admitted request is meant for this very file: one in a
    /// `<Files>` section, or in the file's own folder if that is not the root.
    pub fn grant_by_name(&self, folder_end: usize) -> bool {
        let grants = |it: &Section| !it.requirements.is_empty() || it.hosts.as_ref().is_some_and(Hosts::has_allowed);
        self.0
            .iter()
            .any(|it| (it.is_for_name || (it.folder_end == folder_end && folder_end > 0)) && grants(it.section))
    }

    /// Only the last section that has any of mod_rewrite's directives counts, and what that inherits.
    fn rewriting(&self) -> Option<(Layer<'a>, SmallVec<[&'a Rule; 16]>)> {
        let (mut last, mut is_on, mut inherit, mut rules) = (None, false, Inherit::Nothing, SmallVec::new());
        for layer in &self.0 {
            let Some(own) = &layer.section.rewriting else { continue };
            (last, is_on, inherit) = (Some(*layer), own.is_on.unwrap_or(is_on), own.inherit.unwrap_or(inherit));
            if inherit == Inherit::Nothing {
                rules.clear();
            }
            rules.insert_many(if inherit == Inherit::Before { rules.len() } else { 0 }, &own.rules);
        }
        last.filter(|_| is_on).map(|layer| (layer, rules))
    }

    /// Runs `RewriteRule`, `Redirect` and `SetEnv`, in Apache's order.
    pub fn rewrite(&self, context: &mut Context, disk: &mut Disk) -> Result<Option<Verdict>, TooCostly> {
        let mut verdict = None;
        // A folder's rules are not for its own name without the slash.
        if let Some((layer, rules)) =
            self.rewriting().filter(|it| !context.has_ended && context.path.len() > it.0.folder_end)
        {
            let folder = [context.root, &context.path[..=layer.folder_end]].concat();
            let base = layer.section.rewriting.as_ref().and_then(|own| own.base.as_deref());
            verdict = Run { rules: &rules, folder, base }.apply(context, disk)?;
        }
        if matches!(verdict, None | Some(Verdict::Internal(_))) {
            for redirect in self.sections().rev().flat_map(|section| &section.redirects) {
                if let Some(verdict) = redirect.apply(context)? {
                    return Ok(Some(verdict));
                }
            }
        }
        for (name, value) in self.sections().flat_map(|section| &section.variables) {
            context.set_variable(name.as_bytes(), value.as_deref().map(str::as_bytes));
        }
        Ok(verdict)
    }

    /// Returns true if the rules say where a request for no file goes, so that it is not to fall back to index.php.
    pub fn are_routing(&self) -> bool {
        self.rewriting().is_some_and(|(_, rules)| rules.iter().any(|rule| rule.is_routing()))
            || self.last(|section| section.fallback.as_ref()).is_some()
            || self.error_document(404).is_some()
    }

    pub fn fallback(&self) -> Option<&'a str> {
        self.last(|section| section.fallback.as_deref()).filter(|path| !path.is_empty())
    }

    pub fn indexes(&self) -> Option<&'a [String]> {
        self.last(|section| section.indexes.as_deref())
    }

    pub fn add_slash(&self) -> bool {
        self.last(|section| section.adds_slash).unwrap_or(true)
    }

    pub fn error_document(&self, status: u16) -> Option<&'a ErrorDocument> {
        let found = self.last(|section| section.error_documents.iter().rfind(|document| document.0 == status));
        found.map(|document| &document.1).filter(|document| !matches!(document, ErrorDocument::Default))
    }

    pub fn media(&self, name: &[u8], context: &Context) -> Media<'a> {
        let mut media = Media::default();
        for is_forced in [false, true] {
            for mapping in self.sections().flat_map(|it| &it.mappings).filter(|it| it.is_forced() == is_forced) {
                mapping.apply(name, &mut media);
            }
        }
        media.handler = context.forced_handler.as_deref().map(Handler::named).or(media.handler);
        media
    }

    pub fn run_php(&self) -> bool {
        self.last(|section| section.runs_php).unwrap_or(true)
    }

    pub fn php_values(&self) -> String {
        self.sections().map(|section| section.php_values.as_str()).collect()
    }

    pub fn edits(&self, context: &Context) -> Edits {
        let mut edits = Edits::default();
        for header in self.sections().flat_map(|section| &section.headers) {
            edits.add(header, context);
        }
        if self.last(|section| section.expires) == Some(true) {
            edits.expiries.extend(self.sections().flat_map(|section| &section.expiries).cloned());
        }
        edits
    }
}
