//! Has a coroutine wait for a class, a `require_once` file or a lazy object that another is half way through.
//!
//! A stack claims what it is loading only while it is not running. When it goes on, those that wait for it are woken
//! and look again. Where a wait would be for oneself, through whatever others, PHP's rule for recursion holds instead.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::raw::lazy;
use super::raw::loading::{self, Autoloads, Hooks, Unfinished};
use crate::core::Core;
use crate::engine::census::Handle;
use crate::engine::frame::Frame;
use crate::engine::includes::{self, Script};
use crate::engine::{Php, exception, fiber, running};
use crate::runtime::{library, on, realm, state};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    /// In lower case. Each realm loads for itself, so this and the next have its number.
    Class(u64, Rc<[u8]>),
    File(u64, Rc<[u8]>),
    Object(Handle),
}

/// What one stack is loading.
struct Load {
    claims: Vec<Key>,
    awaits: Option<Key>,
    /// The slots of those that wait for it.
    waiters: RefCell<Vec<i64>>,
    is_hidden: Cell<bool>,
}

/// Gives what the running coroutine's starters were loading.
type OfStarters = fn(&Php) -> Vec<Key>;

state! {
    #[until(ProcessEnd)]
    static OF_STARTERS: Cell<OfStarters> = Cell::new(|_| Vec::new());
    #[until(RequestEnd)]
    static CLAIMS: RefCell<FxHashMap<Key, Vec<Rc<Load>>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// What the running stack is about to wait for.
    #[until(RequestEnd)]
    static AWAITED: Cell<Option<Key>> = Cell::new(None);
}
on!(InChild, abandon_all);

pub fn install(php: &Php, of_starters: OfStarters) {
    OF_STARTERS.set(php, of_starters);
    loading::observe(php, Hooks { before_autoload, before_require_once });
    lazy::observe(php, before_use);
    includes::observe(php, forget_if_cancelled);
}

/// Returns the claims of the running stack.
pub fn claims(php: &mut Php) -> Vec<Key> {
    let mut claims: Vec<Key> =
        loading::autoloading(php).map(|name| Key::Class(realm::running(php), name.into())).collect();
    Frame::with_current(php, |php, top| {
        for unfinished in top.and_callers().flat_map(|frame| loading::unfinished(php, frame)) {
            let key = match unfinished {
                Unfinished::Class(name) => Key::Class(realm::running(php), name.into()),
                Unfinished::File(path) => Key::File(realm::running(php), path.into()),
                Unfinished::Object(handle) => Key::Object(handle),
            };
            if !claims.contains(&key) {
                claims.push(key);
            }
        }
    });
    claims
}

impl Load {
    /// Makes each use of what it claims come to a hook below, or undoes that.
    fn set_hidden(&self, php: &Php, is_hidden: bool) {
        if self.is_hidden.replace(is_hidden) == is_hidden {
            return;
        }
        for claim in &self.claims {
            match claim {
                Key::Class(of, name) if *of == realm::running(php) => loading::set_class_hidden(php, name, is_hidden),
                Key::Object(handle) => lazy::set_diverted(php, *handle, is_hidden),
                Key::Class(..) | Key::File(..) => {}
            }
        }
    }
}

/// The loads of a stack that is not running.
pub struct Paused {
    load: Rc<Load>,
    autoloads: Autoloads,
}

impl Paused {
    pub fn take(php: &mut Php) -> Option<Self> {
        let (mut claims, awaits) = (claims(php), AWAITED.replace(php, None));
        if claims.is_empty() {
            return None;
        }
        // The engine counts a class as being loaded from before it calls the autoloader.
        claims.retain(|claim| !matches!(claim, Key::Class(..)) || awaits.as_ref() != Some(claim));
        let load = Rc::new(Load { claims, awaits, waiters: RefCell::default(), is_hidden: Cell::new(false) });
        for claim in &load.claims {
            CLAIMS.borrow_mut(php).entry(claim.clone()).or_default().push(load.clone());
        }
        load.set_hidden(php, true);
        Some(Self { load, autoloads: Autoloads::take(php) })
    }

    pub fn claims(&self) -> &[Key] {
        &self.load.claims
    }

    pub fn put(self, php: &Php) {
        let mut all = CLAIMS.borrow_mut(php);
        for claim in &self.load.claims {
            let Some(loads) = all.get_mut(claim) else { continue };
            loads.retain(|load| !Rc::ptr_eq(load, &self.load));
            if loads.is_empty() {
                all.remove(claim);
            }
        }
        self.load.set_hidden(php, false);
        self.autoloads.put(php);
        for slot in self.load.waiters.take() {
            Core::end_load_wait(php, slot);
        }
    }
}

/// Drops every claim. Call it when no coroutine that has claims will go on.
pub fn abandon_all(php: &Php) {
    for load in CLAIMS.take(php).values().flatten() {
        load.set_hidden(php, false);
    }
}

fn holder(php: &Php, key: &Key) -> Option<Rc<Load>> {
    CLAIMS.borrow(php).get(key)?.first().cloned()
}

/// The loads from `first` on, each of which waits for the next, if the last waits for one of `own`.
fn cycle(php: &Php, first: &Rc<Load>, own: &[Key]) -> Option<Vec<Rc<Load>>> {
    let mut chain = vec![first.clone()];
    loop {
        let awaited = chain.last()?.awaits.as_ref()?;
        if own.contains(awaited) {
            return Some(chain);
        }
        let next = holder(php, awaited).filter(|next| !chain.iter().any(|load| Rc::ptr_eq(load, next)))?;
        chain.push(next);
    }
}

/// Waits until nobody else claims it. False if it cannot, or if an exception has ended the wait.
fn wait_for(php: &mut Php, key: &Key) -> bool {
    while let Some(load) = holder(php, key) {
        let mut own = claims(php);
        own.retain(|claim| claim != key);
        own.extend(OF_STARTERS.get(php)(php));
        if let Some(cycle) = cycle(php, &load, &own) {
            for load in cycle {
                load.set_hidden(php, false);
            }
            return false;
        }
        let may_wait = running::is_coroutine() && !fiber::switch_is_forbidden() && exception::check().is_ok();
        let Some(core) = Core::of_running(php).filter(|_| may_wait && !own.contains(key)) else {
            load.set_hidden(php, false);
            return false;
        };
        let slot = Core::new_slot(php);
        load.waiters.borrow_mut().push(slot);
        AWAITED.set(php, Some(key.clone()));
        let waited = running::from_c(php, |php| core.wait_for_load(php, slot));
        AWAITED.set(php, None);
        if waited.is_err() {
            return false;
        }
    }
    true
}

fn is_any(php: &Php) -> bool {
    !CLAIMS.borrow(php).is_empty()
}

fn before_autoload(php: &mut Php, lowercase: &[u8]) -> bool {
    !is_any(php) || wait_for(php, &Key::Class(realm::running(php), lowercase.into()))
}

fn before_require_once(php: &mut Php, path: &[u8]) -> bool {
    let key = is_any(php).then(|| Key::File(realm::running(php), path.into()));
    key.filter(|key| holder(php, key).is_some() && loading::is_included(php, path))
        .is_some_and(|key| wait_for(php, &key))
}

fn before_use(php: &mut Php, object: Handle) {
    wait_for(php, &Key::Object(object));
}

/// The next that needs the file runs it again, unless that would declare something twice.
fn forget_if_cancelled(php: &mut Php, script: Script) {
    if library::is_cancellation_pending(php) && !loading::has_declared(php, script.file()) {
        loading::forget_included(php, script.file());
    }
}
