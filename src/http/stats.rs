//! How many replies have had each status, and how long they took.

use std::collections::BTreeMap;

use super::timers::Micros;

/// The upper bounds of the histogram's buckets.
pub const BOUNDS: [Micros; 13] = [
    1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000, 5_000_000, 10_000_000,
];

#[derive(Default)]
pub struct ReplyStats {
    pub statuses: BTreeMap<u16, u64>,
    /// Each reply is in one bucket. The last is for those past every bound.
    pub buckets: [u64; BOUNDS.len() + 1],
    pub total: Micros,
}

impl ReplyStats {
    /// A WebSocket or an event stream has no time, since it lasts as long as its client likes.
    pub fn add(&mut self, status: u16, took: Option<Micros>) {
        *self.statuses.entry(status).or_default() += 1;
        if let Some(took) = took {
            self.buckets[BOUNDS.iter().take_while(|&&bound| bound < took).count()] += 1;
            self.total += took;
        }
    }
}
