//! Each isolate's list of autoloaders. SPL keeps its own out of reach, so that one serves only the code outside.

use std::cell::RefCell;
use std::rc::Rc;

use ext_php_rs::types::Zval;

use super::context::AUTOLOADERS;
use super::world::{self, OUTSIDE};
use crate::engine::callable::Callable;
use crate::engine::record::View;
use crate::engine::value::{self, Value};
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Call, Php, autoload, exception};
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    static FIRST: RefCell<Option<(Vec<u8>, Rc<Callable>)>> = RefCell::new(None);
}

/// In a realm, `loader` is asked first for the names that start with `prefix`. No list shows it.
pub fn load_first_with(php: &Php, prefix: &[u8], loader: Callable) {
    FIRST.replace(php, Some((prefix.into(), Rc::new(loader))));
}

pub fn install(php: &Php) {
    wrap_each(
        php,
        &[
            ("spl_autoload_register", register),
            ("spl_autoload_unregister", unregister),
            ("spl_autoload_functions", list),
            ("spl_autoload_call", call),
        ],
    );
    autoload::wrap(php, |php, lookup| {
        let is_answered = load(php, &lookup.name().into(), &|| lookup.declared().is_some());
        if is_answered { lookup.declared() } else { lookup.proceed(php) }
    });
}

fn all(php: &Php) -> Rc<Vec<Rc<Callable>>> {
    AUTOLOADERS.borrow(php).clone().unwrap_or_default()
}

/// The running isolate's list at one moment. While this holds it, a change makes another.
pub struct Autoloaders(Option<Rc<Vec<Rc<Callable>>>>);

pub fn autoloaders(php: &Php) -> Autoloaders {
    Autoloaders(AUTOLOADERS.borrow(php).clone())
}

impl Autoloaders {
    pub fn is_running(&self, php: &Php) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == AUTOLOADERS.borrow(php).as_ref().map(Rc::as_ptr)
    }
}

fn is_outside(php: &Php) -> bool {
    world::host(php) == OUTSIDE
}

fn names(call: Call, function: &[u8]) -> bool {
    View::argument(call, 1).text().is_some_and(|name| name.eq_ignore_ascii_case(function))
}

/// The loader that is the first argument. SPL gets the call if it is made outside, or if SPL would refuse it.
fn loader_of(php: &mut Php, wrapped: &Wrapped, default: Option<&str>) -> Option<Callable> {
    let was_outside = is_outside(php);
    if was_outside {
        wrapped.proceed(php);
        exception::check().ok()?;
    }
    let default = default.filter(|_| wrapped.call.is_null(1)).map(value::text);
    let loader = Callable::resolve(php, default.as_ref().map_or(View::argument(wrapped.call, 1), View::new));
    if loader.is_none() && !was_outside && exception::check().is_ok() {
        wrapped.proceed(php);
    }
    loader
}

fn register(php: &mut Php, mut wrapped: Wrapped) {
    if names(wrapped.call, b"spl_autoload_call") {
        return wrapped.proceed(php);
    }
    let Some(loader) = loader_of(php, &wrapped, Some("spl_autoload")) else { return };
    if all(php).iter().all(|other| !other.is_same(&loader)) {
        let prepend = View::argument(wrapped.call, 3);
        let mut loaders = AUTOLOADERS.borrow_mut(php);
        let loaders = Rc::make_mut(loaders.get_or_insert_default());
        loaders.insert(if prepend.is_true() || prepend.int() != 0 { 0 } else { loaders.len() }, Rc::new(loader));
    }
    wrapped.result().set_bool(true);
}

fn unregister(php: &mut Php, mut wrapped: Wrapped) {
    let Some(loader) = loader_of(php, &wrapped, None) else { return };
    let (mut loaders, is_all) = (all(php).to_vec(), names(wrapped.call, b"spl_autoload_call"));
    let count = loaders.len();
    loaders.retain(|other| !is_all && !other.is_same(&loader));
    if !is_outside(php) {
        wrapped.result().set_bool(is_all || loaders.len() < count);
    }
    drop(AUTOLOADERS.replace(php, Some(loaders.into())));
}

fn list(php: &mut Php, mut wrapped: Wrapped) {
    if is_outside(php) || wrapped.call.count() > 0 {
        return wrapped.proceed(php);
    }
    let describe = |loader: &Rc<Callable>| -> Zval {
        match loader.view().text().as_deref().and_then(|name| std::str::from_utf8(name).ok()?.split_once("::")) {
            Some((class, method)) => value::list([class, method].into_iter().map(value::text)),
            None => loader.view().copy(),
        }
    };
    *wrapped.result() = value::list(all(php).iter().map(describe));
}

fn call(php: &mut Php, wrapped: Wrapped) {
    let name = View::argument(wrapped.call, 1);
    match name.text().filter(|_| !is_outside(php)) {
        Some(class) => _ = load(php, &Value::of(name), &|| autoload::is_declared(&class)),
        None => wrapped.proceed(php),
    }
}

/// A loader may change the list, and those that it adds are tried too.
fn load(php: &mut Php, class: &Value, is_declared: &dyn Fn() -> bool) -> bool {
    if is_outside(php) {
        return false;
    }
    let is_for = |prefix: &[u8]| world::root(php) != OUTSIDE && class.bytes().is_some_and(|it| it.starts_with(prefix));
    let first = FIRST.borrow(php).as_ref().filter(|first| is_for(&first.0)).map(|first| first.1.clone());
    if first.is_some_and(|first| first.call(php, &mut [class.view().copy()]).is_err() || is_declared()) {
        return true;
    }
    let mut tried: Vec<Rc<Callable>> = Vec::new();
    'list: loop {
        // While this holds the list, a change makes another.
        let (loaders, earlier) = (all(php), tried.len());
        for loader in loaders.iter() {
            if tried[..earlier].iter().any(|other| Rc::ptr_eq(other, loader)) {
                continue;
            }
            if loader.call(php, &mut [class.view().copy()]).is_err() || is_declared() {
                return true;
            }
            tried.push(loader.clone());
            if !Rc::ptr_eq(&loaders, &all(php)) {
                continue 'list;
            }
        }
        return true;
    }
}
