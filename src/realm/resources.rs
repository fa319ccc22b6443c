//! Keeps the functions that go through PHP's one list of resources away from those of other realms.

use super::raw::resources;
use super::switch::with_running;
use crate::engine::Php;
use crate::engine::wrap::{Function, Wrapped};
use crate::hooks;

/// For start-up, after the hooks, which the wrappers here call.
pub fn install(php: &Php) {
    // dba_open() would refuse a file that another request has open, and not wait for its lock.
    for name in ["dba_open", "dba_popen", "dba_list", "odbc_close_all"] {
        if let Some(function) = Function::named(php, name) {
            function.rewrap(php, with_others_hidden);
        }
    }
    if let Some(function) = Function::named(php, "get_resources") {
        function.rewrap(php, list_own);
    }
}

fn with_others_hidden(php: &mut Php, wrapped: Wrapped) {
    let kind = if wrapped.call.frame().name().starts_with(b"dba") { "dba" } else { "odbc" };
    with_running(php, |realm| realm.resources.hide_others(php, kind));
    hooks::around(php, wrapped);
    with_running(php, |realm| realm.resources.reveal_others(php));
}

fn list_own(php: &mut Php, mut wrapped: Wrapped) {
    hooks::list_resources(php, wrapped.reborrow());
    if let Some(own) = with_running(php, |realm| realm.resources.made(php))
        && let Some(list) = wrapped.result().array_mut()
    {
        for number in resources::all_but(php, &own) {
            list.remove_index(number);
        }
    }
}
