//! Calls the library's side of a request, through the methods that `request_configure()` was given.

use std::cell::RefCell;

use ext_php_rs::types::Zval;

use super::record::Request;
use crate::engine::data::string;
use crate::engine::exception::{Kind, throw};
use crate::engine::record::View;
use crate::engine::{Closure, Object, Php, Result, value};
use crate::runtime::{on, state};

pub struct Methods {
    pub send: Closure,
    pub wait: Closure,
    pub cancel: Closure,
    pub recover: Closure,
    pub log: Closure,
}

state! {
    /// The methods outlast the other state, since a request that is dropped with that may still write.
    #[until(ProcessEnd)]
    static METHODS: RefCell<Option<Methods>> = RefCell::new(None);
}
on!(AfterRequest, |php| _ = METHODS.take(php));

pub fn register(php: &mut Php, methods: Methods) {
    drop(METHODS.replace(php, Some(methods)));
}

fn call<const N: usize>(
    php: &mut Php,
    request: &Request,
    pick: fn(&Methods) -> &Closure,
    arguments: [Zval; N],
) -> Result<Zval> {
    let method = METHODS.borrow(php).as_ref().map(pick).cloned();
    let method = method.ok_or_else(|| throw(php, Kind::Logic, "Requests are not configured"))?;
    request.page.call(php, &method, arguments)
}

/// Sends a head or null, and a piece of the body. Returns whether the client is behind, or None once it has left.
pub fn send(php: &mut Php, request: &Request, head_and_piece: [Zval; 2]) -> Result<Option<bool>> {
    call(php, request, |methods| &methods.send, head_and_piece).map(|is_behind| is_behind.bool())
}

/// Waits until the client has caught up. Returns false once it has left.
pub fn wait(php: &mut Php, request: &Request) -> Result<bool> {
    call(php, request, |methods| &methods.wait, []).map(|is_open| is_open.is_true())
}

/// Cancels the request's coroutines. Returns the exception that stands in for exit() in the library's frames.
pub fn cancel(php: &mut Php, request: &Request) -> Option<Object> {
    View::new(&call(php, request, |methods| &methods.cancel, []).ok()?).throwable()
}

/// Tells the library that a fatal error has jumped over its frames.
pub fn recover(php: &mut Php, request: &Request, has_harmed_worker: bool) {
    drop(call(php, request, |methods| &methods.recover, [value::boolean(has_harmed_worker)]));
}

pub fn log(php: &mut Php, request: &Request, message: &[u8]) -> Result {
    call(php, request, |methods| &methods.log, [string(php, [message])]).map(drop)
}
