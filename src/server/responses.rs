//! The methods that take PHP's replies and messages. A client that has left is no error: they return false.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ext_php_rs::types::Zval;

use super::arguments::{self, bytes, id, int};
use super::object::with;
use crate::http::{Begun, Failed, Id, Reply, Server, Streaming};
use crate::zend::data::Data;
use crate::zend::exception::{Kind, throw, throw_for_argument};
use crate::zend::{Call, Php, Result, value};

/// Whether the call went through.
#[inline]
fn outcome(result: std::result::Result<bool, Failed>) -> Result<bool> {
    match result {
        Ok(verdict) => Ok(verdict),
        Err(Failed::Gone) => Ok(false),
        Err(Failed::WrongLength) => Err(throw(Kind::Logic, "The body is not as long as its Content-Length")),
    }
}

/// For a method whose arguments start with an id, a status, headers and a reason. True if the reply is left open.
#[inline]
fn answer(
    php: &Php,
    call: Call,
    send: impl FnOnce(&mut Server, Id, &mut Reply) -> std::result::Result<Begun, Failed>,
) -> Result<bool> {
    let id = id(php, call)?;
    with(php, call, |state| {
        arguments::head(php, call, 2, &mut state.reply)?;
        outcome(send(&mut state.server, id, &mut state.reply).map(|begun| begun == Begun::Open))
    })
}

pub fn respond(php: &mut Php, call: Call) -> Result<bool> {
    let body = bytes(php, call, 5)?;
    answer(php, call, |server, id, reply| server.respond(id, reply, body))
}

pub fn begin(php: &mut Php, call: Call) -> Result<bool> {
    let are_events = matches!(Data::argument(php, call, 5), Data::Bool(true));
    let how = if are_events { Streaming::Events } else { Streaming::Untimed };
    answer(php, call, |server, id, reply| server.stream(id, reply, how))
}

pub fn send_file(php: &mut Php, call: Call) -> Result {
    let path = Path::new(OsStr::from_bytes(bytes(php, call, 5)?));
    answer(php, call, |server, id, reply| server.send_file(id, reply, path).map(|()| Begun::Done)).map(drop)
}

pub fn upgrade(php: &mut Php, call: Call) -> Result<bool> {
    answer(php, call, Server::upgrade)
}

pub fn write(php: &mut Php, call: Call) -> Result<bool> {
    let (id, data) = (id(php, call)?, bytes(php, call, 2)?);
    with(php, call, |state| outcome(state.server.write(id, data).map(|()| true)))
}

pub fn finish(php: &mut Php, call: Call) -> Result<bool> {
    let id = id(php, call)?;
    with(php, call, |state| outcome(state.server.finish(id).map(|()| true)))
}

pub fn has_room(php: &mut Php, call: Call) -> Result<Zval> {
    let id = id(php, call)?;
    with(php, call, |state| Ok(state.server.has_room(id).map_or_else(|_| Zval::new(), value::boolean)))
}

pub fn error_status(php: &Php, call: Call, number: u32) -> Result<u16> {
    let status = u16::try_from(int(php, call, number)?).ok().filter(|status| (400..600).contains(status));
    status.ok_or_else(|| throw_for_argument(Kind::Value, number, "must be from 400 to 599"))
}

pub fn fail(php: &mut Php, call: Call) -> Result {
    let (id, status) = (id(php, call)?, error_status(php, call, 2)?);
    with(php, call, |state| {
        state.server.fail(id, status);
        Ok(())
    })
}

pub fn send(php: &mut Php, call: Call) -> Result<Zval> {
    let (id, message) = (id(php, call)?, bytes(php, call, 2)?);
    let binary = match Data::argument(php, call, 3) {
        Data::Bool(true) => true,
        _ if str::from_utf8(message).is_ok() => false,
        Data::Bool(false) => return Err(throw(Kind::Value, "A text message must be UTF-8")),
        _ => true,
    };
    with(php, call, |state| Ok(state.server.send(id, message, binary).map_or_else(|_| Zval::new(), value::boolean)))
}

pub fn close(php: &mut Php, call: Call) -> Result {
    const RULE: &str =
        "A close code is 1000 to 1003, 1007 to 1014 or 3000 to 4999, and its reason up to 123 bytes of UTF-8";
    let (id, code, reason) = (id(php, call)?, u16::try_from(int(php, call, 2)?).unwrap_or(0), bytes(php, call, 3)?);
    with(php, call, |state| if state.server.close(id, code, reason) { Ok(()) } else { Err(throw(Kind::Value, RULE)) })
}

pub fn broadcast(php: &mut Php, call: Call) -> Result {
    let (ids, message) = (arguments::array(php, call, 1)?, bytes(php, call, 2)?);
    let ids = ids.filter_map(|(_, id)| if let Data::Int(id) = id { Some(id as Id) } else { None }).collect();
    with(php, call, |state| {
        state.server.broadcast(ids, message, str::from_utf8(message).is_err());
        Ok(())
    })
}

pub fn broadcast_backlog(php: &mut Php, call: Call) -> Result<i64> {
    with(php, call, |state| Ok(state.server.broadcast_backlog() as i64))
}
