//! One request's way through a document root.
//!
//! Each round walks to a path, checks access and runs the rules there. A rewrite, a directory's index, a fallback or an
//! error document starts another round, so no file is reached without the rules of its own folder.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::contents::Contents;
use super::names;
use super::outcome::{Body, Route, Script, Target};
use super::walk::{Found, Place, Walker};
use crate::http::disk::{Fault, Kind, Stat, as_path};
use crate::http::error::Error;
use crate::http::reply::Reply;
use crate::http::rules::{Context, ErrorDocument, Handler, Layers, Media, RequestView, TooCostly, Verdict};
use crate::http::{fields, file, gzip, url};

/// Apache's `LimitInternalRecursion`, and one for an index.
const MAX_ROUNDS: usize = 11;
/// No further round is begun after this.
const MAX_LENGTH: Duration = Duration::from_secs(2);
const INDEXES: [&str; 2] = ["index.php", "index.html"];

enum Step {
    Done(Target),
    Refuse(u16),
    /// The context has a new path.
    Again,
}

pub struct Routing<'a> {
    walker: Walker<'a>,
    contents: &'a mut Contents,
    root: &'a Rc<[u8]>,
    context: Context<'a>,
    /// The status whose error document is being looked for.
    error: Option<u16>,
    has_fallen_back: bool,
}

impl<'a> Routing<'a> {
    pub fn new(walker: Walker<'a>, contents: &'a mut Contents, root: &'a Rc<[u8]>, request: RequestView<'a>) -> Self {
        Self { walker, contents, root, context: Context::new(request, root), error: None, has_fallen_back: false }
    }

    pub fn route(mut self) -> Route {
        let (path, query) = self.context.request.head.path_and_query();
        let Some(path) = url::normalise(path) else {
            // `OPTIONS *` asks about the server, and no file.
            let status = if path == b"*" { 200 } else { 400 };
            let target = if self.walker.site.runs_scripts { Target::refusal(status) } else { Target::Pass };
            return Route { target, edits: None };
        };
        (self.context.path, self.context.query) = (path, query.to_vec());
        self.run().unwrap_or_else(|TooCostly(why)| {
            self.walker.notices.add(format!("A request under {} gets 500, since {why}", as_path(self.root).display()));
            Route { target: Target::refusal(500), edits: None }
        })
    }

    fn run(&mut self) -> Result<Route, TooCostly> {
        let mut started = None;
        for round in 0..MAX_ROUNDS {
            if round > 1 && started.get_or_insert_with(Instant::now).elapsed() > MAX_LENGTH {
                return Err(TooCostly(format!("its rules take more than {MAX_LENGTH:?}")));
            }
            let place = self.walker.walk(&self.context.path);
            if round == 0 && !self.walker.site.runs_scripts && !self.is_static(&place) {
                return Ok(Route { target: Target::Pass, edits: None });
            }
            let (name, path_info) = self.context.path.split_at(place.end);
            let layers = Layers::new(&place.folders, self.name_for_rules(&place))?;
            if !place.folders.is_empty() {
                let is_whole = matches!(place.found, Found::Directory);
                self.context.filename = [&self.root[..], if is_whole { &self.context.path } else { name }].concat();
                self.context.path_info = if is_whole { Vec::new() } else { path_info.to_vec() };
            }
            let step = self.step(&place, &layers)?;
            let is_own = match &step {
                Step::Again => continue,
                Step::Refuse(_) | Step::Done(Target::Answer(_, Body::Text(_))) => true,
                Step::Done(_) => false,
            };
            let target = match step {
                Step::Done(target) if self.error.is_none() || !is_own => target,
                Step::Refuse(status) if self.error.is_none() => match self.refuse(status, &layers) {
                    Some(target) => target,
                    None => continue,
                },
                // The error document has failed in its turn.
                _ => Target::refusal(self.error.unwrap_or(500)),
            };
            let mut edits = layers.edits(&self.context);
            edits.status = self.error;
            if is_own {
                edits.keep_always();
            }
            let has_edits = !edits.is_empty() && !matches!(target, Target::Pass);
            return Ok(Route { target, edits: has_edits.then(|| Box::new(edits)) });
        }
        Err(TooCostly(format!("its rules rewrite it more than {} times", MAX_ROUNDS - 1)))
    }

