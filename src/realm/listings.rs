//! What PHP's lists of symbols, and the collector's statistics, say in a realm: nothing of the worker.

use ext_php_rs::types::Zval;

use super::library;
use crate::engine::wrap::{Wrapped, wrap_each};
use crate::engine::{Php, value};
use crate::isolate::{self, OUTSIDE};

pub fn install(php: &Php) {
    wrap_each(
        php,
        &[
            ("get_declared_classes", list_classes),
            ("get_declared_interfaces", list_classes),
            ("get_declared_traits", list_classes),
            ("get_defined_functions", list_functions),
            ("gc_status", count_collections),
        ],
    );
}

/// Leaves in `list` the names that are not the library's, and returns the others.
fn take_librarys(php: &Php, list: &mut Zval) -> Vec<Zval> {
    let base = library::get(php).filter(|_| isolate::root(php) != OUTSIDE);
    let (Some(base), Some(names)) = (base, list.array()) else { return Vec::new() };
    let is_librarys = |name: &Zval| name.zend_str().is_some_and(|name| base.code.has_name(name.as_bytes()));
    let (librarys, others): (Vec<_>, Vec<_>) = names.values().map(Zval::shallow_clone).partition(is_librarys);
    *list = value::list(others.into_iter());
    librarys
}

fn list_classes(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    take_librarys(php, wrapped.result());
}

/// The library's functions, such as getallheaders(), are built into PHP-FPM.
fn list_functions(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    let Some(lists) = wrapped.result().array_mut() else { return };
    let librarys = lists.get_mut("user").map(|list| take_librarys(php, list)).unwrap_or_default();
    if let Some(built_in) = lists.get_mut("internal").and_then(Zval::array_mut) {
        for name in librarys {
            _ = built_in.push(name);
        }
    }
}

fn count_collections(php: &mut Php, mut wrapped: Wrapped) {
    wrapped.proceed(php);
    if let (Some(status), Some(counts)) = (wrapped.result().array_mut(), isolate::collections_of_realm(php)) {
        _ = status.insert("runs", i64::from(counts.runs));
        _ = status.insert("collected", i64::from(counts.collected));
    }
}
