//! Keeps the order of the records that exchange their content with the engine's globals.

use std::cell::Cell;

use super::php::{Global, Php};

/// Is true while one record of a kind is in the engine.
pub type Seat = Global<Cell<bool>>;

/// Whether a record is in the engine. It then holds the process's own state, which it must not free.
#[derive(Default)]
pub struct Presence(Cell<bool>);

impl Presence {
    /// Call it at each exchange. It aborts if another record has the seat, since the two would trade their content.
    #[inline]
    pub fn toggle(&self, php: &Php, seat: &Seat) {
        let was_in = self.0.replace(!self.0.get());
        assert!(seat.replace(php, !was_in) == was_in, "another record is in the engine");
    }

    #[inline]
    pub fn is_in(&self) -> bool {
        self.0.get()
    }
}
