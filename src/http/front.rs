//! What a request meets first: the health check, the plain side of `--domain`, and then the sites of its host.

use std::sync::Arc;

use super::acme::Feed;
use super::reply::Reply;
use super::rules::RequestView;
use super::sendfile::Sendfile;
use super::site::{Body, Route, Router, Site, Target};

/// The names whose certificates the server gets by itself.
pub struct Domains {
    /// The names, in lower case.
    pub names: Vec<Vec<u8>>,
    pub feed: Arc<Feed>,
    /// The port on which the server speaks TLS.
    pub port: u16,
}

impl Domains {
    /// Answers the authority's challenge, and sends every other plain request to HTTPS.
    fn answer(&self, request: &RequestView) -> Option<Target> {
        let head = request.head;
        let token = head.path_and_query().0.strip_prefix(b"/.well-known/acme-challenge/");
        if let Some(answer) = token.and_then(|token| self.feed.answer(token)) {
            return Some(Target::Answer(Reply::of(200), Body::Text(answer.into())));
        }
        if request.is_secure() || !head.target().starts_with(b"/") {
            return None;
        }
        let name = Some(request.host_name()).filter(|name| self.names.contains(name))?;
        let port = if self.port == 443 { String::new() } else { format!(":{}", self.port) };
        let status = if matches!(head.method(), b"GET" | b"HEAD") { 301 } else { 308 };
        Some(Target::redirect(status, &[b"https://", &name[..], port.as_bytes(), head.target()].concat()))
    }
}

struct Mount {
    /// A name in lower case, which may start with `*.`. None for every host that no other site has.
    host: Option<Vec<u8>>,
    site: Site,
}

#[derive(Default)]
pub struct Front {
    mounts: Vec<Mount>,
    has_hosts: bool,
    pub(super) router: Router,
    health: Option<Vec<u8>>,
    domains: Option<Domains>,
    pub(super) sendfile: Sendfile,
}

impl Front {
    pub fn new(health: Option<Vec<u8>>, domains: Option<Domains>, sendfile: Sendfile) -> Self {
        Self { health, domains, sendfile, ..Self::default() }
    }

    /// Returns true if it may answer any request.
    pub fn is_active(&self) -> bool {
        !self.mounts.is_empty() || self.health.is_some() || self.domains.is_some()
    }

    fn answer(&self, request: &RequestView, is_healthy: bool) -> Option<Target> {
        if self.health.as_deref() == Some(request.head.path_and_query().0) {
            let (mut reply, text) = Reply::refusal(if is_healthy { 200 } else { 503 });
            reply.put("Cache-Control", "no-store");
            return Some(Target::Answer(reply, Body::Text(text)));
        }
        self.domains.as_ref()?.answer(request)
    }

    pub fn mount(&mut self, host: &[u8], site: Site) {
        self.mounts.push(Mount { host: (!host.is_empty()).then(|| host.to_ascii_lowercase()), site });
        self.has_hosts |= !host.is_empty();
    }

    /// The host, or else its wildcard, if that has a site.
    fn mounted_host(&self, request: &RequestView) -> Option<Vec<u8>> {
        let name = request.host_name();
        let wildcard = memchr::memchr(b'.', &name).map(|dot| [b"*", &name[dot..]].concat());
        [Some(name), wildcard]
            .into_iter()
            .find(|host| host.is_some() && self.mounts.iter().any(|it| it.host == *host))?
    }

    /// Returns the route, and the number of the site that gives it.
    pub fn route(&mut self, request: RequestView, is_healthy: bool) -> (usize, Route) {
        if let Some(target) = self.answer(&request, is_healthy) {
            return (0, Route { target, edits: None });
        }
        let host = if self.has_hosts { self.mounted_host(&request) } else { None };
        for (number, mount) in self.mounts.iter().enumerate().filter(|mount| mount.1.host == host) {
            let route = self.router.route(&mount.site, request);
            if !matches!(route.target, Target::Pass) {
                return (number, route);
            }
        }
        (0, Route { target: Target::Pass, edits: None })
    }
}
