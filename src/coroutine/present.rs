//! The state that is in the engine. What takes `&Php` here runs no PHP code, and leaves what it lets go of to `release`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::loading::Key;
use super::nested::Nested;
use super::raw::cursors::{Cursors, Directory};
use super::raw::errors::ErrorSettings;
use super::raw::output;
use super::store::{self, Held, Id, Inherited, Own, State};
use crate::engine::{Php, exception, running};
use crate::runtime::{on, released, state};

pub type Errors = Rc<ErrorSettings>;
type Observer = fn(&Php, i64);

// `reset` ends those that hold values, in the order that they need.
state! {
    /// What the running coroutine has inherited. The error settings may be out of date.
    #[until(ProcessEnd)]
    static INHERITED: RefCell<Option<Rc<Inherited>>> = RefCell::new(None);
    /// What the stack that runs the loop has inherited.
    #[until(ProcessEnd)]
    static OF_LOOP: RefCell<Option<Rc<Inherited>>> = RefCell::new(None);
    #[until(ProcessEnd)]
    pub static HELD: RefCell<Held> = RefCell::new(Held { directory: None, values: Vec::new() });
    #[until(ProcessEnd)]
    static REQUEST: Cell<i64> = Cell::new(0);
    #[until(ProcessEnd)]
    static OBSERVER: Cell<Option<Observer>> = Cell::new(None);
}
on!(Reset, reset);

fn reset(php: &mut Php) {
    running::unshare(php);
    output::leave_to_engine(php);
    set_request(php, 0);
    drop((store::take_all(php), INHERITED.take(php), OF_LOOP.take(php), HELD.take(php)));
    output::reset(php);
}

/// The number of the HTTP request that the running code belongs to, or 0.
#[inline]
pub fn request(php: &Php) -> i64 {
    REQUEST.get(php)
}

/// Call it at start-up. `changed` gets the new number, and must run no PHP code.
pub fn observe_requests(php: &Php, changed: Observer) {
    OBSERVER.set(php, Some(changed));
}

/// Runs `action`, in which no switch comes, as a part of that request.
pub fn as_request(php: &mut Php, number: i64, action: impl FnOnce(&mut Php)) {
    let previous = request(php);
    set_request(php, number);
    action(php);
    set_request(php, previous);
}

pub fn set_request(php: &Php, request: i64) {
    let previous = REQUEST.replace(php, request);
    if let Some(changed) = OBSERVER.get(php).filter(|_| previous != request) {
        changed(php, request);
    }
}

fn let_go_of_errors(php: &Php, errors: Errors) {
    released::add_own(php, Rc::into_inner(errors).into_iter().flat_map(ErrorSettings::into_handlers));
}

fn let_go_of_inherited(php: &Php, inherited: Option<Rc<Inherited>>) {
    if let Some(inherited) = inherited.and_then(Rc::into_inner) {
        let_go_of_errors(php, inherited.errors);
    }
}

fn let_go_of_held(php: &Php, held: Held) {
    released::add_own(php, held.values.into_iter().chain(held.directory.map(Directory::into_value)));
}

/// Drops a state, and its buffers with what they hold.
pub fn discard(php: &Php, state: State) {
    let_go_of_inherited(php, Some(state.inherited));
    let_go_of_held(php, state.own.held);
}

#[inline]
pub fn release(php: &mut Php) {
    released::drop_own(php);
    output::free_retired(php);
}

fn set_inherited(php: &Php, inherited: Rc<Inherited>) {
    let_go_of_inherited(php, INHERITED.replace(php, Some(inherited)));
}

pub fn set_loops(php: &Php, inherited: Rc<Inherited>) {
    let_go_of_inherited(php, OF_LOOP.replace(php, Some(inherited)));
}

pub fn of_loop(php: &Php) -> Rc<Inherited> {
    let known = OF_LOOP.borrow(php).clone();
    known.unwrap_or_else(|| inherited(php))
}

/// Returns true if the engine is known to have exactly that.
#[inline]
pub fn is_loops(php: &Php) -> bool {
    OF_LOOP.borrow(php).as_ref().is_some_and(|inherited| running::shared(php) == Some(inherited.id))
}

fn with_errors(php: &Php, base: &Inherited, errors: Errors) -> Rc<Inherited> {
    Rc::new(Inherited { id: store::new_id(php), errors, ..base.clone() })
}

/// Brought up to date. Until `share`, each switch looks at all of the state.
pub fn inherited(php: &Php) -> Rc<Inherited> {
    let (known, (shared, holders)) = (INHERITED.borrow(php).clone(), running::unshare(php));
    let present = match known {
        Some(known) => {
            if shared != 0 {
                store::set_holders(php, &known, holders.saturating_sub(1));
            }
            if known.errors.is_in_force(php) {
                return known;
            }
            // One that has restored what it found can share a state with the others again.
            let is_plain = |of: &Inherited| of.request == 0 && of.enclosing.is_empty() && of.within.is_empty();
            let fits = |other: &Rc<Inherited>| is_plain(&known) && is_plain(other) && other.errors.is_in_force(php);
            let of_loop = OF_LOOP.borrow(php).clone().filter(fits);
            of_loop.unwrap_or_else(|| with_errors(php, &known, Rc::new(ErrorSettings::copy(php))))
        }
        None => {
            let (id, errors) = (store::new_id(php), Rc::new(ErrorSettings::copy(php)));
            Rc::new(Inherited { id, errors, enclosing: Vec::new(), within: Vec::new(), request: 0 })
        }
    };
    set_inherited(php, present.clone());
    present
}

