//! Why the last wait of a hooked call could not park.

use std::cell::Cell;

use crate::runtime::state;
use crate::zend::Php;

#[derive(Clone, Copy)]
pub enum Obstacle {
    Disabled,
    SwitchForbidden,
    Place,
    Unclaimable,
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
            Self::SwitchForbidden => "PHP allows no switch of coroutines there, as in a destructor or a signal handler",
            Self::Place => "it was called from a place where a coroutine cannot wait",
            Self::Unclaimable => "other code can reach its connection, as it can a persistent or the default one",
        }
    }
}
