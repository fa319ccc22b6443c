//! Settings that a library or a module keeps in its own statics, where no switch can reach them.
//!
//! Each realm has its own value of each. The process has those of whichever realm last called a function that uses them.

use std::cell::{Cell, RefCell};

use ext_php_rs::types::Zval;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::raw::functions::call_built_in;
use super::raw::gettext::{self, Domains};
use crate::engine::record::View;
use crate::engine::value::{self, Value};
use crate::engine::wrap::{Function, Wrapped, wrap_each};
use crate::engine::{Php, exception, fiber};
use crate::isolate::{self, Id, OUTSIDE};
use crate::runtime::state;

#[derive(Default)]
struct Own {
    domains: Domains,
    /// The arguments of its last call of each.
    autoload_extensions: Option<Vec<Value>>,
    log: Option<Vec<Value>>,
    signal_handlers: FxHashMap<i64, Value>,
}

state! {
    #[until(RequestEnd)]
    static OWN: RefCell<FxHashMap<Id, Own>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
    /// Whose value of each the process has.
    #[until(RequestEnd)]
    static OF_GETTEXT: Cell<Id> = Cell::new(OUTSIDE);
    #[until(RequestEnd)]
    static OF_SPL: Cell<Id> = Cell::new(OUTSIDE);
    #[until(RequestEnd)]
    static OF_SYSLOG: Cell<Id> = Cell::new(OUTSIDE);
    /// The realm that has forked, in its child. The process's signals are its own there.
    #[until(RequestEnd)]
    static OF_SIGNALS: Cell<Id> = Cell::new(OUTSIDE);
    /// What libc has been given.
    #[until(ProcessEnd)]
    static DOMAINS: RefCell<Domains> = RefCell::new(Domains::new());
}

pub fn install(php: &Php) {
    for function in Function::all(php).into_iter().filter(|function| function.origin().0 == b"gettext") {
        function.wrap(php, translate, 0);
    }
    wrap_each(
        php,
        &[
            ("spl_autoload", autoload),
            ("spl_autoload_extensions", autoload),
            ("openlog", log),
            ("syslog", log),
            ("closelog", log),
            ("pcntl_signal", signal),
            ("pcntl_signal_get_handler", signal),
            ("apcu_entry", hold_cache),
        ],
    );
}

/// For the end of a realm.
pub fn forget(php: &mut Php, id: Id) {
    let own = OWN.borrow_mut(php).remove(&id);
    drop(own);
}

fn with_own<T>(php: &Php, action: impl FnOnce(&mut Own) -> T) -> T {
    action(OWN.borrow_mut(php).entry(isolate::root(php)).or_default())
}

fn arguments(wrapped: &Wrapped) -> Vec<Value> {
    (1..=wrapped.call.count()).map(|number| Value::of(View::argument(wrapped.call, number))).collect()
}

fn copies(values: &[Value]) -> Vec<Zval> {
    values.iter().map(|value| value.view().copy()).collect()
}

fn translate(php: &mut Php, wrapped: Wrapped) {
    let root = isolate::root(php);
    if OF_GETTEXT.replace(php, root) != root {
        with_own(php, |own| gettext::replace(&mut DOMAINS.borrow_mut(php), &own.domains));
    }
    wrapped.proceed(php);
    if wrapped.call.frame().name().windows(10).any(|part| part == b"textdomain") {
        let mut domains = DOMAINS.borrow_mut(php);
        domains.read(View::argument(wrapped.call, 1).text().as_deref().unwrap_or_default());
        with_own(php, |own| own.domains = domains.clone());
    }
}

fn autoload(php: &mut Php, wrapped: Wrapped) {
    let root = isolate::root(php);
    if OF_SPL.replace(php, root) != root {
        let own = with_own(php, |own| own.autoload_extensions.as_deref().map(copies));
        call_built_in(php, "spl_autoload_extensions", &mut own.unwrap_or_else(|| vec![value::text(".inc,.php")]));
    }
    wrapped.proceed(php);
    if wrapped.call.frame().name() != b"spl_autoload" && !wrapped.call.is_null(1) && exception::check().is_ok() {
        with_own(php, |own| own.autoload_extensions = Some(arguments(&wrapped)));
    }
}

fn log(php: &mut Php, wrapped: Wrapped) {
    let (root, name) = (isolate::root(php), wrapped.call.frame().name());
    if OF_SYSLOG.replace(php, root) != root && name == b"syslog" {
        let own = with_own(php, |own| own.log.as_deref().map(copies));
        call_built_in(php, if own.is_some() { "openlog" } else { "closelog" }, &mut own.unwrap_or_default());
    }
    wrapped.proceed(php);
    if name != b"syslog" && exception::check().is_ok() {
        with_own(php, |own| own.log = (name == b"openlog").then(|| arguments(&wrapped)));
    }
}

/// The worker's signals are the server's, and a page's handler could outlive its code. So that is only kept.
fn signal(php: &mut Php, mut wrapped: Wrapped) {
    let is_for_process = [OUTSIDE, OF_SIGNALS.get(php)].contains(&isolate::root(php));
    if is_for_process || super::library::get(php).is_some_and(|base| base.code.is_calling(php)) {
        return wrapped.proceed(php);
    }
    let Ok(number) = wrapped.call.int(php, 1) else { return };
    if wrapped.call.frame().name() == b"pcntl_signal" {
        let handler = Value::of(View::argument(wrapped.call, 2));
        drop(with_own(php, |own| own.signal_handlers.insert(number, handler)));
        wrapped.result().set_bool(true);
    } else {
        let handler = with_own(php, |own| own.signal_handlers.get(&number).map(|handler| handler.view().copy()));
        *wrapped.result() = handler.unwrap_or_else(|| value::int(0));
    }
}

/// What the realm has given to pcntl_signal().
pub fn signal_handler(php: &Php, id: Id, signal: i64) -> Option<Zval> {
    OWN.borrow(php).get(&id)?.signal_handlers.get(&signal).map(|handler| handler.view().copy())
}

/// For a forked child: from now on the running realm's calls reach pcntl. Returns the handlers that it has set so far.
pub fn own_signals(php: &Php) -> FxHashMap<i64, Value> {
    OF_SIGNALS.set(php, isolate::root(php));
    with_own(php, |own| std::mem::take(&mut own.signal_handlers))
}

/// APCu holds its lock around the callback. Another request of this process would block on that, and never give way.
fn hold_cache(php: &mut Php, wrapped: Wrapped) {
    match isolate::root(php) {
        OUTSIDE => wrapped.proceed(php),
        _ => fiber::without_switches(php, |php| wrapped.proceed(php)),
    }
}
