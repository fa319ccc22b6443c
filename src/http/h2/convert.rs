//! Between the heads of `h2` and ours. A request looks as it would over HTTP/1: it has a Host, and one Cookie line.

use http::header::{CONTENT_LENGTH, COOKIE, DATE, HOST};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Response, StatusCode};

use super::paths::Paths;
use crate::http::error::Error;
use crate::http::fields::{self, is};
use crate::http::head::{self, Head, Version};
use crate::http::limits::Limits;
use crate::http::reply::Reply;

/// Returns the head, and the reason to refuse it if there is one.
pub fn request(parts: &Parts, paths: &Paths, limits: &Limits) -> (Head, Result<(), Error>) {
    let headers = &parts.headers;
    let authority = parts.uri.authority().map(|authority| authority.as_str().as_bytes());
    let host = authority.or_else(|| headers.get(HOST).map(HeaderValue::as_bytes)).unwrap_or_default();
    let target = paths.restore(parts.uri.path_and_query().map_or("", |target| target.as_str()));
    let cookies: Vec<_> = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
    let head = Head::build(parts.method.as_str().as_bytes(), target, Version::Http2, |lines| {
        fields::append(lines, b"host", host);
        for (name, value) in headers.iter().filter(|(name, _)| *name != HOST && *name != COOKIE) {
            fields::append(lines, name.as_ref(), value.as_bytes());
        }
        if !cookies.is_empty() {
            fields::append(lines, b"cookie", &cookies.join(&b"; "[..]));
        }
    });
    let length = headers.get(CONTENT_LENGTH).and_then(|length| fields::number(length.as_bytes()));
    let verdict = head.check_target(limits.max_target).and(match () {
        () if !head::is_host(host)
            || headers.get_all(HOST).iter().any(|it| !it.as_bytes().eq_ignore_ascii_case(host)) =>
        {
            Err(Error::InvalidHost)
        }
        () if headers.keys().any(|name| !fields::is_name(name.as_ref())) => Err(Error::InvalidHeader),
        () if headers.len() - cookies.len() > limits.max_headers => Err(Error::TooManyHeaders),
        () if length.is_some_and(|length| length > limits.max_body) => Err(Error::BodyTooLarge),
        () => Ok(()),
    });
    (head, verdict)
}

/// Returns None if there are more headers than a map holds.
pub fn response(reply: &Reply, date: &str) -> Option<Response<()>> {
    let mut response = Response::new(());
    *response.status_mut() = StatusCode::from_u16(reply.status).ok()?;
    let headers = response.headers_mut();
    for (name, value) in reply.fields().iter().filter(|field| !is(field.0, "upgrade")) {
        headers.try_append(HeaderName::from_bytes(name).ok()?, HeaderValue::from_bytes(value).ok()?).ok()?;
    }
    if !reply.dated && reply.status >= 200 {
        headers.try_append(DATE, HeaderValue::from_str(date).ok()?).ok()?;
    }
    if let Some(length) = reply.length {
        headers.try_append(CONTENT_LENGTH, length.into()).ok()?;
    }
    Some(response)
}
