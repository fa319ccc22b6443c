//! Turns the directives of a file into sections, and says what it could not obey.

use std::rc::Rc;

use super::access::{Methods, Requirement};
use super::environment::SetIf;
use super::headers::{Expiry, Header};
use super::pattern::Pattern;
use super::redirect::Redirect;
use super::rewrite::{Condition, Rule};
use super::section::{ErrorDocument, Inherit, RuleFile, Section};
use super::syntax::{self, Directive, switch};
use super::types::Mapping;
use crate::http::url;

/// What `<IfModule>` finds. Those for passwords are here so that what they guard is closed, and not passed over.
const MODULES: [&str; 14] = [
    "access_compat",
    "alias",
    "auth",
    "core",
    "dir",
    "env",
    "expires",
    "headers",
    "mime",
    "php",
    "rewrite",
    "setenvif",
    "ssl",
    "version",
];
const VERSION: [u32; 3] = [2, 4, 62];

/// The starts of the names of directives that can keep a client from a file, or a script from running.
const RESTRICTING: [&str; 18] = [
    "require",
    "order",
    "allow",
    "deny",
    "satisfy",
    "authmerging",
    "rewrite",
    "redirect",
    "setenvif",
    "browsermatch",
    "sslrequire",
    "sslverify",
    "secrule",
    "include",
    "sethandler",
    "addhandler",
    "removehandler",
    "removetype",
];

/// These ask for what the server does anyway, or have no effect without a directive that is reported.
const NEEDLESS: [&str; 14] = [
    "addoutputfilterbytype",
    "setoutputfilter",
    "fileetag",
    "serversignature",
    "cgipassauth",
    "indexignore",
    "indexoptions",
    "defaulttype",
    "enablesendfile",
    "enablemmap",
    "authtype",
    "authname",
    "authuserfile",
    "passenv",
];

/// Returns the rules, and a line's number and a sentence for each directive that is not obeyed.
pub fn compile(text: &[u8]) -> (RuleFile, Vec<(usize, String)>) {
    let directives = match syntax::parse(text) {
        Ok(directives) => directives,
        Err((line, why)) => {
            return (closed(), vec![(line, format!("{why}. Every request under this folder gets 403"))]);
        }
    };
    let (mut compiler, mut top) = (Compiler::default(), Section::default());
    compiler.add_all(&directives, &Scope::default(), &mut top);
    (RuleFile { top, files: compiler.files }, compiler.notices)
}

/// Stands for a file that cannot be read.
pub fn closed() -> RuleFile {
    RuleFile { top: Section { is_closed: true, ..Section::default() }, files: Vec::new() }
}

/// What the sections around a directive say.
#[derive(Clone, Default)]
struct Scope {
    methods: Methods,
    names: Vec<Rc<Pattern>>,
    allows_negation: bool,
}

#[derive(Default)]
struct Compiler {
    files: Vec<(Vec<Rc<Pattern>>, Section)>,
    /// The conditions that wait for their rule.
    conditions: Vec<Condition>,
    notices: Vec<(usize, String)>,
}

impl Compiler {
    fn add_all(&mut self, directives: &[Directive], scope: &Scope, section: &mut Section) {
        for directive in directives {
            let name = directive.name.to_ascii_lowercase();
            let result = match &directive.children {
                Some(children) => self.add_section(&name, directive, children, scope, section),
                None if name.starts_with("rewrite") => self.add_rewriting(&name, directive, section),
                None => directive.words().and_then(|words| add(&name, &words, scope, section)),
            };
            let Err(why) = result else { continue };
            let outcome = match (restricts(directive), scope.names.is_empty()) {
                (false, _) => "It is ignored",
                (true, true) => "Every request under this folder gets 403",
                (true, false) => "Every request for the files of its section gets 403",
            };
            section.is_closed |= restricts(directive);
            self.notices.push((directive.line, format!("{}: {why}. {outcome}", directive.name)));
        }
    }

