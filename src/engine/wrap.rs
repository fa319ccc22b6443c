//! Puts a Rust function around an internal function or method of another module.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use ext_php_rs::ffi::{self, zend_class_entry, zend_execute_data, zend_function};
use ext_php_rs::types::Zval;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::call::Call;
use super::frame::Frame;
use super::object::Object;
use super::php::{Global, Php};
use super::raw::{INTERNAL, bytes, compiler_globals, find, globals, phasync_pop_frame, phasync_push_frame, pointers};
use super::running;
use super::value::{self, Value};

pub type Around = fn(&mut Php, Wrapped);
type Handler = unsafe extern "C" fn(*mut zend_execute_data, *mut Zval);

/// What a wrapped function keeps in its reserved slot. Copies of the function, in subclasses and closures, keep it too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[allow(unpredictable_function_pointer_comparisons)]
struct Wrapping {
    original: Handler,
    around: Option<Around>,
    tag: u32,
}

static SLOT: Global<Cell<Option<usize>>> = Global::new(Cell::new(None));
/// Each is made once: PDO makes a driver's methods anew for each connection.
static WRAPPINGS: Global<RefCell<FxHashSet<&Wrapping>>> =
    Global::new(RefCell::new(FxHashSet::with_hasher(FxBuildHasher)));

/// Says whether the call is to be made.
pub type Judge = fn(&mut Php, Call) -> bool;
static JUDGE: Global<Cell<Option<Judge>>> = Global::new(Cell::new(None));

/// `judge` gets each call of a function that is wrapped or shown, before anything else does.
pub fn show_to(php: &Php, judge: Option<Judge>) {
    JUDGE.set(php, judge);
}

/// `slot` is the module's among those that the engine reserves in each function.
pub(super) fn use_slot(php: &Php, slot: usize) {
    SLOT.set(php, Some(slot));
}

/// Wraps those of the named functions that this PHP has. They get no tag.
pub fn wrap_each(php: &Php, wrappers: &[(&str, Around)]) {
    for (name, around) in wrappers {
        if let Some(function) = Function::named(php, name) {
            function.wrap(php, *around, 0);
        }
    }
}

/// The code of an internal function, without its wrapping.
#[derive(Clone, Copy)]
pub struct Original {
    handler: Handler,
    class: &'static [u8],
}

/// A call of a wrapped function whose original has yet to run.
pub struct Wrapped<'a> {
    pub call: Call<'a>,
    /// The tag that the function was given when it was wrapped.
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

    /// Calls the function anew, through its wrapping, with `argument` alone.
    pub fn call_with(&self, _: &mut Php, mut argument: Zval) {
        let (function, none) = (self.call.frame().data().func, std::ptr::null_mut::<c_void>());
        assert!(self.call.frame().class_name().is_empty());
        // SAFETY: it is a function and no method, and the engine copies the argument.
        unsafe {
            ffi::zend_call_known_function(
                function,
                none.cast(),
                none.cast(),
                self.result,
                1,
                &mut argument,
                none.cast(),
            )
        };
    }

    /// Has `proceed` run the code of another function, or of another method of the class. That checks its arguments itself.
    pub fn substitute(&mut self, other: Original) {
        if other.class == self.call.frame().class_name() {
            self.original = other.handler;
        }
    }

    /// Calls the function anew, in the place of this call, with one more argument, which is 0.
    pub fn call_with_zero(&self, _: &mut Php) {
        let (old, count) = (self.call.frame().as_ptr(), self.call.count());
        // SAFETY: the old frame is that of the running internal function, and the result is its own. The new one has
        // room for its arguments. It has the caller of the old, so a trace shows one call, and strict_types holds.
        unsafe {
            let flags = (*old).This.u1.type_info & ffi::ZEND_CALL_HAS_THIS;
            let frame = phasync_push_frame(flags, (*old).func, count + 1, (*old).This.value.ptr);
            let (given, arguments) = (old.add(1).cast::<Zval>(), frame.add(1).cast::<Zval>());
            for index in 0..count as usize {
                arguments.add(index).cast::<Value>().write(Value::exact_copy(&*given.add(index)));
            }
            arguments.add(count as usize).write(value::int(0));
            (*frame).prev_execute_data = (*old).prev_execute_data;
            (*globals()).current_execute_data = frame;
            if let Some(handler) = (*(*old).func).internal_function.handler {
                handler(frame, self.result);
            }
            (*globals()).current_execute_data = old;
            phasync_pop_frame(frame);
        }
    }

    /// Lends the call to code that takes it, when the caller has more to do afterwards.
    pub fn reborrow(&mut self) -> Wrapped<'_> {
        Wrapped { ..*self }
    }

    pub fn returned_object(&mut self) -> Option<Object> {
        Object::of(self.result())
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
    if JUDGE.get(php).is_some_and(|judge| !judge(php, call)) {
        return;
    }
    match wrapping(php, call) {
        Some(&Wrapping { original, around: Some(around), tag }) => around(php, Wrapped { call, tag, original, result }),
        Some(&Wrapping { original, around: None, tag }) => Wrapped { call, tag, original, result }.proceed(php),
        None => {}
    }
}

/// The handler of a function that may set its state before a wait of its own, or after one.
unsafe extern "C" fn enter_touching(frame: *mut zend_execute_data, result: *mut Zval) {
    // SAFETY: the engine calls this on its thread, as it would have called `enter`.
    unsafe {
        running::touch(&Php::assume());
        enter(frame, result);
        running::touch(&Php::assume());
    }
}

