//! What every switch of Fibers checks, so that one between two coroutines with the same state does nothing more.

use std::cell::Cell;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, zend_fiber, zend_fiber_context};

use super::bailout;
use super::context::{self, BAILED_OUT, DEAD, NEW, fiber_at, fiber_of, is_coroutine};
use super::fiber::{Context, Observer, Switch};
use super::php::{Global, Php};
use super::raw::globals;
use super::running::{self, Handover, RUNNING, has_callback_above, is_touched, word_at, word_of};

static SLOT: Global<Cell<usize>> = Global::new(Cell::new(0));

/// Call it at module start-up, once. `slot` is the module's among those that the engine reserves in each context.
pub fn install<O: Observer>(php: &Php, slot: usize) {
    assert!(slot < ffi::ZEND_MAX_RESERVED_RESOURCES as usize);
    SLOT.set(php, slot);
    // SAFETY: the library is never unloaded, so the observer stays valid.
    unsafe { ffi::zend_observer_fiber_switch_register(Some(observe::<O>)) };
}

/// # Safety
/// `context` is live for `'a`.
#[inline]
unsafe fn reserved_word<'a>(php: &Php, context: *mut zend_fiber_context) -> &'a Cell<usize> {
    // SAFETY: the caller vouches for the context, and `install` has checked the slot.
    unsafe { &*(&raw mut (*context).reserved).cast::<Cell<usize>>().add(SLOT.get(php)) }
}

/// Most often a coroutine parks, and the next of the round goes on with the same state.
unsafe extern "C" fn observe<O: Observer>(from: *mut zend_fiber_context, to: *mut zend_fiber_context) {
    // SAFETY: the engine calls this on its thread with two live contexts. A coroutine is a Fiber, and one that another
    // goes to without being its resumer has started.
    unsafe {
        let php = &Php::assume();
        if is_coroutine(from) && is_coroutine(to) && (*fiber_at(from)).caller.is_null() {
            let (left, shared) = ((*fiber_at(from)).stack_bottom, word_at((*fiber_at(to)).stack_bottom).get());
            if shared == RUNNING.shared.get() && !is_touched(php) && !has_callback_above(left) {
                word_at(left).set(shared);
                return O::switching(php, &Switch::new(from, to, false, None, Some(reserved_word(php, to))));
            }
        }
        observe_any::<O>(from, to);
    }
}

/// # Safety
/// The engine is about to switch between the two.
#[inline(never)]
unsafe fn observe_any<O: Observer>(from: *mut zend_fiber_context, to: *mut zend_fiber_context) {
    // SAFETY: the caller vouches for both. Rust gives up its borrows of `Php` before it switches.
    unsafe {
        let (php, fiber, has_ended) = (&mut Php::assume(), fiber_of(from), (*from).status == DEAD);
        // A Fiber that suspends has given up its caller by now.
        let is_resumer = !has_ended && fiber.is_some_and(|fiber| !(*fiber).caller.is_null());
        // A Fiber that is no coroutine has the state of the one that resumes it.
        if is_coroutine(if is_resumer || fiber.is_none() { to } else { from }) {
            let is_start = (*to).status == NEW;
            let is_half_way = |fiber: *mut zend_fiber| !is_coroutine(from) || has_callback_above((*fiber).stack_bottom);
            if is_touched(php) || !is_start && word_of(to).get() != RUNNING.shared.get() {
                change_state(php, from, to);
            } else if has_ended {
                RUNNING.holders.set(RUNNING.holders.get().wrapping_sub(1));
            } else if fiber.is_some_and(is_half_way) && from != RUNNING.driver.get() {
                change_state(php, from, to);
            } else {
                word_of(from).set(RUNNING.shared.get());
                RUNNING.holders.set(RUNNING.holders.get() + usize::from(is_start));
            }
        }
        let resumer_word = is_resumer.then(|| reserved_word(php, from));
        let target_word = fiber_of(to).map(|_| reserved_word(php, to));
        O::switching(php, &Switch::new(from, to, has_ended, resumer_word, target_word));
    }
}

/// # Safety
/// The engine is about to switch between the two.
#[inline(never)]
unsafe fn change_state(php: &mut Php, from: *mut zend_fiber_context, to: *mut zend_fiber_context) {
    let (engine, active, host) = (globals(), context::active_fiber(), running::host_context());
    // SAFETY: the caller vouches for both, and the host is a Fiber. The running Fiber is put back on each way out.
    unsafe {
        let (fiber, has_ended) = (fiber_of(from), (*from).status == DEAD);
        let is_nested = |host| {
            let bottom = (*fiber_at(host)).stack_bottom;
            from != host || (*engine).current_execute_data == bottom || has_callback_above(bottom)
        };
        let handover = Handover {
            left: (!has_ended).then(|| word_of(from)),
            entered: ((*to).status != NEW).then(|| word_of(to)),
            is_loop: host.is_none(),
            is_nested: !has_ended && host.is_some_and(is_nested),
            is_exit: RUNNING.leaving.replace(null_mut()) == from && has_ended,
            is_fatal: has_ended && fiber.is_some_and(|fiber| (*fiber).flags & BAILED_OUT != 0),
            to: Context::at(to),
        };
        // Memory has run out. The error leaves through this Fiber's caller, so the switch must not have begun.
        let undo_switch = move |_: &mut Php| {
            if let Some(fiber) = fiber.filter(|fiber| (**fiber).caller.is_null()) {
                let is_transfer = active == fiber_at(to) && (*active).caller != from;
                (*fiber).caller = if is_transfer { (*active).caller } else { to };
            }
            (*engine).active_fiber = fiber.unwrap_or_default();
        };
        let was_protected = ffi::gc_protect(true);
        (*engine).active_fiber = host.map_or(null_mut(), fiber_at);
        bailout::guard(php, |php| running::hand_over(php, &handover), undo_switch);
        (*engine).active_fiber = active;
        ffi::gc_protect(was_protected);
    }
}
