//! What a server is made of.

use std::collections::BinaryHeap;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;
use std::time::Instant;

use rustls::ServerConfig;

use super::broadcast::Broadcasts;
use super::migration::Migration;
use crate::http::connection::{Connection, Protocol};
use crate::http::edges::Edges;
use crate::http::exchange::Exchanges;
use crate::http::front::Front;
use crate::http::limits::{Limits, SLICE};
use crate::http::log::AccessLog;
use crate::http::origin::Proxies;
use crate::http::stats::ReplyStats;
use crate::http::table::{Id, Table};
use crate::http::timers::{Micros, NEVER};

pub struct Options {
    pub limits: Limits,
    pub proxies: Proxies,
    pub tls: Option<Arc<ServerConfig>>,
    pub log: Option<AccessLog>,
    pub front: Front,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub connections: usize,
    /// Requests at any stage.
    pub exchanges: usize,
    pub queued: usize,
    pub running: usize,
    pub long_lived: usize,
    /// The bytes that are kept for connections.
    pub buffered: usize,
}

/// Dropping it in a forked child only closes descriptors.
pub struct Server {
    /// It comes first, so that it lets go of the connections before they close.
    pub(super) migration: Option<Migration>,
    pub(super) all: Exchanges,
    pub(super) connections: Table<Connection>,
    pub(super) broadcasts: Broadcasts,
    pub(super) front: Front,
    pub(super) tls: Option<Arc<ServerConfig>>,
    pub(super) edges: Edges,
    /// Every connection reads into this, and keeps only what it cannot act on yet.
    pub(super) scratch: Box<[u8]>,
    /// Every connection puts its output together in this.
    pub(super) out: Vec<u8>,
    started: Instant,
    /// When the turn that is under way should end.
    pub(super) turn_ends: Option<Micros>,
    /// The last poll had news, and the host has been woken for nothing since but requests.
    pub(super) is_busy: bool,
    pub(super) woken: bool,
    pub(super) alarm: Micros,
    /// The request that the host was given last, if its timer has not been set.
    pub(super) untimed: Option<Id>,
}

impl Server {
    pub fn new(options: Options) -> io::Result<Self> {
        keep_freed_memory();
        let mut all = Exchanges::new(options.limits, options.proxies, options.log);
        all.has_front = options.front.is_active();
        Ok(Self {
            migration: None,
            all,
            connections: Table::default(),
            broadcasts: Broadcasts::default(),
            front: options.front,
            tls: options.tls,
            edges: Edges::new()?,
            scratch: vec![0; SLICE].into(),
            out: Vec::new(),
            started: Instant::now(),
            turn_ends: None,
            is_busy: false,
            woken: false,
            alarm: NEVER,
            untimed: None,
        })
    }

    pub fn counts(&self) -> Counts {
        let Exchanges { running, long_lived, buffered, .. } = self.all;
        Counts {
            connections: self.connections.len(),
            exchanges: self.all.table.len(),
            queued: self.all.queue.len(),
            running,
            long_lived,
            buffered,
        }
    }

    pub fn stats(&self) -> &ReplyStats {
        &self.all.stats
    }

    /// Opens the access log again, after it has been rotated. On failure the old one stays in use.
    pub fn reopen_log(&mut self) -> Result<(), String> {
        self.all.log.as_mut().map_or(Ok(()), AccessLog::reopen)
    }

    #[cfg(test)]
    pub fn skip(&mut self, time: Micros) {
        self.started -= std::time::Duration::from_micros(time);
    }

    pub(super) fn read_clock(&mut self) {
        self.all.now = self.clock();
    }

    pub(super) fn clock(&self) -> Micros {
        let elapsed = self.started.elapsed();
        elapsed.as_secs() * 1_000_000 + u64::from(elapsed.subsec_micros())
    }