/// An internal function or method.
#[derive(Clone, Copy)]
pub struct Function<'a>(NonNull<zend_function>, PhantomData<&'a Php>);

impl<'a> Function<'a> {
    /// # Safety
    /// `function` is null or live for `'a`.
    pub unsafe fn internal(function: *mut zend_function) -> Option<Self> {
        // SAFETY: every variant of the union starts with the type.
        let is_internal = |function: &NonNull<zend_function>| unsafe { function.as_ref().type_ } == INTERNAL;
        NonNull::new(function).filter(is_internal).map(|function| Self(function, PhantomData))
    }

    pub fn flags(self) -> u32 {
        // SAFETY: every variant has the common part.
        unsafe { self.0.as_ref().common.fn_flags }
    }

    /// The name of its module, and those of its parameters.
    pub fn module_and_parameters(&self) -> (&[u8], Vec<&[u8]>) {
        // SAFETY: the function is internal. Its module and the names of its parameters are static.
        unsafe {
            let (function, text) =
                (&self.0.as_ref().internal_function, |text| std::ffi::CStr::from_ptr(text).to_bytes());
            let parameters = super::raw::slice(function.arg_info, function.num_args as usize);
            (
                function.module.as_ref().map_or(b"", |module| text(module.name)),
                parameters.iter().map(|one| text(one.name)).collect(),
            )
        }
    }

    pub fn of(frame: Frame<'a>) -> Option<Self> {
        // SAFETY: a frame holds its function.
        unsafe { Self::internal(frame.data().func) }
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

    /// The methods of every class.
    pub fn all_methods(_: &'a Php) -> Vec<Self> {
        // SAFETY: the tables hold pointers to classes and to functions.
        unsafe {
            pointers::<zend_class_entry>(compiler_globals.class_table)
                .into_iter()
                .flat_map(|class| pointers(&raw const (*class.as_ptr()).function_table))
                .filter_map(|method| Self::internal(method.as_ptr()))
                .collect()
        }
    }

    pub fn name(&self) -> &[u8] {
        // SAFETY: every variant has the common part, and a function owns its name.
        unsafe { bytes(self.0.as_ref().common.function_name) }
    }

    /// The name of the module that it is of, and of its class if it is a method.
    pub fn origin(&self) -> (&[u8], &[u8]) {
        // SAFETY: the function is internal, and its module and class outlive it.
        unsafe {
            let function = &self.0.as_ref().internal_function;
            let module = function.module.as_ref().map_or(c"", |module| std::ffi::CStr::from_ptr(module.name));
            (module.to_bytes(), function.scope.as_ref().map_or(b"", |class| bytes(class.name)))
        }
    }

    /// Returns the handler of a function that has yet to be wrapped.
    pub fn original(self) -> Option<Original> {
        // SAFETY: the function is internal, and the name of an internal class lasts as long as the process.
        unsafe {
            let function = &self.0.as_ref().internal_function;
            Some(Original {
                handler: function.handler?,
                class: function.scope.as_ref().map_or(b"", |class| bytes(class.name)),
            })
        }
    }

    /// The first wrapping of a function stands.
    pub fn wrap(self, php: &Php, around: Around, tag: u32) {
        self.change(php, enter, |wrapping| match wrapping.around {
            None => Wrapping { around: Some(around), tag, ..wrapping },
            Some(_) => wrapping,
        });
    }

    /// Takes the place of the present wrapping, and keeps its tag. `around` is to call the one that it replaces.
    pub fn rewrap(self, php: &Php, around: Around) {
        self.change(php, enter, |wrapping| Wrapping { around: Some(around), ..wrapping });
    }

    /// See `show_to`.
    pub fn show(self, php: &Php) {
        self.change(php, enter, |wrapping| wrapping);
    }

    /// Has each call count as a touch of the running coroutine's state, whether or not it is wrapped too.
    pub fn watch(self, php: &Php) {
        if self.change(php, enter_touching, |wrapping| wrapping) {
            // SAFETY: the function is internal, and has its wrapping.
            unsafe { (*self.0.as_ptr()).internal_function.handler = Some(enter_touching) };
        }
    }

    /// `entry` becomes the handler of one that had no wrapping. False if it cannot have one.
    fn change(self, php: &Php, entry: Handler, change: impl FnOnce(Wrapping) -> Wrapping) -> bool {
        let Some(slot) = SLOT.get(php) else { return false };
        // SAFETY: the function is internal, and is wrapped before its first call. Its slot is null or a `Wrapping`.
        unsafe {
            let function = &mut (*self.0.as_ptr()).internal_function;
            let Some(original) = function.handler else { return false };
            let present = function.reserved[slot].cast::<Wrapping>().as_ref().copied();
            let wanted = change(present.unwrap_or(Wrapping { original, around: None, tag: 0 }));
            let mut all = WRAPPINGS.borrow_mut(php);
            let wrapping = all.get(&wanted).copied().unwrap_or_else(|| Box::leak(Box::new(wanted)));
            all.insert(wrapping);
            function.reserved[slot] = std::ptr::from_ref(wrapping).cast_mut().cast::<c_void>();
            function.handler = Some(if present.is_some() { original } else { entry });
        }
        true
    }
}
