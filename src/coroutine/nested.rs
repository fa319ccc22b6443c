//! The state of the C functions that a stack is in the middle of, as when it waits in a comparator or in `__get`.

use super::loading::{Key, Paused};
use super::raw::marks::Marks;
use crate::engine::aside::{Aside, Callers};
use crate::engine::frame::Frame;
use crate::engine::value::Value;
use crate::engine::wrap::{Function, Wrapped};
use crate::engine::{Php, fiber};

pub struct Nested {
    aside: Option<Aside>,
    marks: Marks,
    loading: Option<Paused>,
}

pub fn install(php: &Php) {
    // It keeps its comparators in a global that PHP does not export.
    fn sort(php: &mut Php, wrapped: Wrapped) {
        fiber::without_switches(php, |php| wrapped.proceed(php));
    }
    let function = Function::named(php, "array_multisort").filter(|_| !cfg!(php84));
    if let Some(function) = function {
        function.wrap(php, sort, 0);
    }
}

/// Returns true if the function marks each array and object that it is inside, to detect recursion.
fn marks_arguments(function: &[u8]) -> bool {
    matches!(function, b"array_walk_recursive" | b"filter_var" | b"filter_var_array" | b"http_build_query")
        || marks_results(function)
}

/// Returns true if the function also marks what it gets from the methods that it calls.
fn marks_results(function: &[u8]) -> bool {
    matches!(function, b"json_encode" | b"var_dump" | b"print_r" | b"var_export" | b"debug_zval_dump")
}

/// Lifts the marks of the frames from `top` down, and says what else is among them.
fn survey(php: &Php, top: Frame, marks: &mut Marks) -> Callers {
    let (mut callers, mut has_locals, mut is_comparing) = (Callers::default(), false, false);
    for frame in top.and_callers() {
        if is_comparing || frame.is_internal() && marks_arguments(frame.name()) {
            marks.lift_operands(php, frame);
        }
        is_comparing = false;
        if frame.is_internal() {
            let name = frame.name();
            has_locals |= marks_results(name);
            callers.pcre |= name.starts_with(b"preg_");
            callers.mb_regex |= name.starts_with(b"mb_ereg");
            callers.soap |= frame.class_name().starts_with(b"Soap");
        } else if frame.is_entered_from_c() {
            marks.lift_object(php, frame);
            is_comparing = frame.name().eq_ignore_ascii_case(b"__toString");
        }
    }
    if has_locals {
        marks.lift_locals(php);
    }
    callers
}

impl Nested {
    /// Leaves the engine as it is outside any call. None if it was.
    pub fn take(php: &mut Php) -> Option<Box<Self>> {
        let mut marks = Marks::default();
        let callers = Frame::with_current(php, |php, top| survey(php, top, &mut marks)).unwrap_or_default();
        if fiber::in_autoload() {
            marks.lift_constants(php);
        }
        let (aside, loading) = (Aside::take(php, callers), Paused::take(php));
        (aside.is_some() || !marks.is_empty() || loading.is_some()).then(|| Box::new(Self { aside, marks, loading }))
    }

    pub fn claims(&self) -> &[Key] {
        self.loading.as_ref().map_or(&[], Paused::claims)
    }

    /// Returns what the stack must hold for as long as it is in those functions.
    pub fn put(self, php: &Php) -> Vec<Value> {
        if let Some(aside) = self.aside {
            aside.put(php);
        }
        if let Some(loading) = self.loading {
            loading.put(php);
        }
        self.marks.restore(php)
    }
}
