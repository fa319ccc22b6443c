//! An isolate in which an application has booted. Each request gets a copy of its statics, globals and settings, and the
//! objects that those lead to are put back afterwards.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::frozen::Frozen;
use crate::engine::callable::Callable;
use crate::engine::value::Value;
use crate::engine::{Php, Result, unwind};
use crate::isolate::{self, Id};
use crate::runtime::state;

/// A destructor of what is taken out can write to the application again.
const MAX_ROUNDS: usize = 16;

state! {
    #[until(RequestEnd)]
    static FROZEN: RefCell<FxHashMap<Id, Rc<Frozen>>> = RefCell::new(FxHashMap::with_hasher(FxBuildHasher));
}

/// For one that is not the running one. Objects that it has not made are the worker's, and are left alone.
pub fn freeze(php: &mut Php, id: Id, page: Value, save: &Callable) -> Result {
    let roots = isolate::with(php, |world| world.values_of(id).map(Value::exact).collect());
    let mut roots: Vec<Value> = roots.unwrap_or_default();
    roots.push(page);
    let is_foreign =
        |php: &Php, object| isolate::with(php, |world| world.births.is_foreign(php, object, id)) == Some(true);
    let (frozen, _) = Frozen::new(php, roots, save, &is_foreign, true)?;
    FROZEN.borrow_mut(php).insert(id, Rc::new(frozen));
    Ok(())
}

/// False if it does not come to rest, or a built-in object cannot be put back.
pub fn roll_back(php: &mut Php, id: Id) -> bool {
    let Some(frozen) = FROZEN.borrow(php).get(&id).cloned() else { return false };
    for _ in 0..MAX_ROUNDS {
        if frozen.restore_built_in(php).is_err() {
            unwind::clear(php);
            return false;
        }
        if frozen.restore(php).is_empty() {
            return true;
        }
    }
    false
}

pub fn thaw(php: &mut Php, id: Id) {
    let frozen = FROZEN.borrow_mut(php).remove(&id);
    drop(frozen);
}
