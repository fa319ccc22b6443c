//! Lends each persistent connection of PDO, and each persistent stream, to one owner at a time.
//!
//! PHP has one for each name. Here a name has numbered places, and the number is part of the key in PHP's list.
//! An owner that asks again gets the same place, as it would natively.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::frame::FrameId;
use crate::engine::{Call, Php};
use crate::runtime::state;

/// For each name. The connection of a later place closes when its owner ends.
pub const MAX_KEPT: usize = 32;

pub type Name = Rc<[u8]>;

#[derive(Default)]
struct Place {
    /// The serial number of its owner.
    holder: Option<u64>,
    /// Under which PHP lists its connection, once there has been one.
    key: Option<Name>,
}

state! {
    #[until(RequestEnd)]
    static PLACES: RefCell<FxHashMap<Name, Vec<Place>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// The calls that are making or checking a connection which no other code can reach.
    #[until(RequestEnd)]
    static RESERVED: RefCell<Vec<FrameId>> = RefCell::new(Vec::new());
}

/// Returns the number of a place, and whether `holder` has had it before. `is_usable` gets the key of a
/// place's connection, and whether the place is the holder's own.
pub fn take(php: &Php, name: &Name, holder: u64, is_usable: impl Fn(&[u8], bool) -> bool) -> (usize, bool) {
    let mut all = PLACES.borrow_mut(php);
    let places = all.entry(Rc::clone(name)).or_default();
    let find = |wanted: Option<u64>| {
        let is_fit = |place: &Place| place.key.as_ref().is_none_or(|key| is_usable(key, wanted.is_some()));
        places.iter().position(|place| place.holder == wanted && is_fit(place))
    };
    if let Some(number) = find(Some(holder)) {
        return (number, true);
    }
    let number = find(None).unwrap_or(places.len());
    places.resize_with(places.len().max(number + 1), Place::default);
    places[number].holder = Some(holder);
    (number, false)
}

pub fn set_key(php: &Php, name: &Name, number: usize, key: Name) {
    if let Some(place) = PLACES.borrow_mut(php).get_mut(name).and_then(|places| places.get_mut(number)) {
        place.key = Some(key);
    }
}

/// Frees a place. `keeps` gets the key of its connection, and says whether that stays in PHP's list.
pub fn give_back(php: &mut Php, name: &Name, number: usize, keeps: impl FnOnce(&mut Php, &[u8]) -> bool) {
    let key = PLACES.borrow_mut(php).get_mut(name).and_then(|places| places.get_mut(number)?.key.take());
    let key = key.filter(|key| keeps(php, key));
    let mut all = PLACES.borrow_mut(php);
    let Some(places) = all.get_mut(name).filter(|places| number < places.len()) else { return };
    places[number] = Place { holder: None, key };
    while places.last().is_some_and(|last| last.holder.is_none() && last.key.is_none()) {
        places.pop();
    }
    if places.is_empty() {
        all.remove(name);
    }
}

/// Runs `proceed`, during which `call` may park.
pub fn reserved(php: &mut Php, call: Call, proceed: impl FnOnce(&mut Php)) {
    RESERVED.borrow_mut(php).push(call.frame().id());
    proceed(php);
    RESERVED.borrow_mut(php).retain(|frame| *frame != call.frame().id());
}

pub fn is_reserved(php: &Php, call: Call) -> bool {
    RESERVED.borrow(php).contains(&call.frame().id())
}
