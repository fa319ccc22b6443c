//! What the library's pool is made of.

use std::io;

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Array, Long, Mixed, String};
use ext_php_rs::types::Zval;

use super::{launch, raw};
use crate::engine::data::{Data, string};
use crate::engine::exception::{Kind, throw};
use crate::engine::module::function;
use crate::engine::record::View;
use crate::engine::table::Table;
use crate::engine::{Call, Php, Result, Thrown, handler, settings, value};
use crate::sapi::{self, Head};
use crate::server::Origin;

pub fn functions() -> impl Iterator<Item = FunctionBuilder<'static>> {
    let of_master = [("channel", Mixed), ("library", String), ("settings", Array), ("firstClass", String)];
    let of_request = [("head", String), ("origin", Mixed), ("server", Array), ("length", Long)];
    [
        function("phasync\\ext\\pool_channel", handler!(channel), &[], Array),
        function("phasync\\ext\\pool_start", handler!(start), &of_master, Array),
        function("phasync\\ext\\pool_reap", handler!(reap), &[("master", Long)], Mixed),
        function("phasync\\ext\\pool_connect", handler!(connect), &[("channel", Mixed)], Mixed),
        function("phasync\\ext\\pool_variables", handler!(variables), &of_request, Array),
        function("phasync\\ext\\pool_head", handler!(head), &[("message", String)], Array),
        function("phasync\\ext\\unshareable_extensions", handler!(unshareable), &[], Array),
    ]
    .into_iter()
}

fn failed(php: &Php, error: io::Error) -> Thrown {
    throw(php, Kind::Runtime, &format!("Cannot start a process: {error}"))
}

fn channel(php: &mut Php, _: Call) -> Result<Zval> {
    let (of_workers, of_master) = launch::channel().map_err(|error| failed(php, error))?;
    Ok(value::list([raw::stream(php, of_workers), raw::stream(php, of_master)].into_iter()))
}

fn start(php: &mut Php, call: Call) -> Result<Zval> {
    // A master starts from php.ini, so a script that is bound more tightly than that would gain by it.
    if !settings::is_command_line() || raw::has_own_basedir(php) {
        return Err(throw(
            php,
            Kind::Runtime,
            "A pool of processes starts only on the command line, under php.ini's open_basedir",
        ));
    }
    let first_class = call.text(php, 4)?;
    let channel = raw::socket_argument(php, call, 1)?;
    let (Data::Bytes(library), Data::Array(given)) = (Data::argument(php, call, 2), Data::argument(php, call, 3))
    else {
        return Err(throw(php, Kind::Type, "It takes a socket, a string and an array"));
    };
    let mut settings = Vec::new();
    for entry in given {
        let (Data::Bytes(name), Data::Bytes(value)) = entry else {
            return Err(call.wrong_type(3, "an array of strings"));
        };
        settings.push((name, value));
    }
    let (id, lifeline) =
        launch::start(php, channel, library, &first_class, &settings).map_err(|error| failed(php, error))?;
    Ok(value::list([value::int(id.into()), raw::stream(php, lifeline.into())].into_iter()))
}

fn reap(php: &mut Php, call: Call) -> Result<Zval> {
    let id = u32::try_from(call.int(php, 1)?).unwrap_or_default();
    Ok(launch::reap(php, id).map_or_else(Zval::new, |fate| value::text(&fate)))
}

fn connect(php: &mut Php, call: Call) -> Result<Zval> {
    match launch::ask_for_process(raw::socket_argument(php, call, 1)?) {
        Ok(socket) => Ok(raw::stream(php, socket.into())),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(Zval::new()),
        Err(error) => Err(failed(php, error)),
    }
}

fn variables(php: &mut Php, call: Call) -> Result<Zval> {
    let argument = |number| View::argument(call, number);
    let mut table = Table::copy_of(php, argument(3));
    let (head, length) = (argument(1), argument(4).int() as usize);
    match head
        .text()
        .as_deref()
        .and_then(|head| sapi::add_variables(php, &mut table, head, Origin::argument(call, 2), length))
    {
        Some(()) => Ok(table.into_zval()),
        None => Err(call.wrong_type(1, "a request's head")),
    }
}

fn head(php: &mut Php, call: Call) -> Result<Zval> {
    let parse = |message: &[u8]| {
        let (status, text) = message.split_first_chunk()?;
        let end = memchr::memchr(b'\n', text)?;
        let status = i32::from_be_bytes(*status).into();
        Some(Head { status, status_line: text[..end].into(), lines: text[end + 1..].into() })
    };
    let head = View::argument(call, 1)
        .text()
        .as_deref()
        .and_then(parse)
        .ok_or_else(|| call.wrong_type(1, "a reply's head"))?;
    Ok(sapi::describe_head(php, &head))
}

fn unshareable(php: &mut Php, _: Call) -> Result<Zval> {
    Ok(value::list(raw::unshareable_extensions(php).iter().map(|name| string(php, [name]))))
}
