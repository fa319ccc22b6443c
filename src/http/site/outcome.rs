//! What a request to a document root comes to.

use std::rc::Rc;

use super::contents::Content;
use crate::http::reply::Reply;
use crate::http::rules::Edits;

pub struct Route {
    pub target: Target,
    pub edits: Option<Box<Edits>>,
}

pub enum Target {
    Answer(Reply, Body),
    Script(Box<Script>),
    /// The site has only static files, and none of them is asked for.
    Pass,
}

pub enum Body {
    Text(Vec<u8>),
    /// A path with no link in it.
    File(Vec<u8>, Rc<Content>),
}

pub struct Script {
    /// The document root, with no link in it.
    pub root: Rc<[u8]>,
    /// The script's path under it, and what the request's has after that.
    pub name: Vec<u8>,
    pub path_info: Vec<u8>,
    /// What the rules add to `$_SERVER`.
    pub variables: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Target {
    /// A status and its reason.
    pub fn refusal(status: u16) -> Self {
        let (reply, text) = Reply::refusal(status);
        Self::Answer(reply, Body::Text(text))
    }

    pub fn redirect(status: u16, location: &[u8]) -> Self {
        let mut reply = Reply::of(status);
        reply.put("Location", crate::http::url::encode_unsafe(location));
        Self::Answer(reply, Body::Text(Vec::new()))
    }
}
