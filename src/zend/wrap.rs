//! Puts a Rust function around an internal function or method of another module.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_execute_data, zend_function};
use ext_php_rs::types::Zval;
use rustc_hash::FxHashMap;

use super::{Call, bytes, compiler_globals, find};

unsafe extern "C" {
    fn zend_get_resource_handle(module: *const std::ffi::c_char) -> i32;
}

type Handler = unsafe extern "C" fn(*mut zend_execute_data, *mut Zval);

/// What a wrapped function keeps in its reserved slot. Copies of the function, in subclasses and closures, keep it too.
struct Wrapping {
    original: Handler,
    around: fn(Wrapped),
    tag: u32,
}

thread_local!(static SLOT: Cell<Option<usize>> = const { Cell::new(None) });

/// Claims a slot in the engine's functions. For module start-up. False if other extensions have them all.
pub fn reserve() -> bool {
    // SAFETY: the name is static.
    SLOT.set(usize::try_from(unsafe { zend_get_resource_handle(c"phasync".as_ptr()) }).ok());
    SLOT.get().is_some()
}

/// A call of a wrapped function whose original has yet to run.
pub struct Wrapped {
    pub call: Call,
    /// As given when it was wrapped.
    pub tag: u32,
    original: Handler,
    result: *mut Zval,
}

impl Wrapped {
    pub fn proceed(&self) {
        // SAFETY: called as the engine would have called it.
        unsafe { (self.original)(self.call.0.as_ptr(), self.result) };
    }

    pub fn result(&mut self) -> &mut Zval {
        // SAFETY: the engine passes an initialised value that is this call's alone.
        unsafe { &mut *self.result }
    }
}

fn wrapping(call: Call) -> Option<&'static Wrapping> {
    // SAFETY: the function is internal, and its slot is null or a leaked `Wrapping`.
    unsafe { call.frame().function().internal_function.reserved[SLOT.get()?].cast::<Wrapping>().as_ref() }
}

/// The tag of the function that `call` runs, if that is wrapped.
pub fn tag_of(call: Call) -> Option<u32> {
    // The engine makes up some functions on the spot, such as Closure::__invoke, with their slots uninitialised.
    // SAFETY: every variant has the common part.
    let made_up = unsafe { call.frame().function().common.fn_flags } & ffi::ZEND_ACC_CALL_VIA_TRAMPOLINE != 0;
    if made_up { None } else { wrapping(call).map(|wrapping| wrapping.tag) }
}

unsafe extern "C" fn enter(frame: *mut zend_execute_data, result: *mut Zval) {
    let Some(call) = NonNull::new(frame).map(Call) else { return };
    if let Some(&Wrapping { original, around, tag }) = wrapping(call) {
        around(Wrapped { call, tag, original, result });
    }
}

/// An internal function or method.
#[derive(Clone, Copy)]
pub struct Function(pub(super) NonNull<zend_function>);

/// # Safety
/// `table` is a live table of pointers to `T`.
unsafe fn pointers<T>(table: *const ffi::HashTable) -> Vec<NonNull<T>> {
    // SAFETY: the caller vouches for the table.
    unsafe { (*table).values().filter_map(|value| NonNull::new(value.value.ptr.cast())).collect() }
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        // SAFETY: the table holds pointers to functions.
        unsafe { find(compiler_globals.function_table, name) }.map(Self)
    }

    pub fn all() -> Vec<Self> {
        // SAFETY: the table holds pointers to functions.
        unsafe { pointers(compiler_globals.function_table) }.into_iter().map(Self).collect()
    }

    /// The methods of the class with that lower-case name, and of the classes that extend it.
    pub fn methods_of(class: &str) -> Vec<Self> {
        // SAFETY: the tables hold pointers to classes and to functions, and a class outlives its children.
        unsafe {
            let Some(base) = find::<zend_class_entry>(compiler_globals.class_table, class) else { return Vec::new() };
            let parent = |class: &NonNull<zend_class_entry>| NonNull::new(class.as_ref().__bindgen_anon_1.parent);
            pointers::<zend_class_entry>(compiler_globals.class_table)
                .into_iter()
                .filter(|class| std::iter::successors(Some(*class), parent).any(|ancestor| ancestor == base))
                .flat_map(|class| pointers(&raw const (*class.as_ptr()).function_table))
                .map(Self)
                .collect()
        }
    }

    pub fn name(&self) -> &[u8] {
        // SAFETY: every variant has the common part, and a function owns its name.
        unsafe { bytes(self.0.as_ref().common.function_name) }
    }

    /// The first wrapping of a function stands.
    pub fn wrap(self, around: fn(Wrapped), tag: u32) {
        // PDO makes a driver's methods anew for each connection.
        type Made = FxHashMap<(usize, u32), &'static Wrapping>;
        thread_local!(static MADE: ManuallyDrop<RefCell<Made>> = ManuallyDrop::default());
        let Some(slot) = SLOT.get() else { return };
        // SAFETY: the function is internal, and is wrapped before its first call. `enter` has a handler's signature.
        unsafe {
            let function = &mut (*self.0.as_ptr()).internal_function;
            let Some(original) = function.handler.filter(|_| function.reserved[slot].is_null()) else { return };
            let make = || &*Box::leak(Box::new(Wrapping { original, around, tag }));
            let wrapping = MADE.with(|made| *made.borrow_mut().entry((original as usize, tag)).or_insert_with(make));
            function.reserved[slot] = std::ptr::from_ref(wrapping).cast_mut().cast::<c_void>();
            function.handler = Some(enter);
        }
    }
}
