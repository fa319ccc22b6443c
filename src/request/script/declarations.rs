//! Functions and classes that a request declares again, and that it does not see before it has.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::files;
use crate::request::record::{self, Request, Script};
use crate::runtime::state;
use crate::state::isolate;
use crate::zend::data::string;
use crate::zend::record::View;
use crate::zend::scripts::{self, Declared};
use crate::zend::value::Value;
use crate::zend::wrap::{Wrapped, wrap_each};
use crate::zend::{Call, Php, Result, exception, fiber, loading};

#[derive(Clone, Copy)]
struct Conditional {
    /// Differs from that of every other.
    number: u32,
    /// Which of its file's declarations it is. None for an alias.
    place: Option<i64>,
}

type Names = FxHashMap<Box<[u8]>, Conditional>;

state! {
    /// The functions and the classes that a request declares only when it comes to their line.
    #[until(RequestEnd)]
    static CONDITIONAL: RefCell<[Names; 2]> = RefCell::new([const { Names::with_hasher(FxBuildHasher) }; 2]);
}

pub fn install(php: &Php) {
    wrap_each(
        php,
        &[
            ("function_exists", function_exists),
            ("class_exists", class_exists),
            ("interface_exists", class_exists),
            ("trait_exists", class_exists),
            ("enum_exists", class_exists),
            ("class_alias", class_alias),
        ],
    );
}

fn key_of(name: &[u8]) -> SmallVec<[u8; 128]> {
    name.strip_prefix(b"\\").unwrap_or(name).iter().map(u8::to_ascii_lowercase).collect()
}

fn conditional(php: &Php, is_class: bool, key: &[u8]) -> Option<Conditional> {
    CONDITIONAL.borrow(php)[usize::from(is_class)].get(key).copied()
}

fn note(php: &Php, script: &RefCell<Script>, is_class: bool, key: &[u8], place: Option<i64>) {
    let mut all = CONDITIONAL.borrow_mut(php);
    let number = (all[0].len() + all[1].len()) as u32;
    let known = all[usize::from(is_class)].entry(key.into()).or_insert(Conditional { number, place });
    script.borrow_mut().declared.insert(known.number);
}

/// Whether the running one is to carry out the declaration with this name, kind, line and place in its file.
pub fn declares(php: &mut Php, call: Call) -> Result<bool> {
    let Some(request) = record::current(php) else { return Ok(true) };
    let (Some(script), Some(file)) = (&request.script, files::find(php, scripts::running_file(php))) else {
        return Ok(true);
    };
    let [name, is_class, line, place] = [1, 2, 3, 4].map(|number| View::argument(call, number));
    let (key, is_class, place) = (key_of(name.bytes().unwrap_or_default()), is_class.int() != 0, Some(place.int()));
    file.declares.set(true);
    match scripts::find_declared(php, is_class, &key) {
        Declared::No if file.is_common.get() || fiber::in_autoload() => Ok(true),
        Declared::No => {
            note(php, script, is_class, &key, place);
            Ok(true)
        }
        Declared::At { file, line: first } if file == scripts::running_file(php) && i64::from(first) == line.int() => {
            // The second time in one request is an error, as ever.
            let is_error =
                |known: Conditional| known.place != place || !script.borrow_mut().declared.insert(known.number);
            Ok(conditional(php, is_class, &key).is_some_and(is_error))
        }
        _ => Ok(true),
    }
}

/// Whether it is declared only because another request has declared it.
fn is_foreign(php: &Php, request: &Request, is_class: bool, name: &[u8]) -> bool {
    let (Some(script), key) = (&request.script, key_of(name)) else { return false };
    let Declared::At { file: path, .. } = scripts::find_declared(php, is_class, &key) else { return false };
    let is_of_requests = || files::find(php, path).is_some_and(|file| !file.is_common.get());
    match conditional(php, is_class, &key) {
        Some(known) => (known.place.is_none() || is_of_requests()) && !script.borrow().declared.contains(&known.number),
        None => is_of_requests() && !loading::is_included(php, path),
    }
}

/// The request, and the name that is the first argument, if the function has said yes of one that is foreign.
fn proceed_to_foreign(php: &mut Php, wrapped: &mut Wrapped, is_class: bool) -> Option<(std::rc::Rc<Request>, Vec<u8>)> {
    wrapped.proceed(php);
    let (request, name) = (wrapped.result().is_true().then(|| record::current(php))??, View::argument(wrapped.call, 1));
    let name = name.bytes().filter(|name| is_foreign(php, &request, is_class, name))?.to_vec();
    Some((request, name))
}

fn function_exists(php: &mut Php, mut wrapped: Wrapped) {
    if proceed_to_foreign(php, &mut wrapped, false).is_some() {
        wrapped.result().set_bool(false);
    }
}

fn class_exists(php: &mut Php, mut wrapped: Wrapped) {
    if let Some((request, name)) = proceed_to_foreign(php, &mut wrapped, true) {
        let autoloads = View::argument(wrapped.call, 2);
        if wrapped.call.count() < 2 || autoloads.is_true() || autoloads.int() != 0 {
            let class = Value::of(View::new(&string(php, [name.strip_prefix(b"\\").unwrap_or(&name)])));
            isolate::autoload(php, &class, &|| Php::enter(|php| is_foreign(php, &request, true, &name)) == Some(false));
        }
        let exists = exception::check().is_ok() && !is_foreign(php, &request, true, &name);
        wrapped.result().set_bool(exists);
    }
}

fn class_alias(php: &mut Php, mut wrapped: Wrapped) {
    let request = record::current(php);
    let Some(script) = request.as_ref().and_then(|request| request.script.as_ref()) else {
        return wrapped.proceed(php);
    };
    let [class, alias] = [1, 2].map(|number| key_of(View::argument(wrapped.call, number).bytes().unwrap_or_default()));
    let declared = scripts::find_declared(php, true, &class);
    let is_known = matches!(declared, Declared::At { .. }) && declared == scripts::find_declared(php, true, &alias);
    if is_known {
        wrapped.result().set_bool(true);
    } else {
        wrapped.proceed(php);
    }
    let is_conditional = if is_known { conditional(php, true, &alias).is_some() } else { !fiber::in_autoload() };
    if is_conditional && wrapped.result().is_true() {
        note(php, script, true, &alias, None);
    }
}
