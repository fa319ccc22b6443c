//! What the library's pages are made of.

use std::rc::Rc;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;
use ext_php_rs::types::Zval;

use super::failure::Failures;
use super::record::{self, Request, Stop};
use super::setup::{self, Setup};
use super::stopping::{self, Exits};
use super::{lifetime, limits, script, variables};
use crate::zend::data::Data;
use crate::zend::exception::{self, Kind, throw};
use crate::zend::record::View;
use crate::zend::table::Table;
use crate::zend::value::{self, Value};
use crate::zend::{Call, Php, Result, fatal, handler, output, sapi, scripts, unwind};

pub fn functions() -> impl Iterator<Item = FunctionBuilder<'static>> {
    use DataType::{Array, Bool, Long, Mixed, String, Void};
    let function = |name, handler, arguments: &[(&'static str, DataType)], returns| {
        let declared = FunctionBuilder::new(name, handler).returns(returns, false, false);
        arguments.iter().fold(declared, |declared, (name, kind)| declared.arg(Arg::new(*name, *kind)))
    };
    let request = [
        ("page", Mixed),
        ("head", String),
        ("isSecure", Bool),
        ("server", Array),
        ("body", Mixed),
        ("length", Long),
        ("directory", Mixed),
    ];
    let declaration = [("name", String), ("isClass", Long), ("line", Long), ("place", Long)];
    [
        function("phasync\\ext\\sapi_rename", handler!(rename), &[], Void),
        function(
            "phasync\\ext\\request_configure",
            handler!(configure),
            &[("settings", Array), ("library", String)],
            Void,
        ),
        function("phasync\\ext\\request_begin", handler!(begin), &request, Long),
        function("phasync\\ext\\request_run", handler!(run), &[("code", Mixed)], Bool),
        function("phasync\\ext\\request_has_shutdown_functions", handler!(has_shutdown_functions), &[], Bool),
        function("phasync\\ext\\request_finish", handler!(finish), &[], Mixed),
        function("phasync\\ext\\request_end", handler!(end), &[], Mixed),
        function("phasync\\ext\\request_page", handler!(page), &[], Mixed),
        function("phasync\\ext\\session_handler", handler!(session_handler), &[], Mixed),
        function("phasync\\ext\\requests_overdue", handler!(overdue), &[], Array),
        function("phasync\\ext\\exiting", handler!(stopping::exiting), &[("status", Mixed)], Mixed),
        function("phasync\\ext\\scripts_configure", handler!(script::configure), &[("interval", Long)], Void),
        function("phasync\\ext\\scripts_protect", handler!(script::protect), &[("isOn", Bool)], Void),
        function("phasync\\ext\\script_changed", handler!(script::find_changed), &[], Mixed),
        function("phasync\\ext\\script_declares", handler!(script::declares), &declaration, Bool),
        function("phasync\\ext\\script_remembers", handler!(script::remembers), &[("constants", String)], Void),
        function("phasync\\ext\\script_flags", handler!(flags), &[], Long),
        function("phasync\\ext\\script_name", handler!(same), &[("name", Mixed)], Mixed),
    ]
    .into_iter()
}

fn rename(php: &mut Php, _: Call) -> Result {
    sapi::rename(php);
    Ok(())
}

fn configure(php: &mut Php, call: Call) -> Result {
    let (Data::Array(settings), Data::Bytes(library)) = (Data::argument(php, call, 1), Data::argument(php, call, 2))
    else {
        return Err(throw(Kind::Type, "It takes an array and a string"));
    };
    setup::configure(php, settings, library);
    fatal::observe::<Failures>(php);
    unwind::observe_throws::<Exits>(php);
    Ok(())
}

fn configured(php: &Php) -> Result<Rc<Setup>> {
    setup::get(php).ok_or_else(|| throw(Kind::Logic, "Requests are not configured"))
}

fn running(php: &Php) -> Result<Rc<Request>> {
    record::current(php).ok_or_else(|| throw(Kind::Logic, "No page is running"))
}

fn begin(php: &mut Php, call: Call) -> Result<i64> {
    let setup = configured(php)?;
    if record::current(php).is_some() || output::is_half_way(php) {
        return Err(throw(Kind::Logic, "A page cannot be run from inside another, or from an output handler"));
    }
    let argument = |number| View::argument(call, number);
    let (head, directory, mut table) = (argument(2), argument(7), Table::copy_of(php, argument(4)));
    let added = head
        .bytes()
        .and_then(|head| variables::add(php, &mut table, head, argument(3).is_true(), argument(6).int() as usize));
    let page =
        added.and(argument(1).object()).ok_or_else(|| throw(Kind::Value, "It takes a page and a request's head"))?;
    Ok(lifetime::begin(php, &setup, page, table, Value::of(argument(5)), directory.bytes()))
}

/// Runs a closure, a script or, for null, the shutdown functions. Says whether that has stopped the request.
fn run(php: &mut Php, call: Call) -> Result<bool> {
    let (request, setup, code) = (running(php)?, configured(php)?, Value::of(View::argument(call, 1)));
    request.stop.set(Stop::No);
    lifetime::step(php, &request, |php| {
        if !request.is_started.get() {
            lifetime::start(php, &request, &setup);
        }
        match (code.view().closure(), code.view().bytes()) {
            (Some(closure), _) => drop(closure.call(php, [])),
            (_, Some(path)) => scripts::run(php, path),
            _ => sapi::call_shutdown_functions(php),
        }
    });
    exception::check().map(|()| request.stop.get() != Stop::No)
}

fn has_shutdown_functions(php: &mut Php, _: Call) -> Result<bool> {
    Ok(sapi::has_shutdown_functions(php))
}

fn finish(php: &mut Php, _: Call) -> Result<Zval> {
    let request = running(php)?;
    output::end_own(php);
    Ok(lifetime::close_output(php, &request).map_or_else(Zval::new, |rest| value::list(rest.into_iter())))
}

fn end(php: &mut Php, _: Call) -> Result<Zval> {
    let request = running(php)?;
    Ok(lifetime::end(php, request).map_or_else(Zval::new, |rest| value::list(rest.into_iter())))
}

fn page(php: &mut Php, _: Call) -> Result<Zval> {
    Ok(record::current(php).map_or_else(Zval::new, |request| request.page.clone().into_zval()))
}

fn session_handler(php: &mut Php, _: Call) -> Result<Zval> {
    Ok(sapi::session_handler(php))
}

fn overdue(php: &mut Php, _: Call) -> Result<Zval> {
    Ok(value::list(limits::overdue(php).into_iter().map(|page| page.into_zval())))
}

/// Flags for pg_connect() that mean nothing, and that no other request has.
fn flags(php: &mut Php, _: Call) -> Result<i64> {
    Ok(record::current(php).map_or(0, |request| (request.isolate as i64) << 8))
}

/// Keeps the compiler and OPcache from knowing the name of a constant.
fn same(_: &mut Php, call: Call) -> Result<Zval> {
    Ok(View::argument(call, 1).copy())
}
