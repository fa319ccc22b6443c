//! Shows the library each call of a built-in function that is not pure, while a realm boots.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::purity;
use crate::engine::callable::Callable;
use crate::engine::record::View;
use crate::engine::wrap::{self, Function};
use crate::engine::{Call, Php, data, directory, value};
use crate::isolate::{self, Id};
use crate::realm::library;
use crate::realm::raw::code::Code;
use crate::runtime::state;

struct Watch {
    /// Gets the class, the function, `$this` and the arguments, and says whether the call is to be made.
    judge: Callable,
    is_judging: Cell<bool>,
    /// See `purity::whole_superglobal`.
    reader: Vec<u8>,
    /// What the front controller defines before the boot, and so is missing here. It may be empty.
    constant: Vec<u8>,
    /// The first use of a whole superglobal in a file that it has included.
    finding: RefCell<Option<String>>,
}

state! {
    #[until(RequestEnd)]
    static WATCHES: RefCell<FxHashMap<Id, Rc<Watch>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

pub fn install(php: &Php) {
    let all = Function::all(php).into_iter().chain(Function::all_methods(php));
    for function in all.filter(|function| !purity::is_pure(function)) {
        function.show(php);
    }
}

fn running(php: &Php) -> Option<Rc<Watch>> {
    WATCHES.borrow(php).get(&isolate::root(php)).cloned()
}

pub fn is_on(php: &Php) -> bool {
    running(php).is_some()
}

/// For the running realm, as is the next.
pub fn start(php: &Php, judge: Callable, reader: Vec<u8>, constant: Vec<u8>) {
    let watch = Watch { judge, reader, constant, is_judging: Cell::new(false), finding: RefCell::new(None) };
    WATCHES.borrow_mut(php).insert(isolate::root(php), Rc::new(watch));
    wrap::show_to(php, Some(judge_call));
}

/// Gives what its files have shown, or else what `run` shows.
pub fn stop(php: &Php, run: &[Code]) -> Option<String> {
    for code in run {
        note_code(php, *code);
    }
    let watch = WATCHES.borrow_mut(php).remove(&isolate::root(php));
    if WATCHES.borrow(php).is_empty() {
        wrap::show_to(php, None);
    }
    watch?.finding.take()
}

fn finding(code: Code, watch: &Watch) -> Option<String> {
    let text = String::from_utf8_lossy;
    let (name, line) = match purity::whole_superglobal(code, &watch.reader) {
        Some((name, line)) => (format!("${}", text(name)), line),
        None if watch.constant.is_empty() => return None,
        None => (text(&watch.constant).into(), code.instructions().find(|one| one.names(&watch.constant))?.line()),
    };
    Some(format!("its boot uses {name}, in {}:{line}", text(code.file())))
}

pub fn note_code(php: &Php, code: Code) {
    if let Some(watch) = running(php).filter(|watch| watch.finding.borrow().is_none()) {
        watch.finding.replace(finding(code, &watch));
    }
}

fn judge_call(php: &mut Php, call: Call) -> bool {
    let Some(watch) = running(php).filter(|watch| !watch.is_judging.get()) else { return true };
    let frame = call.frame();
    let is_pure = Function::of(frame).is_some_and(|function| purity::is_pure(&function));
    let is_librarys = || library::get(php).is_some_and(|base| base.code.is_calling(php));
    if is_pure || directory::is_changing(php) || frame.name() != purity::READS_REQUEST && is_librarys() {
        return true;
    }
    let mut arguments = [
        data::string(php, [frame.class_name()]),
        data::string(php, [frame.name()]),
        call.this().map_or(View::NULL.copy(), |_| View::this(call).copy()),
        value::list((1..=call.count()).map(|number| View::argument(call, number).copy())),
    ];
    watch.is_judging.set(true);
    let verdict = watch.judge.give(php, &mut arguments);
    watch.is_judging.set(false);
    verdict.is_ok_and(|verdict| verdict.is_true())
}
