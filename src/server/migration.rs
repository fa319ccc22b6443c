//! The methods of `HttpServer` by which connections leave a stuck worker and reach a free one.

use std::io;
use std::os::fd::RawFd;

use super::arguments;
use super::object::with;
use crate::engine::exception::Kind;
use crate::engine::{Call, Php, Result};
use crate::sys::descriptor;

fn queue(php: &Php, call: Call) -> Result<RawFd> {
    call.stream(php, 1).and_then(|stream| stream.socket()).ok_or_else(|| call.wrong_type(1, "a socket"))
}

pub fn migrate_through(php: &mut Php, call: Call) -> Result {
    let entrance = descriptor::duplicate(queue(php, call)?).map_err(io::Error::from);
    let started = with(php, call, |state| Ok(entrance.and_then(|entrance| state.server.migrate_through(entrance))))?;
    started.map_err(|error| call.throw(Kind::Runtime, &format!("Cannot start a server: {error}")))
}

pub fn adopt(php: &mut Php, call: Call) -> Result<i64> {
    let (queue, most) = (queue(php, call)?, usize::try_from(arguments::int(php, call, 2)?).unwrap_or(0));
    let taken = with(php, call, |state| Ok(state.server.adopt(queue, most)))?;
    taken.map(|count| count as i64).map_err(|error| call.throw(Kind::Runtime, &error.to_string()))
}
