//! The methods that take PHP's replies and messages. A client that has left is no error: the result says so.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ext_php_rs::types::Zval;
use simdutf8::basic::from_utf8;

use super::arguments::{self, bytes, id, int};
use super::cases::IoStatus;
use super::object::{self, with};
use crate::engine::data::Data;
use crate::engine::exception::{Kind, throw, throw_for_argument};
use crate::engine::{Call, Php, Result};
use crate::http::{Begun, Failed, Id, Reply, Server, Streaming};

/// Takes the result of `has_room()` or `send()`.
#[inline]
fn status(statuses: &IoStatus, result: std::result::Result<bool, Failed>) -> Zval {
    match result {
        Ok(true) => statuses.ok.to_zval(),
        Ok(false) => statuses.would_block.to_zval(),
        Err(_) => statuses.gone.to_zval(),
    }
}

/// Turns a client that has left into false, and a mistake of the handler's into an exception.
#[inline]
fn outcome(php: &Php, result: std::result::Result<bool, Failed>) -> Result<bool> {
    match result {
        Ok(verdict) => Ok(verdict),
        Err(Failed::Gone) => Ok(false),
        Err(Failed::WrongLength) => Err(throw(php, Kind::Logic, "The body is not as long as its Content-Length")),
    }
}

/// Reads an id, a status, headers and a reason from the arguments. Returns true if `send` leaves the reply open.
#[inline]
fn answer(
    php: &Php,
    call: Call,
    send: impl FnOnce(&mut Server, Id, &mut Reply) -> std::result::Result<Begun, Failed>,
) -> Result<bool> {
    let id = id(php, call)?;
    with(php, call, |state| {
        arguments::head(php, call, 2, &mut state.reply)?;
        outcome(php, send(&mut state.server, id, &mut state.reply).map(|begun| begun == Begun::Open))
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

pub fn hint(php: &mut Php, call: Call) -> Result {
    let send = |server: &mut Server, id, hints: &mut Reply| {
        server.hint(id, hints);
        Ok(Begun::Done)
    };
    answer(php, call, send).map(drop)
}

pub fn upgrade(php: &mut Php, call: Call) -> Result<bool> {
    answer(php, call, Server::upgrade)
}

pub fn write(php: &mut Php, call: Call) -> Result<bool> {
    let (id, data) = (id(php, call)?, bytes(php, call, 2)?);
    with(php, call, |state| outcome(php, state.server.write(id, data).map(|()| true)))
}

pub fn finish(php: &mut Php, call: Call) -> Result<bool> {
    let id = id(php, call)?;
    with(php, call, |state| outcome(php, state.server.finish(id).map(|()| true)))
}

pub fn room(php: &mut Php, call: Call) -> Result<Zval> {
    let id = id(php, call)?;
    with(php, call, |state| Ok(status(&state.statuses, state.server.has_room(id))))
}

pub fn is_overdue(php: &mut Php, call: Call) -> Result<bool> {
    let id = id(php, call)?;
    Ok(!object::is_inherited(call) && with(php, call, |state| Ok(state.server.is_overdue(id)))?)
}

pub fn remove_timeout(php: &mut Php, call: Call) -> Result {
    let id = id(php, call)?;
    with(php, call, |state| {
        state.server.remove_timeout(id);
        Ok(())
    })
}

pub fn error_status(php: &Php, call: Call, number: u32) -> Result<u16> {
    let status = u16::try_from(int(php, call, number)?).ok().filter(|status| (400..600).contains(status));
    status.ok_or_else(|| throw_for_argument(php, Kind::Value, number, "must be from 400 to 599"))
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
        _ if from_utf8(message).is_ok() => false,
        Data::Bool(false) => return Err(throw(php, Kind::Value, "A text message must be UTF-8")),
        _ => true,
    };
    with(php, call, |state| Ok(status(&state.statuses, state.server.send(id, message, binary))))
}

pub fn close(php: &mut Php, call: Call) -> Result {
    const RULE: &str =
        "A close code is 1000 to 1003, 1007 to 1014 or 3000 to 4999, and its reason up to 123 bytes of UTF-8";
    let (id, code, reason) = (id(php, call)?, u16::try_from(int(php, call, 2)?).unwrap_or(0), bytes(php, call, 3)?);
    with(
        php,
        call,
        |state| if state.server.close(id, code, reason) { Ok(()) } else { Err(throw(php, Kind::Value, RULE)) },
    )
}

pub fn broadcast(php: &mut Php, call: Call) -> Result {
    let (ids, message) = (arguments::array(php, call, 1)?, bytes(php, call, 2)?);
    let ids = ids.filter_map(|(_, id)| if let Data::Int(id) = id { Some(id as Id) } else { None }).collect();
    with(php, call, |state| {
        state.server.broadcast(ids, message, from_utf8(message).is_err());
        Ok(())
    })
}

pub fn broadcast_backlog(php: &mut Php, call: Call) -> Result<i64> {
    with(php, call, |state| Ok(state.server.broadcast_backlog() as i64))
}