    /// What `<Files>` is matched against.
    fn name_for_rules(&self, place: &Place) -> &[u8] {
        let path = &self.context.path;
        names::last_segment(if matches!(place.found, Found::Directory) { path } else { &path[..place.end] })
    }

    fn is_read(&self) -> bool {
        matches!(self.context.request.head.method(), b"GET" | b"HEAD")
    }

    /// Returns true if a site that has only static files has something to say to the request.
    fn is_static(&mut self, place: &Place) -> bool {
        self.is_read()
            && match place.found {
                Found::File(_) => place.end == self.context.path.len() && !self.is_source(place),
                Found::Directory => self.walker.disk.stat(&[&place.real, &b"/index.html"[..]].concat()).is_ok(),
                Found::Fault(fault) => fault != Fault::Missing,
            }
    }

    fn is_source(&self, place: &Place) -> bool {
        let (name, real) = (self.name_for_rules(place), names::last_segment(&place.real));
        names::is_source(name) || (real != name && names::is_source(real))
    }

    fn step(&mut self, place: &Place, layers: &Layers) -> Result<Step, TooCostly> {
        if let Found::Fault(fault @ (Fault::Forbidden | Fault::Unavailable)) = place.found {
            return Ok(Step::Refuse(Error::from(fault).status()));
        }
        if !layers.admit(&mut self.context)? || (place.is_alias && !self.admits_target(place)?) {
            return Ok(Step::Refuse(403));
        }
        let lacks_slash = matches!(place.found, Found::Directory) && !self.context.path.ends_with(b"/");
        Ok(match layers.rewrite(&mut self.context, self.walker.disk)? {
            Some(Verdict::Status(status)) => Step::Refuse(status),
            Some(Verdict::Redirect(status, location)) => Step::Done(Target::redirect(status, &location)),
            Some(Verdict::Internal(_)) if lacks_slash && layers.add_slash() => self.add_slash(),
            Some(Verdict::Internal(path)) => match url::normalise(&path) {
                Some(path) => {
                    self.context.redirect(path, self.error.unwrap_or(200));
                    Step::Again
                }
                None => Step::Refuse(400),
            },
            None => match place.found {
                Found::Directory => self.directory(place, layers),
                Found::File(stat) => self.file(place, &stat, layers),
                Found::Fault(_) => self.missing(layers, 404),
            },
        })
    }

    /// A link of the application's must not open what the rules close under its own name.
    fn admits_target(&mut self, place: &Place) -> Result<bool, TooCostly> {
        let Some(path) = place.real.strip_prefix(&self.root[..]).filter(|rest| rest.starts_with(b"/")) else {
            return Ok(true);
        };
        Layers::new(&self.walker.walk(path).folders, names::last_segment(path))?.admit(&mut self.context)
    }

    /// Without it, the relative links of a directory's page would lead to its parent.
    fn add_slash(&self) -> Step {
        let Context { path, query, .. } = &self.context;
        let mark: &[u8] = if query.is_empty() { b"/" } else { b"/?" };
        Step::Done(Target::redirect(301, &[&url::encode_path(path), mark, query].concat()))
    }

    fn directory(&mut self, place: &Place, layers: &Layers) -> Step {
        let usual = &INDEXES[usize::from(!self.walker.site.runs_scripts)..];
        let index = match layers.indexes().filter(|_| self.walker.site.runs_scripts) {
            Some(names) => self.find_index(place, names.iter().map(String::as_str)),
            None => self.find_index(place, usual.iter().copied()),
        };
        match index {
            None if !layers.are_routing() => self.missing(layers, 403),
            _ if !self.context.path.ends_with(b"/") && layers.add_slash() => self.add_slash(),
            Some(index) if self.context.path.ends_with(b"/") => self.try_instead(&index),
            _ => self.missing(layers, 403),
        }
    }

