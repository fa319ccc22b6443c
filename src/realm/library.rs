//! What every realm starts from: the built-in and preloaded symbols, the library's, and fresh modules.

use std::cell::RefCell;
use std::rc::Rc;

use super::opcache;
use super::raw::modules::{Modules, Pristine};
use super::raw::shared::{Files, SharedCode};
use crate::engine::{Php, settings};
use crate::runtime::state;

state! {
    #[until(ProcessEnd)]
    static PRISTINE: RefCell<Pristine> = RefCell::new(Pristine::new());
    #[until(RequestEnd)]
    static BASE: RefCell<Option<Rc<Base>>> = RefCell::new(None);
}

pub struct Base {
    pub code: SharedCode,
    pub modules: Modules,
}

/// For start-up, before any request has touched a module's globals.
pub fn install(php: &Php) {
    PRISTINE.replace(php, Pristine::copy(php));
}

#[inline]
pub fn get(php: &Php) -> Option<Rc<Base>> {
    BASE.borrow(php).clone()
}

/// Outside any realm, once the library has loaded `files`.
pub fn prepare(php: &mut Php, files: &Files) {
    opcache::follow_clock(php);
    let disabled = settings::get("phasync.page_disable_functions").unwrap_or_default();
    let code = SharedCode::new(php, files, &disabled.split([',', ' ']).collect::<Vec<_>>());
    let modules = Modules::new(php, &PRISTINE.borrow(php));
    BASE.replace(php, Some(Rc::new(Base { code, modules })));
}
