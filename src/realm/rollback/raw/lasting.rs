//! The code whose run-time caches outlast a request of a kept realm.

use ext_php_rs::ffi::{self, zend_op_array};
use rustc_hash::FxHashSet;

use super::classes::Lasting;
use crate::engine::Php;
use crate::engine::value::Value;
use crate::realm::raw::code::Code;
use crate::realm::raw::shared::SharedCode;
use crate::realm::raw::{mentions, values};

/// Closures, since no table leads to them. It is dropped with the realm, and so is all that its mentions are added to.
pub struct Closures {
    of_boot: Vec<Value>,
    /// Those at the top level of a file that requests include. OPcache keeps them, and the realm's map their caches.
    of_scripts: FxHashSet<*const zend_op_array>,
}

impl Closures {
    pub fn new(of_boot: Vec<Value>) -> Self {
        Self { of_boot, of_scripts: FxHashSet::default() }
    }

    /// False if it had them all.
    pub fn add_those_of(&mut self, script: Code) -> bool {
        let count = self.of_scripts.len();
        // SAFETY: the script holds them.
        let is_cached = |code: &*const zend_op_array| unsafe { (**code).fn_flags } & ffi::ZEND_ACC_IMMUTABLE != 0;
        self.of_scripts.extend(script.inner().map(Code::as_ptr).filter(is_cached));
        self.of_scripts.len() > count
    }

    /// Those in these closures, and in the running realm's functions and methods.
    pub fn each_mention(&self, php: &Php, shared: &SharedCode, found: &mut dyn FnMut(Lasting)) {
        let (mut pending, mut seen) = (values::all_run(php, shared), FxHashSet::default());
        pending.extend(self.of_boot.iter().filter_map(|closure| Code::of_closure(closure.view())));
        // SAFETY: OPcache frees nothing while a worker runs.
        pending.extend(self.of_scripts.iter().filter_map(|code| unsafe { Code::of(code.cast()) }));
        while let Some(code) = pending.pop() {
            if seen.insert(code.as_ptr()) {
                pending.extend(code.inner());
                // SAFETY: its cache is in the realm's arena, or the library's, or that of a closure which this holds.
                mentions::each(code, |mention| found(unsafe { Lasting::new(mention) }));
            }
        }
    }
}
