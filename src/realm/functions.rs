//! What the library calls to make a worker fit for realms.

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Array, Bool, Long, Mixed, String, Void};

use super::{ending, library, opcache, switch};
use crate::engine::callable::Callable;
use crate::engine::data::Data;
use crate::engine::exception::{Kind, throw};
use crate::engine::module::function;
use crate::engine::record::View;
use crate::engine::{Call, Php, Result, handler};
use crate::isolate::{self, OUTSIDE};

pub fn functions() -> [FunctionBuilder<'static>; 4] {
    [
        function(
            "phasync\\ext\\realms_prepare",
            handler!(prepare),
            &[("files", Array), ("namespace", String), ("load", Mixed)],
            Void,
        ),
        function("phasync\\ext\\realm_discard", handler!(discard), &[("realm", Long)], Void),
        function("phasync\\ext\\realms_trim", handler!(trim), &[], Void),
        function("phasync\\ext\\scripts_protect", handler!(protect), &[("isOn", Bool)], Void),
    ]
}

fn prepare(php: &mut Php, call: Call) -> Result {
    let loader = Callable::resolve(php, View::argument(call, 3));
    let (Data::Array(files), Data::Bytes(namespace), Some(loader)) =
        (Data::argument(php, call, 1), Data::argument(php, call, 2), loader)
    else {
        return Err(throw(php, Kind::Type, "It takes an array, a string and a callable"));
    };
    if isolate::root(php) != OUTSIDE || library::get(php).is_some() {
        return Err(throw(php, Kind::Logic, "Realms are prepared once, and outside any page"));
    }
    let files = files.filter_map(|entry| match entry {
        (Data::Bytes(path), Data::Bool(calls_application)) => Some((path.to_vec(), calls_application)),
        _ => None,
    });
    let files = files.collect();
    isolate::load_first_with(php, namespace, loader);
    library::prepare(php, &files);
    Ok(())
}

fn protect(php: &mut Php, call: Call) -> Result {
    opcache::protect(php, View::argument(call, 1).is_true());
    Ok(())
}

fn discard(php: &mut Php, call: Call) -> Result {
    let id = call.int(php, 1)? as isolate::Id;
    ending::discard(php, id);
    Ok(())
}

fn trim(php: &mut Php, _: Call) -> Result {
    switch::trim(php);
    Ok(())
}
