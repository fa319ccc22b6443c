//! What the library's pages are made of.

use std::rc::Rc;

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{self, Array, Bool, Long, Mixed, String, Void};
use ext_php_rs::types::Zval;

use super::failure::Failures;
use super::raw::{fatal, heap, request, server};
use super::record::{self, Phase, Request, Stop};
use super::setup;
use super::stopping::{self, Exits};
use super::{console, lifetime, limits, page, variables};
use crate::coroutine::output;
use crate::engine::data::Data;
use crate::engine::exception::{self, Kind, throw};
use crate::engine::module::function;
use crate::engine::record::View;
use crate::engine::table::Table;
use crate::engine::value::{self, Value};
use crate::engine::{Call, Php, Result, handler, unwind};
use crate::server::Origin;

pub fn functions() -> impl Iterator<Item = FunctionBuilder<'static>> {
    let closure = DataType::object("Closure");
    let request = [
        ("page", Mixed),
        ("head", String),
        ("origin", Mixed),
        ("server", Array),
        ("body", Mixed),
        ("length", Long),
        ("directory", Mixed),
        ("kept", Long),
    ];
    [
        function("phasync\\ext\\sapi_rename", handler!(rename), &[], Void),
        function(
            "phasync\\ext\\request_configure",
            handler!(configure),
            &[
                ("settings", Array),
                ("send", closure),
                ("wait", closure),
                ("cancel", closure),
                ("recover", closure),
                ("log", closure),
            ],
            Void,
        ),
        function("phasync\\ext\\request_begin", handler!(begin), &request, Long),
        function("phasync\\ext\\request_run", handler!(run), &[("code", Mixed)], Bool),
        function("phasync\\ext\\request_has_shutdown_functions", handler!(has_shutdown_functions), &[], Bool),
        function("phasync\\ext\\request_finish", handler!(finish), &[], Mixed),
        function("phasync\\ext\\request_end", handler!(end), &[], Mixed),
        function("phasync\\ext\\request_page", handler!(page), &[], Mixed),
        function("phasync\\ext\\requests_overdue", handler!(overdue), &[("onlyRunning", Bool)], Array),
        function("phasync\\ext\\request_guard", handler!(guard), &[("step", Mixed), ("task", Mixed)], Void),
        function("phasync\\ext\\request_abort", handler!(abort), &[("request", Long)], Bool),
        function("phasync\\ext\\memory_of_process", handler!(memory_of_process), &[], Long),
        function("phasync\\ext\\exiting", handler!(stopping::exiting), &[("status", Mixed)], Mixed),
    ]
    .into_iter()
    .chain(console::functions())
}

fn rename(php: &mut Php, _: Call) -> Result {
    server::rename(php);
    Ok(())
}

fn memory_of_process(php: &mut Php, _: Call) -> Result<i64> {
    Ok(heap::in_use(php) as i64)
}

fn configure(php: &mut Php, call: Call) -> Result {
    let methods = page::Methods {
        send: call.closure(2)?,
        wait: call.closure(3)?,
        cancel: call.closure(4)?,
        recover: call.closure(5)?,
        log: call.closure(6)?,
    };
    let Data::Array(settings) = Data::argument(php, call, 1) else { return Err(call.wrong_type(1, "of type array")) };
    setup::configure(php, settings);
    page::register(php, methods);
    fatal::observe::<Failures>(php);
    unwind::observe_throws::<Exits>(php);
    Ok(())
}

fn running(php: &Php) -> Result<Rc<Request>> {
    record::current(php).ok_or_else(|| throw(php, Kind::Logic, "No page is running"))
}

fn begin(php: &mut Php, call: Call) -> Result<i64> {
    let setup = setup::get(php).ok_or_else(|| throw(php, Kind::Logic, "Requests are not configured"))?;
    if record::current(php).is_some() || output::is_half_way(php) {
        return Err(throw(php, Kind::Logic, "A page cannot be run from inside another, or from an output handler"));
    }
    let argument = |number| View::argument(call, number);
    let (head, directory, mut table) = (argument(2).text(), argument(7).text(), Table::copy_of(php, argument(4)));
    let is_copy = console::is_meant(Data::argument(php, call, 4));
    let add = |head| variables::add(php, &mut table, head, Origin::argument(call, 3), argument(6).int() as usize);
    let added = if is_copy { Some(()) } else { head.as_deref().and_then(add) };
    let page = added
        .and(argument(1).object())
        .ok_or_else(|| throw(php, Kind::Value, "It takes a page and a request's head"))?;
    let kind = match argument(8).int() {
        _ if is_copy => lifetime::Kind::Copy,
        0 => lifetime::Kind::Fresh,
        realm => lifetime::Kind::Kept(realm as u64),
    };
    lifetime::begin(php, &setup, page, table, Value::of(argument(5)), directory.as_deref(), kind)
        .ok_or_else(|| throw(php, Kind::Logic, "Realms are not prepared"))
}

/// Runs a closure, a script or, for null, the shutdown functions. Says whether that has stopped the request.
fn run(php: &mut Php, call: Call) -> Result<bool> {
    let (request, code) = (running(php)?, Value::of(View::argument(call, 1)));
    request.stop.set(Stop::No);
    lifetime::step(php, &request, |php| {
        if request.phase.get() == Phase::New {
            lifetime::start(php, &request);
        }
        match (code.view().closure(), code.bytes()) {
            (Some(closure), _) => drop(closure.call(php, [])),
            (_, Some(path)) => lifetime::run_scripts(php, path),
            _ => lifetime::call_shutdown_functions(php, &request),
        }
    });
    exception::check().map(|()| request.stop.get() != Stop::No)
}

fn has_shutdown_functions(php: &mut Php, _: Call) -> Result<bool> {
    Ok(request::has_shutdown_functions(php) && !console::is_killed(php, &*running(php)?))
}

fn finish(php: &mut Php, _: Call) -> Result<Zval> {
    let request = running(php)?;
    output::end_own(php);
    // If an output handler has failed, the caller would not get to send the rest.
    fatal::raise_exhaustion(php);
    exception::check()?;
    Ok(lifetime::close_output(php, &request).map_or_else(Zval::new, |rest| value::list(rest.into_iter())))
}

fn end(php: &mut Php, _: Call) -> Result<Zval> {
    let request = running(php)?;
    Ok(lifetime::end(php, request).map_or_else(Zval::new, |rest| value::list(rest.into_iter())))
}

fn page(php: &mut Php, _: Call) -> Result<Zval> {
    Ok(record::current(php).map_or_else(Zval::new, |request| request.page.clone().into_zval()))
}

fn overdue(php: &mut Php, call: Call) -> Result<Zval> {
    let pages = limits::overdue(php, View::argument(call, 1).is_true());
    Ok(value::list(pages.into_iter().map(|page| page.into_zval())))
}

fn guard(php: &mut Php, call: Call) -> Result {
    let step = View::argument(call, 1).closure().ok_or_else(|| throw(php, Kind::Type, "It takes a closure"))?;
    lifetime::guard(php, |php| drop(step.call(php, [View::argument(call, 2).copy()])));
    exception::check()
}

fn abort(php: &mut Php, call: Call) -> Result<bool> {
    let number = call.int(php, 1)?;
    Ok(stopping::note_abort(php, number))
}
