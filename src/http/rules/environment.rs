//! Variables for the other rules and for a page's `$_SERVER`: `SetEnvIf` and `BrowserMatch`.

use super::context::Context;
use super::pattern::{Pattern, TooCostly};
use super::template::{Template, Variable};

enum Subject {
    Variable(Variable),
    /// A header, or else a variable of that name.
    Name(String),
    /// The last header whose name matches.
    Names(Pattern),
}

pub struct SetIf {
    subject: Subject,
    pattern: Pattern,
    /// No value removes the variable.
    settings: Vec<(String, Option<Template>)>,
}

impl SetIf {
    pub fn new(subject: &str, words: &[String], ignores_case: bool) -> Result<Self, String> {
        let [pattern, settings @ ..] = words else { return Err("it takes a pattern and variables".into()) };
        let subject = match subject.to_ascii_lowercase().as_str() {
            "remote_addr" | "remote_host" | "server_addr" | "request_method" | "request_uri" => {
                Subject::Variable(Variable::new(subject)?)
            }
            "request_protocol" => Subject::Variable(Variable::Protocol),
            name if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) => {
                Subject::Name(subject.into())
            }
            _ => Subject::Names(Pattern::new(subject, true)?),
        };
        let setting = |word: &String| match (word.strip_prefix('!'), word.split_once('=').unwrap_or((word, "1"))) {
            (Some(name), _) => Ok((name.to_owned(), None)),
            (None, (name, value)) => Template::of_groups(value).map(|value| (name.to_owned(), Some(value))),
        };
        let settings = settings.iter().map(setting).collect::<Result<_, String>>()?;
        Ok(Self { subject, pattern: Pattern::new(pattern, ignores_case)?, settings })
    }

    pub fn apply(&self, context: &mut Context) -> Result<(), TooCostly> {
        let (fields, mut text) = (context.request.head.fields(), Vec::new());
        match &self.subject {
            Subject::Variable(variable) => variable.append(context, &mut text),
            Subject::Name(name) if fields.get(name).is_some() => {
                text = fields.all(name).collect::<Vec<_>>().join(&b", "[..])
            }
            Subject::Name(name) => text.extend(context.variable(name.as_bytes()).unwrap_or_default()),
            Subject::Names(names) => {
                for (name, value) in fields.iter() {
                    if names.matches(name)? {
                        text = value.to_vec();
                    }
                }
            }
        }
        let Some(groups) = self.pattern.groups(&text)? else { return Ok(()) };
        for (name, value) in &self.settings {
            let value = value.as_ref().map(|value| value.expand_groups(&groups));
            context.set_variable(name.as_bytes(), value.as_deref());
        }
        Ok(())
    }
}
