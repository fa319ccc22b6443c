//! How the library moves a state by itself: for a task, which has no Fiber of its own, and for an HTTP request.

use std::cell::RefCell;
use std::rc::Rc;

use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::DataType::{Long, Void};

use super::loading;
use super::present::{self, Errors, is_loops};
use super::raw::cursors::Cursors;
use super::raw::output;
use super::store::{self, Id};
use crate::engine::exception::{self, Kind, throw, throw_for_argument};
use crate::engine::module::function;
use crate::engine::{Call, Php, Result, fiber, handler, running};
use crate::runtime::state;

state! {
    /// What the body of the outermost run() has set.
    #[until(RequestEnd)]
    static RESULTS: RefCell<(Option<Errors>, Option<Cursors>)> = RefCell::new((None, None));
}

pub fn functions() -> [FunctionBuilder<'static>; 7] {
    [
        function("phasync\\ext\\state_inherit", handler!(inherit), &[], Long),
        function("phasync\\ext\\state_leave", handler!(leave), &[], Long),
        function("phasync\\ext\\state_enter", handler!(enter), &[("state", Long)], Void),
        function("phasync\\ext\\state_flush", handler!(flush), &[], Void),
        function("phasync\\ext\\state_renew", handler!(renew), &[], Long),
        function("phasync\\ext\\state_publish", handler!(publish), &[], Void),
        function("phasync\\ext\\state_adopt", handler!(adopt), &[], Void),
    ]
}

fn inherit(php: &mut Php, _: Call) -> Result<i64> {
    let is_nested = running::is_nested();
    let shared = if is_nested { None } else { running::add_holder(php) };
    let id = shared.unwrap_or_else(|| {
        let claims = if is_nested { loading::claims(php) } else { Vec::new() };
        let id = store::keep(php, present::for_child(php, &claims).into());
        present::share_if_plain(php);
        id
    });
    Ok(id as i64)
}

fn require_whole_stack(php: &Php) -> Result {
    if output::is_half_way(php) { Err(throw(php, Kind::Logic, "Cannot do this in an output handler")) } else { Ok(()) }
}

fn leave(php: &mut Php, _: Call) -> Result<i64> {
    require_whole_stack(php)?;
    let shared = if is_loops(php) { running::add_holder(php) } else { None };
    let id = shared.unwrap_or_else(|| {
        let id = store::keep(php, present::take(php));
        let inherited = present::of_loop(php);
        exception::replace_error_reporting(php, inherited.errors.levels());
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
        _ if store::is_movable(php, id) => store::fetch(php, id),
        _ => None,
    };
    let state =
        state.ok_or_else(|| throw_for_argument(php, Kind::Value, 1, "must be a state that has not been entered"))?;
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
    if let Some(errors) = errors {
        present::replace_errors(php, errors);
    }
    if let Some(cursors) = cursors {
        drop(Cursors::take(php));
        cursors.put(php);
    }
    present::set_loops(php, present::inherited(php));
    present::release(php);
    Ok(())
}
