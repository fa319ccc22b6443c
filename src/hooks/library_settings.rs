//! Gives each page the settings that it has made in net-snmp, c-client or libldap, which keep one set for the process.
//!
//! Another page may have changed them during a wait. So before each call of such a library, the page's own are made again.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::libc::owner;
use crate::engine::callable::Callable;
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::engine::wrap::Wrapped;
use crate::engine::{Php, Result, exception, value};
use crate::runtime::state;

struct Setting {
    function: String,
    /// The arguments before the last, which say what is set.
    subject: Vec<i64>,
    arguments: Vec<Value>,
}

state! {
    /// By the page, in the order in which they were made.
    #[until(RequestEnd)]
    static SETTINGS: RefCell<FxHashMap<i64, Vec<Setting>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// Runs a call of such a library, by `proceed`.
pub fn around(php: &mut Php, wrapped: &Wrapped, proceed: impl FnOnce(&mut Php, &Wrapped)) {
    let (call, name, page) = (wrapped.call, wrapped.call.frame().name(), owner::page(php));
    let is_setter = name.starts_with(b"snmp_set_")
        || name == b"imap_timeout" && call.count() == 2
        || name == b"ldap_set_option" && call.is_null(1);
    if !is_setter && repeat(php, page).is_err() {
        return;
    }
    let arguments: Vec<Value> = match is_setter {
        true => (1..=call.count()).map(|number| Value::of(View::argument(call, number))).collect(),
        false => Vec::new(),
    };
    proceed(php, wrapped);
    if is_setter && page != 0 && exception::check().is_ok() {
        let subject = (1..call.count()).map(|number| call.as_int(number)).collect();
        let new = Setting { function: String::from_utf8_lossy(name).into(), subject, arguments };
        let mut own = SETTINGS.borrow_mut(php).remove(&page).unwrap_or_default();
        own.retain(|old| old.function != new.function || old.subject != new.subject);
        own.push(new);
        SETTINGS.borrow_mut(php).insert(page, own);
    }
}

/// Each call comes through `around`, which notes its setting anew.
fn repeat(php: &mut Php, page: i64) -> Result {
    let own = SETTINGS.borrow_mut(php).remove(&page).unwrap_or_default();
    for Setting { function, arguments, .. } in own {
        if let Some(function) = Callable::resolve(php, View::new(&value::text(&function))) {
            function.call(php, &mut arguments.iter().map(|argument| argument.view().copy()).collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

pub fn end_page(php: &Php) {
    let own = SETTINGS.borrow_mut(php).remove(&owner::page(php));
    drop(own);
}
