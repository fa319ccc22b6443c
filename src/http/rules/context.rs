//! A request as the rules see it, and as they change it.

use std::net::IpAddr;

use crate::http::head::Head;
use crate::http::origin::{self, Origin};
use crate::http::url;

/// Who asks, and for what.
#[derive(Clone, Copy)]
pub struct RequestView<'a> {
    pub head: &'a Head,
    pub origin: &'a Origin,
    /// The peer, or whom trusted proxies name.
    pub client: [u8; 16],
}

impl RequestView<'_> {
    pub fn ip(&self) -> Option<IpAddr> {
        origin::ip(self.client)
    }

    pub fn is_secure(&self) -> bool {
        self.origin.is_secure(self.head.fields())
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_secure() { "https" } else { "http" }
    }

    pub fn host(&self) -> &[u8] {
        self.head.fields().get("host").unwrap_or_default()
    }

    /// The host without its port and its final dot, in lower case.
    pub fn host_name(&self) -> Vec<u8> {
        let name = url::split_host(self.host()).0;
        name.strip_suffix(b".").unwrap_or(name).to_ascii_lowercase()
    }

    /// Makes a path into a URL of this site.
    pub fn absolute(&self, path: &[u8]) -> Vec<u8> {
        let host = if self.host().is_empty() { b"localhost" } else { self.host() };
        [self.scheme().as_bytes(), b"://", host, path].concat()
    }
}

pub struct Context<'a> {
    pub request: RequestView<'a>,
    /// The document root, with no link in it and no slash after it.
    pub root: &'a [u8],
    /// Normalised.
    pub path: Vec<u8>,
    pub query: Vec<u8>,
    /// The root, and the path up to its first part that is no directory.
    pub filename: Vec<u8>,
    /// The rest of the path.
    pub path_info: Vec<u8>,
    pub environment: Vec<(Vec<u8>, Vec<u8>)>,
    /// True while a directory's index or a fallback is tried.
    pub is_subrequest: bool,
    /// A rule with the flag END has matched.
    pub has_ended: bool,
    /// What a rule's flags T and H have given.
    pub forced_type: Option<Vec<u8>>,
    pub forced_handler: Option<String>,
}

impl<'a> Context<'a> {
    pub fn new(request: RequestView<'a>, root: &'a [u8]) -> Self {
        Self {
            request,
            root,
            path: Vec::new(),
            query: Vec::new(),
            filename: Vec::new(),
            path_info: Vec::new(),
            environment: Vec::new(),
            is_subrequest: false,
            has_ended: false,
            forced_type: None,
            forced_handler: None,
        }
    }

    pub fn variable(&self, name: &[u8]) -> Option<&[u8]> {
        self.environment.iter().find(|entry| entry.0.eq_ignore_ascii_case(name)).map(|entry| &entry.1[..])
    }

    /// A value of None removes the variable.
    pub fn set_variable(&mut self, name: &[u8], value: Option<&[u8]>) {
        self.environment.retain(|entry| !entry.0.eq_ignore_ascii_case(name));
        self.environment.extend(value.map(|value| (name.to_vec(), value.to_vec())));
    }

    /// Starts over at another path, as Apache's internal redirect does: each variable gets `REDIRECT_` in front.
    pub fn redirect(&mut self, path: Vec<u8>, status: u16) {
        for (name, _) in &mut self.environment {
            name.splice(..0, *b"REDIRECT_");
        }
        self.environment.retain(|entry| entry.0 != b"REDIRECT_REDIRECT_URL");
        let old = std::mem::replace(&mut self.path, path);
        self.set_variable(b"REDIRECT_STATUS", Some(itoa::Buffer::new().format(status).as_bytes()));
        self.set_variable(b"REDIRECT_URL", Some(&old));
        (self.is_subrequest, self.forced_type, self.forced_handler) = (false, None, None);
    }
}