/// Gives the running coroutine the shared state. It must have nothing but `inherited`, which is up to date.
fn share(php: &Php, inherited: &Inherited) {
    if !inherited.errors.collects_xml_errors() {
        running::share(php, inherited.id, store::holders(php, inherited.id) + 1);
    }
}

/// The number of the state, if the running coroutine has nothing of its own.
pub fn share_if_plain(php: &Php) -> Option<Id> {
    let inherited = inherited(php);
    let is_plain = !output::has_own(php) && !Cursors::are_set(php) && HELD.borrow(php).is_empty();
    if !is_plain {
        return None;
    }
    share(php, &inherited);
    Some(inherited.id)
}

/// What a coroutine gets that starts while the running one is loading `claims`.
pub fn for_child(php: &Php, claims: &[Key]) -> Rc<Inherited> {
    let inherited = inherited(php);
    if claims.is_empty() && !output::has_own(php) {
        return inherited;
    }
    let within = inherited.within.iter().chain(claims).cloned().collect();
    let (errors, request) = (inherited.errors.clone(), inherited.request);
    Rc::new(Inherited { id: store::new_id(php), errors, enclosing: output::enclosing(php), within, request })
}

/// Nothing may run until `put`.
pub fn take(php: &Php) -> State {
    let (inherited, mut held) = (inherited(php), HELD.take(php));
    released::add_own(php, held.directory.take_if(|directory| directory.is_closed()).map(Directory::into_value));
    State { inherited, own: Own { buffers: output::take(php), cursors: Cursors::take(php), held, ..Own::default() } }
}

pub fn put(php: &Php, State { inherited, own }: State) {
    if let Some(previous) = INHERITED.borrow(php).as_ref().filter(|of| !Rc::ptr_eq(&of.errors, &inherited.errors)) {
        inherited.errors.replace(php, &previous.errors);
    }
    let is_plain = own.is_empty();
    output::put(php, inherited.request == 0, &inherited.enclosing, own.buffers);
    if let Some(cursors) = own.cursors {
        cursors.put(php);
    }
    HELD.replace(php, own.held);
    put_nested(php, own.nested);
    set_request(php, inherited.request);
    if is_plain {
        share(php, &inherited);
    }
    set_inherited(php, inherited);
}

pub fn put_nested(php: &Php, nested: Option<Box<Nested>>) {
    if let Some(nested) = nested {
        HELD.borrow_mut(php).values.extend(nested.put(php));
    }
}

/// Puts `state` in on the running Fiber, and returns the one that was.
pub fn exchange(php: &Php, state: State) -> State {
    let (previous, levels) = (take(php), state.inherited.errors.levels());
    put(php, state);
    exception::replace_error_reporting(php, levels);
    previous
}

pub fn forget_cursors(php: &Php) {
    drop(Cursors::take(php));
    let_go_of_held(php, HELD.take(php));
}

/// Runs `action`, which is no coroutine's business, with the state of the stack that runs the loop.
pub fn in_loops_state(php: &mut Php, action: impl FnOnce(&mut Php)) {
    if is_loops(php) || !running::is_under_coroutine() {
        return action(php);
    }
    let levels = exception::error_reporting();
    let own = exchange(php, of_loop(php).into());
    action(php);
    discard(php, exchange(php, own));
    exception::replace_error_reporting(php, levels);
    running::touch(php);
    released::disown(php);
}

/// Names what the running coroutine has inherited, for `restore_errors`.
#[inline]
pub fn hold(php: &Php) -> Id {
    running::add_holder(php).unwrap_or_else(|| {
        let id = store::keep(php, inherited(php).into());
        share_if_plain(php);
        id
    })
}

/// Gives the running coroutine these error handlers and this `error_reporting`.
pub fn replace_errors(php: &Php, errors: Errors) {
    let previous = inherited(php);
    errors.replace(php, &previous.errors);
    exception::replace_error_reporting(php, errors.levels());
    set_inherited(php, with_errors(php, &previous, errors));
    let_go_of_inherited(php, Some(previous));
}

/// Undoes each change to those since `hold`. Returns the ones that were in force, if they were others.
#[inline]
pub fn restore_errors(php: &mut Php, held: Id) -> Option<Errors> {
    if running::remove_holder(php, held) {
        return None;
    }
    let present = inherited(php);
    if !store::is_movable(php, held) {
        return None;
    }
    let earlier = store::fetch(php, held)?.inherited;
    let changed = (!earlier.errors.is_in_force(php)).then(|| {
        earlier.errors.replace(php, &present.errors);
        exception::replace_error_reporting(php, earlier.errors.levels());
        present.errors.clone()
    });
    if earlier.request == present.request {
        set_inherited(php, earlier);
    } else {
        set_inherited(php, with_errors(php, &present, earlier.errors.clone()));
    }
    let_go_of_inherited(php, Some(present));
    share_if_plain(php);
    release(php);
    changed
}

/// Frees a handler that the engine has just given up, unless another coroutine has it.
pub fn release_old_handlers(php: &mut Php) {
    if INHERITED.borrow(php).as_ref().is_some_and(|known| known.errors.outlasts_engines(php)) {
        inherited(php);
        release(php);
    }
}

/// Releases what only the running coroutine has. Call it as that ends, so that the destructors run in it.
pub fn release_own(php: &mut Php) {
    let present = inherited(php);
    let is_last = Rc::strong_count(&present) == 2 && Rc::strong_count(&present.errors) == 1;
    let bare = (is_last && present.errors.has_handlers()).then(|| present.errors.without_handlers());
    drop(present);
    if let Some(bare) = bare {
        replace_errors(php, Rc::new(bare));
    }
    let_go_of_held(php, HELD.take(php));
    release(php);
}
