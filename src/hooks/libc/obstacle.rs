//! Why the last wait of a hooked call could not park.

use std::cell::Cell;

use crate::engine::Php;
use crate::runtime::state;

#[derive(Clone, Copy)]
pub enum Obstacle {
    Disabled,
    SwitchForbidden,
    Place,
    Unclaimable,
    Mutex,
}

state! {
    #[until(RequestEnd)]
    static LAST: Cell<Option<Obstacle>> = Cell::new(None);
}

impl Obstacle {
    pub fn note(self, php: &Php) {
        LAST.set(php, Some(self));
    }

    pub fn take(php: &Php) -> Option<Self> {
        LAST.replace(php, None)
    }

    pub fn explain(self) -> &'static str {
        match self {
            Self::Disabled => "phasync.disable_hooks has turned its hook off",
            Self::SwitchForbidden => {
                "PHP allows no switch of coroutines there, as in a signal handler or under the collector"
            }
            Self::Place => "it was called from a place where a coroutine cannot wait",
            Self::Mutex => "its library held a lock that all connections share, as unixODBC does with Threading = 3",
            Self::Unclaimable => {
                "other code can reach its connection, as it can one that pg_pconnect() made outside the loop"
            }
        }
    }
}