    /// Calls `act` on a connection that is still there, and settles it.
    pub(super) fn with_connection<T>(
        &mut self,
        id: Id,
        act: impl FnOnce(&mut Connection, &mut Exchanges, &mut [u8], &mut Vec<u8>) -> T,
    ) -> Option<T> {
        let connection = self.connections.get_mut(id)?;
        if let Some(migration) = &self.migration {
            migration.claim(connection);
        }
        let result = act(connection, &mut self.all, &mut self.scratch, &mut self.out);
        if !connection.settle(&mut self.all, &self.edges) {
            self.connections.remove(id);
        } else if let Some(migration) = &self.migration {
            migration.offer(connection, &self.all);
        }
        if self.all.buffered > self.all.limits.max_buffered_hard {
            self.shed();
        }
        Some(result)
    }

    /// Resets the connections that hold the most. It frees a quarter of the bound, so that it seldom runs.
    #[cold]
    fn shed(&mut self) {
        let weigh = |id| (self.connections.get(id).map_or(0, |connection| connection.buffered), id);
        let mut heaviest: BinaryHeap<_> = self.connections.ids().into_iter().map(weigh).collect();
        while self.all.buffered > self.all.limits.max_buffered_hard / 4 * 3 {
            let Some((_, id)) = heaviest.pop() else { return };
            if let Some(connection) = self.connections.get_mut(id) {
                if let Some(migration) = &self.migration {
                    migration.claim(connection);
                }
                connection.abort(&mut self.all);
                connection.settle(&mut self.all, &self.edges);
            }
            self.connections.remove(id);
        }
    }

    /// Calls `act` on the connection of an exchange, and has that send what it was given.
    pub(super) fn with_connection_of<T>(
        &mut self,
        exchange: Id,
        act: impl FnOnce(&mut Connection, &mut Exchanges, &mut Vec<u8>) -> T,
    ) -> Option<T> {
        let id = self.all.table.get(exchange)?.connection?;
        // The replies to the streams that came together go out together, after the last.
        let more_to_come = self.turn_ends.is_some() && (self.all.can_admit() || !self.all.arrived.is_empty());
        self.with_connection(id, |connection, all, scratch, out| {
            let result = act(connection, all, out);
            if !more_to_come && matches!(connection.protocol, Protocol::Http2(_)) {
                connection.pump(all, scratch);
            }
            result
        })
    }

    /// Has the connection of an exchange look again at whether it can read or write.
    pub(super) fn schedule_pump(&mut self, exchange: Id) {
        let id = self.all.table.get(exchange).and_then(|exchange| exchange.connection);
        if let Some(connection) = id.and_then(|id| self.connections.get_mut(id)) {
            connection.schedule(&mut self.all);
        }
    }

    pub(super) fn has_work(&self) -> bool {
        let all = &self.all;
        !all.events.is_empty()
            || !all.tasks.is_empty()
            || !all.arrived.is_empty()
            || self.front.router.notices.has_new()
            || all.can_admit()
            || all.batching.owner.is_some()
            || self.broadcasts.backlog() > 0
    }

    /// Ends each of the host's calls. Outside a turn, it makes the descriptor ask for one when there is work.
    pub(super) fn arm_wakeups(&mut self) {
        if self.turn_ends.is_some() {
            return;
        }
        if let Some(migration) = &self.migration {
            migration.end_turn(self.connections.len());
        }
        if self.has_work() && !std::mem::replace(&mut self.woken, true) {
            self.edges.waker.notify();
        }
        let earliest = self.all.timers.earliest();
        if earliest < self.alarm {
            self.alarm = earliest;
            self.edges.alarm.set(std::time::Duration::from_micros(earliest.saturating_sub(self.all.now)));
        }
        if let Some(log) = &mut self.all.log {
            log.flush();
        }
    }
}

/// glibc gives the top of its heap back once 128 KiB of that is free, so each burst of large messages would fault
/// its pages in again. Freeing one mapped block raises that bound to twice the block's size: see mallopt(3).
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
}

impl AsRawFd for Server {
    /// Readable when a turn is due.
    fn as_raw_fd(&self) -> RawFd {
        self.edges.as_raw_fd()
    }
}
