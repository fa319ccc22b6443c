//! What the host reads of a request.

use std::mem;

use super::state::Server;
use crate::http::buffer::Buffer;
use crate::http::rules::RequestView;
use crate::http::table::Id;

pub enum Input<T> {
    Data(T),
    /// `Event::Ready` or `Event::Gone` follows.
    Wait,
    End,
    /// The rest will never come.
    Lost,
}

impl Server {
    pub fn request(&self, id: Id) -> Option<RequestView<'_>> {
        Some(self.all.table.get(id)?.view(&self.all.proxies))
    }

    /// Takes the body if all of it has come, and none has been read.
    pub fn take_whole_body(&mut self, id: Id) -> Option<Buffer> {
        let exchange = self.all.table.get_mut(id)?;
        (exchange.body_complete && exchange.received == exchange.body.len() as u64)
            .then(|| mem::take(&mut exchange.body))
    }

    /// Takes what has come of the body since the last call. The host's time starts over with each piece of a long one.
    pub fn read(&mut self, id: Id) -> Input<Buffer> {
        let Some(exchange) = self.all.table.get_mut(id) else { return Input::Lost };
        if exchange.body.is_empty() {
            exchange.awaits_input = !exchange.body_complete && exchange.connection.is_some();
            return match () {
                () if exchange.body_complete => Input::End,
                () if exchange.awaits_input => Input::Wait,
                () => Input::Lost,
            };
        }
        let (data, is_last) = (mem::take(&mut exchange.body), exchange.body_complete);
        if exchange.received > data.len() as u64 && !exchange.is_event_stream {
            exchange.deadline = exchange.deadline.max(self.all.now + self.all.limits.timeout);
        }
        if !is_last {
            self.schedule_pump(id);
            self.arm_wakeups();
        }
        Input::Data(data)
    }
}
