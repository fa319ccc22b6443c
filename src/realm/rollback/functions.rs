//! What the library calls to keep a boot.

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Array, Bool, Long, Mixed, String, Void};
use ext_php_rs::types::Zval;

use super::loaders::Loaders;
use super::staying::Rules;
use super::{booted, kept, purity, watch};
use crate::engine::callable::Callable;
use crate::engine::data::{self, Data};
use crate::engine::exception::{self, Kind, throw};
use crate::engine::module::function;
use crate::engine::record::View;
use crate::engine::value::{self, Value};
use crate::engine::{Call, Php, Result, handler};
use crate::isolate::{self, Id, OUTSIDE};
use crate::realm::library;
use crate::realm::raw::code::Code;
use crate::realm::raw::engine;

pub fn functions() -> impl Iterator<Item = FunctionBuilder<'static>> {
    let boot = [
        ("root", Mixed),
        ("save", Mixed),
        ("seams", Array),
        ("origin", Mixed),
        ("change", Mixed),
        ("loaders", Array),
        ("constant", String),
    ];
    [
        function(
            "phasync\\ext\\boot_watch",
            handler!(watch),
            &[("judge", Mixed), ("reader", String), ("constant", String)],
            Void,
        ),
        function("phasync\\ext\\boot_require", handler!(require), &[("file", String)], Mixed),
        function("phasync\\ext\\boot_only_loads", handler!(only_loads), &[("loader", Mixed)], Bool),
        function("phasync\\ext\\boot_freeze", handler!(freeze), &boot, Mixed),
        function("phasync\\ext\\realm_outcome", handler!(outcome), &[("realm", Long)], Mixed),
        function(
            "phasync\\ext\\isolate_freeze",
            handler!(freeze_isolate),
            &[("id", Long), ("page", Mixed), ("save", Mixed)],
            Void,
        ),
        function("phasync\\ext\\isolate_roll_back", handler!(roll_back), &[("id", Long)], Bool),
        function("phasync\\ext\\isolate_thaw", handler!(thaw), &[("id", Long)], Void),
    ]
    .into_iter()
}

fn callable(php: &mut Php, call: Call, number: u32) -> Result<Callable> {
    Callable::resolve(php, View::argument(call, number)).ok_or_else(|| call.wrong_type(number, "callable"))
}

fn in_fresh_realm(php: &Php) -> Result {
    let id = isolate::root(php);
    let is_fresh = id != OUTSIDE && id == isolate::current(php) && !kept::has(php, id);
    if is_fresh { Ok(()) } else { Err(throw(php, Kind::Logic, "A boot needs a fresh realm")) }
}

fn watch(php: &mut Php, call: Call) -> Result {
    in_fresh_realm(php)?;
    let (judge, reader) = (callable(php, call, 1)?, call.text(php, 2)?);
    let constant = call.text(php, 3)?;
    watch::start(php, judge, reader, constant);
    Ok(())
}

fn require(php: &mut Php, call: Call) -> Result<Zval> {
    in_fresh_realm(php)?;
    let file = call.text(php, 1)?;
    let mut result = Zval::new();
    engine::run_script(php, &file, Some(&mut result));
    exception::check().map(|()| result)
}

fn only_loads(_: &mut Php, call: Call) -> Result<bool> {
    Ok(Code::of_closure(View::argument(call, 1)).is_some_and(purity::only_loads))
}

fn freeze(php: &mut Php, call: Call) -> Result<Zval> {
    in_fresh_realm(php)?;
    let (save, origin, constant) = (callable(php, call, 2)?, callable(php, call, 4)?, call.text(php, 7)?);
    let objects = call.array(6).ok_or_else(|| call.wrong_type(6, "array"))?;
    let objects = objects.zval().array().into_iter().flat_map(|list| list.values());
    let loaders = Loaders::new(callable(php, call, 5)?, objects.map(|it| Value::of(View::new(it))).collect());
    let (Data::Array(seams), Some(base)) = (Data::argument(php, call, 3), library::get(php)) else {
        return Err(call.wrong_type(3, "array"));
    };
    let seams = seams.filter_map(|seam| match seam {
        (Data::Bytes(file), Data::Bytes(code)) => Some((file.to_vec(), code.to_vec())),
        _ => None,
    });
    let rules = Rules { seams: seams.collect(), origin, loaders, constant };
    let obstacle = kept::freeze(php, base, Value::of(View::argument(call, 1)), &save, rules)?;
    Ok(obstacle.map_or_else(Zval::new, |obstacle| obstacle.view().copy()))
}

fn outcome(php: &mut Php, call: Call) -> Result<Zval> {
    let id = call.int(php, 1)? as Id;
    Ok(match kept::outcome(php, id) {
        Ok(files) => value::list(files.iter().map(|file| data::string(php, [file]))),
        Err(reason) => value::text(&reason),
    })
}

fn freeze_isolate(php: &mut Php, call: Call) -> Result {
    let (id, save) = (call.int(php, 1)? as Id, callable(php, call, 3)?);
    booted::freeze(php, id, Value::of(View::argument(call, 2)), &save)
}

fn roll_back(php: &mut Php, call: Call) -> Result<bool> {
    let id = call.int(php, 1)? as Id;
    let is_whole = booted::roll_back(php, id);
    exception::check().map(|()| is_whole)
}

fn thaw(php: &mut Php, call: Call) -> Result {
    let id = call.int(php, 1)? as Id;
    booted::thaw(php, id);
    Ok(())
}