    fn add_section(
        &mut self,
        name: &str,
        directive: &Directive,
        children: &[Directive],
        scope: &Scope,
        section: &mut Section,
    ) -> Result<(), String> {
        let (words, mut inner) = (directive.words()?, scope.clone());
        match (name, &words[..]) {
            ("ifmodule" | "ifdefine" | "ifversion", [_, ..]) => {
                if holds(name, &words)? {
                    self.add_all(children, scope, section);
                }
            }
            ("limit" | "limitexcept", [_, ..]) => {
                inner.methods = Methods::new(&words, name == "limit");
                self.add_all(children, &inner, section);
            }
            ("files" | "filesmatch", _) => {
                inner.names.push(Rc::new(match (name, &words[..]) {
                    ("files", [name]) => Pattern::of_wildcards(name)?,
                    ("files", [tilde, pattern]) if tilde == "~" => Pattern::new(pattern, false)?,
                    ("filesmatch", [pattern]) => Pattern::new(pattern, false)?,
                    _ => return Err("it takes one name or pattern".into()),
                }));
                let (place, mut own) = (self.files.len(), Section::default());
                self.add_all(children, &inner, &mut own);
                self.files.insert(place, (inner.names, own));
            }
            ("requireall" | "requireany" | "requirenone", []) => {
                inner.allows_negation = name == "requireall";
                let outer = std::mem::take(&mut section.requirements);
                self.add_all(children, &inner, section);
                let parts = std::mem::replace(&mut section.requirements, outer);
                let whole = match name {
                    _ if parts.is_empty() => return Err("it holds no Require".into()),
                    "requireall" => Requirement::all(parts),
                    "requireany" => Requirement::any(parts),
                    _ => Requirement::none(parts),
                };
                require(whole, scope, section)?;
            }
            _ => return Err("this section is not supported".into()),
        }
        Ok(())
    }

    fn add_rewriting(&mut self, name: &str, directive: &Directive, section: &mut Section) -> Result<(), String> {
        let (words, rewriting) = (directive.raw_words()?, section.rewriting.get_or_insert_default());
        match (name, &words[..]) {
            ("rewriteengine", _) => rewriting.is_on = Some(switch(&words)?),
            ("rewritebase", [base]) if base.starts_with('/') => rewriting.base = Some(base.clone()),
            ("rewritebase", _) => return Err("it takes a path that starts with /".into()),
            ("rewritecond", _) => self.conditions.push(Condition::new(&words)?),
            ("rewriterule", _) => rewriting.rules.push(Rule::new(&words, std::mem::take(&mut self.conditions))?),
            ("rewriteoptions", _) => {
                for word in &words {
                    rewriting.inherit = Some(match word.to_ascii_lowercase().as_str() {
                        "inherit" => Inherit::After,
                        "inheritbefore" => Inherit::Before,
                        "ignoreinherit" => Inherit::Nothing,
                        option if option.starts_with("maxredirects") || option == "allownoslash" => continue,
                        _ => return Err(format!("{word} is not supported")),
                    });
                }
            }
            _ => return Err("it is not supported".into()),
        }
        Ok(())
    }
}

/// Returns true if ignoring the directive might let through what it is to keep out.
fn restricts(directive: &Directive) -> bool {
    let (name, arguments) = (directive.name.to_ascii_lowercase(), directive.arguments.to_ascii_lowercase());
    // The last of these find `Requre all denied`, and a line with rubbish in front.
    RESTRICTING.iter().any(|start| name.starts_with(start))
        || directive.children.iter().flatten().any(restricts)
        || (name.starts_with("php_") && arguments.starts_with("engine"))
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        || arguments.ends_with("denied")
        || arguments.starts_with("from ")
}

fn holds(name: &str, words: &[String]) -> Result<bool, String> {
    let text = words.concat().to_ascii_lowercase();
    let (is_negated, text) = text.strip_prefix('!').map_or((false, text.as_str()), |rest| (true, rest));
    let holds = match name {
        "ifmodule" => {
            let module = text.trim_start_matches("mod_").trim_end_matches(".c").trim_end_matches("_module");
            MODULES.contains(&module) || module.starts_with("auth") || module.starts_with("php")
        }
        "ifversion" => {
            let number = text.trim_start_matches(['<', '=', '>']);
            let mut version = [0; 3];
            for (place, part) in version.iter_mut().zip(number.split('.')) {
                *place = part.parse().map_err(|_| "it takes a comparison such as >= 2.4")?;
            }
            let operator = &text[..text.len() - number.len()];
            (VERSION < version && operator.contains('<'))
                || (VERSION > version && operator.contains('>'))
                || (VERSION == version && (operator.is_empty() || operator.contains('=')))
        }
        _ => false,
    };
    Ok(holds != is_negated)
}

fn require(requirement: Requirement, scope: &Scope, section: &mut Section) -> Result<(), String> {
    if requirement.is_negated() && !scope.allows_negation {
        return Err("a negation works only within <RequireAll>".into());
    }
    section.requirements.push(requirement);
    Ok(())
}

