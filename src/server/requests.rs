//! The methods that bring PHP a request, its body and its messages.

use ext_php_rs::types::Zval;

use super::arguments;
use super::object::{State, with};
use crate::http::{Event, Id, Incoming, Input};
use crate::zend::data::string;
use crate::zend::record::View;
use crate::zend::{Call, Php, Result, value};

pub fn next(php: &mut Php, call: Call) -> Result<Zval> {
    let news = |id: Id, kind: i64| Ok(value::int((id as i64) << 2 | kind));
    with(php, call, |state| match state.server.next() {
        None => Ok(Zval::new()),
        Some(Event::Request(id)) => request(php, state, id, View::argument(call, 1).copy()),
        Some(Event::Ready(id)) => news(id, 0),
        Some(Event::Gone(id)) => news(id, 1),
        Some(Event::Timeout(id)) => news(id, 2),
    })
}

#[inline]
fn request(php: &Php, state: &State, id: Id, exchanges: Zval) -> Result<Zval> {
    let Some(Incoming { head, origin, client }) = state.server.request(id) else { return Ok(Zval::new()) };
    let (path, query) = head.path_and_query();
    // As the library's Request reads it.
    let (peer, local) = (&origin.peer, &origin.local);
    let flags = [u8::from(origin.tls) | u8::from(origin.proxied) << 1];
    let text =
        [&peer.ip, &peer.port.to_be_bytes()[..], &local.ip, &local.port.to_be_bytes(), &client, &flags, head.text()];
    let [method, path, query] = [head.method(), path, query].map(|part| string(php, [part]));
    state.template.instantiate(php, [method, path, query, value::int(id as i64), string(php, text), exchanges])
}

fn input(php: &Php, input: Input<impl AsRef<[u8]>>) -> Zval {
    match input {
        Input::Data(data) => string(php, [data.as_ref()]),
        Input::Wait => value::boolean(true),
        Input::End => Zval::new(),
        Input::Lost => value::boolean(false),
    }
}

pub fn read(php: &mut Php, call: Call) -> Result<Zval> {
    let id = arguments::id(php, call)?;
    with(php, call, |state| Ok(state.server.read(id))).map(|read| input(php, read))
}

pub fn receive(php: &mut Php, call: Call) -> Result<Zval> {
    let id = arguments::id(php, call)?;
    let received = with(php, call, |state| {
        let received = state.server.receive(id);
        state.was_binary = matches!(&received, Input::Data(message) if message.binary);
        Ok(received)
    });
    received.map(|received| input(php, received))
}

pub fn was_binary(php: &mut Php, call: Call) -> Result<bool> {
    with(php, call, |state| Ok(state.was_binary))
}

pub fn close_code(php: &mut Php, call: Call) -> Result<i64> {
    let id = arguments::id(php, call)?;
    with(php, call, |state| Ok(state.server.close_code(id).map_or(0, i64::from)))
}

pub fn release(php: &mut Php, call: Call) -> Result {
    let id = arguments::id(php, call)?;
    with(php, call, |state| {
        state.server.release(id);
        Ok(())
    })
}
