//! Gives a server's workers what a restart of OPcache gives the processes of PHP-FPM.
//!
//! OPcache restarts by wiping its shared memory while no process runs from it, and a worker always does. So the
//! supervisor keeps the memory that PHP has mapped to itself, and adds nothing more to it. Workers run from a copy, a
//! generation, which each puts at the same address as it starts. A restart is a new generation and new workers.
//!
//! `generations` makes the copies, and `changes` makes `opcache_reset()` and `opcache_invalidate()` reach all of them.

mod changes;
mod generations;
#[allow(unsafe_code)]
mod raw;

pub use changes::{install, start_page};
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Array, Bool, Mixed, Void};
use ext_php_rs::types::Zval;

use crate::engine::data::Data;
use crate::engine::exception::{Kind, throw};
use crate::engine::module::function;
use crate::engine::{Call, Php, Result, Thrown, handler, value};

pub fn functions() -> [FunctionBuilder<'static>; 6] {
    [
        function("phasync\\ext\\cache_separate", handler!(separate), &[("files", Array)], Bool),
        function("phasync\\ext\\cache_renew", handler!(renew), &[], Void),
        function("phasync\\ext\\cache_revert", handler!(revert), &[], Void),
        function("phasync\\ext\\cache_release", handler!(release), &[], Void),
        function("phasync\\ext\\cache_enter", handler!(enter), &[], Void),
        function("phasync\\ext\\cache_trouble", handler!(trouble), &[], Mixed),
    ]
}

fn failed(php: &Php, error: std::io::Error) -> Thrown {
    throw(php, Kind::Runtime, &format!("Cannot map memory for OPcache: {error}"))
}

fn separate(php: &mut Php, call: Call) -> Result<bool> {
    let Data::Array(given) = Data::argument(php, call, 1) else { return Err(call.wrong_type(1, "of type array")) };
    let mut files = Vec::new();
    for (_, file) in given {
        if let Data::Bytes(file) = file {
            files.push(file.to_vec());
        }
    }
    generations::separate(php, &files).map_err(|error| failed(php, error))
}

fn renew(php: &mut Php, _: Call) -> Result {
    generations::renew(php).map_err(|error| failed(php, error))
}

fn revert(php: &mut Php, _: Call) -> Result {
    generations::revert(php);
    Ok(())
}

fn release(php: &mut Php, _: Call) -> Result {
    generations::release(php);
    Ok(())
}

fn enter(php: &mut Php, _: Call) -> Result {
    generations::enter(php).map_err(|error| failed(php, error))
}

fn trouble(php: &mut Php, _: Call) -> Result<Zval> {
    Ok(changes::trouble(php).map_or_else(Zval::new, value::text))
}
