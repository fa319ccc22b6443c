//! Puts a request in the engine, and takes it out. Nothing here runs PHP code.

use super::record::{ALL, CURRENT, Request};
use super::{console, limits, process};
use crate::engine::Php;
use crate::runtime::on;

on!(RequestEnd, abandon_all);
on!(InChild, inherit_all);

/// Puts in the one with that number, or none.
pub fn change(php: &Php, number: i64) {
    if let Some(request) = CURRENT.take(php) {
        limits::end_turn(php, &request);
        let status = if request.is_inherited.get() { console::exit_status(php) } else { 0 };
        exchange(php, &request);
        // A request that came with a fork gives the process its exit status.
        if status != 0 {
            console::set_exit_status(php, status);
        }
    }
    let request = if number != 0 { ALL.borrow(php).get(&number).cloned() } else { None };
    if let Some(request) = &request {
        exchange(php, request);
        limits::begin_turn(php, request);
        console::note_entry(php, number);
    }
    process::follow(php, request.as_deref());
    crate::hooks::enter_page(php, number);
    CURRENT.replace(php, request);
}

fn exchange(php: &Php, request: &Request) {
    exchange_over_isolate(php, request);
    request.globals.exchange(php);
    if let Some(environment) = &mut *request.environment.borrow_mut() {
        environment.exchange();
    }
}

fn exchange_over_isolate(php: &Php, request: &Request) {
    request.globals.exchange_superglobals(php);
    request.overlay.borrow_mut().exchange(php);
}

/// Takes the request's superglobals and settings out before a change of isolate, and puts them back after it.
pub fn lift(php: &Php) {
    if let Some(request) = &*CURRENT.borrow(php) {
        exchange_over_isolate(php, request);
    }
}

/// The process is ending. What they hold goes with it, and no more of their code runs.
fn abandon_all(php: &mut Php) {
    change(php, 0);
    for request in ALL.take(php).into_values() {
        if !request.is_inherited.get() {
            request.globals.remove_uploads(php);
        }
        crate::sys::memory::leak(request);
    }
}

fn inherit_all(php: &Php) {
    for request in ALL.borrow(php).values() {
        request.is_inherited.set(true);
        request.output.borrow_mut().is_closed = true;
    }
}
