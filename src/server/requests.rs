//! The methods that bring PHP a request, its body and its messages.

use ext_php_rs::types::Zval;

use super::arguments;
use super::cases::IoStatus;
use super::object::{State, with};
use crate::engine::data::string;
use crate::engine::record::View;
use crate::engine::{Call, Php, Result, value};
use crate::http::{Event, Id, Input};

pub fn next(php: &mut Php, call: Call) -> Result<Zval> {
    with(php, call, |state| {
        let (id, case) = match state.server.next() {
            None => return Ok(Zval::new()),
            Some(Event::Request(id)) => return request(php, state, id, View::argument(call, 1).copy()),
            Some(Event::Ready(id)) => (id, &state.events.ready),
            Some(Event::Gone(id)) => (id, &state.events.gone),
            Some(Event::Timeout(id)) => (id, &state.events.timeout),
            Some(Event::Notice) => (0, &state.events.notice),
        };
        state.event_id = id;
        Ok(case.to_zval())
    })
}

pub fn event_id(php: &mut Php, call: Call) -> Result<i64> {
    with(php, call, |state| Ok(state.event_id as i64))
}

#[inline]
fn request(php: &Php, state: &mut State, id: Id, exchanges: Zval) -> Result<Zval> {
    let Some(request) = state.server.request(id) else { return Ok(Zval::new()) };
    let (head, origin) = (request.head, state.origins.make(request));
    let (path, query) = head.path_and_query();
    let [method, path, query, text] = [head.method(), path, query, head.text()].map(|part| string(php, [part]));
    state.template.instantiate(php, [method, path, query, value::int(id as i64), text, origin, exchanges])
}

fn input(php: &Php, statuses: &IoStatus, input: Input<impl AsRef<[u8]>>) -> Zval {
    match input {
        Input::Data(data) => string(php, [data.as_ref()]),
        Input::Wait => statuses.would_block.to_zval(),
        Input::End => statuses.end.to_zval(),
        Input::Lost => statuses.gone.to_zval(),
    }
}

pub fn read(php: &mut Php, call: Call) -> Result<Zval> {
    let id = arguments::id(php, call)?;
    with(php, call, |state| Ok(input(php, &state.statuses, state.server.read(id))))
}

pub fn take_whole_body(php: &mut Php, call: Call) -> Result<Zval> {
    let id = arguments::id(php, call)?;
    with(php, call, |state| Ok(state.server.take_whole_body(id).map_or_else(Zval::new, |body| string(php, [&body]))))
}

pub fn receive(php: &mut Php, call: Call) -> Result<Zval> {
    let id = arguments::id(php, call)?;
    with(php, call, |state| {
        let received = state.server.receive(id);
        state.was_binary = matches!(&received, Input::Data(message) if message.binary);
        Ok(input(php, &state.statuses, received))
    })
}

pub fn await_message(php: &mut Php, call: Call) -> Result {
    let id = arguments::id(php, call)?;
    with(php, call, |state| {
        state.server.await_message(id);
        Ok(())
    })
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
