//! The values of a boot, as it left them.

use ext_php_rs::types::Zval;
use rustc_hash::FxHashSet;

use super::raw::graph::{Found, Snapshot};
use crate::engine::callable::Callable;
use crate::engine::census::Handle;
use crate::engine::record::View;
use crate::engine::value::Value;
use crate::engine::{Php, Result};

#[derive(Default)]
pub struct Frozen {
    snapshot: Snapshot,
    /// Each puts back the content of one built-in object.
    restorers: Vec<Callable>,
}

impl Frozen {
    /// `save` gets each built-in object, and each resource unless it `spares_shared`, and returns a list: a callable that puts its content back, and that content.
    /// It returns an empty list for one that cannot change. Gives all else that cannot be put back.
    pub fn new(
        php: &mut Php,
        mut roots: Vec<Value>,
        save: &Callable,
        is_foreign: &dyn Fn(&Php, Handle) -> bool,
        spares_shared: bool,
    ) -> Result<(Self, Found)> {
        let (mut frozen, mut left) = (Self::default(), Found::default());
        while !roots.is_empty() {
            let shared: &Php = php;
            let views = roots.iter().map(Value::view);
            let found = frozen.snapshot.add(shared, views, &|object| is_foreign(shared, object), spares_shared);
            left.foreign.extend(found.foreign);
            roots.clear();
            for object in found.built_in.into_iter().chain(found.resources.into_iter().filter(|_| !spares_shared)) {
                let saved = save.give(php, &mut [object.view().copy()])?;
                let Some(list) = saved.array() else {
                    left.built_in.push(object);
                    continue;
                };
                frozen.restorers.extend(list.get_index(0).and_then(|first| Callable::resolve(php, View::new(first))));
                roots.extend(list.get_index(1).map(|content| Value::of(View::new(content))));
            }
        }
        Ok((frozen, left))
    }

    pub fn objects(&self) -> FxHashSet<Handle> {
        self.snapshot.objects()
    }

    pub fn closures(&self) -> Vec<Value> {
        self.snapshot.closures()
    }

    pub fn restore_built_in(&self, php: &mut Php) -> Result {
        self.restorers.iter().try_for_each(|restore| restore.call(php, &mut []))
    }

    /// Gives what was in the places that differed.
    pub fn restore(&self, php: &Php) -> Vec<Zval> {
        self.snapshot.restore(php)
    }
}
