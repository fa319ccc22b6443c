//! Keeps the classes that stay in a realm out of each request's sight, until that would have loaded them.
//!
//! So a request can load another file under the same name. While its autoloaders are the boot's, a lookup puts the class
//! back at once. Otherwise they are called, and the class comes back if they include its file.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::raw::classes::{self, Caches, Entry, Place};
use super::raw::lasting::Closures;
use crate::engine::{Php, Text, exception};
use crate::realm::raw::engine;
use crate::realm::raw::shared::SharedCode;

#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Hidden,
    Loaded,
    /// A request can get an object of it with no lookup, so it is never hidden.
    Pinned,
}

/// A class that an autoloader has loaded, with its aliases. `instanceof` does not load an alias, so that comes with the class.
pub struct Unit {
    file: Text,
    entries: RefCell<Vec<Entry>>,
    /// The units that it cannot be declared without.
    needs: RefCell<Vec<(Text, Rc<Unit>)>>,
    sight: Cell<Sight>,
    caches: RefCell<Caches>,
}

/// What a request has declared, and may stay.
#[derive(Default)]
pub struct Declared {
    /// Each is alone in its file, which an autoloader has included.
    pub classes: Vec<Place>,
    /// Those that such a file makes for its own class, and those that an autoloader makes.
    pub aliases: Vec<Place>,
    /// All other classes and aliases, linked or not.
    pub pinned: Vec<Place>,
}

#[derive(Default)]
pub struct Hiding {
    /// In lower case.
    by_name: RefCell<FxHashMap<Box<[u8]>, Rc<Unit>>>,
    by_file: RefCell<FxHashMap<Box<[u8]>, Rc<Unit>>>,
    /// Those that this request has loaded.
    loaded: RefCell<Vec<Rc<Unit>>>,
    /// Anonymous classes, whose ancestors must be pinned once they are linked.
    unlinked: RefCell<Vec<Place>>,
    /// That of the arena when the caches were last searched.
    arena_top: Cell<usize>,
}

impl Unit {
    pub fn note_spelling(&self, name: &Text) {
        self.caches.borrow_mut().add_name(name);
    }

    fn show(&self, php: &Php, sight: Sight) {
        if self.sight.replace(sight) == Sight::Hidden {
            for entry in self.entries.borrow().iter() {
                entry.set_hidden(php, false);
            }
        }
        classes::mark_included(php, &self.file);
    }

    fn pin(&self, php: &Php) {
        if self.sight.get() != Sight::Pinned {
            self.show(php, Sight::Pinned);
            for (_, needed) in self.needs.borrow().iter() {
                needed.pin(php);
            }
        }
    }
}

impl Hiding {
    pub fn named(&self, lowercase: &[u8]) -> Option<Rc<Unit>> {
        self.by_name.borrow().get(lowercase).cloned()
    }

    pub fn of_file(&self, file: &[u8]) -> Option<Rc<Unit>> {
        self.by_file.borrow().get(file).cloned()
    }

    fn spelt(&self, name: &[u8]) -> Option<Rc<Unit>> {
        self.named(&name.to_ascii_lowercase())
    }

    /// Loads what it needs, and then puts it back. False if this request means another class by one of those names.
    /// With `has_boots_loaders`, no autoloader need be asked for what it needs.
    pub fn reveal(&self, php: &mut Php, unit: &Rc<Unit>, has_boots_loaders: bool) -> bool {
        for (name, needed) in unit.needs.borrow().iter() {
            if needed.sight.get() == Sight::Hidden && !(has_boots_loaders && self.reveal(php, needed, true)) {
                classes::load(php, name);
            }
            if needed.sight.get() == Sight::Hidden || exception::check().is_err() {
                return false;
            }
        }
        if unit.sight.get() == Sight::Hidden {
            if unit.entries.borrow().iter().any(|entry| entry.is_taken(php)) {
                return false;
            }
            unit.show(php, Sight::Loaded);
            self.loaded.borrow_mut().push(unit.clone());
        }
        true
    }

    /// Has the caches searched again.
    pub fn note_new_code(&self) {
        self.arena_top.set(0);
    }

    fn add_entry(&self, php: &Php, unit: &Rc<Unit>, place: Place) {
        let entry = Entry::new(php, place);
        self.by_name.borrow_mut().insert(entry.key[..].into(), unit.clone());
        unit.entries.borrow_mut().push(entry);
        self.note_new_code();
    }

    fn add_unit(&self, php: &Php, place: Place, file: Text) -> Rc<Unit> {
        let unit = Rc::new(Unit {
            file,
            entries: RefCell::default(),
            needs: RefCell::default(),
            sight: Cell::new(Sight::Loaded),
            caches: RefCell::default(),
        });
        self.add_entry(php, &unit, place);
        self.by_file.borrow_mut().insert(unit.file[..].into(), unit.clone());
        self.loaded.borrow_mut().push(unit.clone());
        unit
    }

    /// For the end of a request.
    pub fn add(&self, php: &Php, declared: Declared) {
        let linked = |places: Vec<Place>| places.into_iter().filter_map(|place| Some((place, place.class(php)?)));
        let (mut new, mut enums) = (Vec::new(), Vec::new());
        for (place, class) in linked(declared.classes) {
            let Some(file) = class.file() else { continue };
            let unit = self.add_unit(php, place, file);
            unit.note_spelling(&class.name());
            if class.is_enum() {
                enums.push(unit.clone());
            }
            new.push((unit, class.ancestors()));
        }
        for (place, class) in linked(declared.aliases) {
            if let Some(unit) = self.spelt(&class.name()) {
                self.add_entry(php, &unit, place);
            }
        }
        for (unit, names) in new {
            unit.needs.replace(names.into_iter().filter_map(|name| self.spelt(&name).map(|it| (name, it))).collect());
        }
        for unit in enums {
            unit.pin(php);
        }
        let mut unlinked = self.unlinked.borrow_mut();
        unlinked.extend(declared.pinned);
        unlinked.retain(|place| {
            let Some(class) = place.class(php) else { return true };
            for unit in class.ancestors().into_iter().chain([class.name()]).filter_map(|it| self.spelt(&it)) {
                unit.pin(php);
            }
            false
        });
    }

    /// For the end of a request, after which no PHP code runs in the realm.
    pub fn hide(&self, php: &Php, shared: &SharedCode, closures: &Closures) {
        let top = engine::arena_top(php);
        if self.arena_top.replace(top) != top && !self.by_name.borrow().is_empty() {
            self.find_caches(php, shared, closures);
        }
        for unit in self.loaded.borrow_mut().drain(..).filter(|unit| unit.sight.get() == Sight::Loaded) {
            unit.sight.set(Sight::Hidden);
            unit.caches.borrow().clear(php);
            for entry in unit.entries.borrow().iter() {
                entry.set_hidden(php, true);
            }
        }
    }

    fn find_caches(&self, php: &Php, shared: &SharedCode, closures: &Closures) {
        let (by_name, mut lowercase) = (self.by_name.borrow(), Vec::new());
        closures.each_mention(php, shared, &mut |mention| {
            lowercase.clear();
            lowercase.extend(mention.name().iter().map(u8::to_ascii_lowercase));
            if let Some(unit) = by_name.get(&lowercase[..]) {
                unit.caches.borrow_mut().add(mention);
            }
        });
        for unit in by_name.values() {
            unit.caches.borrow_mut().remove_duplicates();
        }
    }
}
