//! The ways in which an object of PDO or mysqli uses its connection without a call of a known method:
//! a driver's own methods, being freed, and `foreach`.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};

use ext_php_rs::ffi::{
    self, zend_class_entry, zend_function, zend_object, zend_object_handlers, zend_object_iterator,
    zend_object_iterator_funcs, zend_string,
};
use ext_php_rs::types::Zval;

use super::connection::Kind;
use super::synthetic_call::SyntheticCall;
use crate::engine::wrap::Function;
use crate::engine::{Global, Object, Php};
use crate::sys::imports;

/// Returns the handlers that objects of `class` have.
///
/// # Safety
/// `class` is internal, and a request is running.
unsafe fn handlers_of(class: NonNull<zend_class_entry>) -> Option<*mut zend_object_handlers> {
    // SAFETY: the caller vouches for the class, and the sample is this function's own.
    unsafe {
        let sample = Object::adopt(NonNull::new(class.as_ref().__bindgen_anon_2.create_object?(class.as_ptr()))?);
        Some((*sample.as_ptr()).handlers.cast_mut())
    }
}

type GetMethod = unsafe extern "C" fn(*mut *mut zend_object, *mut zend_string, *const Zval) -> *mut zend_function;
type OnMethod = fn(&Php, Function);

static METHOD_LOOKUP: Global<Cell<Option<(GetMethod, OnMethod)>>> = Global::new(Cell::new(None));

/// Shows `found` the methods that a driver adds to each PDO, such as pgsqlGetNotify(), as they are
/// looked up. Within a request; only the first call does anything.
pub fn on_driver_method(php: &Php, found: OnMethod) {
    unsafe extern "C" fn get_method(
        object: *mut *mut zend_object,
        name: *mut zend_string,
        key: *const Zval,
    ) -> *mut zend_function {
        // SAFETY: the engine calls this on its thread, and the original as it would have. That gives null or a function.
        unsafe {
            let php = &Php::assume();
            let Some((original, found)) = METHOD_LOOKUP.get(php) else { return null_mut() };
            let method = original(object, name, key);
            let is_drivers = |method: &Function| method.flags() & ffi::ZEND_ACC_NEVER_CACHE != 0;
            if let Some(method) = Function::internal(method).filter(is_drivers) {
                found(php, method);
            }
            method
        }
    }
    if let (None, Some(pdo)) = (METHOD_LOOKUP.get(php), Kind::Pdo.class(php)) {
        // SAFETY: the class is PDO, whose handlers are writable, and `get_method` calls the function that it replaces.
        let original = unsafe { handlers_of(pdo).and_then(|handlers| (*handlers).get_method.replace(get_method)) };
        METHOD_LOOKUP.set(php, original.map(|original| (original, found)));
    }
}

type Destructor = unsafe extern "C" fn(*mut zend_object);
type OnDestroy = fn(&mut Php, &Object);

static ON_DESTROY: Global<Cell<Option<OnDestroy>>> = Global::new(Cell::new(None));
static DESTRUCTORS: Global<RefCell<Vec<(*const zend_object_handlers, Destructor)>>> =
    Global::new(RefCell::new(Vec::new()));

/// Shows `destroying` each object that is about to talk to its server by being freed. If it keeps
/// a reference, the object lives on. Within a request; only the first call does anything.
pub fn on_destroy(php: &Php, destroying: OnDestroy) {
    unsafe extern "C" fn destroy(object: *mut zend_object) {
        // SAFETY: the engine holds a reference while it calls this, and frees the object only if no other is left.
        unsafe {
            let php = &mut Php::assume();
            let original = DESTRUCTORS.borrow(php).iter().find(|known| known.0 == (*object).handlers).copied();

            if let Some((_, original)) = original {
                original(object);
            }
            if let Some(destroying) = ON_DESTROY.get(php) {
                destroying(php, &Object::share(NonNull::new_unchecked(object)));
            }
        }
    }
    if ON_DESTROY.replace(php, Some(destroying)).is_some() {
        return;
    }
    let kinds = [
        Kind::Pdo,
        Kind::PdoStatement,
        Kind::Mysqli,
        Kind::MysqliStatement,
        Kind::MysqliResult,
        Kind::Pgsql,
        Kind::SqliteStatement,
        Kind::SqliteResult,
    ];
    for class in kinds.into_iter().filter_map(|kind| kind.class(php)) {
        // SAFETY: these classes make their own objects, and `destroy` calls the function that it replaces.
        unsafe {
            let Some(handlers) = handlers_of(class) else { continue };
            let ours = destroy as Destructor as usize;
            if let Some(original) = (*handlers).dtor_obj.filter(|original| *original as usize != ours) {
                DESTRUCTORS.borrow_mut(php).push((handlers, original));
                imports::overwrite((&raw mut (*handlers).dtor_obj).cast(), ours);
            }
        }
    }
}

