//! Puts a Rust function around an internal function or method of another module.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_execute_data, zend_function};
use ext_php_rs::types::Zval;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::call::Call;
use super::frame::Frame;
use super::php::{Global, Php};
use super::raw::{bytes, compiler_globals, find, pointers};

pub type Around = fn(&mut Php, Wrapped);
type Handler = unsafe extern "C" fn(*mut zend_execute_data, *mut Zval);

/// What a wrapped function keeps in its reserved slot. Copies of the function, in subclasses and closures, keep it too.
struct Wrapping {
    original: Handler,
    around: Around,
    tag: u32,
}

static SLOT: Global<Cell<Option<usize>>> = Global::new(Cell::new(None));
/// By the original and the tag: PDO makes a driver's methods anew for each connection.
static WRAPPINGS: Global<RefCell<FxHashMap<(usize, u32), &Wrapping>>> =
    Global::new(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));

/// `slot` is the module's among those that the engine reserves in each function.
pub(super) fn use_slot(php: &Php, slot: usize) {
    SLOT.set(php, Some(slot));
}

/// A call of a wrapped function whose original has yet to run.
pub struct Wrapped<'a> {
    pub call: Call<'a>,
    /// As given when it was wrapped.
    pub tag: u32,
    original: Handler,
    result: *mut Zval,
}

impl Wrapped<'_> {
    #[inline]
    pub fn proceed(&self, _: &mut Php) {
        // SAFETY: called as the engine would have called it.
        unsafe { (self.original)(self.call.frame().as_ptr(), self.result) };
    }

    pub fn result(&mut self) -> &mut Zval {
        // SAFETY: the engine passes an initialised value that is this call's alone.
        unsafe { &mut *self.result }
    }
}

#[inline]
fn wrapping(php: &Php, call: Call) -> Option<&'static Wrapping> {
    // SAFETY: the function is internal, and its slot is null or a leaked `Wrapping`.
    unsafe { call.frame().function().internal_function.reserved[SLOT.get(php)?].cast::<Wrapping>().as_ref() }
}

/// The tag of the function that `call` runs, if that is wrapped.
#[inline]
pub fn tag_of(php: &Php, call: Call) -> Option<u32> {
    // The engine makes up some functions on the spot, such as Closure::__invoke, with their slots uninitialised.
    // SAFETY: every variant has the common part.
    let made_up = unsafe { call.frame().function().common.fn_flags } & ffi::ZEND_ACC_CALL_VIA_TRAMPOLINE != 0;
    if made_up { None } else { wrapping(php, call).map(|wrapping| wrapping.tag) }
}

unsafe extern "C" fn enter(frame: *mut zend_execute_data, result: *mut Zval) {
    // SAFETY: the engine calls this on its thread with the running frame, and `around` cannot keep that.
    let (php, frame) = unsafe { (&mut Php::assume(), NonNull::new(frame).map(|frame| Frame::new(frame))) };
    let Some(call) = frame.and_then(Call::of) else { return };
    if let Some(&Wrapping { original, around, tag }) = wrapping(php, call) {
        around(php, Wrapped { call, tag, original, result });
    }
}

/// An internal function or method.
#[derive(Clone, Copy)]
pub struct Function<'a>(NonNull<zend_function>, PhantomData<&'a Php>);

impl<'a> Function<'a> {
    /// # Safety
    /// `function` is null or live for `'a`.
    pub(super) unsafe fn internal(function: *mut zend_function) -> Option<Self> {
        const INTERNAL_FUNCTION: u8 = 1;
        // SAFETY: every variant of the union starts with the type.
        let is_internal = |function: &NonNull<zend_function>| unsafe { function.as_ref().type_ } == INTERNAL_FUNCTION;
        NonNull::new(function).filter(is_internal).map(|function| Self(function, PhantomData))
    }

    pub(super) fn flags(self) -> u32 {
        // SAFETY: every variant has the common part.
        unsafe { self.0.as_ref().common.fn_flags }
    }

    pub fn named(_: &'a Php, name: &str) -> Option<Self> {
        // SAFETY: the table holds pointers to functions.
        unsafe { Self::internal(find(compiler_globals.function_table, name)?.as_ptr()) }
    }

    pub fn all(_: &'a Php) -> Vec<Self> {
        // SAFETY: the table holds pointers to functions.
        unsafe {
            pointers(compiler_globals.function_table)
                .into_iter()
                .filter_map(|one| Self::internal(one.as_ptr()))
                .collect()
        }
    }

    /// The methods of the class with that lower-case name, and of the classes that extend it.
    pub fn methods_of(_: &'a Php, class: &str) -> Vec<Self> {
        // SAFETY: the tables hold pointers to classes and to functions, and a class outlives its children.
        unsafe {
            let Some(base) = find::<zend_class_entry>(compiler_globals.class_table, class) else { return Vec::new() };
            let parent = |class: &NonNull<zend_class_entry>| NonNull::new(class.as_ref().__bindgen_anon_1.parent);
            pointers::<zend_class_entry>(compiler_globals.class_table)
                .into_iter()
                .filter(|class| std::iter::successors(Some(*class), parent).any(|ancestor| ancestor == base))
                .flat_map(|class| pointers(&raw const (*class.as_ptr()).function_table))
                .filter_map(|method| Self::internal(method.as_ptr()))
                .collect()
        }
    }

    pub fn name(&self) -> &[u8] {
        // SAFETY: every variant has the common part, and a function owns its name.
        unsafe { bytes(self.0.as_ref().common.function_name) }
    }

    /// The first wrapping of a function stands.
    pub fn wrap(self, php: &Php, around: Around, tag: u32) {
        let Some(slot) = SLOT.get(php) else { return };
        // SAFETY: the function is internal, and is wrapped before its first call. `enter` has a handler's signature.
        unsafe {
            let function = &mut (*self.0.as_ptr()).internal_function;
            let Some(original) = function.handler.filter(|_| function.reserved[slot].is_null()) else { return };
            let make = || &*Box::leak(Box::new(Wrapping { original, around, tag }));
            let wrapping = *WRAPPINGS.borrow_mut(php).entry((original as usize, tag)).or_insert_with(make);
            function.reserved[slot] = std::ptr::from_ref(wrapping).cast_mut().cast::<c_void>();
            function.handler = Some(enter);
        }
    }
}