    fn find_index<'n>(&mut self, place: &Place, mut names: impl Iterator<Item = &'n str>) -> Option<String> {
        let found = names.find(|name| {
            let file = name.split('?').next().unwrap_or_default().as_bytes();
            let path = if file.starts_with(b"/") {
                [&self.root[..], file].concat()
            } else {
                [&place.real, &b"/"[..], file].concat()
            };
            self.walker.disk.stat(&path).is_ok_and(|stat| stat.kind == Kind::File)
        });
        found.map(str::to_owned)
    }

    /// Goes on at a URL's path, which may be relative and have a query.
    fn try_instead(&mut self, target: &str) -> Step {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let folder = &self.context.path[..memchr::memrchr(b'/', &self.context.path).map_or(0, |slash| slash + 1)];
        let start = if path.starts_with('/') { Vec::new() } else { url::encode_path(folder) };
        let Some(path) = url::normalise(&[&start, path.as_bytes()].concat()) else { return Step::Refuse(500) };
        (self.context.path, self.context.is_subrequest) = (path, true);
        if !query.is_empty() {
            self.context.query = query.into();
        }
        Step::Again
    }

    /// Handles a path that leads to nothing that may be sent or run. `status` is what Apache would answer.
    fn missing(&mut self, layers: &Layers, status: u16) -> Step {
        if !self.walker.site.runs_scripts {
            return Step::Done(Target::Pass);
        }
        let is_for_script = self.context.path.split(|&byte| byte == b'/').any(|segment| segment.ends_with(b".php"));
        let may_fall_back = !is_for_script && !self.has_fallen_back && self.error.is_none();
        let fallback = match layers.fallback() {
            None if layers.are_routing() => return Step::Refuse(status),
            None => self.walker.disk.stat(&[&self.root[..], b"/index.php"].concat()).is_ok().then_some("/index.php"),
            given => given,
        };
        match fallback.filter(|_| may_fall_back) {
            Some(fallback) => {
                self.has_fallen_back = true;
                self.try_instead(fallback)
            }
            None => Step::Refuse(if self.is_read() || is_for_script { 404 } else { 405 }),
        }
    }

    fn file(&mut self, place: &Place, stat: &Stat, layers: &Layers) -> Step {
        let name = self.name_for_rules(place);
        let media = layers.media(name, &self.context);
        if name.ends_with(b".php") && place.real.ends_with(b".php") && self.walker.site.runs_scripts {
            let is_on = place.may_run && layers.run_php() && media.handler.is_none_or(|it| it == Handler::Php);
            if is_on {
                return Step::Done(self.script(place, layers));
            }
            let why = if place.may_run { ".htaccess turns PHP off there" } else { "it lies behind a link for uploads" };
            self.walker.notices.add(format!("{} is not run, since {why}", as_path(&place.real).display()));
            return Step::Refuse(403);
        }
        if place.end < self.context.path.len() || self.is_source(place) {
            return self.missing(layers, 404);
        }
        if !self.is_read() {
            return self.missing(layers, 405);
        }
        let content = match self.contents.of(&place.real, stat) {
            Ok(content) => content,
            Err(fault) => return Step::Refuse(Error::from(fault).status()),
        };
        let (name, real) = (self.name_for_rules(place), names::last_segment(&place.real));
        let is_data = content.is_database() || names::is_data(name) || (real != name && names::is_data(real));
        let why = match media.handler {
            Some(Handler::Php | Handler::Cgi) => Some(".htaccess makes it a program, and only .php files are run"),
            _ if is_data && !layers.grant_by_name(place.end - name.len() - 1) => Some(
                "it is a database, a dump or a log. To send it, put `Require all granted` in a <Files> section of .htaccess",
            ),
            _ => None,
        };
        if let Some(why) = why {
            self.walker.notices.add(format!("{} is not sent, since {why}", as_path(&place.real).display()));
            return Step::Refuse(403);
        }
        let mut reply = Reply::of(self.error.unwrap_or(200));
        let guess = match name.strip_suffix(b".gz").or(name.strip_suffix(b".br")).filter(|_| media.encoding.is_some()) {
            Some(stem) => file::media_type(as_path(stem)),
            None if real != name => file::media_type(as_path(name)),
            None => content.media_type,
        };
        self.describe(&mut reply, &media, guess, content.needs_charset);
        let body = self
            .precompressed(&place.real, stat, &mut reply)
            .unwrap_or_else(|| Body::File(place.real.clone(), content));
        Step::Done(Target::Answer(reply, body))
    }

    fn describe(&self, reply: &mut Reply, media: &Media, guess: &str, needs_charset: bool) {
        let forced = self.context.forced_type.as_deref().and_then(|forced| str::from_utf8(forced).ok());
        let given = forced.or(media.media_type).filter(|given| fields::is_value(given.as_bytes()));
        let media_type = given.unwrap_or(guess);
        let charset = match (media.charset, media.default_charset) {
            _ if media_type.contains(';') => "",
            (Some(charset), _) => charset,
            (_, Some(charset)) if matches!(media_type, "text/html" | "text/plain") => charset,
            _ if needs_charset && media_type.starts_with("text/") => "utf-8",
            _ => "",
        };
        let parts = if charset.is_empty() { [media_type, "", ""] } else { [media_type, "; charset=", charset] };
        _ = reply.add(b"Content-Type", parts.concat().as_bytes());
        if let Some(encoding) = media.encoding {
            _ = reply.add(b"Content-Encoding", encoding.as_bytes());
        }
    }

    /// The `.br` or `.gz` beside a file, if the client takes it and it is not older.
    fn precompressed(&mut self, path: &[u8], original: &Stat, reply: &mut Reply) -> Option<Body> {
        let request = self.context.request.head.fields();
        if request.get("accept-encoding").is_none() || !gzip::applies(reply, None) {
            return None;
        }
        for (coding, extension) in [("br", b".br"), ("gzip", b".gz")] {
            if !gzip::accepts(request, coding) {
                continue;
            }
            let path = [path, extension].concat();
            let is_fit = |stat: &Stat| stat.kind == Kind::File && stat.modified.0 >= original.modified.0;
            let stat = self.walker.disk.lstat(&path).ok().filter(is_fit);
            if let Some(content) = stat.and_then(|stat| self.contents.of(&path, &stat).ok()) {
                reply.put("Content-Encoding", coding);
                gzip::vary(reply);
                return Some(Body::File(path, content));
            }
        }
        None
    }

    fn script(&self, place: &Place, layers: &Layers) -> Target {
        let (head, context) = (self.context.request.head, &self.context);
        // The request's own header is to stand alone under its name.
        let is_header = |name: &[u8]| {
            let same = |own: &u8, other: &u8| own.eq_ignore_ascii_case(other) || (*own, *other) == (b'_', b'-');
            let is_it =
                |own: &[u8], other: &[u8]| own.len() == other.len() && own.iter().zip(other).all(|it| same(it.0, it.1));
            name.strip_prefix(b"HTTP_").is_some_and(|own| head.fields().iter().any(|field| is_it(own, field.0)))
        };
        let mut variables: Vec<_> = context.environment.iter().filter(|entry| !is_header(&entry.0)).cloned().collect();
        if !context.query.iter().eq(head.path_and_query().1) {
            variables.push((b"REDIRECT_QUERY_STRING".into(), context.query.clone()));
        }
        let values = layers.php_values();
        if !values.is_empty() {
            variables.push((b"PHP_VALUE".into(), values.into()));
        }
        let (name, path_info) = context.path.split_at(place.end);
        Target::Script(Box::new(Script {
            root: self.root.clone(),
            name: name.into(),
            path_info: path_info.into(),
            variables,
        }))
    }

    /// Returns None if the context now has the path of an error document.
    fn refuse(&mut self, status: u16, layers: &Layers) -> Option<Target> {
        match layers.error_document(status) {
            Some(ErrorDocument::Text(text)) => {
                let mut reply = Reply::of(status);
                reply.put("Content-Type", "text/html; charset=utf-8");
                Some(Target::Answer(reply, Body::Text(text.clone().into())))
            }
            Some(ErrorDocument::Url(url)) => Some(Target::redirect(302, url.as_bytes())),
            // A script must not be handed a POST that has been refused.
            Some(ErrorDocument::Path(target)) if self.is_read() && self.walker.site.runs_scripts => {
                let (path, query) = target.split_once('?').unwrap_or((target, ""));
                let Some(path) = url::normalise(path.as_bytes()) else { return Some(Target::refusal(status)) };
                self.context.redirect(path, status);
                (self.context.query, self.error) = (query.into(), Some(status));
                None
            }
            _ => Some(Target::refusal(status)),
        }
    }
}