/// Takes the rows, a method of theirs that fetches, and the step, which it may leave out if it throws.
type AroundStep = fn(&mut Php, &Object, SyntheticCall, &mut dyn FnMut());
type GetIterator = unsafe extern "C" fn(*mut zend_class_entry, *mut Zval, c_int) -> *mut zend_object_iterator;

/// An iterator points at `checked`, and so finds the rest.
#[repr(C)]
struct Iteration {
    checked: zend_object_iterator_funcs,
    original: *const zend_object_iterator_funcs,
    get_iterator: GetIterator,
    fetch: SyntheticCall,
    around: AroundStep,
}

const ITERABLE: [(Kind, &str); 2] = [(Kind::PdoStatement, "fetch"), (Kind::MysqliResult, "fetch_assoc")];

static ITERATIONS: [Global<Cell<*mut Iteration>>; 2] = [const { Global::new(Cell::new(null_mut())) }; 2];

/// Puts `around` around each step of an iteration over a PDOStatement or a mysqli_result. For start-up.
pub fn wrap_iteration(php: &Php, around: AroundStep) {
    let replacements: [GetIterator; 2] = [checked_iterator::<0>, checked_iterator::<1>];
    for (((kind, fetch), iteration), ours) in ITERABLE.into_iter().zip(&ITERATIONS).zip(replacements) {
        let Some((class, fetch)) = kind.class(php).zip(SyntheticCall::method(php, kind, fetch)) else { continue };
        // SAFETY: nothing has inherited from the class yet, and a table of functions is plain data.
        unsafe {
            if let Some(get_iterator) = (*class.as_ptr()).get_iterator.filter(|other| *other as usize != ours as usize)
            {
                let made = Iteration { checked: std::mem::zeroed(), original: null_mut(), get_iterator, fetch, around };
                iteration.set(php, Box::into_raw(Box::new(made)));
                (*class.as_ptr()).get_iterator = Some(ours);
            }
        }
    }
}

/// # Safety
/// This is PHP's thread, `iteration` is one of `ITERATIONS`, and `rows` is a live value.
unsafe fn take_step(iteration: *const Iteration, rows: *const Zval, step: &mut dyn FnMut()) {
    // SAFETY: the caller vouches for all three.
    unsafe {
        match Object::of(&*rows) {
            Some(rows) => ((*iteration).around)(&mut Php::assume(), &rows, (*iteration).fetch, step),
            None => step(),
        }
    }
}

unsafe extern "C" fn checked_iterator<const INDEX: usize>(
    class: *mut zend_class_entry,
    rows: *mut Zval,
    by_reference: c_int,
) -> *mut zend_object_iterator {
    // SAFETY: the engine calls this on its thread, and the original as it would have. That gives null or an iterator.
    unsafe {
        let iteration = ITERATIONS[INDEX].get(&Php::assume());
        let mut iterator = null_mut();
        take_step(iteration, rows, &mut || iterator = ((*iteration).get_iterator)(class, rows, by_reference));
        if let Some(iterator) = iterator.as_mut() {
            (*iteration).original = iterator.funcs;
            (*iteration).checked = iterator.funcs.read();
            (*iteration).checked.move_forward = Some(checked_step::<false>);
            (*iteration).checked.rewind = (*iterator.funcs).rewind.and(Some(checked_step::<true>));
            iterator.funcs = iteration.cast();
        }
        iterator
    }
}

unsafe extern "C" fn checked_step<const REWINDS: bool>(iterator: *mut zend_object_iterator) {
    // SAFETY: the iterator is one of `checked_iterator`, and the original is called as the engine would have.
    unsafe {
        let iteration = (*iterator).funcs.cast::<Iteration>();
        let original = &*(*iteration).original;
        let step = if REWINDS { original.rewind } else { original.move_forward };
        if let Some(step) = step {
            take_step(iteration, &raw const (*iterator).data, &mut || step(iterator));
        }
    }
}
