//! Has a step of an object's end run in another isolate, by giving the object a copy of its handlers.

use std::cell::Cell;
use std::ptr::null_mut;

use ext_php_rs::ffi::{self, zend_class_entry, zend_object, zend_object_handlers};

use super::cycles::has_destructor;
use crate::engine::census::{self, Handle};
use crate::engine::{Global, Php};

unsafe extern "C" {
    static zend_ce_generator: *mut zend_class_entry;
}

/// Gets a step of the object's end, to run where it sees fit.
pub trait Diverter {
    fn run(php: &mut Php, object: Handle, step: &mut dyn FnMut(&mut Php));
}

#[repr(C)]
struct Diversion {
    handlers: zend_object_handlers,
    original: *const zend_object_handlers,
}

type Known = Global<Cell<*mut Diversion>>;

static OF_PLAIN_OBJECTS: Known = Global::new(Cell::new(null_mut()));
static OF_GENERATORS: Known = Global::new(Cell::new(null_mut()));
static OF_FIBERS: Known = Global::new(Cell::new(null_mut()));

unsafe extern "C" fn step<D: Diverter, const IS_DESTRUCTOR: bool>(object: *mut zend_object) {
    // SAFETY: the engine calls this on its thread, for a live object that has a `Diversion` as its handlers.
    unsafe {
        let original = (*(*object).handlers.cast::<Diversion>()).original;
        (*object).handlers = original;
        D::run(&mut Php::assume(), (*object).handle, &mut |_| {
            if let Some(step) = if IS_DESTRUCTOR { (*original).dtor_obj } else { (*original).free_obj } {
                step(object);
            }
        });
    }
}

/// # Safety
/// `object` is live, and the engine does not tell its kind by its handlers. All objects of `known` have the same.
unsafe fn divert(php: &Php, object: *mut zend_object, known: &Known, change: impl FnOnce(&mut zend_object_handlers)) {
    // SAFETY: the caller vouches for the object, and a diversion is never freed.
    unsafe {
        if known.get(php).is_null() {
            let mut diversion =
                Box::new(Diversion { handlers: (*object).handlers.read(), original: (*object).handlers });
            change(&mut diversion.handlers);
            known.set(php, Box::into_raw(diversion));
        }
        (*object).handlers = known.get(php).cast();
    }
}

/// Has the Fiber with that handle emptied through `D`, which is the same for all.
pub fn divert_release<D: Diverter>(php: &Php, fiber: Handle) {
    // SAFETY: the object is live, and the engine tells a Fiber by its class.
    unsafe {
        if let Some(object) = census::object(fiber).filter(|object| (**object).ce == ffi::zend_ce_fiber) {
            divert(php, object, &OF_FIBERS, |handlers| handlers.free_obj = Some(step::<D, false>));
        }
    }
}

/// Until `undivert`, the destructor of a plain object or a generator goes through `D`. False if it has none.
pub fn divert_destructor<D: Diverter>(php: &Php, handle: Handle) -> bool {
    let Some(object) = census::object(handle).filter(|_| has_destructor(php, handle)) else { return false };
    // SAFETY: the object is live. The engine tells neither of these kinds by its handlers.
    unsafe {
        let known = match (*object).handlers {
            handlers if handlers == &raw const ffi::std_object_handlers => &OF_PLAIN_OBJECTS,
            handlers if (*object).ce == zend_ce_generator && handlers != OF_GENERATORS.get(php).cast() => {
                &OF_GENERATORS
            }
            _ => return false,
        };
        divert(php, object, known, |handlers| handlers.dtor_obj = Some(step::<D, true>));
    }
    true
}

pub fn undivert(php: &Php, handle: Handle) {
    let Some(object) = census::object(handle) else { return };
    // SAFETY: the object is live, and a diversion is never freed.
    unsafe {
        let diversion = (*object).handlers.cast::<Diversion>().cast_mut();
        if diversion == OF_PLAIN_OBJECTS.get(php) || diversion == OF_GENERATORS.get(php) {
            (*object).handlers = (*diversion).original;
        }
    }
}