fn add(name: &str, words: &[String], scope: &Scope, section: &mut Section) -> Result<(), String> {
    let is = |word: &String, other: &str| word.eq_ignore_ascii_case(other);
    match (name, words) {
        ("require", _) => require(Requirement::new(words, &scope.methods)?, scope, section)?,
        ("order" | "allow" | "deny" | "satisfy", _) => {
            section.hosts.get_or_insert_default().add(name, words, &scope.methods)?
        }
        ("sslrequiressl", _) => section.needs_tls = true,
        ("redirect" | "redirectmatch" | "redirectpermanent" | "redirecttemp", _) => {
            section.redirects.push(Redirect::new(name, words)?);
        }
        ("setenvif" | "setenvifnocase", [subject, rest @ ..]) => {
            section.set_ifs.push(SetIf::new(subject, rest, name.ends_with("nocase"))?);
        }
        ("browsermatch" | "browsermatchnocase", _) => {
            section.set_ifs.push(SetIf::new("User-Agent", words, name.ends_with("nocase"))?);
        }
        ("setenv", [name, value @ ..]) => section.variables.push((name.clone(), Some(value.join(" ")))),
        ("unsetenv", _) => section.variables.extend(words.iter().map(|name| (name.clone(), None))),
        ("header", _) => section.headers.push(Rc::new(Header::new(words)?)),
        ("expiresactive", _) => section.expires = Some(switch(words)?),
        ("expiresdefault", [time]) => section.expiries.push(Rc::new(Expiry::new("", time)?)),
        ("expiresbytype", [media_type, time]) => section.expiries.push(Rc::new(Expiry::new(media_type, time)?)),
        (
            "addtype" | "removetype" | "forcetype" | "addhandler" | "removehandler" | "sethandler" | "addcharset"
            | "removecharset" | "adddefaultcharset" | "addencoding" | "removeencoding",
            _,
        ) => section.mappings.push(Mapping::new(name, words)?),
        ("directoryindex", [word]) if is(word, "disabled") => section.indexes = Some(Vec::new()),
        ("directoryindex", [_, ..]) => section.indexes.get_or_insert_default().extend_from_slice(words),
        ("directoryslash", _) => section.adds_slash = Some(switch(words)?),
        ("fallbackresource", [path]) => section.fallback = Some(if is(path, "disabled") { "" } else { path }.into()),
        ("errordocument", [status, words @ ..]) if !words.is_empty() => {
            let status = status.parse().map_err(|_| format!("{status} is no status"))?;
            section.error_documents.push((status, error_document(words.join(" "))));
        }
        ("options", _) => return set_options(words, section),
        ("php_value" | "php_flag" | "php_admin_value" | "php_admin_flag", [setting, value]) => {
            return set_php(name, setting, value, section);
        }
        ("acceptpathinfo", [word]) if !is(word, "off") => {}
        _ if NEEDLESS.contains(&name) => {}
        _ => return Err("it is not supported, or not with these arguments".into()),
    }
    Ok(())
}

fn error_document(text: String) -> ErrorDocument {
    match () {
        () if text.eq_ignore_ascii_case("default") => ErrorDocument::Default,
        () if text.contains(' ') => ErrorDocument::Text(text),
        () if text.starts_with('/') => ErrorDocument::Path(text),
        () if url::origin_length(text.as_bytes()).is_some() => ErrorDocument::Url(text),
        () => ErrorDocument::Text(text),
    }
}

fn set_options(words: &[String], section: &mut Section) -> Result<(), String> {
    let words: Vec<String> = words.iter().map(|word| word.to_ascii_lowercase()).collect();
    let has =
        |sign: &str, options: &[&str]| words.iter().any(|it| options.contains(&it.strip_prefix(sign).unwrap_or("")));
    let turns_on = |options: &[&str]| has("", options) || has("+", options);
    if turns_on(&["followsymlinks", "symlinksifownermatch", "all"]) {
        section.follows_links = Some(true);
    } else if has("-", &["followsymlinks"]) || words.iter().any(|word| !word.starts_with(['+', '-'])) {
        section.follows_links = Some(false);
    }
    if turns_on(&["indexes", "multiviews", "includes", "execcgi"]) {
        return Err("the server has no Indexes, MultiViews, Includes or ExecCGI to turn on".into());
    }
    Ok(())
}

fn set_php(name: &str, setting: &str, value: &str, section: &mut Section) -> Result<(), String> {
    let is_on = ["on", "1", "true", "yes"].iter().any(|word| value.eq_ignore_ascii_case(word));
    if setting.eq_ignore_ascii_case("engine") {
        section.runs_php = Some(is_on);
        return Ok(());
    }
    if !setting.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
        return Err(format!("{setting} is no setting of PHP"));
    }
    let value = match () {
        () if name.ends_with("flag") => u8::from(is_on).to_string(),
        () if value.eq_ignore_ascii_case("none") => String::new(),
        () => value.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$"),
    };
    section.php_values += &format!("{setting}=\"{value}\"\n");
    Ok(())
}
