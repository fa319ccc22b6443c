//! What the library's class Isolate is made of.

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Bool, Long, Void};

use super::ending;
use super::statics::Id;
use super::world::{self, OUTSIDE};
use super::wrappers::AT_SHUTDOWN;
use crate::coroutine;
use crate::engine::exception::{Kind, throw_for_argument};
use crate::engine::module::function;
use crate::engine::{Call, Php, Result, handler};

pub fn functions() -> [FunctionBuilder<'static>; 8] {
    [
        function("phasync\\ext\\isolate_current", handler!(current), &[], Long),
        function("phasync\\ext\\isolate_enter", handler!(enter), &[("id", Long)], Long),
        function("phasync\\ext\\isolate_copy", handler!(copy), &[("id", Long)], Long),
        function("phasync\\ext\\isolate_begin_run", handler!(begin_run), &[("outer", Long)], Long),
        function("phasync\\ext\\isolate_end_run", handler!(end_run), &[("state", Long)], Bool),
        function("phasync\\ext\\isolate_shut_down", handler!(shut_down), &[], Void),
        function(AT_SHUTDOWN, handler!(shut_down_all), &[], Void),
        function("phasync\\ext\\isolate_end", handler!(end), &[("id", Long)], Void),
    ]
}

fn current(php: &mut Php, _: Call) -> Result<i64> {
    Ok(world::current(php) as i64)
}

fn enter(php: &mut Php, call: Call) -> Result<i64> {
    let id = call.int(php, 1)? as Id;
    world::enter(php, id);
    Ok(world::current(php) as i64)
}

fn copy(php: &mut Php, call: Call) -> Result<i64> {
    let source = call.int(php, 1)? as Id;
    let copy = world::between(php, |world| (world::current(php), world.start_as(php, source)));
    copy.map(|id| id as i64).ok_or_else(|| throw_for_argument(php, Kind::Value, 1, "must be an isolate"))
}

fn begin_run(php: &mut Php, call: Call) -> Result<i64> {
    let is_entering = call.int(php, 1)? as Id != world::current(php);
    let held = coroutine::hold(php);
    if let Some(errors) = world::with_context(php, |context| context.errors.clone()).flatten().filter(|_| is_entering) {
        coroutine::replace_errors(php, errors);
    }
    Ok(held as i64)
}

fn end_run(php: &mut Php, call: Call) -> Result<bool> {
    let held = call.int(php, 1)? as usize;
    if let Some(errors) = coroutine::restore_errors(php, held) {
        let mut errors = Some(errors);
        world::with_context(php, |context| std::mem::swap(&mut context.errors, &mut errors));
    }
    Ok(world::with_context(php, |context| !context.shutdown_functions.is_empty()) == Some(true))
}

fn shut_down(php: &mut Php, _: Call) -> Result {
    ending::run_shutdown_functions(php)
}

fn shut_down_all(php: &mut Php, _: Call) -> Result {
    ending::shut_down_all_if_fatal(php)
}

fn end(php: &mut Php, call: Call) -> Result {
    let id = call.int(php, 1)? as Id;
    if id == OUTSIDE || id == world::current(php) {
        return Err(throw_for_argument(php, Kind::Value, 1, "must be an isolate other than the running one"));
    }
    ending::end(php, id);
    Ok(())
}
