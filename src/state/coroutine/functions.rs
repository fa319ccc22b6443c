//! How the library moves a state by itself: for a task, which has no Fiber of its own, and for an HTTP request.

use std::cell::RefCell;
use std::rc::Rc;

use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType;

use super::loading;
use super::present::{self, Errors, is_loops};
use super::store::{self, Id};
use crate::runtime::state;
use crate::zend::cursors::Cursors;
use crate::zend::exception::{self, Kind, throw, throw_for_argument};
use crate::zend::{Call, Php, Result, fiber, handler, output, running};

state! {
    /// What the body of the outermost run() has set.
    #[until(RequestEnd)]
    static RESULTS: RefCell<(Option<Errors>, Option<Cursors>)> = RefCell::new((None, None));
}

pub fn functions() -> [FunctionBuilder<'static>; 7] {
    let function = |name, handler, returns| FunctionBuilder::new(name, handler).returns(returns, false, false);
    let int = |name| Arg::new(name, DataType::Long);
    [
        function("phasync\\ext\\state_inherit", handler!(inherit), DataType::Long),
        function("phasync\\ext\\state_leave", handler!(leave), DataType::Long),
        function("phasync\\ext\\state_enter", handler!(enter), DataType::Void).arg(int("state")),
        function("phasync\\ext\\state_flush", handler!(flush), DataType::Void),
        function("phasync\\ext\\state_renew", handler!(renew), DataType::Long),
        function("phasync\\ext\\state_publish", handler!(publish), DataType::Void),
        function("phasync\\ext\\state_adopt", handler!(adopt), DataType::Void),
    ]
}

fn inherit(php: &mut Php, _: Call) -> Result<i64> {
    let is_nested = running::is_nested();
    let id = (!is_nested).then(|| running::add_holder(php)).flatten().unwrap_or_else(|| {
        let claims = if is_nested { loading::claims(php) } else { Vec::new() };
        let id = store::keep(php, present::for_child(php, &claims).into());
        present::share_if_plain(php);
        id
    });
    Ok(id as i64)
}

fn require_whole_stack(php: &Php) -> Result {
    if output::is_half_way(php) { Err(throw(Kind::Logic, "Cannot do this in an output handler")) } else { Ok(()) }
}

fn leave(php: &mut Php, _: Call) -> Result<i64> {
    require_whole_stack(php)?;
    let id = is_loops(php).then(|| running::add_holder(php)).flatten().unwrap_or_else(|| {
        let id = store::keep(php, present::take(php));
        let inherited = present::of_loop(php);
        exception::replace_error_reporting(inherited.errors.levels());
        present::put(php, inherited.into());
        id
    });
    Ok(id as i64)
}

fn enter(php: &mut Php, call: Call) -> Result {
    let id = call.int(php, 1)? as Id;
    require_whole_stack(php)?;
    if id == 0 && is_loops(php) || running::remove_holder(php, id) {
        return Ok(());
    }
    present::inherited(php);
    let state = match id {
        0 => Some(present::of_loop(php).into()),
        _ => store::is_movable(php, id).then(|| store::fetch(php, id)).flatten(),
    };
    let state = state.ok_or_else(|| throw_for_argument(Kind::Value, 1, "must be a state that has not been entered"))?;
    present::discard(php, present::exchange(php, state));
    present::release(php);
    Ok(())
}

fn flush(php: &mut Php, _: Call) -> Result {
    if running::shared(php).is_none() {
        output::end_own(php);
    }
    Ok(())
}

fn renew(php: &mut Php, _: Call) -> Result<i64> {
    let id = running::shared(php).or_else(|| {
        present::forget_cursors(php);
        present::release(php);
        present::share_if_plain(php)
    });
    Ok(id.map_or(-1, |id| (id as i64) << 16 | i64::from(fiber::holders() as u16)))
}

fn publish(php: &mut Php, _: Call) -> Result {
    let (present, of_loop) = (present::inherited(php), present::of_loop(php));
    if present.request == 0 {
        output::publish(php);
    }
    let errors = (!Rc::ptr_eq(&present.errors, &of_loop.errors)).then(|| present.errors.clone());
    drop(RESULTS.replace(php, (errors, Cursors::take(php))));
    Ok(())
}

fn adopt(php: &mut Php, _: Call) -> Result {
    let (errors, cursors) = RESULTS.take(php);
    errors.into_iter().for_each(|errors| present::replace_errors(php, errors));
    if let Some(cursors) = cursors {
        drop(Cursors::take(php));
        cursors.put(php);
    }
    present::set_loops(php, present::inherited(php));
    present::release(php);
    Ok(())
}
