//! What the server answers without its host: the static files of its sites, and their refusals and redirects.
//!
//! These take no place among the running requests, so they go on while the host has its hands full.

use super::replies::Source;
use super::state::Server;
use crate::http::disk::as_path;
use crate::http::exchange::Place;
use crate::http::reply::Reply;
use crate::http::site::{Body, Script, Site, Target};
use crate::http::table::Id;

impl Server {
    /// The sites of a host are tried in the order of these calls, which also numbers them.
    pub fn mount(&mut self, host: &[u8], site: Site) {
        self.front.mount(host, site);
        self.all.has_front = true;
    }

    /// Takes the script that a request is for, and the number of its site.
    pub fn take_script(&mut self, id: Id) -> Option<(usize, Box<Script>)> {
        self.all.table.get_mut(id)?.script.take()
    }

    /// Routes a request that the host has in hand. Whatever the host answers, the site's rules edit its headers.
    pub fn route(&mut self, id: Id, site: &Site) -> Option<Target> {
        let exchange = self.all.table.get_mut(id)?;
        self.front.router.disk.forget();
        let route = self.front.router.route(site, exchange.view(&self.all.proxies));
        if !matches!(route.target, Target::Pass) {
            exchange.edits = route.edits;
        }
        self.arm_wakeups();
        Some(route.target)
    }

    /// Takes the messages for the error log. `Event::Notice` says when there are any.
    pub fn take_notices(&mut self) -> Vec<String> {
        self.front.router.notices.take()
    }

    /// Answers a request that has just arrived, or queues it for the host.
    pub(super) fn route_arrival(&mut self, id: Id) {
        let is_healthy = !self.all.is_draining() && !self.all.is_full();
        let Some(exchange) = self.all.table.get_mut(id).filter(|exchange| exchange.place == Place::Routing) else {
            return;
        };
        let (number, route) = self.front.route(exchange.view(&self.all.proxies), is_healthy);
        exchange.edits = route.edits;
        match route.target {
            Target::Answer(reply, body) => {
                exchange.place = Place::Released;
                return self.answer(id, reply, body);
            }
            Target::Script(script) => exchange.script = Some((number, script)),
            Target::Pass => {}
        }
        if let Err(error) = self.all.enqueue(id) {
            self.all.refuse(id, error);
        }
    }

    fn answer(&mut self, id: Id, mut reply: Reply, body: Body) {
        _ = match &body {
            Body::Text(text) => self.send_text(id, &mut reply, text),
            Body::File(path, content) => match content.whole() {
                Some(bytes) => self.send_source(id, &mut reply, Source::Memory(bytes), &content.validators),
                None => self.send_path(id, &mut reply, as_path(path)),
            },
        };
    }
}
