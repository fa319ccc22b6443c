//! Puts a request in the engine, and takes it out. Nothing here runs PHP code.

use super::record::{ALL, CURRENT, Request};
use super::{limits, process, script};
use crate::runtime::on;
use crate::zend::Php;

on!(RequestEnd, abandon_all);
on!(InChild, inherit_all);

/// Puts in the one with that number, or none.
pub fn change(php: &Php, number: i64) {
    if let Some(request) = CURRENT.take(php) {
        limits::end_turn(php, &request);
        script::leave(php, &request);
        exchange(php, &request);
    }
    let request = (number != 0).then(|| ALL.borrow(php).get(&number).cloned()).flatten();
    if let Some(request) = &request {
        exchange(php, request);
        script::enter(php, request);
        limits::begin_turn(php, request);
    }
    process::follow(php, request.as_deref());
    CURRENT.replace(php, request);
}

fn exchange(php: &Php, request: &Request) {
    exchange_over_isolate(php, request);
    request.globals.exchange(php);
    request.environment.borrow_mut().iter_mut().for_each(|environment| environment.exchange());
}

fn exchange_over_isolate(php: &Php, request: &Request) {
    request.globals.exchange_superglobals(php);
    request.overlay.borrow_mut().exchange(php);
}

/// For before and after a change of isolate.
pub fn lift(php: &Php) {
    CURRENT.borrow(php).iter().for_each(|request| exchange_over_isolate(php, request));
}

/// The process is ending. What they hold goes with it, and no more of their code runs.
fn abandon_all(php: &mut Php) {
    change(php, 0);
    for request in ALL.take(php).into_values() {
        if !request.is_inherited.get() {
            request.globals.remove_uploads(php);
        }
        std::mem::forget(request);
    }
}

fn inherit_all(php: &mut Php) {
    for request in ALL.borrow(php).values() {
        request.is_inherited.set(true);
        request.output.borrow_mut().is_closed = true;
    }
}
