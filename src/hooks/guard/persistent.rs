//! Gives each coroutine a persistent PDO connection of its own, as PHP-FPM gives each request.
//!
//! PDO has one for each DSN, user and key. So a number is added to the key: the lowest whose connection no object
//! holds. A coroutine that still holds one gets that one again, as it would natively.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::num::NonZeroUsize;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::runtime::state;
use crate::zend::fiber::{self, Context};
use crate::zend::frame::FrameId;
use crate::zend::{Call, Php, persistent};

/// For each DSN and user. They are never closed, so past this a connection is an ordinary one.
const MAX_CONNECTIONS: usize = 32;

#[derive(Clone, Copy, Default)]
struct Place {
    /// The last to get it.
    holder: Option<Context>,
    /// The constructor that is making or checking it, while no object holds it.
    connecting: Option<FrameId>,
}

state! {
    /// By a hash of the DSN, the user and the key.
    #[until(RequestEnd)]
    static PLACES: RefCell<FxHashMap<u64, [Place; MAX_CONNECTIONS]>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// Changes the options of `call`, which asks for the persistent connection `name`. `end` follows it.
pub fn begin(php: &Php, call: Call, name: &[u8], is_in_use: fn(&Php, NonZeroUsize) -> bool) {
    let hash = FxBuildHasher.hash_one(name);
    let prefix = format!("phasync-{hash:x}-");
    let mut held = [None; MAX_CONNECTIONS];
    persistent::each_held(php, |key, connection| {
        let number = key.rsplit(|byte| *byte == b':').next().and_then(|last| last.strip_prefix(prefix.as_bytes()));
        if let Some(place) = number.and_then(|number| held.get_mut(str::from_utf8(number).ok()?.parse::<usize>().ok()?))
        {
            *place = Some(connection);
        }
    });
    let mut all = PLACES.borrow_mut(php);
    let places = all.entry(hash).or_default();
    let available = || (0..MAX_CONNECTIONS).filter(|number| places[*number].connecting.is_none());
    let is_own = |number: &usize| {
        places[*number].holder == Some(fiber::current()) && held[*number].is_some_and(|id| !is_in_use(php, id))
    };
    let number = available().find(is_own).or_else(|| available().find(|number| held[*number].is_none()));
    if let Some(number) = number {
        let connecting = held[number].is_none().then(|| call.frame().id());
        places[number] = Place { holder: Some(fiber::current()), connecting };
    }
    persistent::set_key(call, number.map(|number| format!("{prefix}{number}")).as_deref());
}

pub fn end(php: &Php, call: Call) {
    let mut all = PLACES.borrow_mut(php);
    all.values_mut().flatten().for_each(|place| _ = place.connecting.take_if(|frame| *frame == call.frame().id()));
}

/// Whether no other code can reach the connection that `call` is making or checking.
pub fn is_reserved(php: &Php, call: Call) -> bool {
    PLACES.borrow(php).values().flatten().any(|place| place.connecting == Some(call.frame().id()))
}
