//! What the host reads of a request.

use super::state::Server;
use crate::http::buffer::Buffer;
use crate::http::head::Head;
use crate::http::origin::Origin;
use crate::http::table::Id;

pub struct Incoming<'a> {
    pub head: &'a Head,
    pub origin: &'a Origin,
    /// The peer, or whom trusted proxies name.
    pub client: [u8; 16],
}

pub enum Input<T> {
    Data(T),
    /// `Event::Ready` or `Event::Gone` follows.
    Wait,
    End,
    /// The rest will never come.
    Lost,
}

impl Server {
    pub fn request(&self, id: Id) -> Option<Incoming<'_>> {
        let exchange = self.all.table.get(id)?;
        let client = self.all.proxies.client(&exchange.origin, exchange.head.fields());
        Some(Incoming { head: &exchange.head, origin: &exchange.origin, client })
    }

    /// What has come of the body since the last call. The host's time starts over with each piece of a long one.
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
        let (data, is_last) = (std::mem::take(&mut exchange.body), exchange.body_complete);
        if exchange.received > data.len() as u64 && !exchange.is_event_stream {
            exchange.deadline = exchange.deadline.max(self.all.now + self.all.limits.timeout);
        }
        if !is_last {
            self.nudge(id);
            self.rest();
        }
        Input::Data(data)
    }
}
