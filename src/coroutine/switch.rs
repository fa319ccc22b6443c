//! Changes the state at a switch into or out of a coroutine, and ends it with the coroutine.

use std::cell::Cell;

use super::nested::Nested;
use super::present::{self, HELD};
use super::raw::output;
use super::{loading, store};
use crate::engine::running::{self, Handover};
use crate::engine::{Php, exception, fiber};
use crate::runtime::{released, state};

state! {
    #[until(ProcessEnd)]
    static OBSERVER: Cell<fn(&Php, &Handover)> = Cell::new(|_, _| ());
}

/// Has `observer` called between the leaving of one request and the entering of another. For start-up.
pub fn observe_handovers(php: &Php, observer: fn(&Php, &Handover)) {
    OBSERVER.set(php, observer);
}

pub fn hand_over(php: &mut Php, handover: &Handover) {
    let is_in_call = (running::take_from_c(php) || handover.is_nested) && !handover.is_loop;
    let is_public = present::request(php) == 0;
    present::inherited(php);
    if is_public && (handover.is_exit || handover.is_loop && output::has_own(php)) {
        output::publish(php);
    }
    let mut entered = handover.entered.and_then(|word| store::fetch(php, word.get()));
    if handover.is_fatal || handover.is_exit && is_public {
        loading::abandon_all(php);
    }
    // The script is ending, and its shutdown functions get the state in which that began.
    if let Some(mut state) = entered.take_if(|of| handover.is_exit && is_public && !of.own.buffers.is_paused()) {
        present::put_nested(php, state.own.nested.take());
        present::discard(php, state);
        return released::disown(php);
    }
    let nested = if is_in_call { Nested::take(php) } else { None };
    if handover.entered.is_none() {
        entered = Some(present::for_child(php, nested.as_deref().map_or(&[], Nested::claims)).into());
    }
    if !is_in_call {
        released::add_own(php, HELD.borrow_mut(php).values.drain(..));
    }
    let mut left = present::take(php);
    let mut entered = entered.unwrap_or_else(|| left.inherited.clone().into());
    (left.own.nested, left.own.is_in_call) = (nested, is_in_call);
    if handover.is_loop {
        present::set_loops(php, left.inherited.clone());
    }
    if handover.is_fatal {
        entered.own.cursors = left.own.cursors.take();
    }
    match handover.left {
        Some(word) => word.set(store::keep(php, left)),
        None => present::discard(php, left),
    }
    // What `put` brings back may be of another realm's classes, and what has been let go of is this one's.
    if entered.inherited.request != present::request(php) {
        released::disown(php);
        present::set_request(php, 0);
        OBSERVER.get(php)(php, handover);
    }
    present::put(php, entered);
    released::disown(php);
}

pub fn ending(php: &mut Php) {
    let is_public = present::request(php) == 0;
    let is_closing = fiber::is_closing();
    if exception::is_exit() && is_public && !is_closing {
        return;
    }
    exception::despite_pending(php, |php| {
        // The reply of a request that has been abandoned is gone.
        if is_public || !is_closing {
            output::end_own(php);
        }
        present::release_own(php);
    });
}
